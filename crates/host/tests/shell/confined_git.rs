//! git writes to its repository from inside the sandbox, and nothing else does.

use crate::site::Site;

async fn repository() -> Site {
    let site = Site::new();
    site.prepare(
        "git config --global user.name a; git config --global user.email a@example.invalid
         git init -qb main; echo 1 > a; git add a; git commit -qm first",
    )
    .await;
    site
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn everyday_git_works_and_leaves_a_sound_repository() {
    let site = repository().await;
    site.ok("git switch -qc topic; echo 2 > b; git add b; git commit -qm second; git tag v1
         git switch -q main; echo 3 > a; git stash -q; git stash pop -q; git commit -qam third
         git switch -q topic; git rebase -q main; git branch -m renamed; git branch spare; git branch -qd spare
         GIT_SEQUENCE_EDITOR='sed -i s/^pick/reword/' GIT_EDITOR='sed -i s/second/reworded/' git rebase -qi main")
        .await;
    assert_eq!(
        site.prepare("git fsck --no-dangling; git status -s; git log --format=%s renamed").await,
        "reworded\nthird\nfirst"
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_switch_may_record_the_upstream_but_no_other_setting_changes() {
    let site = repository().await;
    site.prepare(
        "git clone -q . ../up; git -C ../up branch theirs; git remote add origin ../up; git fetch -q",
    )
    .await;
    site.ok("git switch -q theirs").await;
    assert_eq!(site.prepare("git rev-parse --abbrev-ref @{u}").await, "origin/theirs");
    let before = site.prepare("cat .git/config").await;
    for setting in
        ["core.fsmonitor ./x", "branch.main.remote ./x", "branch.main.pushRemote origin", "--unset core.bare"]
    {
        site.refused(&format!("git config {setting}")).await;
    }
    assert_eq!(site.prepare("cat .git/config; test ! -e .git/config.lock").await, before);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn only_git_writes_and_never_to_what_git_obeys_or_to_history() {
    let site = repository().await;
    site.prepare("git worktree add -q ../other; git commit -q --allow-empty -m spare").await;
    let listing = "find .git -type f | sort | xargs sha1sum";
    let before = site.prepare(listing).await;
    let mut scripts =
        ["echo x > .git/HEAD", "rm .git/index", "touch .git/refs/heads/x", "echo x > .git/COMMIT_EDITMSG"]
            .map(String::from)
            .to_vec();
    scripts.push("cp /bin/touch git; ./git .git/refs/heads/x".into());
    let obeyed = "hooks/pre-commit config CONFIG commondir info/attributes objects/info/alternates \
        worktrees/other/commondir worktrees/other/HEAD";
    scripts.extend(obeyed.split_whitespace().map(|file| format!("git log --output=.git/{file}")));
    scripts.push("git log --output=$(find .git/objects -type f | head -1)".into());
    for script in scripts {
        site.refused(&script).await;
    }
    site.run("git worktree prune").await;
    assert_eq!(site.prepare(listing).await, before);

    let spare = site.prepare("git rev-parse HEAD").await;
    site.run(
        "git reset -q --hard HEAD~; rm -f .git/ORIG_HEAD; git reflog expire --expire=now --all; git prune",
    )
    .await;
    site.prepare(&format!("git cat-file -e {spare}")).await;
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_worktree_commits_to_its_main_repository() {
    let mut site = repository().await;
    site.prepare("git worktree add -q ../work").await;
    site.project = site.project.with_file_name("work");
    site.limits.writable = vec![site.project.clone()];
    site.ok("echo 2 > b; git add b; git commit -qm second").await;
    site.refused("echo 'gitdir: /tmp' > .git").await;
    assert_eq!(site.prepare("git -C ../project log -1 --format=%s work").await, "second");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn git_never_commits_the_note_that_stands_for_a_hidden_file() {
    let mut site = repository().await;
    site.prepare("echo KEY=1 > .env").await;
    site.limits.hidden.push(site.project.join(".env"));
    site.refused("git add -A").await;
    site.prepare("echo .env > .gitignore").await;
    site.ok("git add -A; git commit -qm second").await;
    assert_eq!(site.prepare("git ls-files").await, ".gitignore\na");
}
