//! Steps that run git.

use nibiru_host::snapshot::Origin::{Agent, Git, PartlyGit};
use nibiru_host::snapshot::{Hints, Outcome, Resolution, Step};

use super::{Project, named};

/// `main` has `f` and `g`. `side` and the repository `../up` each have one commit more.
fn project() -> Project {
    Project::new(
        "git init -q -b main; seq 9 > f; echo g > g; git add .; git commit -qm one
         git clone -q . ../up; git remote add up ../up
         (cd ../up; mkdir d; echo t > d/theirs; echo 10 >> f; git add .; git commit -qm theirs)
         git switch -qc side; sed -i 1s/1/side/ f; git commit -qam side; git switch -q main",
    )
}

fn state(project: &Project) -> String {
    project.user(
        "git status --porcelain --branch; git rev-parse HEAD; git for-each-ref refs/heads refs/tags
         git stash list --format='%H %gs'; git ls-files --stage; git diff; git ls-files -oz | xargs -0r cat",
    )
}

#[test]
fn each_local_command_is_taken_back_and_redone_exactly() {
    let cases = [
        ("", "echo a >> f; git commit -qam mine; git tag v1"),
        ("", "git rm -q g; echo n > new; git add new"),
        ("echo mine >> g; git add g", "git commit -q --amend -m other"),
        ("", "git switch -q side"),
        ("", "git switch -qc fix; echo a >> f; git commit -qam fix; git switch -q main"),
        ("", "git switch -q --detach side"),
        ("", "git pull -q up main"),
        ("", "git branch -qD side"),
        ("echo b >> g; git commit -qam b", "git rebase -q side"),
        ("echo b >> g; git commit -qam b", "git merge -q side -m merged"),
        ("echo mine >> f; echo u > untracked", "git stash -qu"),
        ("echo mine >> f; git stash -q", "git stash pop -q"),
        ("echo mine >> f; git stash -q", "git stash drop -q"),
        ("git switch -q side; echo mine >> f", "git reset -q --hard main"),
    ];
    for (set_up, script) in cases {
        let project = project();
        project.user(set_up);
        let before = state(&project);
        let step = project.agent(script);
        let after = state(&project);
        let rewind = project.undo_with_git(std::slice::from_ref(&step));
        assert_eq!(state(&project), before, "{script}");
        project.user("git reflog expire --expire=now HEAD $(git for-each-ref --format='%(refname)' refs/heads); git gc -q --prune=now");
        let redo = project.undo_with_git(std::slice::from_ref(&rewind));
        assert_eq!(state(&project), after, "{script}");
        project.undo_with_git(&[step, rewind, redo]);
        assert_eq!(state(&project), before, "{script}");
    }
}

#[test]
fn what_git_wrote_is_no_edit_and_stays_unless_git_goes_back() {
    let project = project();
    let step = project.agent("git pull -q up main; echo a > mine; echo 11 >> f");
    assert_eq!(
        project.origins(&step),
        named([("d", Git), ("d/theirs", Git), ("f", PartlyGit), ("mine", Agent)])
    );
    assert_eq!(project.snapshots.file_changes(&step).len(), 1);
    assert_eq!(project.outcomes(&[step]), named([("f", Outcome::Conflict), ("mine", Outcome::Restore)]));
}

#[test]
fn work_that_git_discarded_comes_back_without_git() {
    let project = project();
    project.user("echo mine >> f");
    project.undo(&[project.agent("git reset -q --hard")], Resolution::Keep);
    assert!(project.read("f").ends_with("mine\n"));
}

#[test]
fn git_stays_as_it_is_once_something_depends_on_it() {
    let cases = [
        ("git push -q up main:copy", "it has been pushed to up/copy"),
        ("git commit -q --allow-empty -m later", "other commits since"),
        ("git branch later", "later is built on it"),
        ("git switch -q side", "another branch has been checked out"),
        ("echo b >> f; git add f", "f has been staged again"),
    ];
    for (later, why) in cases {
        let project = project();
        let step = project.agent("echo a >> f; git commit -qam mine");
        project.user(later);
        let refusal = project.snapshots.plan_git(&[step]).remove(0).way_back.unwrap_err();
        assert!(refusal.contains(why), "{later}: {refusal}");
    }
}

#[test]
fn the_files_of_a_merge_that_stopped_are_gits() {
    let project = project();
    project.user("sed -i 1s/1/main/ f; git commit -qam main");
    let step = project.agent("git merge side || true");
    assert_eq!(project.origins(&step), named([("f", Git)]));
    assert!(project.snapshots.plan_git(&[step]).remove(0).way_back.is_err());
}

#[test]
fn the_users_git_command_beside_a_background_command_is_not_recorded() {
    let project = project();
    let server = project.snapshots.before_step(&Hints::default());
    server.move_to_background();
    project.user("git switch -q side");
    assert!(project.snapshots.after_step(server).is_empty());
}

#[test]
fn a_change_of_branch_is_told_and_nothing_is_merged_into_the_other_one() {
    let project = project();
    let steps: [Step; 1] = [project.agent("echo a >> f")];
    project.user("git stash -q; git switch -q side; git stash pop -q");
    assert_eq!(
        project.snapshots.plan_undo(&steps, Vec::new()).branches,
        Some(("main".into(), "side".into()))
    );
    assert_eq!(project.outcomes(&steps), named([("f", Outcome::Conflict)]));
}
