//! Faults that other agents are known for, where they cross more than one part of nibiru.

use std::os::unix::fs::PermissionsExt;

use nibiru_testkit::Step;
use serde_json::json;

use super::edit;
use crate::support::{BYPASS, Scene, assert_has, read, write};

#[test]
fn a_failing_git_hook_stops_the_commit_and_the_model_hears_why() {
    let scene = Scene::new([write("a", "new"), Step::bash("git add a && git commit -m change")]);
    scene.commit("first");
    let hook = scene.write(".git/hooks/pre-commit", "#!/bin/sh\necho the linter objects\nexit 1\n");
    std::fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
    scene.ask("commit it", &[BYPASS]);
    assert_has(&scene.last().failed_results()[0], "the linter objects");
    assert_eq!(scene.git(&["log", "--format=%s"]), "first\n");
}

#[test]
fn neither_the_users_pager_nor_a_background_reader_of_stdin_waits() {
    let reader = json!({"command": "cat; echo ended > ended", "run_in_background": true});
    let wait = Step::bash(
        "until [ -s ended ]; do sleep 0.01; done; git --paginate log --format=%s; git var GIT_PAGER",
    );
    let scene = Scene::new([Step::call("Bash", reader), wait]).with("GIT_PAGER", "sleep 600");
    scene.commit("first");
    let mut child = scene.nibiru(&["-p", "go", BYPASS]).spawn().unwrap();
    nibiru_testkit::wait_until("the turn ends", || child.try_wait().unwrap().is_some());
    assert_eq!(scene.last().last_result(), "first\ncat");
}

#[test]
fn a_fifo_holds_up_nothing_that_reads_files() {
    let grep = Step::call("Grep", json!({"pattern": "a"}));
    let steps = [read("pipe"), write("pipe", "a"), edit("pipe", "a", "b"), grep, Step::bash("mkfifo late")];
    let scene = Scene::new(steps);
    scene.write(".claude/skills/a/keep", "");
    let names = ["pipe", "CLAUDE.md", ".mcp.json", ".claude/skills/a/SKILL.md"];
    assert!(scene.command("mkfifo").args(names).status().unwrap().success());
    let mut child = scene.nibiru(&["-p", "look at @pipe", BYPASS]).spawn().unwrap();
    nibiru_testkit::wait_until("the turn ends", || child.try_wait().unwrap().is_some());
    assert_eq!(scene.finish(child).stdout, "done\n");
    let failures = scene.last().failed_results();
    assert_eq!(failures.len(), 3, "{failures:?}");
    failures.iter().for_each(|failure| assert_has(failure, "a pipe"));
}

#[test]
fn processes_that_change_one_settings_file_at_once_lose_nothing() {
    let scene = Scene::new([]);
    let add = |name: &str| scene.nibiru(&["mcp", "add", "--scope", "project", name, "--", "true"]).spawn();
    let names = ["a", "b", "c", "d", "e", "f"];
    for child in names.map(add) {
        assert_eq!(scene.finish(child.unwrap()).code, Some(0));
    }
    let saved: serde_json::Value = serde_json::from_str(&scene.read(".mcp.json")).unwrap();
    assert!(names.iter().all(|name| saved["mcpServers"][name]["command"] == "true"), "{saved}");
}

#[test]
fn an_edit_leaves_a_latin1_byte_on_another_line_alone() {
    let scene = Scene::new([read("a"), edit("a", "old", "new")]);
    let path = scene.write("a", b"caf\xe9\nold\n");
    scene.ask("go", &[BYPASS]);
    assert_eq!(std::fs::read(path).unwrap(), b"caf\xe9\nnew\n");
}

#[test]
fn a_check_runs_after_a_command_has_added_a_binary_file() {
    let scene = Scene::new([Step::bash(r"printf '\211PNG\r\n\032\n\0\0\377' > logo.png")]);
    scene.user_settings(json!({"checks": ["touch ~/checked"]}));
    assert_eq!(scene.ask("go", &[BYPASS]).stdout, "done\n");
    assert!(scene.exists(scene.home().join("checked")));
}

#[test]
fn no_limit_cuts_inside_a_character() {
    for shift in ["", "a", "aa"] {
        let wide = format!("{shift}{}", "内".repeat(40_000));
        let grep = Step::call("Grep", json!({"pattern": "内", "output_mode": "content"}));
        let scene = Scene::new([
            read("f"),
            edit("f", &format!("{shift}内内x"), "y"),
            grep,
            Step::bash("cat f; false"),
        ]);
        scene.write("f", &wide);
        scene.write("CLAUDE.md", &wide);
        assert_eq!(scene.ask("go", &[BYPASS]).stdout, "done\n");
        let results = scene.last().results();
        assert_eq!(results.len(), 4);
        assert!(results.iter().all(|result| !result.contains('\u{fffd}') && !result.contains("crashed")));
    }
}

#[test]
fn a_start_in_a_home_folder_with_a_repository_copies_none_of_it() {
    let scene = Scene::new([Step::bash("touch new")]);
    scene.write("large", "x".repeat(2 << 20));
    scene.commit("dotfiles");
    let home = scene.project();
    let scene = scene.with("HOME", home.to_str().unwrap());
    scene.ask("go", &[BYPASS]);
    let large_files = scene.command("find").args([".nibiru", "-size", "+500k"]).output().unwrap();
    assert!(scene.exists("new") && large_files.status.success() && large_files.stdout.is_empty());
}
