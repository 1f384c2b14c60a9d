//! `-p` with awkward readers, writers, arguments and signals.

use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Duration;

use nibiru_testkit::{Step, wait_until};
use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::Signal;
use serde_json::json;

use crate::support::{BYPASS, Scene, assert_has, is_gone, signal};

#[test]
fn a_signal_ends_a_run_whose_reader_has_stalled() {
    for (sent, code) in [(Signal::TERM, 143), (Signal::INT, 130)] {
        let flood = Step::text("word ".repeat(60_000));
        let scene = Scene::new([flood.and_call("Bash", json!({"command": "echo $$ > pid; sleep 60"}))]);
        let (_unread, pipe) = std::io::pipe().unwrap();
        let mut command = scene.nibiru(&["-p", "go", BYPASS, "--output-format", "stream-json", "--verbose"]);
        let mut child = command.stdout(pipe.try_clone().unwrap()).stderr(pipe).spawn().unwrap();
        let sleeper = scene.pid_in("pid");
        signal(&child, sent);
        assert_eq!(child.wait().unwrap().code(), Some(code));
        wait_until("the command to end", || is_gone(sleeper));
    }
}

#[test]
fn non_blocking_pipes_carry_the_whole_prompt_and_answer() {
    let answer = "word ".repeat(60_000) + "end\n";
    let scene = Scene::new([Step::text(&answer)]);
    let ((input, mut feed), (mut reader, output)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    fcntl_setfl(&input, OFlags::NONBLOCK).unwrap();
    fcntl_setfl(&output, OFlags::NONBLOCK).unwrap();
    let child = scene.nibiru(&["-p"]).stdin(input).stdout(output).spawn().unwrap();
    feed.write_all("noise ".repeat(30_000).as_bytes()).unwrap();
    feed.write_all(b"the-end").unwrap();
    drop(feed);
    wait_until("a full pipe", || rustix::io::ioctl_fionread(&reader).unwrap() >= 4096);
    let mut printed = String::new();
    reader.read_to_string(&mut printed).unwrap();
    assert!(printed == answer && scene.last().mentions("the-end"));
    assert_eq!(scene.finish(child).code, Some(0));
}

#[cfg(target_os = "linux")]
#[test]
fn an_answer_that_cannot_be_written_is_an_error() {
    let scene = Scene::new([]);
    let full = std::fs::File::create("/dev/full").unwrap();
    let run = scene.finish(scene.nibiru(&["-p", "go"]).stdout(full).spawn().unwrap());
    assert_eq!(run.code, Some(1));
    assert_has(&run.stderr, "cannot write to stdout");
}

#[test]
fn input_that_does_not_fit_is_refused_or_reported() {
    let scene = Scene::new([]).with("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "32000");
    let pipe = |bytes: usize| {
        let log = std::fs::File::open(scene.write("log", "all well\n".repeat(bytes / 9))).unwrap();
        scene.finish(scene.nibiru(&["-p", "find the error"]).stdin(log).spawn().unwrap())
    };
    let refused = pipe(1_000_000);
    assert_eq!((refused.code, scene.server.count()), (Some(1), 0));
    assert_has(&refused.stderr, "The prompt was not sent");
    assert_has(&pipe(110_000).stderr, "only its start and end");
    assert_eq!(pipe(50_000).stderr, "");
}

#[test]
fn a_command_that_failed_exits_with_1() {
    let scene = Scene::new([]);
    scene.write(".claude/commands/state.md", "State: !`false`");
    for command in ["/state", "/compact", "/mcp__none__prompt"] {
        let run = scene.run(&["-p", command, BYPASS, "--output-format", "json"]);
        assert_eq!((run.code, &run.json()["is_error"]), (Some(1), &json!(true)), "{command}");
    }
    assert_eq!(scene.server.count(), 0);
}

#[test]
fn the_flag_that_swallowed_the_prompt_is_named() {
    let scene = Scene::new([]);
    for (flag, value) in [("--allowedTools", "Bash"), ("--tools", "Read"), ("--add-dir", ".")] {
        let piped = std::fs::File::open(scene.write("log", "a log")).unwrap();
        let mut command = scene.nibiru(&["-p", flag, value, "Explain this log"]);
        let run = scene.finish(command.stdin(piped).spawn().unwrap());
        assert_eq!(run.code, Some(1));
        assert_has(&run.stderr, &format!("before {flag}"));
    }
    assert_has(&scene.run(&["-p", "--allowedTools", "Bash", "hello"]).stderr, "before --allowedTools");
    assert_eq!(scene.server.count(), 0);

    let mut command = scene.nibiru(&["-p", "--allowedTools", "Read", "Edit Bash(git log *)"]);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"go").unwrap();
    assert_eq!(scene.finish(child).code, Some(0));
}

#[test]
fn time_spent_suspended_does_not_count_towards_a_timeout() {
    let command = "echo $$ > pid; until [ -e resumed ]; do sleep 0.02; done; echo fine";
    let scene = Scene::new([Step::call("Bash", json!({"command": command, "timeout": 5000}))]);
    let child = scene.nibiru(&["-p", "go", BYPASS]).spawn().unwrap();
    scene.pid_in("pid");
    signal(&child, Signal::STOP);
    std::thread::sleep(Duration::from_millis(5200));
    signal(&child, Signal::CONT);
    scene.write("resumed", "");
    scene.finish(child);
    assert_eq!(scene.last().last_result(), "fine");
}
