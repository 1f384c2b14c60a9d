//! Trust, the first run, and coming back to a session.

use std::os::unix::fs::PermissionsExt;

use nibiru_testkit::{Gate, Server, Step, Workspace};
use rustix::process::Signal;

use crate::pty::{Pty, ctrl};
use crate::{open, open_with, scene};

#[test]
fn trust_lists_what_would_run_and_is_asked_once() {
    let (_server, workspace) = scene([Step::text("One."), Step::text("Two.")]);
    let hooks =
        r#"{"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}"#;
    workspace.write(".claude/settings.json", hooks);
    Pty::start(&workspace, &["hello"]).asked("trust this folder").wait("touch hooked").send("2").done("One.");
    assert!(!workspace.exists("hooked"));
    Pty::start(&workspace, &["hello"]).asked("trust this folder").enter("").done("Two.");
    assert!(workspace.exists("hooked"));
    Pty::start(&workspace, &[]).wait("% context");
}

#[test]
fn the_first_run_offers_a_running_server_and_model_moves_on_with_the_history() {
    let listed = serde_json::json!({"data": [{"id": "tiny", "max_model_len": 90_000}]});
    let server = Server::play([Step::text("One."), Step::text("Two.")]).page("/v1/models", listed);
    let workspace = Workspace::new().with("TERM", "xterm").with("VLLM_BASE_URL", &server.url());
    let workspace = workspace.with("OLLAMA_BASE_URL", &server.url());
    let mut pty = Pty::start(&workspace, &["--trust", "--model", "gemini"]);
    pty.wait("Choose a provider").wait("vllm/tiny").enter("").wait("% context").enter("hi").done("One.");
    pty.enter("/model ollama/other").enter("more").done("Two.");
    assert_eq!((server.request(0).model(), server.request(1).path.as_str()), ("tiny", "/api/chat"));
    assert!(server.request(1).mentions("One."));
}

#[test]
fn the_first_run_takes_a_key_that_is_never_shown_and_only_its_owner_can_read() {
    const KEY: &str = "sk-made-up-0123456789";
    let server = Server::play([Step::text("Hello.")]);
    let workspace = Workspace::new().with("TERM", "xterm");
    let mut pty = Pty::start(&workspace, &["--trust"]);
    pty.wait("Choose a provider").wait("Sign in with ChatGPT").enter("azure").wait("Address of Azure");
    pty.send(ctrl('u')).enter("nonsense").wait("starts with http").send(ctrl('u')).enter(&server.url());
    pty.wait("API key for").paste(&format!("{KEY}\n")).enter("").wait("Model at").enter("mine");
    pty.wait("% context").enter("hi").done("Hello.");
    assert!(
        server
            .request(0)
            .header("api-key")
            .or(server.request(0).header("authorization"))
            .unwrap()
            .contains(KEY)
    );
    assert!(!pty.written().contains("made-up"));

    let stores_key =
        |path: &std::path::PathBuf| std::fs::read_to_string(path).is_ok_and(|text| text.contains(KEY));
    let files = || workspace.home().join(".nibiru").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let modes: Vec<_> = files()
        .filter(stores_key)
        .map(|path| path.metadata().unwrap().permissions().mode() & 0o777)
        .collect();
    assert_eq!(modes, [0o600]);
    pty.enter("/logout").asked("Sign out of which?").enter("").wait("Forgot ");
    assert_eq!(files().filter(stores_key).count(), 0);
}

#[test]
fn the_printed_command_resumes_and_only_the_end_is_printed_again() {
    let (server, workspace) = scene((0..7).map(|turn| Step::text(format!("Answer {turn}."))));
    let mut pty = open(&workspace);
    for turn in 0..6 {
        pty.enter(&format!("prompt {turn}")).done(&format!("Answer {turn}."));
    }
    assert_eq!(pty.enter("/exit").exit_code(), 0);
    let seen = pty.everything();
    let id = seen.split_once("nibiru -r ").unwrap().1.trim();

    let mut pty = open_with(&workspace, &["-r", id]);
    assert!(!pty.wait("Answer 5.").everything().contains("Answer 0."));
    pty.send(ctrl('o'))
        .wait("Transcript")
        .send("g")
        .wait("Answer 0.")
        .send("q")
        .enter("more")
        .done("Answer 6.");
    assert!(server.last_request().mentions("prompt 0"));
}

#[test]
fn a_resumed_session_has_the_users_own_commands_and_its_costs() {
    let (server, workspace) =
        scene([Step::text("One.").tokens(2000, 10), Step::text("Two.").tokens(3000, 10)]);
    let mut pty = open(&workspace);
    pty.enter("!echo sum $((40 + 2))").done("sum 42").enter("first").done("One.");
    assert_eq!(pty.enter("/exit").exit_code(), 0);

    let mut pty = open_with(&workspace, &["-c"]);
    pty.wait("echo sum")
        .wait("sum 42")
        .enter("second")
        .done("Two.")
        .enter("/cost")
        .wait("2 requests; 5.0k in");
    assert_eq!(server.last_request().user_texts().concat().matches("sum 42").count(), 1);
}

#[test]
fn a_message_that_was_queued_at_a_kill_returns_to_the_editor() {
    let gate = Gate::new();
    let (server, workspace) = scene([Step::text("Never.").hold(&gate), Step::text("Both done.")]);
    let mut pty = open(&workspace);
    pty.enter("first");
    gate.wait_for(1);
    let store = nibiru_session::Store::new(&workspace.home().join(".nibiru"), &workspace.project());
    let is_saved = || workspace.read(store.sessions()[0].log()).contains(r#""prompts":["and the docs"]"#);
    pty.enter("and the docs").until("the queue is saved", |_| is_saved());
    pty.signal(Signal::KILL);
    drop(pty);

    let mut pty = open_with(&workspace, &["-c"]);
    pty.wait("still queued").caret_after("❯ and the docs");
    assert_eq!(server.count(), 1);
    assert_eq!(pty.enter("").done("Both done.").enter("/exit").exit_code(), 0);
    assert!(server.last_request().mentions("and the docs"));
    assert!(!open_with(&workspace, &["-c"]).wait("Both done.").everything().contains("still queued"));
}
