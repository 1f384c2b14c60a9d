//! Sessions that are resumed, undone, driven by programs and left in the background.

use std::io::{BufRead, BufReader, Read};

use super::*;

#[test]
fn a_session_resumes_and_its_edits_and_commands_are_undone_and_redone() {
    let scene = Scene::new([
        write(r"new\b.txt", "b"),
        powershell("Remove-Item -Recurse old; Add-Content a.txt more"),
    ]);
    scene.write("a.txt", "first\r\n");
    scene.write(r"old\c.txt", "c");
    scene.run(&["-p", "change things", BYPASS]);
    scene.run(&["-p", "and now?", "-c"]);
    assert!(scene.server.last_request().mentions("change things") && !scene.exists("old"));
    scene.run(&["undo", "--yes"]);
    assert_eq!(
        (scene.read("a.txt"), scene.read(r"old\c.txt"), scene.exists("new")),
        ("first\r\n".into(), "c".into(), false)
    );
    scene.run(&["redo", "--yes"]);
    assert_eq!((scene.read("a.txt"), scene.exists("old")), ("first\r\nmore\r\n".into(), false));
    assert_has(&scene.run(&["inspect"]), "PowerShell");
}

#[test]
fn the_sdk_protocol_takes_crlf() {
    let scene = Scene::new([Step::text("Heard.")]);
    let line = json!({"type": "user", "message": {"role": "user", "content": "hello"}});
    let printed = scene.feed(
        &["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"],
        &format!("{line}\r\n"),
    );
    assert_has(&printed, r#""result":"Heard.""#);
}

#[test]
fn an_editor_gets_an_answer() {
    let scene = Scene::new([Step::text("Heard.")]);
    let mut agent = scene.nibiru(&["acp"]).stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, mut lines) =
        (agent.stdin.take().unwrap(), BufReader::new(agent.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
            .unwrap();
        let mut messages =
            lines.by_ref().map(|line| serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap());
        messages.find(|message| message["id"] == method).unwrap()["result"].take()
    };
    ask("initialize", json!({"protocolVersion": 1}));
    let session = ask("session/new", json!({"cwd": scene.project(), "mcpServers": []}))["sessionId"].take();
    assert_eq!(
        ask("session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": "hello"}]}))["stopReason"],
        "end_turn"
    );
    drop(input);
    agent.wait().unwrap();
}

#[test]
fn a_background_session_asks_is_answered_and_goes_on_after_a_stop() {
    let scene = Scene::new([write("a.txt", "made"), Step::text("Written."), Step::text("Still here.")]);
    let printed = scene.run(&["--bg", "make it", "--permission-mode", "default"]);
    let id = &printed.strip_prefix("backgrounded · ").unwrap()[..8];
    assert!(!scene.nibiru(&["wait", id]).output().unwrap().status.success());
    assert_has(&scene.run(&["agents", "--json"]), "blocked");
    scene.run(&["answer", id, "allow"]);
    assert_has(&scene.run(&["wait", id]), "Written.");
    scene.run(&["stop", id]);
    scene.run(&["send", id, "are you there?"]);
    assert_has(&scene.run(&["wait", id]), "Still here.");
    assert_has(&scene.run(&["logs", id]), "Written.");
    scene.run(&["rm", id]);
    assert_eq!(scene.read("a.txt"), "made");
}

#[test]
fn the_app_is_served_until_it_is_stopped() {
    let scene = Scene::new([]);
    let printed = scene.run(&["app", "--background", "--no-open"]);
    let address = printed.split('/').nth(2).unwrap();
    let (mut connection, mut page) = (std::net::TcpStream::connect(address).unwrap(), String::new());
    write!(connection, "GET / HTTP/1.1\r\nhost: {address}\r\nconnection: close\r\n\r\n").unwrap();
    connection.read_to_string(&mut page).unwrap();
    scene.run(&["app", "stop"]);
    assert_has(&page, "<title>nibiru</title>");
    nibiru_testkit::wait_until("the app's end", || std::net::TcpStream::connect(address).is_err());
}
