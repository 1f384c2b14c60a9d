//! Signing in with `/login` and at the first run, and typing a key into `nibiru login`.

use nibiru_testkit::vendors::{OpenAi, OpenRouter, visit};
use nibiru_testkit::{Server, Step, Workspace};

use crate::pty::{Pty, ctrl};
use crate::{open, scene};

/// A browser that writes down the address.
const BROWSER: &str = r#"note() { echo "$1" > ~/opening; mv ~/opening ~/opened; }; note"#;

fn opened_address(pty: &mut Pty, workspace: &Workspace) -> String {
    let path = workspace.home().join("opened");
    pty.wait("Approve in the browser").until("the browser", |_| path.exists());
    let address = workspace.read(&path);
    std::fs::remove_file(path).unwrap();
    address.trim().into()
}

#[test]
fn the_first_run_signs_in_with_chatgpt_after_one_try_is_given_up() {
    let openai = OpenAi::start();
    let server = Server::always(openai.guard(Step::text("Hello.")));
    let workspace = openai.serve(Workspace::new(), &server).with("TERM", "xterm").with("BROWSER", BROWSER);
    let mut pty = Pty::start(&workspace, &["--trust"]);
    pty.wait("Choose a provider").enter("");
    opened_address(&mut pty, &workspace);
    pty.send(ctrl('c')).until("the list", |pty| pty.screen().contains("Choose a provider")).enter("");
    visit(&openai.approve(&opened_address(&mut pty, &workspace)));
    pty.wait("Signed in to ChatGPT").wait("% context").enter("hi").done("Hello.");
    assert!(!pty.written().contains("made-up"));

    pty.enter("/logout").asked("Sign out of which?").enter("").wait("has revoked");
    assert_eq!(openai.state().revoked.len(), 1);
    pty.enter("more").done("not signed in");
}

#[test]
fn login_takes_a_pasted_address_and_moves_the_session_to_openrouter() {
    let (openrouter, (server, workspace)) = (OpenRouter::start(), scene([Step::text("Hello.")]));
    let workspace = openrouter.serve(workspace, &server).with("BROWSER", BROWSER);
    let mut pty = open(&workspace);
    pty.enter("/login").wait("Choose a provider").enter("sign in with openrouter");
    let redirect = openrouter.approve(&opened_address(&mut pty, &workspace));
    pty.enter("nonsense").wait("not the address").send(ctrl('u')).paste(&redirect).enter("");
    pty.wait("Signed in to OpenRouter")
        .wait("% context")
        .gone("Approve in the browser")
        .enter("hi")
        .done("Hello.");
    assert_eq!(server.last_request().header("authorization"), Some(&*format!("Bearer {}", OpenRouter::KEY)));
}

#[test]
fn a_key_that_is_typed_does_not_show_and_ctrl_c_restores_the_terminal() {
    let workspace = Workspace::without_git();
    let mut pty = Pty::start(&workspace, &["login", "groq"]);
    assert_eq!(pty.wait("It is not shown").send(format!("half{}", ctrl('c'))).exit_code(), 1);
    assert!(pty.is_restored() && !workspace.home().join(".nibiru/keys.json").exists());

    let mut pty = Pty::start(&workspace, &["login", "groq"]);
    assert_eq!(pty.wait("It is not shown").send("made-up-key\r").exit_code(), 0);
    assert!(pty.is_restored() && !pty.written().contains("made-up"));
    assert!(workspace.read(workspace.home().join(".nibiru/keys.json")).contains("\"made-up-key\""));
}
