use std::path::Path;

use nibiru_host::process::{Repository, Spec, git, run};
use tempfile::tempdir;

use crate::env;

async fn sh(dir: &Path, text: &str) {
    let prelude = "set -e; git config --global user.name t; git config --global user.email t@example.invalid";
    let done = run(Spec::shell(&format!("{prelude}; {text}"), dir, &env(dir))).await.unwrap();
    assert!(done.succeeded(), "{}", done.stderr_text());
}

/// A repository and a submodule whose every setting runs `trap`, which notes that it ran.
const TRAPPED: &str = r#"
    printf '#!/bin/sh\necho "$0 $*" >> "$HOME/ran"; cat "$@" 2>/dev/null </dev/null\n' > trap; chmod +x trap
    for repo in repo/inner repo; do
        git init -q $repo; echo one > $repo/a.txt; echo '*.txt filter=x.y diff=x' > $repo/.gitattributes
        git -C $repo add . 2>/dev/null; git -C $repo commit -qm first
    done
    for repo in repo/inner repo; do
        for key in core.fsmonitor core.pager filter.x.y.clean filter.x.y.smudge diff.x.textconv diff.external; do
            git -C $repo config $key "$HOME/trap"
        done
        git -C $repo config filter.x.y.required true
        for hook in post-index-change post-checkout reference-transaction; do cp trap $repo/.git/hooks/$hook; done
        echo two > $repo/a.txt
    done
    echo '*.txt filter=only-inside' > repo/inner/.git/info/attributes
    git -C repo/inner config filter.only-inside.clean "$HOME/trap"
"#;

#[tokio::test]
async fn nothing_that_a_repository_configures_is_run() {
    let home = tempdir().unwrap();
    sh(home.path(), TRAPPED).await;
    let (repo, ran) = (home.path().join("repo"), home.path().join("ran"));
    let index = std::fs::read(repo.join(".git/index")).unwrap();
    for (args, shows) in [
        ("status --short", " M a.txt"),
        ("diff HEAD", "+two"),
        ("log -p", "+one"),
        ("show HEAD", "+one"),
        ("blame a.txt", "two"),
        ("ls-files --modified", "a.txt"),
        ("worktree add -b side ../side", "first"),
    ] {
        let done = git(&repo, &env(home.path()), &args.split(' ').collect::<Vec<_>>()).await.unwrap();
        assert!(done.stdout_text().contains(shows), "{args}: {}", done.stderr_text());
        assert!(!ran.exists(), "{args} ran {}", std::fs::read_to_string(&ran).unwrap());
    }
    assert_eq!(std::fs::read(repo.join(".git/index")).unwrap(), index);
    sh(home.path(), "git -C repo status").await;
    assert!(ran.exists(), "the traps do not work");
}

#[tokio::test]
async fn the_users_own_filter_runs_even_where_the_repository_redefines_it() {
    let home = tempdir().unwrap();
    let script =
        "git config --global filter.store.clean base64; git config --global filter.store.smudge 'base64 -d'
        git init -q repo; cd repo; echo '*.dat filter=store' > .gitattributes; echo real > a.dat
        git add .; git commit -qm first; touch -t 203001010000 a.dat
        for key in clean smudge; do git config filter.store.$key 'touch ~/ran'; done";
    sh(home.path(), script).await;
    let (repo, env) = (home.path().join("repo"), env(home.path()));
    assert_eq!(git(&repo, &env, &["status", "--short"]).await.unwrap().stdout_text(), "");
    git(&repo, &env, &["worktree", "add", "../side"]).await.unwrap();
    assert_eq!(std::fs::read_to_string(home.path().join("side/a.dat")).unwrap(), "real\n");
    assert!(!home.path().join("ran").exists());
}

#[tokio::test]
async fn a_driver_that_cannot_be_overridden_is_refused() {
    let home = tempdir().unwrap();
    sh(home.path(), "git init -q .; git config filter.a=b.clean cat").await;
    let error = git(home.path(), &env(home.path()), &["status"]).await.unwrap_err();
    assert!(error.to_string().contains("cannot be made safe"), "{error}");
}

#[tokio::test]
async fn the_branch_is_read_from_files() {
    let home = tempdir().unwrap();
    let script = "git init -q repo; cd repo; git checkout -qb feature/x; git commit -q --allow-empty -m first; \
        mkdir sub; git worktree add -qb side ../side; git worktree add -q --detach ../loose";
    sh(home.path(), script).await;
    let at = |dir: &str| Repository::around(&home.path().canonicalize().unwrap().join(dir)).unwrap();
    assert_eq!(at("repo/sub").branch().as_deref(), Some("feature/x"));
    assert_eq!(at("side").branch().as_deref(), Some("side"));
    assert_eq!(at("side").common_dir, at("repo").git_dir);
    assert_eq!(at("loose").branch(), None);
}

#[tokio::test]
async fn status_runs_no_filter_wherever_git_finds_the_repositorys_settings() {
    let filter = "filter.x.clean 'touch ~/ran; cat'";
    for (script, folder) in [
        (format!("git config {filter}; sed -i.old s/filter/FiLTER/ .git/config"), "."),
        (format!("git config -f .git/more {filter}; git config include.path more"), "."),
        (format!("git config extensions.worktreeConfig true; git config --worktree {filter}"), "."),
        (format!("git config {filter}; mkdir -p sub/.git; touch sub/.git/config"), "sub"),
        (
            format!(
                "cp -R .git bare; cd bare; git config -f config {filter}; git config -f config core.worktree .."
            ),
            "bare",
        ),
        (format!("git config {filter}; mv .git apart; echo 'gitdir: apart' > .git"), "."),
    ] {
        let home = tempdir().unwrap();
        let start = "git init -q repo; cd repo; echo '*.txt filter=x' > .gitattributes; echo one > a.txt
            git add .; git commit -qm first; echo two > a.txt";
        sh(home.path(), &format!("{start}; {script}")).await;
        let (folder, ran) = (home.path().join("repo").join(folder), home.path().join("ran"));
        let status = git(&folder, &env(home.path()), &["status", "--short"]).await.unwrap();
        assert!(status.stdout_text().contains("a.txt") && !ran.exists(), "{script}: {status:?}");
        sh(home.path(), &format!("git -C {} status", folder.display())).await;
        assert!(ran.exists(), "the trap does not work: {script}");
    }
}
