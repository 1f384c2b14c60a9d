//! Detaching, attaching and the dashboard.

use nibiru_testkit::{Gate, Step, Workspace, wait_until};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::pty::{ENTER, ESC, LEFT, NIBIRU, Pty};
use crate::{open, open_with, scene};

/// Dropping it stops the sessions that are left.
struct Sessions<'a>(&'a Workspace);

impl Sessions<'_> {
    fn run(&self, args: &[&str]) -> String {
        String::from_utf8(self.0.command(NIBIRU).args(args).output().unwrap().stdout).unwrap()
    }

    fn rows(&self) -> Vec<Value> {
        serde_json::from_str(&self.run(&["agents", "--json", "--all"])).unwrap()
    }

    fn only_id(&self) -> String {
        let rows = self.rows();
        assert_eq!(rows.len(), 1, "{rows:?}");
        rows[0]["id"].as_str().unwrap().into()
    }
}

impl Drop for Sessions<'_> {
    fn drop(&mut self) {
        for row in self.rows() {
            self.run(&["stop", row["id"].as_str().unwrap()]);
        }
    }
}

#[test]
fn bg_gives_the_terminal_back_while_a_command_runs_and_continue_attaches() {
    let wait = "touch began; until [ -e go ]; do sleep 0.05; done; echo survived";
    let (server, workspace) = scene([
        Step::text("Early words.").and_call("Bash", json!({"command": wait})),
        Step::text("Late words."),
    ]);
    let sessions = Sessions(&workspace);
    let mut pty = Pty::start(&workspace, &["--trust", "--dangerously-skip-permissions"]);
    pty.wait("% context").enter("work").until("the command", |_| workspace.exists("began"));
    assert_eq!(pty.enter("/bg").wait("backgrounded").exit_code(), 0);
    assert!(pty.is_restored());
    drop(pty);
    workspace.write("go", "");
    assert_eq!(sessions.run(&["wait", &sessions.only_id()]), "Late words.\n");
    assert!(server.last_request().last_result().contains("survived"));

    let mut pty = Pty::start(&workspace, &["-c"]);
    pty.wait("Early words.").done("Late words.").enter("/exit").wait("The session goes on");
    assert_eq!(pty.exit_code(), 0);
    assert!(sessions.rows()[0]["pid"].is_number());
    let mut pty = Pty::start(&workspace, &["attach", &sessions.only_id()]);
    assert_eq!(pty.done("Late words.").enter("/stop").exit_code(), 0);
    wait_until("its end", || sessions.rows()[0]["pid"].is_null());
}

#[test]
fn a_closed_terminal_stops_its_session_and_a_dropped_connection_does_not() {
    for is_remote in [false, true] {
        let gate = Gate::default();
        let (_server, workspace) = scene([Step::text("Finished.").hold(&gate)]);
        let workspace =
            if is_remote { workspace.with("SSH_CONNECTION", "127.0.0.1 1 127.0.0.1 22") } else { workspace };
        let (sessions, mut pty) = (Sessions(&workspace), open(&workspace));
        pty.enter("work").until("the request", |_| gate.arrivals() == 1).wait("esc to interrupt");
        pty.signal(Signal::HUP).exit_code();
        gate.release();
        if is_remote {
            assert_eq!(sessions.run(&["wait", &sessions.only_id()]), "Finished.\n");
        } else {
            assert_eq!(sessions.rows(), Vec::<Value>::new());
        }
    }
}

#[test]
fn a_second_terminal_attaches_and_the_first_answer_settles_a_question_for_both() {
    let (_server, workspace) = scene([Step::bash("touch made"), Step::text("Made it.")]);
    let (sessions, mut first) = (Sessions(&workspace), open(&workspace));
    first.enter("work").asked("touch made");
    let mut second = Pty::start(&workspace, &["attach", &sessions.only_id()]);
    second.asked("touch made").send("1").done("Made it.");
    first.done("Made it.").gone("❯ 1.");
    assert_eq!(first.enter("/exit").exit_code(), 0);
    assert_eq!(second.wait("has been stopped").exit_code(), 0);
}

#[test]
fn the_dashboard_starts_answers_reviews_merges_and_removes() {
    let write = Step::call("Write", json!({"file_path": "new.txt", "content": "fresh line\n"}));
    let (_server, workspace) = scene([write, Step::text("Wrote it."), Step::text("You are welcome.")]);
    workspace.write("a", "a");
    workspace.commit("start");
    let sessions = Sessions(&workspace);
    let mut pty = Pty::start(&workspace, &["agents", "--permission-mode", "default"]);
    pty.wait("There are no sessions").send("s").wait("New session").enter("Add a file");
    pty.wait("Needs you").wait("+fresh line").send("y").wait("Ready for review").wait("Wrote it.");
    pty.send("r").wait("Reply to").enter("Thanks").wait("You are welcome.").wait("+1 -0");
    pty.send("d").wait("fresh line").send("q").wait("m merge");
    pty.send("m").asked("Merge Add a file?").send(ENTER).wait("Merged.").wait("x remove");
    assert_eq!(workspace.read("new.txt"), "fresh line\n");
    pty.send("x").wait("There are no sessions").send(ESC);
    assert_eq!(pty.exit_code(), 0);
    assert!(pty.is_restored() && sessions.rows().is_empty());
}

#[test]
fn left_opens_the_dashboard_and_enter_attaches() {
    let (_server, workspace) = scene([Step::text("Far answer.")]);
    let sessions = Sessions(&workspace);
    sessions.run(&["--bg", "Far job"]);
    sessions.run(&["wait", "Far job"]);
    let mut pty = open_with(&workspace, &[]);
    pty.send(LEFT).wait("Far job").wait("(no prompt yet)").send("j").wait("Far answer.").send(ENTER);
    pty.gone("x remove").done("Far answer.").enter("/exit").wait("The session goes on");
    assert_eq!(pty.exit_code(), 0);
    sessions.only_id();
}

#[test]
fn the_dashboard_does_not_offer_a_plain_yes_to_a_choice() {
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": label}));
    let question =
        json!({"question": "Which colour?", "header": "Colour", "options": options, "multiSelect": false});
    let (server, workspace) =
        scene([Step::call("AskUserQuestion", json!({"questions": [question]})), Step::text("Painted.")]);
    let sessions = Sessions(&workspace);
    sessions.run(&["--bg", "Paint it"]);
    let mut pty = Pty::start(&workspace, &["agents"]);
    pty.wait("n deny").gone("y allow").send("y").wait("Reply to").enter("Blue").wait("Painted.");
    assert!(server.request(1).last_result().contains("Blue"));
}
