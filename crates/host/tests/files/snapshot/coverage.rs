use nibiru_host::snapshot::Outcome::{CannotRestore, Restore};
use nibiru_host::snapshot::{Config, Reason, Resolution, Skipped};

use super::{Project, list};

fn small_limits(config: &mut Config) {
    config.limits.file_bytes = 100;
    config.limits.ignored_file_bytes = 20;
    config.limits.ignored_entries = 3;
}

fn named(project: &Project, skipped: impl IntoIterator<Item = Skipped>) -> Vec<(String, Reason)> {
    skipped.into_iter().map(|skipped| (project.name(&skipped.path), skipped.reason)).collect()
}

#[test]
fn what_is_left_out_is_named_and_small_ignored_files_are_not() {
    let script = r"
        mkdir .git build src src/build node_modules data notes env inner inner/.git
        printf '/build\ndata\nnotes\ninner\n.env\n*.log\n' > .gitignore
        touch .env build/f src/build/f node_modules/f data/{1..4} notes/f env/pyvenv.cfg inner/{1..4}
        seq 20 > long.log; seq 20 > long.txt; seq 100 > huge.txt; mkfifo pipe";
    let project = Project::with(script, small_limits);
    let expected = [
        ("build", Reason::BuildFolder),
        ("data", Reason::TooManyFiles),
        ("env", Reason::BuildFolder),
        ("huge.txt", Reason::TooLarge),
        ("long.log", Reason::TooLarge),
        ("node_modules", Reason::BuildFolder),
        ("pipe", Reason::Special),
    ];
    assert_eq!(
        named(&project, project.snapshots.baseline()),
        expected.map(|(name, reason)| (name.into(), reason))
    );
    let step = project.agent("rm .env build/f src/build/f node_modules/f data/1 notes/f inner/1 long.txt");
    assert_eq!(project.changed(&step), [".env", "inner/1", "long.txt", "notes/f", "src/build/f"]);
}

#[test]
fn a_rewind_names_what_it_cannot_restore() {
    let project = Project::with("seq 100 > huge; mkdir -p inner/.git; echo a > inner/f", small_limits);
    let step = project.agent("echo b >> huge; rm -r inner");
    assert_eq!(
        named(&project, step.skipped()),
        [("huge".into(), Reason::TooLarge), ("inner/.git".into(), Reason::Repository)]
    );
    let expected = [
        ("huge", CannotRestore(Reason::TooLarge)),
        ("inner", Restore),
        ("inner/.git", CannotRestore(Reason::Repository)),
        ("inner/f", Restore),
    ];
    assert_eq!(project.outcomes(&[step]), expected.map(|(name, outcome)| (name.into(), outcome)));
}

#[test]
fn changing_the_ignore_rules_creates_and_deletes_nothing() {
    let project = Project::new("mkdir build dist; touch build/f dist/f; echo build > .gitignore");
    assert_eq!(project.changed(&project.agent("echo dist > .gitignore")), [".gitignore"]);
    assert_eq!(named(&project, project.snapshots.baseline()), [("dist".into(), Reason::BuildFolder)]);
    assert_eq!(project.changed(&project.agent("rm build/f dist/f")), ["build/f"]);
}

#[test]
fn a_file_tool_is_covered_anywhere_but_in_a_repositorys_data() {
    let script =
        "mkdir node_modules .git; echo a > node_modules/f; ln -s node_modules/f link; echo a > .git/config";
    let project = Project::with(script, |config| config.home = Some(config.roots[0].join("user")));
    assert_eq!(named(&project, project.snapshots.baseline()), [(String::new(), Reason::HomeFolder)]);
    let before = project.listing();
    project.undo(&[project.edit("link", "b"), project.edit("new/deep/f", "b")], Resolution::Keep);
    assert_eq!(project.listing(), before);
    assert!(project.agent("touch unseen").is_empty());
    let outcomes = project.outcomes(&[project.edit(".git/config", "b")]);
    assert_eq!(outcomes, [(".git/config".into(), CannotRestore(Reason::Repository))]);
}

#[test]
fn roots_can_be_added_and_nested_and_the_store_is_never_scanned() {
    let project = Project::with("mkdir sub ../other; touch ../other/f", |config| {
        config.store = config.roots[0].join("store")
    });
    project.snapshots.baseline();
    project.snapshots.add_root(project.root.join("sub"));
    project.snapshots.add_root(project.root.join("../other"));
    let step = project.agent("echo a > sub/f; rm ../other/f");
    let base = project.root.parent().unwrap();
    let paths: Vec<_> = step.changes.iter().map(|change| change.path.clone()).collect();
    assert_eq!(paths, [base.join("other/f"), base.join("project/sub/f")]);
}

#[test]
fn a_tree_past_its_limit_is_covered_in_part() {
    let project = Project::with("mkdir many; touch f many/{1..9}", |config| config.limits.entries = 2);
    assert_eq!(named(&project, project.snapshots.baseline()), [("many".into(), Reason::TooManyFiles)]);
    assert_eq!(project.changed(&project.agent("mv f g; touch h")), ["f", "g", "h"]);
}

#[test]
fn a_change_that_keeps_size_and_time_is_seen_by_a_later_process() {
    let mut project = Project::new("echo a > f; touch -t 202001010000 f");
    project.snapshots.baseline();
    project.reopen();
    let changes = project.snapshots.file_changes(&project.agent("echo b > f; touch -t 202001010000 f"));
    assert_eq!(changes[0].hunks[0].lines, ["-a", "+b"]);
}

#[test]
fn a_watched_tree_follows_folders_that_the_user_swaps() {
    let project = Project::with("mkdir -p a/sub b/sub; echo a > a/sub/f; echo b > b/sub/f", |config| {
        config.limits.unwatched_entries = 0
    });
    project.snapshots.baseline();
    for script in
        ["mv a c; mv b a; mv c b", "echo mine > a/sub/f", "rm -r a; mkdir -p a/sub", "touch a/sub/g"]
    {
        project.user(script);
        assert_eq!(project.changed(&project.agent("true")), [""; 0], "{script}");
    }
}

#[test]
fn git_is_untouched_and_not_relied_on() {
    let commit = "git commit -q";
    let project = Project::new(&format!("git init -q; echo a > f; git add f; {commit} -m one"));
    let git = list(&project.root.join(".git"));
    project.snapshots.baseline();
    let step = project.agent("echo b > f");
    assert_eq!(list(&project.root.join(".git")), git);
    project.user(&format!(
        "{commit} -a --amend -m two; git reflog expire --expire=now --all; git gc -q --prune=now"
    ));
    let git = list(&project.root.join(".git"));
    project.undo(&[step], Resolution::Keep);
    assert_eq!((project.read("f"), list(&project.root.join(".git"))), ("a\n".into(), git));
}
