//! `nibiru acp`: what an editor is shown of a turn, and what it is asked.

mod buffers;
mod editor;
mod sessions;

use nibiru_testkit::{Gate, Step};
use serde_json::{Value, json};

use self::editor::{Editor, each, words};
use crate::support::{BYPASS, Scene, assert_has, is_gone, read, write};

const PERMISSION: &str = "session/request_permission";
const SAID: &str = "agent_message_chunk";

fn edit(path: &str, old: &str, new: &str) -> Step {
    Step::call("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

#[test]
fn text_thinking_and_the_plan_are_streamed() {
    let todos = json!({"todos": [{"content": "Look", "status": "in_progress"}]});
    let scene = Scene::new([
        Step::thinking("Let me see.").and_call("TodoWrite", todos),
        Step::text("All is well.").chunk(4),
    ]);
    let mut editor = Editor::open(&scene, &[]);
    editor.prompt("check");
    assert_eq!(editor.text("agent_thought_chunk"), "Let me see.");
    assert_eq!(editor.text(SAID), "All is well.");
    assert_eq!(editor.updates(SAID).len(), 3);
    let plan = json!([{"content": "Look", "priority": "medium", "status": "in_progress"}]);
    assert_eq!(editor.updates("plan")[0]["entries"], plan);
    assert!(editor.updates("usage_update").last().unwrap()["used"].as_u64().unwrap() > 0);
}

#[test]
fn an_edit_is_asked_about_with_its_diff_and_ends_with_its_place() {
    let scene = Scene::new([edit("a.txt", "two", "2"), write("b.txt", "new\n")]);
    let path = scene.write("a.txt", "one\ntwo\n");
    let mut editor = Editor::open(&scene, &[]);
    editor.choices = vec!["acceptEdits"];
    editor.prompt("edit");

    let diff = json!({"type": "diff", "path": path, "oldText": "one\ntwo\n", "newText": "one\n2\n"});
    let ([asked], calls) = (&editor.requests(PERMISSION)[..], editor.calls()) else { panic!("asked twice") };
    assert_eq!(asked["toolCall"]["content"][0], diff);
    assert_eq!(asked["toolCall"]["toolCallId"], calls[0]["toolCallId"]);
    assert_eq!(
        [&calls[0]["title"], &calls[0]["kind"], &calls[0]["status"]],
        ["Edit a.txt", "edit", "completed"]
    );
    assert_eq!(calls[0]["content"], json!([diff]));
    assert_eq!(calls[0]["locations"], json!([{"path": path, "line": 2}]));
    assert_eq!(calls[1]["content"][0]["oldText"], Value::Null);
    assert_eq!(editor.updates("current_mode_update")[0]["currentModeId"], "acceptEdits");
    assert_eq!([scene.read("a.txt"), scene.read("b.txt")], ["one\n2\n", "new\n"]);
}

#[test]
fn a_refusal_or_an_unknown_option_ends_the_turn_and_runs_nothing() {
    for choice in ["reject", "never offered"] {
        let scene = Scene::new([Step::bash("touch made")]);
        let mut editor = Editor::open(&scene, &[]);
        editor.choices = vec![choice];
        editor.prompt("go");
        assert_eq!(editor.calls()[0]["status"], "failed");
        assert_eq!((scene.exists("made"), scene.server.count()), (false, 1));
    }
}

#[test]
fn always_saves_a_rule_and_output_cannot_leave_its_code_block() {
    let scene = Scene::new([Step::bash("bash show.sh"), Step::bash("bash show.sh")]);
    scene.write("show.sh", "echo '```'");
    let mut editor = Editor::open(&scene, &[]);
    editor.choices = vec!["always"];
    editor.prompt("go");
    assert_eq!(editor.requests(PERMISSION).len(), 1);
    assert_has(&scene.read(".nibiru/settings.local.json"), "Bash(bash show.sh");
    assert_has(&json!(editor.received).to_string(), "only once this folder is trusted");
    assert_eq!(editor.calls()[1]["content"][0]["content"]["text"], "````\n```\n````");
}

#[test]
fn a_subagents_calls_are_shown_and_asked_about_but_not_its_words() {
    let task = json!({"description": "helper", "prompt": "write", "subagent_type": "general-purpose"});
    let scene = Scene::new([Step::call("Agent", task), write("sub.txt", "x\n"), Step::text("Report.")]);
    let mut editor = Editor::open(&scene, &[]);
    editor.choices = vec!["allow"];
    editor.prompt("go");
    assert_eq!(editor.calls()[1]["title"], "Write sub.txt");
    assert_eq!((scene.read("sub.txt"), editor.text(SAID)), ("x\n".into(), "done".into()));
}

#[test]
fn the_models_question_becomes_a_choice() {
    let question = json!({"question": "Which?", "options": [{"label": "Red"}, {"label": "Blue"}]});
    let scene = Scene::new([Step::call("AskUserQuestion", json!({"questions": [question]}))]);
    let mut editor = Editor::open(&scene, &[]);
    editor.choices = vec!["1"];
    editor.prompt("go");
    assert_eq!(each(&editor.requests(PERMISSION)[0]["options"], "name"), ["Red", "Blue", "Something else"]);
    assert_has(&scene.last().last_result(), "Which? Blue");
}

#[test]
fn approving_a_plan_chooses_the_mode_to_go_on_in() {
    let scene = Scene::new([]);
    let mut editor = Editor::open(&scene, &[]);
    editor.call("session/set_mode", json!({"modeId": "plan"}));
    let plan = nibiru_session::SessionPaths::of_log(scene.log()).plan();
    scene.server.push([write(plan, "# Do it"), Step::call("ExitPlanMode", json!({})), write("a.txt", "a")]);
    editor.choices = vec!["acceptEdits"];
    editor.prompt("plan");
    assert_eq!(editor.requests(PERMISSION)[0]["toolCall"]["content"][0]["content"]["text"], "# Do it");
    let modes: Vec<_> = editor.updates("current_mode_update").iter().map(|it| &it["currentModeId"]).collect();
    assert_eq!(modes, ["plan", "acceptEdits"]);
    assert!(scene.exists("a.txt"));
}

#[test]
fn a_cancel_stops_a_reply_a_question_or_a_command_and_the_session_goes_on() {
    let gate = Gate::new();
    let command = Step::bash("echo $$ > pid; exec sleep 600");
    let scene = Scene::new([Step::text("Never").hold(&gate), write("no.txt", ""), command]);
    let mut editor = Editor::open(&scene, &[]);
    let cancel = |editor: &mut Editor, turn| {
        editor.cancel();
        assert_eq!(editor.answer_to(turn)["result"]["stopReason"], "cancelled");
    };
    let (turn, queued) = (editor.start_prompt("first"), editor.start_prompt("queued"));
    gate.wait_for(1);
    cancel(&mut editor, turn);
    assert_eq!(editor.answer_to(queued)["result"]["stopReason"], "cancelled");

    let turn = editor.start_prompt("second");
    let asked = editor.until(|message| message["method"] == PERMISSION);
    cancel(&mut editor, turn);
    editor.reply(&asked, json!({"outcome": {"outcome": "selected", "optionId": "allow"}}));

    editor.choices = vec!["allow"];
    let turn = editor.start_prompt("third");
    editor.until(|message| message["params"]["update"]["status"] == "in_progress");
    let pid = scene.pid_in("pid");
    cancel(&mut editor, turn);
    assert!(is_gone(pid));

    editor.prompt("fourth");
    assert!(!scene.exists("no.txt") && !scene.last().mentions("queued"));
    assert_eq!(each(&editor.calls().into(), "status"), ["failed", "failed"]);
}

#[test]
fn a_prompt_that_is_cancelled_before_its_turn_is_answered() {
    let scene = Scene::new([]);
    let hook = json!({"type": "command", "command": "sleep 600"});
    scene.user_settings(json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}));
    let mut editor = Editor::open(&scene, &[]);
    let turn = editor.start_prompt("early");
    editor.cancel();
    assert_eq!(editor.answer_to(turn)["result"]["stopReason"], "cancelled");
    assert_eq!(scene.server.count(), 0);
}

#[test]
fn a_refusal_a_cut_answer_and_a_bad_key_each_have_their_own_answer() {
    let answer_to = |step: Step| {
        let scene = Scene::on(nibiru_testkit::Server::always(step));
        let mut editor = Editor::open(&scene, &[]);
        let turn = editor.start_prompt("go");
        editor.answer_to(turn)
    };
    for reason in ["refusal", "max_tokens"] {
        assert_eq!(answer_to(Step::text("words").stop(reason))["result"]["stopReason"], reason);
    }
    assert_eq!(answer_to(Step::error(401, "bad key"))["error"]["code"], -32000);
}

#[test]
fn a_models_failure_is_the_prompts_error() {
    let scene = Scene::new([Step::error(401, "bad key")]);
    let mut editor = Editor::open(&scene, &[]);
    assert_has(&editor.error("session/prompt", words("go")), "bad key");
    editor.prompt("again");
}

#[test]
fn links_excerpts_and_images_reach_the_model() {
    const PIXEL: &str =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    let scene = Scene::new([]);
    scene.write("my notes.txt", "linked words\n");
    scene.write("other.txt", "unwanted words\n");
    let uri = format!("file://{}/my%20notes.txt", scene.project().display());
    let excerpt = format!("@other.txt {}", nibiru_testkit::API_KEY);
    let blocks = json!([
        {"type": "text", "text": "Compare"},
        {"type": "resource_link", "name": "notes", "uri": uri},
        {"type": "resource", "resource": {"uri": "file:///a.py", "text": excerpt}},
        {"type": "image", "mimeType": "image/png", "data": PIXEL},
    ]);
    Editor::open(&scene, &[]).call("session/prompt", json!({"prompt": blocks}));
    let sent = json!(scene.last().history()).to_string();
    ["linked words", "@other.txt", "image/png"].into_iter().for_each(|part| assert_has(&sent, part));
    assert!(!sent.contains("unwanted words") && !sent.contains(nibiru_testkit::API_KEY));
}

#[test]
fn slash_commands_are_listed_and_run() {
    let scene = Scene::new([]);
    let greet = "---\ndescription: Greets\nargument-hint: who\n---\nSay hello to $ARGUMENTS.";
    scene.write_home(".claude/commands/greet.md", greet);
    let mut editor = Editor::open(&scene, &[BYPASS]);
    editor.prompt("/cost");
    assert_has(&editor.text(SAID), "$0.0000");
    let listed = editor.updates("available_commands_update")[0]["availableCommands"].as_array().unwrap();
    assert!(listed.contains(&json!({"name": "greet", "description": "Greets", "input": {"hint": "who"}})));
    editor.prompt("/greet Ada");
    assert!(scene.last().mentions("Say hello to Ada."));
    editor.prompt("/clear");
    editor.prompt("/greet Bo");
    assert!(scene.last().mentions("Say hello to Bo.") && !scene.last().mentions("Ada"));
}

#[test]
fn a_read_names_its_file_and_line() {
    let scene =
        Scene::new([Step::call("Read", json!({"file_path": "a.txt", "offset": 2})), read("gone.txt")]);
    let path = scene.write("a.txt", "one\ntwo\n");
    let mut editor = Editor::open(&scene, &[]);
    editor.prompt("read");
    let calls = editor.calls();
    assert_eq!(calls[0]["locations"], json!([{"path": path, "line": 2}]));
    assert_has(calls[1]["content"][0]["content"]["text"].as_str().unwrap(), "does not exist");
}
