//! The terminal's own slash commands.

use nibiru_testkit::Step;
use serde_json::json;

use crate::pty::{TAB, ctrl};
use crate::{open, open_with, scene};

#[test]
fn help_lists_a_users_command_and_a_slip_is_not_sent() {
    let (server, workspace) = scene([Step::text("Greeted.")]);
    workspace.write(".claude/commands/greet.md", "---\ndescription: Say hello\n---\nSay hello to $ARGUMENTS");
    let mut pty = open(&workspace);
    pty.enter("/help").wait("Keys").enter("/greet").wait("Say hello").send("q");
    pty.enter("/zzqq now")
        .wait("There is no /zzqq")
        .send(ctrl('u'))
        .send("/gre")
        .send(TAB)
        .enter("Ada")
        .done("Greeted.");
    assert!(server.request(0).mentions("Say hello to Ada") && server.count() == 1);
}

#[test]
fn model_and_effort_change_the_next_request_and_outlive_clear() {
    let (server, workspace) = scene([Step::text("One."), Step::text("Two.")]);
    let mut pty = open(&workspace);
    pty.enter("/model").wait("window").enter("opus").gone("window").enter("/effort high").wait("(high)");
    pty.enter("first words").done("One.").enter("/clear").enter("second words").done("Two.");
    assert!(server.request(1).model().contains("opus") && !server.request(1).mentions("first words"));
    assert!(!workspace.exists(workspace.home().join(".nibiru/settings.json")));
    pty.enter("/effort").wait("❯ 4. high").send(TAB).wait("effortLevel is high");
}

#[test]
fn clear_does_not_run_the_setup_hooks_again() {
    let (_server, workspace) = scene([Step::text("One."), Step::text("Two.")]);
    let hook = json!({"type": "command", "command": "echo ran >> setups"});
    let settings = json!({"hooks": {"Setup": [{"hooks": [hook]}]}}).to_string();
    let mut pty = open_with(&workspace, &["--init", "--settings", &settings]);
    pty.enter("first words").done("One.").enter("/clear").enter("second words").done("Two.");
    assert_eq!(workspace.read("setups"), "ran\n");
}

#[test]
fn during_a_turn_rewind_waits_and_clear_gives_a_queued_prompt_back() {
    let (server, workspace) = scene([Step::text("Never.").hold(&nibiru_testkit::Gate::new())]);
    let mut pty = open(&workspace);
    pty.enter("go").wait("esc to");
    // Until the request is out, a further prompt would join it.
    server.wait_for(1);
    pty.enter("/rewind").wait("A turn is running");
    pty.enter("later words").enter("/clear").wait("New conversation").caret_after("❯ later words");
    let all = pty.everything();
    assert!(all.find("Interrupted").unwrap() < all.find("New conversation").unwrap(), "{all}");
}

#[test]
fn the_users_own_command_is_a_task_once_it_is_in_the_background() {
    let (_server, workspace) = scene([]);
    let mut pty = open(&workspace);
    pty.enter("!echo $((6 * 7)); sleep 600").wait("42").send(crate::pty::ctrl('b')).wait("background");
    pty.enter("/tasks").wait("running");
}

#[test]
fn plan_sends_the_images_of_its_draft() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    const PIXEL: &str =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
    let (server, workspace) = scene([Step::text("Seen.")]);
    workspace.write("a.png", BASE64_STANDARD.decode(PIXEL).unwrap());
    open(&workspace).send("/plan build ").paste("a.png").wait("[Image #1]").enter("").done("Seen.");
    assert!(server.request(0).mentions(PIXEL));
}

#[test]
fn the_reports_and_the_export_tell_what_happened() {
    let write = Step::call("Write", json!({"file_path": "note.txt", "content": "fresh line\n"}));
    let (_server, workspace) = scene([write.tokens(2000, 100), Step::text("Wrote `it`.").tokens(3000, 100)]);
    let mut pty = open_with(&workspace, &["--allowedTools", "Write,Edit"]);
    pty.enter("write a note").done("Wrote it.").enter("/cost").wait("2 requests; 5.0k in");
    pty.enter("/rename Notes").enter("/add-dir ../home").asked("too?").enter("").wait("Added ~");
    pty.enter("/diff")
        .wait("This session  1 file")
        .wait("fresh line")
        .send("q")
        .enter("/status")
        .wait("Notes");
    pty.enter("/copy").until("the clipboard", |pty| pty.written().contains("\x1b]52;c;V3JvdGUgYGl0YC4=\x07"));
    pty.enter("/export chat.md")
        .wait("Saved the conversation")
        .enter("/export note.txt")
        .wait("Cannot make note.txt");
    let exported = workspace.read("chat.md");
    assert!(
        ["write a note", "+fresh line", "Wrote `it`."].iter().all(|part| exported.contains(part)),
        "{exported}"
    );
    assert_eq!(workspace.read("note.txt"), "fresh line\n");
}

#[test]
fn a_branch_goes_on_in_a_copy() {
    let (server, workspace) = scene([Step::text("One."), Step::text("Two."), Step::text("Three.")]);
    let mut pty = open(&workspace);
    let seen = pty.enter("trunk").done("One.").enter("/branch").enter("twig").done("Two.").everything();
    let original = seen.split_once("/resume ").unwrap().1.split_whitespace().next().unwrap();
    open_with(&workspace, &["-r", original]).enter("back").done("Three.");
    assert!(server.request(1).mentions("trunk") && !server.request(2).mentions("twig"));
}

#[test]
fn compaction_gives_both_sizes_and_keeps_its_summary_a_key_away() {
    let (server, workspace) = scene([Step::text("One."), Step::text("Two.")]);
    let _server = server.aside(Step::text("The gist of it."));
    let mut pty = open(&workspace);
    pty.enter("first")
        .done("One.")
        .enter("second")
        .done("Two.")
        .enter("/compact")
        .done("Compacted: ")
        .wait(" → ");
    pty.send(ctrl('o')).wait("The gist of it.");
}
