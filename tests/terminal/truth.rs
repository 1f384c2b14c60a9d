//! What the screen says is so, and is said once.

use nibiru_testkit::{Gate, Step};
use serde_json::json;

use crate::pty::{LEFT, Pty};
use crate::{open, open_with, scene};

const TRUSTING: &[&str] = &["--allowedTools", "Bash,Write"];

fn closing_line(pty: &mut Pty) -> String {
    pty.everything().lines().rfind(|row| row.starts_with("─ ")).unwrap().into()
}

#[test]
fn the_closing_line_reports_only_a_checks_own_exit_code() {
    let write =
        || Step::call("Write", json!({"file_path": "a.py", "content": fastrand::u64(..).to_string()}));
    let (server, workspace) = scene([]);
    workspace.write("test.sh", "exit $1");
    let mut pty = open_with(&workspace, TRUSTING);
    let delegate = Step::call("Agent", json!({"description": "test it", "prompt": "Run the tests."}));
    let turns = [
        (vec![write(), Step::bash("sh test.sh 1 | tail -3")], ""),
        (vec![write(), Step::bash("sh test.sh 1"), Step::bash("sh -c true")], "sh test.sh 1 failed"),
        (vec![write(), delegate, Step::bash("sh test.sh 0"), Step::text("Fine.")], "sh test.sh 0 passed"),
    ];
    for (number, (steps, expected)) in turns.into_iter().enumerate() {
        server.push(steps.into_iter().chain([Step::text(format!("Turn {number}."))]));
        let line = closing_line(pty.enter("go").done(&format!("Turn {number}.")));
        assert_eq!(
            line.split(" · ").find(|fact| fact.ends_with("ed")).unwrap_or_default(),
            expected,
            "{line}"
        );
        assert!(!line.contains("nothing run"), "{line}");
    }
    assert!(!pty.everything().contains("SendMessage"));
}

#[test]
fn the_title_has_the_sessions_own_name_and_its_state() {
    let gate = Gate::default();
    let (server, workspace) = scene([Step::bash("touch a").hold(&gate)]);
    server.push_asides([Step::text("\"Fix the ledger\"")]);
    let mut pty = open(&workspace);
    pty.enter("The ledger drops the last row whenever a file has no final newline, so please fix it");
    pty.until("the title", |pty| pty.written().contains("]2;Working: Fix the ledger · nibiru"));
    gate.release();
    pty.until("the state", |pty| pty.written().contains("]2;Needs you: Fix the ledger"))
        .asked("touch a")
        .send("1")
        .done("done");
    assert_eq!(pty.enter("/exit").exit_code(), 0);
    assert!(pty.written().contains("\x1b[23;2t"));
}

#[test]
fn the_picker_has_the_branch_that_was_worked_on() {
    let (_server, workspace) = scene([Step::bash("git switch -qc ledger-fix; touch a")]);
    workspace.write("start", "x");
    workspace.commit("start");
    let mut pty = open_with(&workspace, TRUSTING);
    assert_eq!(pty.enter("go").done("done").enter("/exit").exit_code(), 0);
    workspace.git(&["switch", "-q", "main"]);
    open(&workspace).enter("/resume").wait("ledger-fix");
}

#[test]
fn a_subagents_row_has_its_model_and_tokens_and_says_that_it_waits() {
    let delegate =
        Step::call("Agent", json!({"description": "make it", "prompt": "Make it.", "model": "haiku"}));
    let (_server, workspace) = scene([delegate, Step::bash("touch a").tokens(12_000, 50)]);
    open(&workspace).resize(40, 100).enter("go").wait("haiku").wait("12k tokens · waiting for you");
}

#[test]
fn a_long_line_of_code_is_folded_by_the_terminal_and_can_be_copied_alone() {
    let command = format!("curl {}", "--header x ".repeat(12).trim_end());
    let (_server, workspace) = scene([Step::text(format!("Run:\n\n```text\n{command}\n```\n\nThen wait."))]);
    let mut pty = open(&workspace);
    pty.enter("why does @click.option(\"--n\") fail").done("Then wait.");
    assert!(pty.emulator().contents().contains(&command), "{}", pty.screen());
    pty.enter("/copy").wait("The whole answer").send("2").wait("Copied 1 line");
}

#[test]
fn going_back_in_a_question_keeps_its_ticks() {
    let options = json!([{"label": "Red"}, {"label": "Blue"}]);
    let questions = json!([{"question": "Colours?", "multiSelect": true, "options": options}, {"question": "Best?", "options": options}]);
    let (server, workspace) = scene([Step::call("AskUserQuestion", json!({"questions": questions}))]);
    let mut pty = open(&workspace);
    pty.enter("go")
        .asked("Colours?")
        .send("24")
        .wait("Best?")
        .send(LEFT)
        .wait("[x] Blue")
        .send("41")
        .done("done");
    assert!(server.last_request().last_result().contains("Blue"));
}

#[test]
fn a_small_terminal_shows_what_an_approval_is_about_and_offers_a_general_rule() {
    let (_server, workspace) = scene([Step::bash(
        ".venv/bin/pytest -q tests/test_a_rather_long_name_for_a_file.py --maxfail 1 -k marker_word 2>&1",
    )]);
    let mut pty = open(&workspace);
    pty.resize(16, 50).enter("go").asked("marker_word").wait("always allow Bash(.venv/bin/pytest\n     *)");
}
