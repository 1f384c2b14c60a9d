//! Approvals, questions and plans.

use nibiru_testkit::{Gate, Step};
use serde_json::json;

use crate::pty::{DOWN, ENTER, ESC, Pty, RIGHT, TAB, ctrl};
use crate::{open, scene};

#[test]
fn an_approval_marks_the_parts_and_saves_the_rule_as_edited() {
    let (_server, workspace) =
        scene([Step::bash("git status --short && touch a"), Step::bash("touch b"), Step::text("Made.")]);
    let mut pty = open(&workspace);
    pty.enter("go").asked("1 of 2 parts needs you").wait("ok    git status --short").wait("ask   touch a");
    pty.send(DOWN).send(RIGHT).send(RIGHT).wait("in all my projects").send(TAB).wait("Rules: Bash(touch");
    pty.send(ctrl('u')).enter("Bash(touch").wait("not a valid rule").enter(" *)").done("Made.");
    assert!(workspace.exists("a") && workspace.exists("b"));
    assert!(workspace.read(workspace.home().join(".nibiru/settings.json")).contains("Bash(touch *)"));
}

#[test]
fn a_refusal_carries_its_note_and_is_shown_as_not_run() {
    let (server, workspace) =
        scene([Step::bash("touch a"), Step::text("Understood."), Step::bash("touch a")]);
    let mut pty = open(&workspace);
    pty.enter("go").asked("Run this?").send("3").wait("Note:").enter("call it b").done("Understood.");
    assert!(server.request(1).mentions("call it b"));
    pty.wait("⊘ Bash touch a  not run").enter("again").asked("Run this?").send(ESC).done("Interrupted");
    assert!(!workspace.exists("a") && server.count() == 3);
}

#[test]
fn keys_meant_for_the_draft_never_answer() {
    let gate = Gate::new();
    let (_server, workspace) = scene([Step::bash("touch a").hold(&gate), Step::text("Made.")]);
    let mut pty = open(&workspace);
    pty.enter("go").send("step ").caret_after("❯ step");
    gate.release();
    pty.wait("Keys go to your draft").send("1 y").caret_after("❯ step 1 y");
    assert!(!workspace.exists("a"));
    pty.send(TAB).asked("Run this?").send(ENTER).done("Made.").caret_after("❯ step 1 y");
    assert!(workspace.exists("a"));
}

#[test]
fn an_approval_hides_nothing() {
    let long: String = (0..60).map(|line| format!("echo {line}\n")).collect();
    let (_server, workspace) = scene([
        Step::bash("touch a\r\x1b[2Kls \u{202e}b\u{200b}"),
        Step::bash(&format!("{long}touch hidden")),
    ]);
    let mut pty = open(&workspace);
    pty.enter("go").asked("touch a<CR><ESC>[2Kls <U+202E>b<U+200B>").send(ESC).done("Interrupted");
    pty.enter("more").asked("more lines; ctrl+o shows all").wait("ask   touch hidden");
    pty.send(ctrl('o')).wait("Transcript").enter("/  touch hidden").send("n").wait("echo 59\n  touch hidden");
}

#[test]
fn questions_take_a_choice_several_choices_or_other_words() {
    let question = |text: &str, multi: bool| {
        let options =
            ["Red", "Green", "Blue"].map(|label| json!({"label": label, "description": "A colour"}));
        json!({"question": text, "header": "Colour", "multiSelect": multi, "options": options})
    };
    let questions =
        json!({"questions": [question("Walls?", false), question("Doors?", true), question("Roof?", false)]});
    let (server, workspace) = scene([Step::call("AskUserQuestion", questions), Step::text("Painted.")]);
    let mut pty = open(&workspace);
    pty.enter("go").asked("Walls?").send("2").asked("Doors?").send("13").wait("[x] Blue").send("5");
    pty.asked("Roof?").send("4").enter("thatch").done("Painted.");
    let result = server.request(1).last_result();
    assert!(["Green", "Red, Blue", "thatch"].iter().all(|answer| result.contains(answer)), "{result}");
}

#[test]
fn the_footer_shows_that_the_model_has_entered_plan_mode() {
    let (_server, workspace) = scene([Step::call("EnterPlanMode", json!({})), Step::text("Planning.")]);
    open(&workspace).enter("go").done("Planning.").wait("  plan · ");
}

#[test]
fn a_plan_is_commented_on_edited_and_approved() {
    let plan = |text: &str| Step::call("ExitPlanMode", json!({"plan": text}));
    let (server, workspace) = scene([plan("# First idea"), plan("# Second idea"), Step::text("Building.")]);
    workspace.write_home("editor.sh", "echo ' with my change' >> \"$1\"");
    let workspace = workspace.with("EDITOR", "sh ~/editor.sh");
    let mut pty = open(&workspace);
    let choose = |pty: &mut Pty, label: &str| {
        let screen = pty.screen();
        let digit = screen.split_once(&format!(". {label}")).unwrap().0.chars().last().unwrap();
        pty.send(digit.to_string());
    };
    pty.enter("/plan a shed").wait("First idea").asked("Go ahead");
    choose(&mut pty, "No, and say");
    pty.enter("think again").wait("Second idea").asked("Go ahead");
    choose(&mut pty, "Edit it");
    pty.wait("Second idea with my change");
    choose(&mut pty, "Yes, and accept edits");
    pty.done("Building.").wait("accept edits ·");
    assert!(server.request(1).mentions("think again") && server.request(2).mentions("with my change"));
}

#[test]
fn a_short_terminal_still_shows_what_it_asks_about() {
    let (_server, workspace) = scene([Step::bash("touch important")]);
    let mut pty = open(&workspace);
    pty.enter("go").asked("Run this?");
    for (rows, columns) in [(12, 80), (10, 80), (8, 80), (12, 40), (8, 30)] {
        pty.resize(rows, columns).until("the question, its command and an answer show", |pty| {
            let screen = pty.screen();
            let question = screen.rsplit_once("Run this?").unwrap_or_default().1;
            question.contains("touch important") && question.contains("1. Yes")
        });
    }
    pty.resize(10, 80).send(DOWN).wait("❯ 2.").send(DOWN).until("all answers stay in sight", |pty| {
        let screen = pty.screen();
        let question = screen.rsplit_once("Run this?").unwrap_or_default().1;
        question.contains("❯ 3.") && question.contains("1. Yes")
    });
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_connection_from_the_sandbox_can_be_allowed_for_good() {
    let service = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = service.local_addr().unwrap().port();
    let connect = || Step::bash("bash connect.sh");
    let (server, workspace) = scene([connect(), Step::text("One."), connect(), Step::text("Two.")]);
    workspace.write("connect.sh", format!("read -r line < /dev/tcp/127.0.0.1/{port}; echo got $line"));
    std::thread::spawn(move || {
        service
            .incoming()
            .flatten()
            .try_for_each(|mut stream| std::io::Write::write_all(&mut stream, b"42\n"))
    });
    let start = || Pty::start(&workspace, &["--trust", "--permission-mode", "auto"]);
    let mut pty = start();
    pty.wait("% context").enter("go").asked(&format!("always allow WebFetch(domain:localhost:{port})"));
    let screen = pty.screen();
    assert!(screen.contains(&format!("connect to port {port} of this machine?")) && !screen.contains("??"));
    assert_eq!(pty.send("2").done("One.").enter("/exit").exit_code(), 0);
    start().wait("% context").enter("again").done("Two.");
    assert!([1, 3].iter().all(|step| server.request(*step).last_result().contains("got 42")));
}
