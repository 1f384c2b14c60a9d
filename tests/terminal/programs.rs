//! The model's terminals, and `/loop`.

use nibiru_testkit::{Gate, Step};
use serde_json::json;

use crate::pty::{ENTER, ESC, Pty};
use crate::{open, scene};

#[test]
fn the_user_types_a_password_that_neither_the_model_nor_the_log_sees() {
    let (server, workspace) = scene([
        Step::call("Terminal", json!({"name": "login", "command": "sh login.sh", "until": "Password:"})),
        Step::text("Please type it."),
    ]);
    workspace
        .write("login.sh", "stty -echo; printf Password:; read p; stty echo; echo ${#p} letters; read rest");
    let mut pty = Pty::start(&workspace, &["--dangerously-skip-permissions", "--trust", "go"]);
    pty.done("Please type it.").enter("/tasks").wait("terminal, running").send("t").wait("Typing in login");
    pty.send("quince").send(ENTER).wait("6 letters").send(ESC).gone("Typing in");
    assert!(server.last_request().last_result().contains("hidden input"));
    let found = workspace.command("grep").args(["-r", "quince"]).arg(workspace.home()).output().unwrap();
    assert_eq!(found.status.code(), Some(1));
}

#[test]
fn a_loop_runs_between_turns_until_it_is_stopped() {
    let gate = Gate::new();
    let (server, workspace) =
        scene([Step::bash("ls").hold(&gate), Step::text("Green once."), Step::text("Green twice.")]);
    let server = server.then_always(Step::text("Green again."));
    let mut pty = open(&workspace);
    pty.enter("/loop 5x check").wait("The units are").enter("/loop 1s check the build");
    gate.wait_for(1);
    // The loop comes round meanwhile, and must not join this turn.
    std::thread::sleep(std::time::Duration::from_millis(1200));
    gate.release();
    pty.wait("Green twice.").enter("/loop stop").wait("Stopped:").gone("1 task");
    let count = |request| server.request(request).user_texts().join("\n").matches("check the build").count();
    assert_eq!((count(1), count(2)), (1, 2));
}
