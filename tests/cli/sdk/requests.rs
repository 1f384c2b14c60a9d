//! What the host asks of nibiru.

use nibiru_testkit::{Gate, Step};
use serde_json::json;

use super::{Host, of_type, prompt, with};
use crate::support::{BYPASS, Scene, assert_has, write};

#[test]
fn a_refused_change_is_an_error_and_changes_nothing() {
    let scene = Scene::new([]);
    scene.user_settings(json!({"availableModels": ["sonnet"]}));
    let mut host = Host::start(&scene, &["--model=sonnet"]);
    for (subtype, fields, why) in [
        ("set_model", json!({"model": "haiku"}), "availableModels"),
        ("set_permission_mode", json!({"mode": "bypassPermissions"}), "--allow-dangerously-skip-permissions"),
        ("set_permission_mode", json!({"mode": "reckless"}), "reckless"),
        ("apply_flag_settings", json!({"settings": {"model": 5}}), "must be a string"),
        ("stop_task", json!({"task_id": "t9"}), "t9"),
        ("rewind_files", json!({"user_message_id": "u9"}), "u9"),
        ("mcp_toggle", json!({"serverName": "s9", "enabled": false}), "s9"),
        ("apply_flag_settings", json!({"settings": {"permissions": {"deny": 3}}}), "deny"),
    ] {
        assert_has(&host.request(subtype, fields).unwrap_err(), why);
    }
    host.send(prompt("go"));
    let init = host.next("init");
    assert_eq!(init["permissionMode"], "default");
    assert_has(init["model"].as_str().unwrap(), "sonnet");
    host.finish();
}

#[test]
fn changes_hold_for_a_prompt_that_does_not_wait_for_their_responses() {
    let scene = Scene::new([]);
    let mut host = Host::start(&scene, &[]);
    host.ask("set_model", json!({"model": "claude-haiku-4-5"}));
    host.ask("set_max_thinking_tokens", json!({"max_thinking_tokens": 2048}));
    host.ask("apply_flag_settings", json!({"settings": {"language": "Basque"}}));
    host.ask("apply_flag_settings", json!({"settings": {"permissions": {"deny": ["Write"]}}}));
    host.turn("go");
    let request = scene.last();
    assert_eq!(
        (request.model(), &request.body["thinking"]["budget_tokens"]),
        ("claude-haiku-4-5", &json!(2048))
    );
    assert_has(&request.system(), "Basque");
    assert!(!request.tools().contains(&"Write"));

    host.request("apply_flag_settings", json!({"settings": {"language": null}})).unwrap();
    host.turn("again");
    assert!(!scene.last().system().contains("Basque"));
    host.finish();
}

#[test]
fn an_interrupt_does_not_wait_for_a_model_switch() {
    let scene = Scene::new([Step::bash("touch started; sleep 600")]);
    let hook = json!({"type": "command", "command": "touch switching; until [ -e go ]; do sleep 0.05; done"});
    scene.user_settings(json!({"hooks": {"PreModelSwitch": [{"hooks": [hook]}]}}));
    let mut host = Host::start(&scene, &[BYPASS]);
    host.send(prompt("first"));
    nibiru_testkit::wait_until("the command has started", || scene.exists("started"));
    host.ask("set_model", json!({"model": "haiku"}));
    nibiru_testkit::wait_until("the hook has started", || scene.exists("switching"));
    host.ask("interrupt", json!({}));
    assert_eq!(host.next("result")["terminal_reason"], "aborted_tools");
    scene.write("go", "");
    assert_eq!(host.next("control_response")["response"]["subtype"], "success");
    host.turn("second");
    assert_has(scene.last().body["model"].as_str().unwrap(), "haiku");
    host.finish();
}

#[test]
fn queued_prompts_can_be_taken_back() {
    let gate = Gate::new();
    let scene = Scene::new([Step::text("slow").hold(&gate)]);
    let mut host = Host::start(&scene, &[]);
    host.send(prompt("first"));
    gate.wait_for(1);
    for (id, priority) in [("a", "next"), ("b", "next"), ("c", "later")] {
        host.send(with(prompt(id), json!({"uuid": id, "priority": priority})));
    }
    for cancelled in [true, false] {
        let response = host.request("cancel_async_message", json!({"message_uuid": "a"}));
        assert_eq!(response, Ok(json!({"cancelled": cancelled})));
    }
    let response = host.request("interrupt", json!({"cancel_queued": true}));
    assert_eq!(response, Ok(json!({"still_queued": [], "cancelled": ["b", "c"]})));
    assert_eq!(host.next("result")["terminal_reason"], "aborted_streaming");
    host.finish();
    assert_eq!(scene.server.count(), 1);
}

#[test]
fn priorities_decide_which_turn_a_prompt_joins() {
    let (first, second) = (Gate::new(), Gate::new());
    let scene =
        Scene::new([Step::bash("ls").hold(&first), Step::text("one"), Step::text("two").hold(&second)]);
    let mut host = Host::start(&scene, &[]);
    let send = |host: &mut Host, id: &str| host.send(with(prompt(id), json!({"uuid": id, "priority": id})));
    send(&mut host, "first");
    first.wait_for(1);
    send(&mut host, "later");
    send(&mut host, "next");
    host.request("get_context_usage", json!({})).unwrap();
    first.release();
    second.wait_for(1);
    send(&mut host, "now");
    let (_, messages) = host.finish();
    let turns =
        of_type(&messages, "result").into_iter().map(|it| json!([it["user_message_uuids"], it["is_error"]]));
    assert_eq!(
        json!(turns.collect::<Vec<_>>()),
        json!([[["first", "next"], false], [["later"], true], [["now"], false]])
    );
}

#[test]
fn a_rewind_keeps_what_someone_else_changed_and_says_so() {
    let scene = Scene::new([write("a", "agent\n"), write("b", "agent\n")]);
    let mut host = Host::start(&scene, &[BYPASS]);
    host.send(with(prompt("go"), json!({"uuid": "u"})));
    host.next("result");
    scene.write("b", "mine\n");
    let preview = host.request("rewind_files", json!({"user_message_id": "u", "dry_run": true})).unwrap();
    assert_eq!((&preview["canRewind"], &preview["filesChanged"]), (&json!(false), &json!([scene.path("a")])));
    assert_has(
        &host.request("rewind_files", json!({"user_message_id": "u"})).unwrap_err(),
        "Left as it is: b",
    );
    assert!(!scene.exists("a") && scene.read("b") == "mine\n");
    host.finish();
}

#[test]
fn a_rewind_takes_back_a_commit_on_request() {
    let scene = Scene::new([Step::bash("echo 2 > f; git add f; git commit -qm work")]);
    scene.write("README.md", "start");
    scene.commit("start");
    let start = scene.git(&["rev-parse", "HEAD"]);
    let mut host = Host::start(&scene, &[BYPASS]);
    host.send(with(prompt("go"), json!({"uuid": "u"})));
    host.next("result");
    assert_ne!(scene.git(&["rev-parse", "HEAD"]), start);
    host.request("rewind_files", json!({"user_message_id": "u", "git": true})).unwrap();
    assert_eq!((scene.git(&["rev-parse", "HEAD"]), scene.exists("f")), (start, false));
    host.finish();
}

#[test]
fn a_server_that_fails_is_reported_and_can_be_switched_off() {
    let scene = Scene::new([]);
    let mut host = Host::start(&scene, &[]);
    let response =
        host.request("mcp_set_servers", json!({"servers": {"dead": {"command": "false"}}})).unwrap();
    assert_eq!(response["added"], json!(["dead"]));
    assert_has(response["errors"]["dead"].as_str().unwrap(), "failed");
    assert_has(&host.request("mcp_reconnect", json!({"serverName": "dead"})).unwrap_err(), "failed");
    host.request("mcp_toggle", json!({"serverName": "dead", "enabled": false})).unwrap();
    assert_eq!(host.request("mcp_status", json!({})).unwrap()["mcpServers"][0]["status"], "disabled");
    host.finish();
}

#[test]
fn a_background_command_can_be_stopped() {
    let scene = Scene::new([Step::call("Bash", json!({"command": "sleep 600", "run_in_background": true}))]);
    let mut host = Host::start(&scene, &[BYPASS]);
    host.send(prompt("go"));
    let task = host.next("task_started");
    host.ask("stop_task", json!({"task_id": task["task_id"]}));
    assert_eq!(host.next("task_notification")["status"], "stopped");
    host.finish();
}

#[test]
fn clear_starts_a_session_with_the_same_choices() {
    let scene = Scene::new([]);
    let mut host = Host::start(&scene, &[]);
    host.ask("set_model", json!({"model": "claude-haiku-4-5"}));
    ["old news", "/clear", "after"].into_iter().for_each(|text| host.send(prompt(text)));
    let (_, messages) = host.finish();
    let (results, request) = (of_type(&messages, "result"), scene.last());
    assert_eq!(of_type(&messages, "conversation_reset")[0]["new_conversation_id"], results[2]["session_id"]);
    assert_ne!(results[0]["session_id"], results[2]["session_id"]);
    assert!(request.model() == "claude-haiku-4-5" && !request.mentions("old news"));
}
