//! Programs that run on: terminals, monitors, task files and detached servers.

use nibiru_testkit::{Server, Step, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has, is_gone, read};

fn terminal(mut input: Value) -> Step {
    input["name"] = "a".into();
    Step::call("Terminal", input)
}

fn converse(flags: &[&str]) -> Scene {
    let scene = Scene::new([
        terminal(json!({"command": "sh ask.sh", "until": r"name\? $"})),
        terminal(json!({"input": "ada\n", "until": "waiting"})),
        terminal(json!({"input": "\u{3}", "until": "never"})),
        Step::text("Done."),
    ]);
    let script = r"trap 'echo caught; exit 3' INT; printf 'name? '; read n </dev/tty; seq 50; echo hello $n > said; cat said
        echo waiting; while :; do sleep 0.05; done";
    scene.write("ask.sh", script);
    scene.ask("go", flags);
    let results = scene.last().results();
    assert!(
        results[1].contains("[Scrolled off the screen:]\nada\n1\n") && results[1].contains("50\nhello ada"),
        "{}",
        results[1]
    );
    assert!(results[2].contains("caught") && results[2].contains("exit code 3"), "{}", results[2]);
    scene
}

#[test]
fn a_terminal_is_started_answered_and_interrupted() {
    let scene = converse(&[BYPASS]);
    assert!(!scene.server.request(0).tools().contains(&"Terminal"));
    scene.run(&["undo", "--yes"]);
    assert!(!scene.exists("said"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_confined_terminal_needs_no_review() {
    assert!(converse(&["--permission-mode", "auto"]).server.asides().is_empty());
}

#[test]
fn keys_for_an_unconfined_terminal_are_judged_as_whole_command_lines() {
    let scene = Scene::new([
        terminal(json!({"command": "echo ready; cat", "until": "ready"})),
        terminal(json!({"input": "ls; r", "until": "ls; r"})),
        terminal(json!({"input": "m kept\r"})),
        Step::text("Done."),
    ]);
    scene.write("kept", "");
    scene.ask("go", &[BYPASS, "--disallowedTools", "Bash(rm *)"]);
    assert_has(&scene.last().last_result(), "Bash(rm *)");
    assert!(scene.exists("kept"));
}

#[test]
fn a_monitor_sends_each_line_once_and_a_script_waits_for_it() {
    let command =
        "echo first-$((1+1)); until [ -e go ]; do sleep 0.01; done; seq 100000; printf last-$((1+1))";
    let start = Step::call("Monitor", json!({"command": command, "description": "the log"}));
    let scene = Scene::on(Server::play([start]).then_always(Step::text("Watching.")));
    let child = scene.nibiru(&["-p", "go", BYPASS]).spawn().unwrap();
    wait_until("the first line has come", || scene.server.requests().iter().any(|it| it.mentions("first-2")));
    scene.write("go", "");
    scene.finish(child);
    let told = scene.last().user_texts().join("\n");
    assert_eq!((told.matches("first-2").count(), told.matches("last-2").count()), (1, 1), "{told}");
    assert!(told.len() < 40_000);
}

#[test]
fn a_tasks_file_is_current_when_it_is_read() {
    let command = "while read -r line <in; do echo $line; echo >out; done";
    let look = Step::from_fn(|request| read(request.results()[1].rsplit("goes to ").next().unwrap()));
    let scene = Scene::new([
        Step::bash("mkfifo in out"),
        Step::call("Bash", json!({"command": command, "run_in_background": true})),
        Step::bash("echo plum >in; cat out"),
        look,
        Step::text("Done."),
    ]);
    scene.ask("go", &[BYPASS]);
    assert_has(&scene.last().last_result(), "plum");
}

#[test]
fn only_what_was_detached_on_purpose_outlives_the_run_and_it_can_still_print() {
    let scene = Scene::new([
        Step::bash(
            "nohup sh serve.sh nohup & sh serve.sh plain & until [ -s nohup.pid -a -s plain.pid ]; do sleep 0.01; done",
        ),
        Step::text("Done."),
    ]);
    scene.write(
        "serve.sh",
        "echo $$ > $1.pid; for i in $(seq 600); do echo log; [ -e ask ] && touch $1.alive; sleep 0.05; done",
    );
    let run = scene.ask("go", &[BYPASS]);
    assert_has(&run.stderr, "Left running, as it was detached: sh serve.sh nohup");
    wait_until("the plain one has ended", || is_gone(scene.pid_in("plain.pid")));
    scene.write("ask", "");
    wait_until("the detached one answers", || scene.exists("nohup.alive"));
    rustix::process::kill_process(scene.pid_in("nohup.pid"), Signal::KILL).unwrap();
}
