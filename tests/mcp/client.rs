//! What a well-behaved server offers, and how it reaches the model.

use nibiru_testkit::Step;
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has};
use crate::{Fake, accepting, forecast, hook, said, tool};

const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

#[test]
fn a_tool_is_listed_with_its_instructions_and_called() {
    let scene = Scene::new([forecast()]);
    let sky = Fake::new(&scene, "sky");
    sky.introduces(|about| about["instructions"] = "Use Celsius.".into());
    let run = scene.ask("go", &["--allowedTools", "mcp__sky", "--output-format", "stream-json", "--verbose"]);
    assert_eq!(run.json_lines()[0]["mcp_servers"], json!([{"name": "sky", "status": "connected"}]));
    assert!(
        scene.server.request(0).tools().contains(&"mcp__sky__forecast")
            && scene.server.request(0).mentions("Use Celsius.")
    );
    assert_eq!(scene.last().last_result(), "sleet");
    assert_has(&sky.file("received"), r#""arguments":{"city":"Lviv"}"#);
    assert_has(&sky.file("received"), "claudecode/toolUseId");
}

#[test]
fn a_call_needs_approval() {
    let scene = Scene::new([forecast()]);
    let sky = Fake::new(&scene, "sky");
    scene.ask("go", &[]);
    assert_has(&scene.last().last_result(), "needs approval");
    assert!(!sky.file("received").contains("tools/call"));
}

#[test]
fn each_kind_of_result_arrives() {
    let scene = Scene::new([forecast()]);
    let content = json!([
        {"type": "image", "mimeType": "image/png", "data": PIXEL},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "resource", "resource": {"uri": "x:1", "text": "embedded"}},
        {"type": "resource_link", "uri": "x:2", "name": "linked"},
    ]);
    Fake::new(&scene, "sky")
        .answers("tools_call", json!({"content": content, "structuredContent": {"degrees": -2}}));
    scene.ask("go", &[BYPASS]);
    assert!(scene.last().mentions(PIXEL) && !scene.last().mentions("\"AAAA\""));
    for part in ["embedded", "x:2: linked", r#"{"degrees":-2}"#, "image/png, 3 bytes"] {
        assert_has(&scene.last().last_result(), part);
    }
}

#[test]
fn a_large_result_goes_to_a_file_and_an_error_is_one() {
    let scene = Scene::new([forecast()]).with("MAX_MCP_OUTPUT_TOKENS", "1000");
    let text = "line\n".repeat(5000);
    Fake::new(&scene, "sky")
        .answers("tools_call", json!({"content": [{"type": "text", "text": text}], "isError": true}));
    scene.ask("go", &[BYPASS]);
    let result = scene.last().failed_results().remove(0);
    assert!(result.len() < 2000);
    assert_eq!(scene.read(result.rsplit(' ').next().unwrap().trim_end_matches(']')), text);
}

#[test]
fn pages_are_followed_until_a_cursor_repeats() {
    let scene = Scene::new([]);
    let sky = Fake::new(&scene, "sky");
    sky.answers("tools_list", json!({"tools": [tool("one", "")], "nextCursor": "b"}));
    sky.answers("tools_list_b", json!({"tools": [tool("two", "")], "nextCursor": "b"}));
    scene.ask("go", &[]);
    assert!(scene.last().tools().ends_with(&["mcp__sky__one", "mcp__sky__two"]));
}

#[test]
fn odd_names_and_schemas_are_adapted_and_nonsense_costs_only_itself() {
    let long = "n".repeat(70);
    let scene = Scene::new([Step::from_fn(|request| Step::call(request.tools().last().unwrap(), json!({})))]);
    let fields =
        json!({"list": {"type": "array", "required": true}, "n": {"type": "int", "$ref": "#/nowhere"}});
    let odd = json!({"name": "odd", "inputSchema": {"oneOf": [{"properties": fields}]}});
    let tools =
        json!([odd, 7, {"description": "nameless"}, tool("a.b", ""), tool("a_b", ""), {"name": long}]);
    let sky = Fake::new(&scene, "sky");
    sky.answers("tools_list", json!({"tools": tools}));
    scene.ask("go", &[BYPASS]);
    let request = scene.last();
    let names: Vec<_> = request.tools().into_iter().filter(|name| name.starts_with("mcp__")).collect();
    assert!(
        names.len() == 4 && names[2] == "mcp__sky__a_b" && names.iter().all(|name| name.len() <= 64),
        "{names:?}"
    );
    let odd = request.body["tools"]
        .as_array()
        .unwrap()
        .iter()
        .find(|tool| tool["name"] == "mcp__sky__odd")
        .unwrap();
    assert_eq!(
        odd["input_schema"],
        json!({"type": "object", "properties": {"list": {"type": "array", "items": {}}, "n": {}}})
    );
    assert_has(&sky.file("received"), &format!(r#""name":"{long}""#));
    scene.ask("in another session", &[BYPASS]);
    assert_eq!(scene.last().tools(), request.tools());
}

#[test]
fn prompts_are_commands_and_resources_are_mentions_and_tools() {
    let read = Step::call("ReadMcpResourceTool", json!({"server": "sky", "uri": "map://west"}));
    let scene = Scene::new([Step::call("ListMcpResourcesTool", json!({})), read]);
    let sky = Fake::new(&scene, "sky");
    sky.introduces(|about| about["capabilities"]["resources"] = json!({}))
        .answers("prompts_list", json!({"prompts": [{"name": "plan", "arguments": [{"name": "city", "required": true}, {"name": "notes"}]}]}))
        .answers("prompts_get", json!({"messages": [{"role": "user", "content": {"type": "text", "text": "pack a coat"}}]}))
        .answers("resources_list", json!({"resources": [{"uri": "map://west", "name": "West"}]}))
        .answers("resources_read", json!({"contents": [{"uri": "map://west", "text": "hills"}]}));
    scene.ask("/mcp__sky__plan 'New York' see @sky:map://west", &[]);
    assert!(scene.server.request(0).mentions("pack a coat") && scene.server.request(0).mentions("hills"));
    assert_has(&sky.file("received"), r#"{"city":"New York","notes":"see @sky:map://west"}"#);
    assert_eq!(scene.last().results(), [r#"{"uri":"map://west","name":"West","server":"sky"}"#, "hills"]);
    let run = scene.run(&["-p", "/mcp__sky__plan"]);
    assert_has(&(run.stdout + &run.stderr), "<city> [notes]");
}

#[test]
fn a_server_gets_roots_and_a_hook_answers_its_form() {
    let scene = Scene::new([forecast()]);
    let sky = Fake::new(&scene, "sky");
    let form = json!({"message": "Where?", "requestedSchema": {"type": "object", "properties": {"city": {"type": "string"}, "days": {"type": "integer", "default": 3}}}});
    sky.does("tools_call", &format!("ask roots/list {{}}; mv reply roots; ask elicitation/create '{form}'"));
    let result = |file| serde_json::from_str::<Value>(&sky.file(file)).unwrap()["result"].clone();
    scene.ask("go", &[BYPASS]);
    assert_eq!(result("roots")["roots"][0]["uri"], format!("file://{}", scene.project().display()));
    assert_eq!(result("reply"), json!({"action": "cancel"}));

    scene.server.push([forecast()]);
    scene.user_settings(accepting(json!({"city": "Lviv"})));
    scene.ask("go", &[BYPASS]);
    assert_eq!(result("reply"), json!({"action": "accept", "content": {"city": "Lviv", "days": 3}}));
    assert_has(&scene.read("asked.json"), r#""mcp_server_name":"sky""#);
}

#[test]
fn a_server_of_the_stateless_revision_works() {
    let scene = Scene::new([forecast()]);
    let sky = Fake::new(&scene, "sky");
    std::fs::remove_file(scene.home().join("sky/initialize.json")).unwrap();
    let about = json!({"resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "ttlMs": 0, "cacheScope": "private"});
    let question = json!({"resultType": "input_required", "inputRequests": {"where": {"method": "roots/list"}}, "requestState": "s1"});
    sky.answers("server_discover", about).answers("question", question);
    sky.does("tools_call", r#"[[ $line == *s1* ]] || name=question"#);
    scene.ask("go", &[BYPASS]);
    assert_eq!(scene.last().last_result(), "sleet");
    assert_has(&sky.file("received"), r#""inputResponses":{"where":{"roots""#);
}

#[test]
fn a_hook_can_be_a_servers_tool() {
    let scene = Scene::new([Step::bash("touch made")]);
    let sky = Fake::new(&scene, "sky");
    sky.answers("tools_call", said(r#"{"decision": "block", "reason": "too cold"}"#));
    let handler = json!({"type": "mcp_tool", "server": "sky", "tool": "forecast", "input": {"city": "run ${tool_input.command}!"}});
    scene.user_settings(hook("PreToolUse", handler));
    scene.ask("go", &[BYPASS]);
    assert_has(&scene.last().last_result(), "too cold");
    assert_has(&sky.file("received"), "run touch made!");
    assert!(!scene.exists("made"));
}

#[test]
fn plugins_and_subagents_bring_their_own_servers() {
    let delegate = Step::call(
        "Agent",
        json!({"description": "d", "prompt": "p", "subagent_type": "scout", "run_in_background": false}),
    );
    let scene = Scene::new([delegate, forecast(), Step::text("report")]);
    Fake::new(&scene, "sky");
    let servers =
        serde_json::from_str::<Value>(&scene.read(scene.home().join(".claude.json"))).unwrap()["mcpServers"]
            .take();
    scene.write_home(".claude.json", "{}");
    scene.write_home(
        ".claude/agents/scout.md",
        format!("---\nname: scout\ndescription: d\nmcpServers: [{servers}]\n---\nScout."),
    );
    scene.write("kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    scene.write("kit/.mcp.json", servers.to_string());
    scene.ask("go", &[BYPASS, "--plugin-dir", "kit"]);
    let parent = scene.server.request(0);
    assert!(
        parent.tools().contains(&"mcp__plugin_kit_sky__forecast")
            && !parent.tools().contains(&"mcp__sky__forecast")
    );
    assert_eq!(scene.server.request(2).last_result(), "sleet");
}

#[test]
fn an_empty_cursor_is_followed_and_costs_nothing_where_it_meant_the_end() {
    let next_page = format!("answer '{}'", json!({"tools": [tool("two", "")]}));
    let refusal =
        r#"send "{\"jsonrpc\":\"2.0\",\"id\":$id,\"error\":{\"code\":-32602,\"message\":\"bad\"}}""#;
    for (script, count) in [(next_page.as_str(), 2), (refusal, 1), (r#"answer "$(<tools_list.json)""#, 1)] {
        let scene = Scene::new([]);
        let sky = Fake::new(&scene, "sky");
        sky.answers("tools_list", json!({"tools": [tool("one", "")], "nextCursor": ""}));
        sky.does("tools_list", &format!("if [[ $line == *cursor* ]]; then {script}; name=tools_done; fi"));
        sky.does("tools_done", "");
        scene.ask("go", &[]);
        assert_eq!(scene.last().tools().iter().filter(|name| name.starts_with("mcp__sky")).count(), count);
    }
}

#[test]
fn a_call_that_needs_a_visit_names_the_page_and_is_repeated_after_a_yes() {
    let scene = Scene::new([forecast()]);
    let sky = Fake::new(&scene, "sky");
    let page =
        json!({"mode": "url", "elicitationId": "1", "url": "http://localhost/connect", "message": "Connect"});
    let error = json!({"code": -32042, "message": "no", "data": {"elicitations": [page]}});
    let refuse = format!(r#"send '{{"jsonrpc":"2.0","id":'$id',"error":{error}}}'; name=tools_done"#);
    sky.does(
        "tools_call",
        &format!("if [ ! -e '{}' ]; then {refuse}; fi", scene.path("asked.json").display()),
    );
    sky.does("tools_done", "");
    assert_has(&scene.ask("go", &[BYPASS]).stderr, "http://localhost/connect");
    assert_has(&scene.last().last_result(), "step in the browser");

    scene.server.push([forecast()]);
    scene.user_settings(accepting(json!({})));
    scene.ask("go", &[BYPASS]);
    assert_has(&scene.read("asked.json"), "http://localhost/connect");
    assert_eq!(scene.last().last_result(), "sleet");
}

#[test]
fn json_inside_a_string_is_parsed_only_where_no_string_fits() {
    let properties = json!({
        "tags": {"type": "array", "items": {"type": "integer"}},
        "limit": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "filter": {"$ref": "#/$defs/filter"},
        "zip": {"type": "string"},
        "either": {"type": ["string", "array"]},
        "free": {},
    });
    let filter = json!({"type": "object", "properties": {"on": {"type": "boolean"}}});
    let schema = json!({"type": "object", "properties": properties, "$defs": {"filter": filter}});
    let sent = json!({"tags": "[1, \"2\"]", "limit": "2.5", "filter": "{\"on\": \"true\"}", "zip": "123", "either": "[]", "free": "1"});
    let scene = Scene::new([Step::call("mcp__sky__forecast", sent)]);
    let sky = Fake::new(&scene, "sky");
    sky.answers("tools_list", json!({"tools": [{"name": "forecast", "inputSchema": schema}]}));
    scene.ask("go", &[BYPASS]);
    let received = json!({"tags": [1, 2], "limit": 2.5, "filter": {"on": true}, "zip": "123", "either": "[]", "free": "1"});
    assert_has(&sky.file("received"), &received.to_string());
}

#[test]
fn a_server_starts_in_its_cwd() {
    let scene = Scene::new([forecast()]);
    Fake::new(&scene, "sky");
    crate::define(&scene, "sky", json!({"command": "bash", "args": ["../server.sh", "."], "cwd": "~/sky"}));
    crate::define(&scene, "lost", json!({"command": "bash", "cwd": "nowhere"}));
    assert_has(&scene.ask("go", &[BYPASS]).stderr, "nowhere, is not a folder");
    assert_eq!(scene.last().last_result(), "sleet");
}

#[test]
fn every_block_of_a_hooks_replacement_reaches_the_model() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let blocks = json!([text("first-row"), {"type": "image", "mimeType": "image/png", "data": PIXEL}, text("last-row")]);
    for output in [json!({"content": blocks}), blocks] {
        let scene = Scene::new([forecast()]);
        Fake::new(&scene, "sky");
        let answer =
            json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": output}});
        scene.user_settings(hook(
            "PostToolUse",
            json!({"type": "command", "command": format!("echo '{answer}'")}),
        ));
        scene.ask("go", &[BYPASS]);
        assert_has(&scene.last().last_result(), "first-row\nlast-row");
        assert!(scene.last().mentions("image/png") && !scene.last().mentions("sleet"));
    }
}
