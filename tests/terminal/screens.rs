//! The screens that show and change sessions and the user's set-up.

use nibiru_testkit::{Step, Workspace};
use serde_json::{Value, json};

use crate::pty::{DOWN, ESC, Pty, TAB, UP, ctrl};
use crate::{open, scene};

/// With an editor that adds a line to the file.
fn with_editor(workspace: Workspace) -> Workspace {
    workspace.write_home("editor.sh", "echo 'An added line.' >> \"$1\"");
    workspace.with("EDITOR", "sh ~/editor.sh")
}

fn settings(workspace: &Workspace, path: impl AsRef<std::path::Path>) -> Value {
    serde_json::from_str(&workspace.read(path)).unwrap()
}

/// Waits for `text` on the screen itself, not in the scrollback.
fn shows<'a>(pty: &'a mut Pty, text: &str) -> &'a mut Pty {
    pty.until(text, |pty| pty.screen().contains(text))
}

#[test]
fn resume_searches_previews_and_goes_on() {
    let (server, workspace) = scene(["One.", "Two.", "Three.", "Four."].map(Step::text));
    open(&workspace).enter("about apples").done("One.").enter("and their pips").done("Two.");
    open(&workspace).enter("about bridges").done("Three.");
    let mut pty = open(&workspace);
    pty.enter("/resume nothing-like-it").wait("nothing-like-it");
    pty.enter("/resume")
        .wait("❯ about bridges")
        .send(TAB)
        .send("pips")
        .wait("❯ about apples")
        .wait("and their pips");
    pty.enter("").wait("Two.").enter("go on").done("Four.");
    assert!(server.request(3).mentions("about apples") && !server.request(3).mentions("bridges"));
}

#[test]
fn a_rule_is_added_takes_effect_and_is_removed() {
    let (_server, workspace) = scene([Step::bash("touch made"), Step::text("Refused, then.")]);
    workspace.write(".claude/settings.json", r#"{"permissions": {"ask": ["Read(.env)"]}}"#);
    let mut pty = open(&workspace);
    pty.enter("/permissions")
        .wait("Read(.env)")
        .enter("")
        .wait("Write a tool and")
        .enter("Bash(touch *")
        .wait("end it with")
        .enter(")");
    pty.asked("never runs").send("3").asked("Where to deny").send("1").wait("deny     Bash(touch *)");
    let local = ".nibiru/settings.local.json";
    assert_eq!(settings(&workspace, local)["permissions"]["deny"], json!(["Bash(touch *)"]));
    assert_eq!(pty.screen().matches("Bash(touch *)").count(), 1);

    pty.send(ESC)
        .enter("make it")
        .done("Refused, then.")
        .enter("/permissions")
        .wait("refused  Bash touch made");
    assert!(!workspace.exists("made"));
    pty.enter("env").asked("Open the file").send("1").send(ctrl('u'));
    pty.enter("deny").asked("Remove it").send("2").wait("Search: deny").gone("Bash(touch *)  ");
    assert_eq!(settings(&workspace, local)["permissions"]["deny"], json!([]));
}

#[test]
fn config_toggles_chooses_and_checks_what_is_typed() {
    let (_server, workspace) = scene([]);
    workspace.write(".claude/settings.json", r#"{"language": "Dutch", "env": {"MY_TOKEN": "hush-hush"}}"#);
    let mut pty = open(&workspace);
    pty.enter("/config bashOutputMaxChars=soon")
        .wait("soon")
        .enter("/config language=Greek")
        .wait("Set language in");
    assert_eq!(settings(&workspace, ".nibiru/settings.local.json"), json!({"language": "Greek"}));
    pty.enter("/config autoCompactEnabled")
        .enter("")
        .wait("Set autoCompactEnabled in ~/.nibiru/settings.json");
    pty.send(ctrl('u')).enter("bashOutputMax").send(ctrl('u')).enter("9").wait("Set bashOutputMaxChars");
    pty.send(ctrl('u')).send("Variables for nibiru").wait("MY_TOKEN");
    pty.send(ctrl('u')).enter("editorMode").asked("the default").send("2").send(ESC).wait("INSERT");
    let expected = json!({"autoCompactEnabled": false, "bashOutputMaxChars": 9, "editorMode": "vim"});
    assert_eq!(settings(&workspace, workspace.home().join(".nibiru/settings.json")), expected);
    assert!(!pty.written().contains("hush-hush"));
}

#[test]
fn context_draws_the_window_in_40_columns() {
    let (_server, workspace) = scene([Step::text("One.").tokens(50_000, 10)]);
    let mut pty = open(&workspace);
    pty.enter("hello").done("One.").resize(30, 40).enter("/context").wait("Context: 50k of").wait("░ Free");
    let bar = pty.everything().lines().find(|row| row.contains("░░░")).map(|row| row.chars().count());
    assert_eq!(bar, Some(40));
}

#[test]
fn instructions_are_previewed_edited_and_switched_off() {
    let (server, workspace) = scene([Step::text("One.")]);
    let workspace = with_editor(workspace);
    workspace.write("CLAUDE.md", "Always **whistle**.\n");
    let mut pty = open(&workspace);
    pty.enter("/memory").wait("Always whistle.").enter("").wait("An added line.").send(TAB).gone("whistle");
    open(&workspace).enter("hello").done("One.");
    assert!(!server.request(0).mentions("whistle"));
    pty.send("off").send(TAB).send(ctrl('u'));
    shows(&mut pty, "Always whistle.").enter("keeps notes").wait("Set autoMemoryEnabled");
}

#[test]
fn a_skill_is_hidden_from_the_model_and_put_in_the_prompt() {
    let (_server, workspace) = scene([]);
    workspace.write(".claude/skills/ship/SKILL.md", "---\ndescription: Sends it out\n---\nShip.");
    let mut pty = open(&workspace);
    pty.enter("/skills").wait("Sends it out").enter("ship").asked("Switch it off").send("4");
    pty.wait("[user-invocable-only] Sends it out")
        .enter("")
        .asked("Put it in")
        .send("1")
        .caret_after("❯ /ship");
}

#[test]
fn a_subagent_is_written_by_hand_or_drafted_by_the_model() {
    let (server, workspace) = scene([Step::text("Drafted.")]);
    let workspace = with_editor(workspace);
    let mut pty = open(&workspace);
    pty.enter("/agents")
        .wait("general-purpose")
        .send(DOWN)
        .enter("")
        .wait("Its name")
        .enter("../x")
        .wait("A name is a letter");
    pty.send(ctrl('u')).enter("tester").asked("Where to keep tester").send("1").gone("Where to keep");
    pty.until("its row", |pty| {
        pty.screen().lines().any(|row| row.split_whitespace().eq(["tester", "project"]))
    });
    assert!(workspace.read(".nibiru/agents/tester.md").ends_with("An added line.\n"));
    pty.send(UP).enter("").wait("What should it do?").enter("find flaws").done("Drafted.");
    assert!(server.request(0).mentions(".nibiru/agents/") && server.request(0).mentions("find flaws"));
}

#[test]
fn hooks_are_listed_with_their_files_and_last_runs() {
    let (_server, workspace) = scene([Step::text("One.")]);
    let hooks = json!({"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "true # marker"}]}]}});
    workspace.write(".claude/settings.json", hooks.to_string());
    let mut pty = open(&workspace);
    pty.enter("/hooks").wait("none in this session").wait("settings.json").send(ESC);
    pty.enter("hello").done("One.").enter("/hooks").wait("[ok] true # marker");
}

#[test]
fn rewind_previews_restores_and_can_be_taken_back() {
    let (_server, workspace) = scene([Step::bash("echo new > note.txt"), Step::text("Changed.")]);
    workspace.write("note.txt", "old\n");
    let mut pty = crate::open_with(&workspace, &["--allowedTools", "Bash,Edit"]);
    pty.enter("change the note").done("Changed.").enter("/rewind").wait("1 file changed").enter("");
    pty.asked("note.txt  +1 -1").send("4").wait("1 + old").send("q");
    pty.until("the menu again", |pty| pty.screen().contains("❯ 4.")).send("1");
    pty.caret_after("❯ change the note");
    assert_eq!(workspace.read("note.txt"), "old\n");
    pty.send(ctrl('u')).enter("/redo").until("the redo", |_| workspace.read("note.txt") == "new\n");
    pty.enter("/branches").wait("Go on from which branch?").enter("").gone("which branch?");
    pty.until("the old branch", |pty| pty.everything().matches("Changed.").count() == 2);
}

#[test]
fn inspect_lists_diffs_finds_and_writes_the_page() {
    let (_server, workspace) = scene([Step::bash("echo plum-$((6*7))"), Step::text("Finished.")]);
    workspace.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(echo *)"]}}"#);
    let mut pty = open(&workspace);
    pty.enter("go").done("Finished.");
    for (command, shown) in [
        ("/inspect", "< answer       Finished."),
        ("/inspect diff 2", "+ model        call of Bash"),
        ("/inspect request 2", "matches the hash of what was sent"),
        ("/inspect find plum-42", "Yes, the model still sees it."),
    ] {
        pty.enter(command).wait(shown).send(ESC).gone(shown);
    }
    pty.enter("/inspect diff 9").wait("give a number from 1 to 2");
    pty.enter("/inspect nonsense").wait("Use /inspect alone");
    pty.enter("/inspect html").wait("Wrote ");
    assert!(workspace.git(&["status", "--short"]).contains(".html"));
}
