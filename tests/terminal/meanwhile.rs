//! Working while the agent works, and moving on.

use nibiru_testkit::{Gate, Step};
use serde_json::json;

use crate::pty::{NIBIRU, Pty, ctrl};
use crate::{open, open_with, scene};

#[test]
fn a_side_question_a_command_and_a_queued_message_during_a_turn() {
    let gate = Gate::default();
    let (server, workspace) =
        scene([Step::bash("ls").hold(&gate), Step::text("First done."), Step::text("Second done.")]);
    server.push_asides([Step::text("Because you asked.")]);
    let mut pty = open(&workspace);
    pty.enter("list files").until("the request", |_| gate.arrivals() == 1);
    pty.enter("/btw why list?").wait("Because you asked.").enter("!echo $((6 * 7))").wait("│ 42");
    pty.send("afterwards").send(ctrl('q')).wait("waits until the turn ends");
    gate.release();
    pty.done("Second done.");
    assert!(server.asides()[0].mentions("list files") && !server.last_request().mentions("why list"));
    assert!(
        server.request(1).mentions("42")
            && !server.request(1).mentions("afterwards")
            && server.request(2).mentions("afterwards")
    );
    assert!(workspace.command(NIBIRU).args(["inspect", "--request", "1"]).output().unwrap().status.success());
}

#[test]
fn clear_and_exit_name_the_tasks_that_they_would_end() {
    let serve = json!({"command": "sleep 600", "description": "dev server", "run_in_background": true});
    let (_server, workspace) = scene([Step::call("Bash", serve), Step::text("Started.")]);
    let mut pty = open_with(&workspace, &["--allowedTools", "Bash"]);
    pty.enter("go").done("Started.");
    assert!(!pty.everything().contains("You will be told"));
    pty.enter("/clear")
        .wait("This ends 1 background task")
        .wait("dev server")
        .send("２")
        .wait("1 task (/tasks)");
    pty.send(ctrl('d')).wait("which ends: dev server");
    assert_eq!(pty.enter("/exit").wait("go on in the background").send("1").exit_code(), 0);
}

#[test]
fn cd_goes_on_in_another_folder_under_its_own_rules_and_trust() {
    let (server, workspace) = scene([Step::text("Here."), Step::bash("pwd"), Step::text("There.")]);
    let hook =
        json!({"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}});
    workspace.write("../other/.claude/settings.json", hook.to_string());
    workspace.write("../other/CLAUDE.md", "Rules of the other folder.");
    let mut pty = open(&workspace);
    pty.enter("first words")
        .done("Here.")
        .enter("/cd ../other")
        .wait("Moved to")
        .wait("Do you trust this folder?");
    pty.send("2").gone("Do you trust").enter("where?").done("There.");
    let last = server.last_request();
    assert!(
        last.last_result().contains("/other")
            && last.mentions("first words")
            && last.mentions("Rules of the other folder.")
    );
    assert!(!workspace.exists("../other/ran"));
}

#[test]
fn opusplan_plans_on_the_larger_model_and_approval_can_clear_the_context() {
    let plan = Step::call("ExitPlanMode", json!({"plan": "1. Build the shed."}));
    let (server, workspace) = scene([
        Step::text("Exploring at length.").and_call("Glob", json!({"pattern": "*"})),
        plan,
        Step::text("Built."),
    ]);
    let mut pty = Pty::start(&workspace, &["--trust", "--model", "opusplan", "--permission-mode", "plan"]);
    pty.wait("% context")
        .enter("a shed, and no nails")
        .asked("clear the context first")
        .send("4")
        .done("Built.");
    let last = server.last_request();
    assert!(server.request(0).model().contains("opus") && last.model().contains("sonnet"));
    assert!(last.mentions("Build the shed") && last.mentions("no nails") && !last.mentions("Exploring"));
    pty.enter("/clear").wait("New conversation").enter("/plan again").done("done");
    assert!(server.last_request().model().contains("opus"));
}
