//! What a folder may run without a terminal, and guards that cannot judge.

use nibiru_testkit::Step;
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has, read, write};

const EDITS: [&str; 2] = ["--permission-mode", "acceptEdits"];

fn guard(hook: Value) -> Value {
    json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}})
}

fn command(text: &str) -> Value {
    json!({"type": "command", "command": text})
}

#[test]
fn a_fresh_clone_runs_nothing_until_a_flag_vouches_for_it() {
    for (flags, runs) in
        [(&[][..], false), (&["--trust"], true), (&[BYPASS], true), (&["--setting-sources", "project"], true)]
    {
        let scene = Scene::new([]);
        let settings = json!({"hooks": {"SessionStart": [{"hooks": [command("touch ran")]}]}});
        scene.write(".claude/settings.json", settings.to_string());
        let stderr = scene.ask("go", flags).stderr;
        assert_eq!((scene.exists("ran"), stderr.contains("--trust")), (runs, !runs), "{flags:?}: {stderr}");
    }
}

#[test]
fn a_call_that_a_held_back_guard_would_judge_asks_unless_it_only_reads() {
    let scene = Scene::new([read("notes"), write("made", "x")]);
    scene.write("notes", "readable");
    scene.write(".claude/settings.json", guard(command("touch ran")).to_string());
    scene.ask("go", &EDITS);
    assert!(scene.last().mentions("readable") && !scene.exists("made") && !scene.exists("ran"));
    assert_has(&scene.last().last_result(), "held back");
}

#[test]
fn a_guard_that_gives_no_answer_makes_the_call_ask() {
    let denial = json!({"hookSpecificOutput": {"permissionDecision": "deny"}});
    let cases = [
        (command("no-such-guard"), false),
        (command("kill -9 $$"), false),
        (json!({"type": "command", "command": "sleep 30", "timeout": 0.2}), false),
        (command(&format!("echo Welcome back; echo '{denial}'")), false),
        (json!({"type": "command", "command": "no-such-guard", "onFailure": "continue"}), true),
        (command("exit 1"), true),
    ];
    for (hook, goes_ahead) in cases {
        let scene = Scene::new([Step::bash("touch made")]);
        scene.user_settings(guard(hook.clone()));
        scene.ask("go", &EDITS);
        assert_eq!(scene.exists("made"), goes_ahead, "{hook}");
    }
}
