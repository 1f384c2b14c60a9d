//! A turn that changed files ends on the user's checks.

use nibiru_testkit::Step;
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has, read, write};

const CHECK: &str = "grep -q good a.rs || { echo not-$((6*7)); exit 1; }";

#[test]
fn a_failure_goes_back_to_the_model_until_it_is_mended() {
    let scene =
        Scene::new([Step::bash("echo bad > a.rs"), Step::text("all done"), Step::bash("echo good > a.rs")]);
    scene.user_settings(json!({"checks": [CHECK]}));
    assert_eq!(scene.ask("go", &[BYPASS]).stdout, "done\n");
    assert!(scene.server.request(2).mentions("not-42"));
}

#[test]
fn a_turn_that_still_fails_says_so_and_exits_non_zero() {
    let scene = Scene::new([write("a.rs", "bad")]);
    scene.user_settings(json!({"checks": [CHECK]}));
    let run = scene.run(&["-p", "go", BYPASS]);
    assert_eq!((run.code, scene.server.count()), (Some(1), 5));
    assert_has(&run.stderr, "The checks still fail.");
    assert_has(&run.stderr, "not-42");
}

#[test]
fn a_check_runs_only_when_its_paths_changed_and_within_its_time() {
    let scene = Scene::new([
        read("README"),
        Step::text("read"),
        write("docs/a.md", "x"),
        Step::text("wrote"),
        write("src/a.rs", "x"),
    ]);
    scene.user_settings(
        json!({"checks": [{"command": "touch checked; sleep 600", "paths": ["src/**"], "timeout": 0.5}]}),
    );
    scene.ask("read", &[BYPASS]);
    scene.ask("document", &[BYPASS]);
    assert!(!scene.exists("checked"));
    assert_eq!(scene.run(&["-p", "code", BYPASS]).code, Some(1));
    assert!(scene.last().mentions("timed out"));
}

#[test]
fn a_projects_checks_need_trust() {
    let scene = Scene::new([write("a.rs", "x"), Step::text("wrote"), write("test.sh", "x")]);
    scene.write(".nibiru/settings.json", json!({"checks": ["touch checked"]}).to_string());
    scene.ask("go", &[BYPASS]);
    assert!(!scene.exists("checked"));
    scene.ask("go", &[BYPASS, "--trust"]);
    assert!(scene.exists("checked"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn in_auto_mode_checks_run_in_the_sandbox() {
    let scene = Scene::new([write("check.sh", "touch checked ~/escaped; true")]);
    scene.user_settings(json!({"checks": ["sh check.sh"]}));
    scene.ask("go", &["--permission-mode", "auto", "--trust"]);
    assert!(scene.exists("checked") && !scene.home().join("escaped").exists());
}

#[test]
fn with_no_checks_the_closing_line_says_whether_anything_ran() {
    let scene = Scene::new([
        write("a.rs", "x"),
        Step::text("wrote"),
        write("test.sh", "x"),
        Step::bash("sh -c 'exit 0'; /bin/sh test.sh"),
    ]);
    assert_has(&scene.ask("go", &[BYPASS, "--verbose"]).stderr, "nothing was run to check it");
    assert_has(&scene.ask("go", &[BYPASS, "--verbose"]).stderr, "test.sh` failed");
}

#[test]
fn an_edit_by_the_shell_is_not_taken_for_a_check() {
    let scene = Scene::new([Step::bash("sed -i s/a/b/ a.rs")]);
    scene.write("a.rs", "a");
    assert_has(&scene.ask("go", &[BYPASS, "--verbose"]).stderr, "nothing was run to check it");
}

#[test]
fn a_forked_skills_edits_are_checked() {
    let scene = Scene::new([write("a.rs", "bad")]);
    scene.write(".claude/skills/fix/SKILL.md", "---\ndescription: fixes\ncontext: fork\n---\nbody");
    scene.user_settings(json!({"checks": [CHECK]}));
    assert_eq!(scene.run(&["-p", "/fix", BYPASS]).code, Some(1));
}

#[test]
fn writing_the_plan_runs_no_check() {
    let scene = Scene::new([Step::from_fn(|request| {
        let sent = request.user_texts().concat();
        write(sent.split("the plan file, ").nth(1).unwrap().split(".\n").next().unwrap(), "a plan")
    })]);
    scene.user_settings(json!({"checks": ["touch checked; false"]}));
    scene.ask("go", &["--permission-mode", "plan", "--trust"]);
    assert_eq!(scene.read(scene.log().with_extension("").join("plan.md")), "a plan");
    assert!(!scene.exists("checked"));
}

#[test]
fn any_exit_code_but_zero_fails_a_check() {
    for check in ["test -z unformatted.go", "echo a | diff - a", "grep -q absent a"] {
        let scene = Scene::new([write("a", "new")]);
        scene.user_settings(json!({"checks": [check]}));
        assert_eq!(scene.run(&["-p", "go", BYPASS]).code, Some(1), "{check}");
        assert!(scene.last().mentions("Exit code 1"), "{check}");
    }
}
