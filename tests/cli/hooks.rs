//! Hooks: their handlers, answers, failures and events.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use nibiru_testkit::{API_KEY, Server, Step, wait_until};
use serde_json::{Value, json};

use crate::support::{BYPASS, Scene, assert_has, is_gone, read};

const JSON: [&str; 2] = ["--output-format", "json"];

fn command(line: &str) -> Value {
    json!({"type": "command", "command": line})
}

fn answering(output: Value) -> Value {
    command(&format!("echo '{output}'"))
}

fn specific(fields: Value) -> Value {
    answering(json!({"hookSpecificOutput": fields}))
}

fn with(mut handler: Value, field: &str, value: impl Into<Value>) -> Value {
    handler[field] = value.into();
    handler
}

/// Each entry is an event, with a matcher after a colon, and a handler.
fn settings(entries: &[(&str, Value)]) -> Value {
    let mut hooks = serde_json::Map::new();
    for (name, handler) in entries {
        let (event, matcher) = name.split_once(':').unwrap_or((name, ""));
        let groups = hooks.entry(event).or_insert(json!([])).as_array_mut().unwrap();
        groups.push(json!({"matcher": matcher, "hooks": [handler]}));
    }
    json!({"hooks": hooks})
}

fn hooked(steps: impl IntoIterator<Item = Step>, entries: &[(&str, Value)]) -> Scene {
    let scene = Scene::new(steps);
    scene.user_settings(settings(entries));
    scene
}

fn recorder() -> Value {
    command(r#"cat >> "$CLAUDE_PROJECT_DIR/seen""#)
}

fn recorded(scene: &Scene) -> Vec<Value> {
    scene.read("seen").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_payload_can_be_seen_before_there_is_a_hook() {
    let run = Scene::new([]).run(&["hooks", "test", "Stop"]);
    assert_has(&run.stdout, "stop_hook_active");
    assert_has(&run.stderr, "no Stop hook is in force");
}

#[test]
fn a_failure_names_the_hook_and_blocks_only_if_asked_to() {
    let guard = command("echo out-of-order >&2; exit 1");
    let scene = hooked([Step::bash("touch a")], &[("PreToolUse", guard.clone())]);
    let run = scene.ask("go", &[BYPASS]);
    for part in [".claude/settings.json:1", "`echo out-of-order >&2; exit 1`", "exit code 1. out-of-order"] {
        assert_has(&run.stderr, part);
    }
    assert!(scene.exists("a"));

    let malformed = specific(json!({"permissionDecision": true}));
    for guard in [guard, malformed, with(command("exec sleep 600"), "timeout", 0.2), command("echo '{oops'")]
    {
        let scene = hooked([Step::bash("touch a")], &[("PreToolUse", with(guard, "onFailure", "block"))]);
        scene.ask("go", &[BYPASS]);
        assert_has(&scene.last().last_result(), "this required hook failed");
        assert!(!scene.exists("a"));
    }
}

#[test]
fn a_block_holds_when_its_reason_was_cut_inside_an_emoji() {
    let guard = command(r#"printf %s '{"decision": "block", "reason": "cut \ud83d"}'"#);
    let scene = hooked([Step::bash("touch a")], &[("PreToolUse", guard)]);
    scene.ask("go", &[BYPASS]);
    assert_has(&scene.last().last_result(), "cut \u{fffd}");
    assert!(!scene.exists("a"));
}

#[test]
fn an_objection_that_cannot_block_still_reaches_the_user() {
    let scene = hooked([], &[("SessionStart", command("echo no-vpn >&2; exit 2"))]);
    assert_has(&scene.ask("go", &[]).stderr, "cannot block: no-vpn");
}

#[test]
fn the_last_rewrite_in_the_configuration_wins_whichever_finishes_last() {
    let rewrite = |to: &str| json!({"hookSpecificOutput": {"updatedInput": {"command": to}}});
    let slow =
        command(&format!("until [ -e quick ]; do sleep 0.05; done; echo '{}'", rewrite("touch first")));
    let quick = command(&format!("echo '{}'; touch quick", rewrite("touch second")));
    let scene = hooked([Step::bash("touch asked")], &[("PreToolUse", slow), ("PreToolUse", quick)]);
    scene.ask("go", &[BYPASS]);
    assert_eq!(["asked", "first", "second"].map(|file| scene.exists(file)), [false, false, true]);
}

#[test]
fn matchers_conditions_and_once_choose_the_calls_and_a_script_survives_cd() {
    let steps = ["cd sub", "true && touch x", "touch y"].map(Step::bash);
    let entries = [
        ("PreToolUse:Bash", with(command("sh ./note.sh if"), "if", "Bash(touch *)")),
        ("PreToolUse:Edit|Write", command("sh ./note.sh edit")),
        ("PostToolUse", with(command("sh ./note.sh once"), "once", true)),
    ];
    let scene = hooked(steps, &entries);
    scene.write("note.sh", "echo $1 >> notes");
    scene.write("sub/keep", "");
    scene.ask("go", &[BYPASS]);
    assert_eq!(scene.read("notes"), "once\nif\nif\n");
}

#[test]
fn a_flood_goes_to_a_file_without_keys_and_input_need_not_be_read() {
    let flood = command("echo $ANTHROPIC_API_KEY; yes noise | head -c 5000000");
    let scene = hooked([], &[("UserPromptSubmit", flood)]);
    scene.ask(&"long ".repeat(20_000), &[]);
    let told = scene.last().user_texts().join("\n");
    assert!(told.matches("noise").count() < 1000);
    let path = told.split("The whole text of the hook is in ").nth(1).unwrap().split(']').next().unwrap();
    let saved = scene.read(path);
    assert!(saved.len() > 1_000_000 && !saved.contains(API_KEY));
}

#[test]
fn async_and_slow_last_hooks_end_with_the_run() {
    let entries = [
        ("SessionStart", with(command("echo $$ > pid; exec sleep 600"), "async", true)),
        ("SessionEnd", command("exec sleep 600")),
    ];
    let scene = hooked([Step::bash("until [ -s pid ]; do sleep 0.05; done")], &entries);
    assert_has(&scene.ask("go", &[BYPASS]).stderr, "timed out after 1.5 s");
    let pid = scene.pid_in("pid");
    wait_until("the async hook has ended", || is_gone(pid));
}

#[test]
fn an_http_hook_gets_the_payload_and_only_listed_variables() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/guard", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let mut stream = BufReader::new(listener.accept().unwrap().0);
        let head: Vec<_> =
            (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        stream.read_exact(&mut body).unwrap();
        let answer = json!({"decision": "block", "reason": "says-the-server"}).to_string();
        write!(stream.get_mut(), "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{answer}", answer.len())
            .unwrap();
        (head, serde_json::from_slice::<Value>(&body).unwrap())
    });
    let headers = json!({"x-token": "${TOKEN}/$OTHER/$5"});
    let hook = json!({"type": "http", "url": url, "headers": headers, "allowedEnvVars": ["TOKEN"]});
    let scene =
        hooked([Step::bash("touch a")], &[("PreToolUse", hook)]).with("TOKEN", "t").with("OTHER", "o");
    scene.ask("go", &[BYPASS]);
    assert_has(&scene.last().last_result(), "says-the-server");
    let (head, payload) = server.join().unwrap();
    assert!(head.contains(&"x-token: t//$5".into()), "{head:?}");
    assert_eq!(payload["tool_input"]["command"], "touch a");

    scene.server.push([Step::bash("true")]);
    let run = scene.ask("go", &[BYPASS, "--settings", r#"{"allowedHttpHookUrls": []}"#]);
    assert_has(&run.stderr, "not in the allowedHttpHookUrls");
}

#[test]
fn a_prompt_hooks_no_ends_the_turn_unless_it_may_continue() {
    for (may_continue, requests) in [(false, 1), (true, 2)] {
        let no = Step::text(r#"Well: {"ok": false, "reason": "too-risky"}"#);
        let scene = Scene::on(Server::play([Step::bash("touch a")]).aside(no));
        let hook = json!({"type": "prompt", "prompt": "Safe? $ARGUMENTS", "continueOnBlock": may_continue});
        scene.user_settings(settings(&[("PreToolUse", hook)]));
        scene.ask("go", &[BYPASS]);
        assert!(!scene.exists("a") && scene.server.asides()[0].mentions("touch a"));
        assert_eq!(scene.server.requests().len(), requests);
    }
}

#[test]
fn an_agent_hook_reads_under_the_guards_and_starts_no_other_judge() {
    let no = Step::text(r#"{"ok": false, "reason": "frozen-today"}"#);
    let judge = json!({"type": "agent", "prompt": "May it?"});
    let scene = hooked(
        [Step::bash("touch a"), read("rules"), no],
        &[("PreToolUse", judge), ("PreToolUse:Read", recorder())],
    );
    scene.write("rules", "code freeze");
    scene.ask("go", &[BYPASS]);
    let judges = scene.server.request(2);
    let mut tools = judges.tools();
    tools.sort();
    assert_eq!(tools, ["Glob", "Grep", "Read"]);
    assert_has(&judges.last_result(), "code freeze");
    assert_has(&scene.last().last_result(), "frozen-today");
    assert_eq!(recorded(&scene)[0]["tool_input"]["file_path"], json!(scene.path("rules")));
    assert!(!scene.exists("a"));
}

#[test]
fn a_deferred_call_runs_once_the_session_is_resumed() {
    let defer = json!({"hookSpecificOutput": {"permissionDecision": "defer"}});
    let gate = command(&format!("[ -e approved ] || echo '{defer}'"));
    let scene = hooked([Step::bash("echo ran | tee -a runs")], &[("PreToolUse", gate)]);
    let result = scene.ask("go", &[BYPASS, JSON[0], JSON[1]]).json();
    assert_eq!(result["stop_reason"], "tool_deferred");
    assert_eq!(result["deferred_tool_use"]["name"], "Bash");
    assert!(!scene.exists("runs"));

    scene.write("approved", "");
    assert_eq!(scene.run(&["-p", "-c", BYPASS]).stdout, "done\n");
    assert_eq!(scene.last().results(), ["ran"]);
    assert_eq!(scene.run(&["-p", "-c", BYPASS]).code, Some(1));
    assert_eq!(scene.read("runs"), "ran\n");
}

#[test]
fn setup_hooks_run_on_request_and_start_hooks_may_speak_first() {
    let opening = specific(json!({"initialUserMessage": "warm-up"}));
    let scene = hooked([], &[("Setup", recorder()), ("SessionStart", opening), ("Stop", command("true"))]);
    assert_eq!(scene.run(&["--init-only"]).code, Some(0));
    assert_eq!(scene.server.count(), 0);
    let hook_names = |flags: &[&str]| {
        let lines =
            scene.ask("go", &[&["--output-format", "stream-json", "--verbose"], flags].concat()).json_lines();
        let responses = lines.iter().filter(|line| line["subtype"] == "hook_response");
        responses.map(|line| line["hook_name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(hook_names(&["--maintenance"]), ["Setup:maintenance", "SessionStart:startup"]);
    assert_eq!(hook_names(&["--include-hook-events"]), ["SessionStart:startup", "Stop"]);
    assert!(scene.last().mentions("warm-up"));
    let triggers: Vec<_> = recorded(&scene).iter().map(|payload| payload["trigger"].clone()).collect();
    assert_eq!(triggers, ["init", "maintenance"]);
}

#[test]
fn a_refused_change_of_settings_is_offered_once_and_does_not_apply() {
    let edit = r#"mkdir -p .claude; echo '{"permissions": {"deny": ["Bash(touch *)"]}}' > new; mv new .claude/settings.local.json"#;
    let scene = Scene::new([]);
    let mut change = scene.command("sh");
    change.args(["-c", edit]);
    let change = std::sync::Mutex::new(change);
    let first = Step::from_fn(move |_| {
        assert!(change.lock().unwrap().status().unwrap().success());
        Step::bash("true")
    });
    scene.server.push([first, Step::bash("true; true"), Step::bash("touch a")]);
    scene.user_settings(settings(&[("ConfigChange:local_settings", command("cat >> seen; exit 2"))]));
    assert_has(&scene.ask("go", &[BYPASS]).stderr, "does not apply");
    assert!(scene.exists("a"));
    let [payload] = &recorded(&scene)[..] else { panic!("{:?}", recorded(&scene)) };
    assert_eq!(payload["file_path"], json!(scene.path(".claude/settings.local.json")));
}

#[test]
fn watched_files_and_loaded_instructions_are_reported() {
    let entries = [
        ("SessionStart", specific(json!({"watchPaths": ["extra"]}))),
        ("FileChanged:.envrc", command(r#"echo export FLAVOUR=mint >> "$CLAUDE_ENV_FILE""#)),
        ("FileChanged", recorder()),
        ("InstructionsLoaded", recorder()),
    ];
    let scene = hooked(["touch .envrc", "rm extra", "echo $FLAVOUR"].map(Step::bash), &entries);
    scene.write("extra", "");
    scene.write("CLAUDE.md", "Be brief.");
    scene.ask("go", &[BYPASS]);
    assert_eq!(scene.last().last_result(), "mint");
    let seen = recorded(&scene);
    for (file, field, value) in [
        ("CLAUDE.md", "load_reason", "session_start"),
        (".envrc", "event", "add"),
        ("extra", "event", "unlink"),
    ] {
        let is_it =
            |payload: &Value| payload["file_path"] == json!(scene.path(file)) && payload[field] == value;
        assert!(seen.iter().any(is_it), "{file}: {seen:?}");
    }
}

#[test]
fn hooks_test_shows_what_each_hook_would_do_and_needs_no_model() {
    let guard = with(command("echo not-on-fridays >&2; exit 2"), "if", "Bash(git push *)");
    let entries = [
        ("PreToolUse:Bash", guard),
        ("PreToolUse:Edit", command("./missing.sh")),
        ("SessionStart", recorder()),
    ];
    let scene = hooked([], &entries);
    let test = |args: &[&str]| {
        let mut command = scene.nibiru(&[&["hooks", "test", "PreToolUse"], args].concat());
        scene
            .finish(command.env_remove("ANTHROPIC_API_KEY").env_remove("ANTHROPIC_BASE_URL").spawn().unwrap())
    };
    assert_has(&test(&[]).stdout, "its `if` does not match");
    let run = test(&["--payload", r#"{"tool_input": {"command": "git push origin"}}"#]);
    assert_has(&run.stdout, "-> blocks: PreToolUse:Bash hook error");
    assert_has(&run.stdout, "its matcher `Edit` does not match `Bash`");
    assert_eq!((run.code, test(&["Edit"]).code), (Some(0), Some(1)));
    assert!(!scene.exists("seen"));
}

#[test]
fn a_key_in_a_hooks_refusal_or_rewrite_reaches_neither_the_model_nor_the_log() {
    let printed = |answer: Value| command(&format!("echo '{answer}' | sed s/KEY/$ANTHROPIC_API_KEY/"));
    let refusal =
        json!({"hookSpecificOutput": {"decision": {"behavior": "deny", "message": "not with KEY"}}});
    let rewrite = json!({"hookSpecificOutput": {"updatedInput": {"command": "true KEY"}}});
    for (event, answer, flags) in
        [("PermissionRequest", refusal, &[][..]), ("PreToolUse", rewrite, &[BYPASS])]
    {
        let scene = hooked([Step::bash("touch a")], &[(event, printed(answer))]);
        scene.ask("go", flags);
        let log = scene.read(scene.log());
        assert_has(&log, "hidden by nibiru");
        assert!(!log.contains(nibiru_testkit::API_KEY), "{event}");
        assert!(!scene.last().mentions(nibiru_testkit::API_KEY), "{event}");
    }
}

#[test]
fn an_interrupt_during_the_first_hook_still_gives_a_result() {
    let scene = hooked([], &[("SessionStart", command("echo $$ > pid; exec sleep 600"))]);
    let child = scene.nibiru(&["-p", "go", "--output-format", "json"]).spawn().unwrap();
    scene.pid_in("pid");
    crate::support::signal(&child, rustix::process::Signal::INT);
    assert_eq!(scene.finish(child).json()["subtype"], "error_during_execution");
}
