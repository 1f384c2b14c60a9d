//! No server can hurt the session.

use nibiru_testkit::{Gate, Step, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::site::{Site, json_page, page};
use crate::support::{BYPASS, Scene, assert_has, is_gone, signal};
use crate::{Fake, define, forecast, tool};

#[test]
fn a_missing_or_dead_server_is_reported_and_costs_only_its_tools() {
    let scene =
        Scene::new([forecast(), Step::call("mcp__dead__x", json!({}))]).with("DB_PASSWORD", "hunter2hunter2");
    Fake::new(&scene, "sky");
    define(&scene, "absent", json!({"command": "no-such-program"}));
    define(
        &scene,
        "dead",
        json!({"command": "bash", "args": ["-c", "echo bad login $DB_PASSWORD >&2; exit 3"]}),
    );
    let run = scene.ask("go", &[BYPASS]);
    for part in ["`no-such-program` cannot be run", "exited with code 3", "bad login [hidden]"] {
        assert_has(&run.stderr, part);
    }
    assert_eq!(scene.last().results()[0], "sleet");
    assert_has(&scene.last().last_result(), "bad login [hidden]");
}

#[test]
fn a_server_that_hangs_or_floods_is_given_up_on() {
    let scene = Scene::new([]).with("MCP_TIMEOUT", "1000");
    define(&scene, "slow", json!({"command": "sleep", "args": ["600"]}));
    define(&scene, "loud", json!({"command": "bash", "args": ["-c", "yes >&2 & yes"]}));
    let run = scene.ask("go", &[]);
    assert_has(&run.stderr, "slow failed: it did not start within 1 s");
    assert_has(&run.stderr, "loud failed: it did not start within 1 s");
    assert!(run.stderr.len() < 20_000);
}

#[test]
fn an_endless_line_ends_the_connection() {
    let scene = Scene::new([]);
    define(&scene, "wide", json!({"command": "cat", "args": ["/dev/zero"]}));
    assert_has(&scene.ask("go", &[]).stderr, "a message of over 64 MB");
}

#[test]
fn noise_on_stdout_is_reported_once_and_skipped() {
    let scene = Scene::new([forecast()]);
    Fake::new(&scene, "sky")
        .does("start", r#"echo 'Listening!'; echo '{"level":"info"}'"#)
        .does("tools_call", "printf working...");
    let run = scene.ask("go", &[BYPASS]);
    assert_eq!(scene.last().last_result(), "sleet");
    assert_eq!(run.stderr.matches("not an MCP message").count(), 1);
    assert_has(&run.stderr, "Listening!");
}

#[test]
fn a_server_that_dies_in_a_call_is_started_again() {
    let scene = Scene::new([forecast(), forecast()]);
    Fake::new(&scene, "sky").does("tools_call", "rm tools_call.sh; echo out of memory >&2; exit 9");
    scene.ask("go", &[BYPASS]);
    assert_has(&scene.last().results()[0], "out of memory");
    assert_eq!(scene.last().last_result(), "sleet");
}

#[test]
fn a_call_that_times_out_is_cancelled_at_the_server() {
    let wait =
        Step::bash("until grep -q notifications/cancelled ~/sky/received; do sleep 0.01; done; echo told");
    let scene = Scene::new([forecast(), wait]).with("MCP_TOOL_TIMEOUT", "100");
    Fake::new(&scene, "sky").does("tools_call", "name=never").does("never", "");
    scene.ask("go", &[BYPASS]);
    assert_has(&scene.last().results()[0], "no answer within 0.1 s");
    assert_has(&scene.last().last_result(), "told");
}

#[test]
fn no_server_outlives_nibiru() {
    for is_killed in [false, true] {
        let scene =
            Scene::new([if is_killed { Step::bash("echo $$ > busy; sleep 600") } else { forecast() }]);
        Fake::new(&scene, "sky")
            .does("start", "trap '' TERM; trap 'sleep 600' EXIT; setsid sleep 600 & echo $! > helper");
        let child = scene.nibiru(&["-p", "go", BYPASS]).spawn().unwrap();
        let pids = ["../home/sky/pid", "../home/sky/helper"].map(|file| scene.pid_in(file));
        if is_killed {
            scene.pid_in("busy");
            signal(&child, Signal::TERM);
        }
        scene.finish(child);
        wait_until("the server has gone", || pids.into_iter().all(is_gone));
    }
}

#[test]
fn a_server_that_ignores_the_end_of_its_input_does_not_outlive_a_kill() {
    let gate = Gate::new();
    let scene = Scene::new([Step::empty().hold(&gate)]);
    Fake::new(&scene, "sky").does("start", "trap '' TERM; trap wait EXIT; sleep 600 & echo $! > helper");
    let child = scene.nibiru(&["-p", "go"]).spawn().unwrap();
    let pids = ["../home/sky/pid", "../home/sky/helper"].map(|file| scene.pid_in(file));
    gate.wait_for(1);
    signal(&child, Signal::KILL);
    scene.finish(child);
    wait_until("the server has gone", || pids.into_iter().all(is_gone));
}

#[test]
fn an_answer_that_strict_json_refuses_is_mended_or_ends_its_call() {
    let deep = "[".repeat(200) + &"]".repeat(200);
    for (text, extra, told) in [(r"cut \ud83d", "NaN", "cut \u{fffd}"), ("deep", &deep, "not valid JSON-RPC")]
    {
        let scene = Scene::new([forecast()]);
        Fake::new(&scene, "sky");
        let answer = format!(r#"{{"content": [{{"type": "text", "text": "{text}"}}], "extra": {extra}}}"#);
        scene.write_home("sky/tools_call.json", answer);
        scene.ask("go", &[BYPASS]);
        assert_has(&scene.last().last_result(), told);
    }
}

#[test]
fn an_odd_answer_over_http_is_mended_or_ends_its_call() {
    let (events, plain) = ("content-type: text/event-stream", "content-type: application/json");
    let parse_error =
        r#"{"jsonrpc": "2.0", "id": null, "error": {"code": -32700, "message": "Parse error"}}"#;
    let cut = r#"{"jsonrpc": "2.0", "id": ID, "result": {"content": [{"type": "text", "text": "a\ud83d"}]}}"#;
    for (kind, answer, told) in [
        (events, cut, "a\u{fffd}"),
        (events, &cut[..50], "not valid JSON-RPC"),
        (events, parse_error, "Parse error"),
        (plain, parse_error, "Parse error"),
    ] {
        let site = Site::new(move |visit, _| {
            let asked: Value = serde_json::from_str(&visit.body).unwrap_or_default();
            let result = match asked["method"].as_str() {
                Some("initialize") => json!({
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "sky", "version": "1"},
                }),
                Some("tools/list") => json!({"tools": [tool("forecast", "Weather")]}),
                Some("tools/call") => {
                    let answer = answer.replace("ID", &asked["id"].to_string());
                    return page(
                        200,
                        kind,
                        if kind == events { format!("data: {answer}\n\n") } else { answer },
                    );
                }
                Some(_) => return page(202, plain, ""),
                None => return page(405, plain, ""),
            };
            json_page(json!({"jsonrpc": "2.0", "id": asked["id"], "result": result}))
        });
        let scene = Scene::new([forecast()]);
        define(&scene, "sky", json!({"type": "http", "url": site.url("/mcp"), "timeout": 60_000}));
        scene.ask("go", &[BYPASS]);
        assert_has(&scene.last().last_result(), told);
    }
}
