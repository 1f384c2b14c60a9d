//! A session outlives its process, a crash and a second terminal.

use std::os::unix::fs::PermissionsExt;

use nibiru_testkit::{Gate, Step};
use rustix::process::{Signal, kill_process};

use crate::support::{BYPASS, Scene, assert_has, read, write};

const ID: &str = "5d1c7a52-3c0e-4b7a-9d55-0a8f6a1f2b3c";

#[test]
fn a_session_is_found_by_id_by_name_and_as_the_newest() {
    let scene = Scene::new([]);
    scene.ask("about apples", &["--session-id", ID, "--name", "fruit", "--model", "opus"]);
    let first = scene.last();
    scene.ask("about boats", &[]);
    scene.ask("more", &["-c"]);
    assert!(scene.last().mentions("about boats") && !scene.last().mentions("about apples"));
    for name in [ID, "fruit"] {
        scene.ask("more", &["-r", name]);
        assert!(scene.last().extends(&first));
        assert_eq!(scene.last().model(), first.model());
    }
    assert_has(&scene.run(&["-p", "again", "--session-id", ID]).stderr, "already exists");
    assert_eq!(scene.log().metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_fork_and_an_unkept_run_leave_the_session_as_it_was() {
    let scene = Scene::new([]);
    scene.ask("the original", &["--session-id", ID]);
    let (log, before) = (scene.log(), scene.read(scene.log()));
    for flag in ["--no-session-persistence", "--fork-session"] {
        scene.ask("a side track", &["-r", ID, flag]);
        assert!(scene.last().mentions("the original"));
        assert_eq!(scene.read(&log), before);
        assert_eq!(scene.log() == log, flag == "--no-session-persistence");
    }
}

#[test]
fn after_kill_9_in_a_call_every_finished_step_is_there() {
    let scene = Scene::new([Step::bash("echo early-$((6*7))"), Step::bash("echo $$ > pid; exec sleep 600")]);
    let mut child = scene.nibiru(&["-p", "the task", BYPASS]).spawn().unwrap();
    let command = scene.pid_in("pid");
    child.kill().unwrap();
    child.wait().unwrap();
    kill_process(command, Signal::KILL).ok();

    scene.ask("go on", &["-c"]);
    assert!(scene.last().extends(&scene.server.request(1)));
    assert_has(&scene.last().last_result(), "stopped before this call finished");
}

#[test]
fn a_damaged_line_costs_only_itself() {
    let scene = Scene::new([Step::bash("echo one-$((1))"), Step::bash("echo two-$((2))")]);
    scene.ask("the task", &[BYPASS]);
    let text = scene.read(scene.log());
    let damage = |line: &str| {
        if line.contains(r#""type":"reply""#) && line.contains("echo one") { "\0\0{garbage" } else { line }
            .to_owned()
    };
    let damaged = text.lines().map(damage).collect::<Vec<_>>().join("\n");
    scene.write(scene.log(), &damaged[..damaged.len() - 20]);

    assert_has(&scene.ask("the second task", &["-c"]).stderr, "skipped 2 damaged line");
    scene.ask("go on", &["-c"]);
    assert!(["the task", "one-1", "two-2", "the second task"].iter().all(|part| scene.last().mentions(part)));
}

#[test]
fn two_processes_never_share_a_session() {
    let gate = Gate::new();
    let scene = Scene::new([Step::text("first").hold(&gate)]);
    let first = scene.nibiru(&["-p", "one"]).spawn().unwrap();
    gate.wait_for(1);
    let second = scene.run(&["-p", "two", "-c"]);
    gate.release();
    assert_eq!((second.code, scene.finish(first).code), (Some(1), Some(0)));
    assert_has(&second.stderr, "--fork-session");
}

#[test]
fn a_file_that_changed_between_runs_is_not_overwritten() {
    let scene = Scene::new([read("a.txt"), Step::text("read"), write("a.txt", "the model's")]);
    scene.write("a.txt", "as it was");
    scene.ask("look", &[]);
    scene.write("a.txt", "the user's newer work");
    scene.ask("now write", &["-c", BYPASS]);
    assert_eq!(scene.read("a.txt"), "the user's newer work");
    assert!(scene.last().mentions("These files have changed since you saw them"));
}

#[test]
fn a_home_that_cannot_be_written_is_a_clear_error() {
    let scene = Scene::new([]);
    let file = scene.write_home("a-file", "");
    let scene = scene.with("NIBIRU_HOME", file.join("nibiru").to_str().unwrap());
    let run = scene.run(&["-p", "hello"]);
    assert_eq!((run.code, scene.server.count()), (Some(1), 0));
    assert_has(&run.stderr, "Set NIBIRU_HOME to a folder that you can write to");
}

#[test]
fn a_fork_can_read_the_output_that_its_history_points_to() {
    let scene = Scene::new([Step::bash("seq 30000")]);
    scene.ask("go", &[BYPASS]);
    let saved = scene
        .log()
        .with_extension("")
        .join("tool-results")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    scene.server.push([Step::bash(&format!("sed -n 15000p {}", saved.display()))]);
    scene.ask("more", &["-c", "--fork-session"]);
    assert_eq!(scene.last().last_result(), "15000");
}

#[test]
fn a_start_that_fails_leaves_no_log() {
    let scene = Scene::new([]);
    scene.ask("first", &[]);
    let scene = scene.with("PATH", "/nowhere");
    let settings = r#"{"sandbox": {"enabled": true, "failIfUnavailable": true}}"#;
    for flags in [&[][..], &["-c"], &["-c", "--fork-session"], &["-c", "--no-session-persistence"]] {
        let run = scene.run(&[&["-p", "go", "--settings", settings], flags].concat());
        assert_has(&run.stderr, "failIfUnavailable");
        let folder = scene.log().with_file_name("").read_dir().unwrap();
        assert_eq!(folder.filter(|entry| entry.as_ref().unwrap().path().is_file()).count(), 1, "{flags:?}");
    }
}

#[test]
fn the_model_is_told_once_of_the_background_tasks_that_an_earlier_run_took_with_it() {
    let background = |command: &str| {
        Step::call("Bash", serde_json::json!({"command": command, "run_in_background": true}))
    };
    let step = Step::from_fn(move |request| match request {
        _ if !request.mentions("touch done") => background("touch done"),
        _ if !request.mentions("<task-notification>") => Step::bash("sleep 0.1"),
        _ if !request.mentions("sleep 600") => background("sleep 600"),
        _ => Step::text("Started."),
    });
    let scene = Scene::on(nibiru_testkit::Server::play([]).then_always(step));
    scene.ask("one", &[BYPASS]);
    for prompt in ["two", "three"] {
        scene.ask(prompt, &[BYPASS, "-c"]);
        let told = scene.last().user_texts().join("\n");
        let (_, list) = told.split_once("no report will come").unwrap();
        assert!(list.contains(": sleep 600") && !list.contains("touch done"), "{list}");
        assert!(!list.contains("no report will come"), "{list}");
    }
}

#[test]
fn clear_empties_the_conversation_and_loses_nothing() {
    let scene = Scene::new([write("a", "1"), Step::text("One."), Step::text("Two.")]);
    let hook = serde_json::json!({"matcher": "clear", "hooks": [{"type": "command", "command": "echo fresh start"}]});
    scene.user_settings(serde_json::json!({"hooks": {"SessionStart": [hook]}}));
    scene.write("CLAUDE.md", "Indent with tabs.");
    scene.ask("the plum task", &[BYPASS]);
    assert_eq!(scene.ask("/clear", &["-c"]).stdout, "The conversation is cleared.\n");
    assert_eq!(scene.server.count(), 2);
    scene.ask("next", &["-c"]);
    let sent = scene.last();
    assert!(!sent.mentions("plum") && sent.mentions("fresh start") && sent.mentions("Indent with tabs."));
    assert_has(&scene.run(&["sessions", "search", "plum"]).stdout, "the plum task");
    let undo = scene.run(&["undo", "--yes"]);
    assert!(!scene.exists("a"), "{}{}", undo.stdout, undo.stderr);
}
