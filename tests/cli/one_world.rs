//! Commands in the sandbox, the file tools and the user all see the same files.

use std::path::PathBuf;

use nibiru_testkit::Step;
use serde_json::json;

use crate::support::{Scene, assert_has, read, write};

const AUTO: [&str; 2] = ["--permission-mode", "auto"];

/// A fresh name in the real `/tmp`, which is removed afterwards.
struct InTmp(PathBuf);

impl InTmp {
    fn new() -> Self {
        Self(format!("/tmp/{}", uuid::Uuid::new_v4()).into())
    }
}

impl Drop for InTmp {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0).or_else(|_| std::fs::remove_dir_all(&self.0));
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn tmp_is_shared_with_the_file_tools_and_left_for_the_user() {
    let (log, folder) = (InTmp::new(), InTmp::new());
    let script = folder.0.join("run.sh");
    let scene = Scene::new([
        Step::bash(&format!("sh -c 'echo $((600 + 31))' > {}", log.0.display())),
        read(&log.0),
        write(&script, "echo $((6 * 7))"),
        Step::bash(&format!("sh {}", script.display())),
        Step::text("Done."),
    ]);
    scene.ask("go", &AUTO);
    let results = scene.last().results();
    assert_has(&results[1], "631");
    assert_eq!((results[3].as_str(), scene.server.asides().len()), ("42", 0));
    assert!(!log.0.is_symlink() && script.is_file());
    assert_eq!(std::fs::read_to_string(&log.0).unwrap(), "631\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_others_keep_in_tmp_can_be_read_and_is_never_changed() {
    let theirs = InTmp::new();
    std::fs::write(&theirs.0, "quince").unwrap();
    let path = theirs.0.display();
    let scene = Scene::new([
        Step::bash(&format!("sh -c 'cat {path}; rm {path}; echo x >> {path}'")),
        Step::bash(&format!("sh -c 'echo plum' > {path}")),
        read(&theirs.0),
        Step::text("Done."),
    ]);
    scene.ask("go", &AUTO);
    let results = scene.last().results();
    assert_has(&results[0], "quince");
    assert_has(&results[2], "plum");
    assert_eq!(std::fs::read_to_string(&theirs.0).unwrap(), "quince");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_confined_commit_needs_no_review_and_can_be_undone() {
    let scene = Scene::new([
        Step::bash("echo x > a.txt; git add a.txt && git commit -qm by-agent"),
        Step::text("Done."),
    ]);
    scene.write("base.txt", "");
    scene.commit("base");
    scene.ask("go", &AUTO);
    assert!(scene.git(&["log", "--format=%s"]).starts_with("by-agent") && scene.server.asides().is_empty());
    scene.run(&["undo", "--yes", "--git"]);
    assert!(scene.git(&["log", "--format=%s"]).starts_with("base") && !scene.exists("a.txt"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_worktree_in_tmp_is_made_and_removed_with_no_review() {
    let tree = InTmp::new();
    let path = tree.0.display();
    let scene = Scene::new([
        Step::bash(&format!("git worktree add -q {path} -b side")),
        Step::bash(&format!("git -C {path} commit -q --allow-empty -m apart && git worktree remove {path}")),
        Step::text("Done."),
    ]);
    scene.write("base.txt", "");
    scene.commit("base");
    scene.ask("go", &AUTO);
    assert_eq!((scene.last().failed_results(), scene.server.asides().len()), (vec![], 0));
    assert_has(&scene.git(&["log", "--format=%s", "side"]), "apart");
    assert_eq!(scene.git(&["worktree", "list"]).trim().lines().count(), 1);
}

#[test]
#[ignore = "needs bubblewrap"]
fn git_takes_nothing_else_out_of_the_sandbox_and_its_reviewer_knows_the_branch() {
    let scene = Scene::new([
        Step::bash("git config user.note x; sh -c 'touch ~/outside'"),
        Step::bash("git config user.note x"),
        Step::bash("git reset -q --hard"),
        Step::text("Done."),
    ]);
    scene.write("base.txt", "");
    scene.commit("base");
    scene.git(&["checkout", "-qb", "trunk"]);
    scene.git(&["checkout", "-q", "--track", "-b", "topic"]);
    scene.server.push_asides([Step::text("ALLOW"), Step::text("ALLOW")]);
    let run = scene.ask("go", &[AUTO[0], AUTO[1], "--output-format", "json"]);
    let results = scene.last().results();
    assert_has(&results[0], "as a call of its own");
    assert_has(&results[1], "ran outside the sandbox");
    assert!(!results[2].contains("outside") && !scene.home().join("outside").exists());
    assert_eq!((scene.server.asides().len(), &run.json()["permission_denials"]), (2, &json!([])));
    assert!(scene.server.asides()[0].mentions("topic tracks trunk"));
    assert!(scene.last().mentions("Upstream: trunk") && scene.last().mentions("- base"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_block_names_what_had_changed_by_then() {
    let scene = Scene::new([Step::bash("sh -c 'echo 2 > version && touch ~/outside'"), Step::text("Done.")]);
    scene.ask("go", &AUTO);
    assert_has(&scene.last().last_result(), "it has changed version");
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_plan_mode_a_test_writes_its_cache_to_a_layer_that_is_thrown_away() {
    let scene = Scene::new([Step::bash("sh test.sh"), Step::text("Done.")]);
    scene.write(
        "test.sh",
        "set -e; mkdir .cache; echo passed > .cache/last; cat .cache/last; echo spoilt > kept",
    );
    scene.write("kept", "kept");
    scene.ask("go", &["--permission-mode", "plan"]);
    let result = scene.last().last_result();
    assert!(result.starts_with("passed") && result.contains("thrown away"), "{result}");
    assert!(!scene.exists(".cache") && scene.read("kept") == "kept");
}

#[cfg(target_os = "linux")]
#[test]
fn the_model_is_not_told_of_a_sandbox_that_is_not_installed() {
    let scene = Scene::new([]).with("PATH", "/nowhere");
    scene.ask("go", &["--permission-mode", "auto"]);
    assert!(
        scene.last().mentions("There is no sandbox") && !scene.last().mentions("commands run in a sandbox")
    );
}
