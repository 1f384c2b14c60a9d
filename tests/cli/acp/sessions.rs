//! Opening, setting up and closing sessions.

use nibiru_testkit::{Gate, Step};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::SAID;
use super::editor::{Editor, each, words};
use crate::support::{BYPASS, Scene, assert_has, is_gone, signal, write};

#[test]
fn a_session_is_listed_and_loaded_with_its_history() {
    let scene = Scene::new([write("a.txt", "new\n"), Step::text("Written.")]);
    let mut first = Editor::open(&scene, &[BYPASS]);
    first.prompt("Write it");
    let (id, before) = (first.session.clone(), scene.last());
    drop(first);

    let mut editor = Editor::connect(&scene, &[BYPASS], json!({}));
    for filter in [json!({}), json!({"cwd": scene.project()})] {
        let listed = &editor.call("session/list", filter)["sessions"];
        assert_eq!([each(listed, "sessionId"), each(listed, "title")], [[&id], [&json!("Write it")]]);
    }
    editor.session = id;
    let place = json!({"cwd": scene.project(), "mcpServers": []});
    // The second time, it is open already.
    for method in ["session/load", "session/resume"] {
        editor.call(method, place.clone());
        assert_eq!([editor.text("user_message_chunk"), editor.text(SAID)], ["Write it", "Written."]);
    }
    assert_eq!(editor.calls()[0]["content"][0]["newText"], "new\n");
    editor.prompt("More");
    assert!(scene.last().extends(&before));
}

#[test]
fn a_busy_session_does_not_hold_up_another() {
    let gate = Gate::new();
    let scene = Scene::new([Step::text("Slow.").hold(&gate), Step::text("Quick.")]);
    let mut editor = Editor::open(&scene, &[]);
    let (first, turn) = (editor.session.clone(), editor.start_prompt("one"));
    gate.wait_for(1);
    editor.new_session(json!([]));
    editor.prompt("two");
    editor.cancel();
    assert_eq!(editor.text(SAID), "Quick.");
    editor.call("session/close", json!({}));
    assert_has(&editor.error("session/prompt", words("three")), "is not open");

    gate.release();
    editor.session = first;
    assert_eq!(editor.answer_to(turn)["result"]["stopReason"], "end_turn");
    assert_eq!(editor.text(SAID), "Slow.");
}

#[test]
fn the_mode_model_and_effort_can_be_chosen() {
    let scene = Scene::new([]);
    let mut editor = Editor::connect(&scene, &[], json!({}));
    let opened = editor.new_session(json!([]));
    assert_eq!(each(&opened["modes"]["availableModes"], "id"), ["default", "acceptEdits", "plan", "auto"]);
    let models = each(&opened["configOptions"][1]["options"], "value");
    let haiku = models.into_iter().filter_map(Value::as_str).find(|name| name.contains("haiku")).unwrap();

    let mut set =
        |id, value| editor.call("session/set_config_option", json!({"configId": id, "value": value}));
    set("mode", "auto");
    set("effort", "low");
    assert_eq!(each(&set("model", haiku)["configOptions"], "currentValue"), ["auto", haiku, "low"]);
    editor.prompt("hello");
    assert_eq!(haiku, format!("anthropic/{}", scene.last().model()));
    assert_has(&editor.error("session/set_mode", json!({"modeId": "bypassPermissions"})), "not available");
}

#[test]
fn a_change_of_model_that_fails_is_answered_with_its_reason() {
    let scene = Scene::new([]);
    scene.user_settings(json!({"model": "sonnet", "availableModels": ["sonnet"]}));
    let mut editor = Editor::open(&scene, &[]);
    let change = json!({"configId": "model", "value": "opus"});
    assert_has(&editor.error("session/set_config_option", change), "availableModels");
}

#[test]
fn the_editors_mcp_server_is_called_and_may_ask_for_a_form() {
    let scene = Scene::new([Step::call("mcp__ide__ask", json!({}))]);
    let server = scene.write_home("server.sh", include_str!("../../mcp/server.sh"));
    let about = json!({"name": "ide", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about});
    let tools = json!({"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]});
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    let form = json!({"message": "Who?", "requestedSchema": schema});
    let result = r#"answer "{\"content\":[{\"type\":\"text\",\"text\":\"$GREETING\"}]}""#;
    scene.write_home("initialize.json", hello.to_string());
    scene.write_home("tools_list.json", tools.to_string());
    scene.write_home("tools_call.sh", format!("ask elicitation/create '{form}'\n{result}"));

    let mut editor = Editor::connect(&scene, &[BYPASS], json!({"elicitation": {"form": {}}}));
    let env = json!([{"name": "GREETING", "value": "hello"}]);
    editor
        .new_session(json!([{"name": "ide", "command": "bash", "args": [server, scene.home()], "env": env}]));
    let turn = editor.start_prompt("go");
    let asked = editor.until(|message| message["method"] == "elicitation/create");
    assert_eq!(
        [&asked["params"]["message"], &asked["params"]["requestedSchema"]],
        [&json!("ide: Who?"), &schema]
    );
    editor.reply(&asked, json!({"action": "accept", "content": {"name": "Ada"}}));
    editor.answer_to(turn);
    assert_has(&scene.read(scene.home().join("reply")), r#""name":"Ada""#);
    assert_eq!(scene.last().last_result(), "hello");
}

#[test]
fn an_untrusted_folders_hooks_do_not_run() {
    let scene = Scene::new([]);
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]});
    scene.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    let mut editor = Editor::connect(&scene, &[], json!({"session": {"notices": {}}}));
    editor.new_session(json!([]));
    editor.prompt("hello");
    assert_has(editor.updates("notice")[0]["title"].as_str().unwrap(), "not trusted");
    assert!(!scene.exists("ran"));
    Editor::open(&scene, &["--trust"]).prompt("hello");
    assert!(scene.exists("ran"));
}

#[test]
fn bad_requests_get_errors_and_end_nothing() {
    let scene = Scene::new([]);
    let mut editor = Editor::open(&scene, &[]);
    for line in [&b"not json"[..], b"\xff\xfe", b"", &vec![b'x'; (64 << 20) + 1]] {
        editor.write(line);
    }
    let load = |id: &str| json!({"sessionId": id, "cwd": scene.project(), "mcpServers": []});
    let absent = "00000000-0000-4000-8000-000000000000";
    let image = json!({"prompt": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]});
    for (method, params, expected) in [
        ("session/new", json!({"cwd": "here", "mcpServers": []}), "absolute path"),
        ("session/load", load("../x"), "not a session's id"),
        ("session/load", load(absent), absent),
        ("session/list", json!({"cursor": "x"}), "cursor"),
        ("session/prompt", words(" "), "empty"),
        ("session/prompt", image, "image"),
        ("session/prompt", json!({}), "Invalid params"),
        ("session/set_config_option", json!({"configId": "size", "value": "x"}), "no option `size`"),
        ("session/dance", json!({}), "Method not found"),
    ] {
        assert_has(&editor.error(method, params), expected);
    }
    assert_has(&json!(editor.received).to_string(), "over the limit");
    editor.prompt("still here");
}

#[test]
fn without_a_model_the_editor_is_told_how_to_get_one() {
    let scene = Scene { workspace: nibiru_testkit::Workspace::new(), ..Scene::new([]) };
    let mut editor = Editor::connect(&scene, &[], json!({}));
    let error = editor.error("session/new", json!({"cwd": scene.project(), "mcpServers": []}));
    assert_has(&error, "ANTHROPIC_API_KEY");
}

#[test]
fn an_editor_that_leaves_or_signals_leaves_no_process() {
    for (kill, code) in [(None, 0), (Some(Signal::TERM), 143)] {
        let scene = Scene::new([Step::bash("echo $$ > pid; exec sleep 600")]);
        let mut editor = Editor::open(&scene, &[BYPASS]);
        editor.start_prompt("go");
        let pid = scene.pid_in("pid");
        let _open = editor.child.stdin.take().filter(|_| kill.is_some());
        kill.into_iter().for_each(|kill| signal(&editor.child, kill));
        assert_eq!(editor.child.wait().unwrap().code(), Some(code));
        assert!(is_gone(pid));
    }
}

#[test]
fn a_session_without_a_prompt_can_be_loaded_and_half_a_character_is_read() {
    let scene = Scene::new([]);
    let mut editor = Editor::open(&scene, &[]);
    editor.call("session/load", json!({"cwd": scene.project(), "mcpServers": []}));
    let params = json!({"sessionId": editor.session, "prompt": [{"type": "text", "text": "cut HALF"}]});
    let line = json!({"jsonrpc": "2.0", "id": 99, "method": "session/prompt", "params": params});
    editor.write(format!("\u{feff}{line}").replace("HALF", r"\ud83d").as_bytes());
    editor.answer_to(99);
    assert!(scene.last().mentions("cut \u{fffd}"));
}

#[test]
fn an_editor_with_a_terminal_is_offered_the_sign_in() {
    let server = nibiru_testkit::Server::play([]);
    let workspace = nibiru_testkit::Workspace::new().with("GROQ_BASE_URL", &server.url());
    let scene = Scene { server, workspace };
    assert_eq!(Editor::connect(&scene, &[], json!({})).answer_to(1)["result"]["authMethods"], json!([]));

    let mut editor = Editor::connect(&scene, &[], json!({"auth": {"terminal": true}}));
    assert_eq!(editor.answer_to(1)["result"]["authMethods"][0]["args"], json!(["--login"]));
    let id = editor.send("session/new", json!({"cwd": scene.project(), "mcpServers": []}));
    assert_eq!(editor.answer_to(id)["error"]["code"], -32000);

    let typed = std::fs::File::open(scene.write_home("typed", "groq\nmy-key\n")).unwrap();
    assert!(scene.nibiru(&["acp", "--login"]).stdin(typed).output().unwrap().status.success());
    assert!(editor.new_session(json!([]))["sessionId"].is_string());
}
