//! Several clients of one session: who is asked, whose answer counts, and one that does not read.

use nibiru_protocol::request::{Respond, Run, Start, Submit};
use nibiru_protocol::*;
use nibiru_testkit::{Step, Workspace};
use serde_json::json;

use crate::{Watcher, serve, setup};

const SCREENS: Capabilities = Capabilities { screens: true, buffers: false, callbacks: false };

fn has_ended(view: &View) -> bool {
    matches!(view.chat.pieces.last(), Some(Piece::Closing(_)))
}

#[tokio::test]
async fn the_first_answer_wins_and_a_bad_one_leaves_the_question_open() {
    let model =
        nibiru_testkit::Server::play([Step::bash("npm install left-pad > log.txt"), Step::text("Done.")]);
    let workspace = Workspace::new().with_server(&model);
    let server = serve(setup(&workspace));
    let mut first = Watcher::attach(&server, SCREENS);
    first.client.call(Start).await.unwrap();
    first.client.requests.submit(Prompt::new("Install it."), Delivery::NextStep);
    first.until(|view| !view.questions.is_empty()).await;

    let mut second = Watcher::attach(&server, SCREENS);
    second.next().await;
    let id = second.view.questions[0].id;
    for misfit in [
        Answer::Pace(Pace::ToNextPause),
        Answer::pick(Pick::AcceptEdits, ""),
        Answer::pick(Pick::Always, "Bash("),
    ] {
        assert!(matches!(
            second.client.call(Respond { id, answer: misfit }).await,
            Err(RequestError::Failed(_))
        ));
    }
    assert_eq!(
        second.client.call(Respond { id, answer: Answer::pick(Pick::Refuse, "Not that one.") }).await,
        Ok(())
    );
    assert_eq!(
        first.client.call(Respond { id, answer: Answer::pick(Pick::Once, "") }).await,
        Err(RequestError::NotOpen)
    );
    first.until(has_ended).await;
    assert_eq!(first.view.questions, []);
    assert!(model.last_request().last_result().contains("Not that one."));
    assert!(!workspace.exists("log.txt"));
}

#[tokio::test]
async fn a_buffer_is_asked_of_the_editor_alone() {
    let model = nibiru_testkit::Server::play([
        Step::call("Read", json!({"file_path": "a.txt"})),
        Step::text("Done."),
    ]);
    let workspace = Workspace::new().with_server(&model);
    workspace.write("a.txt", "saved\n");
    let server = serve(setup(&workspace));
    let mut terminal = Watcher::attach(&server, SCREENS);
    let mut editor = Watcher::attach(&server, Capabilities { buffers: true, ..Capabilities::default() });
    terminal.client.call(Start).await.unwrap();
    terminal.client.requests.submit(Prompt::new("Read it."), Delivery::NextStep);
    let id = loop {
        if let Message::Callback { id, callback: Callback::ReadBuffer(_) } = editor.next().await.unwrap() {
            break id;
        }
    };
    assert_eq!(
        terminal.client.call(Respond { id, answer: Answer::Text("forged\n".into()) }).await,
        Err(RequestError::NotOpen)
    );
    editor.client.requests.respond(id, Answer::Text("unsaved\n".into()));
    while !has_ended(&terminal.view) {
        assert!(!matches!(terminal.next().await.unwrap(), Message::Callback { .. }));
    }
    assert!(model.last_request().last_result().contains("unsaved"));
}

#[tokio::test]
async fn a_client_that_does_not_read_holds_nothing_up_and_loses_nothing() {
    let answer = "word ".repeat(4000);
    let model = nibiru_testkit::Server::play([Step::text(&answer).chunk(5)]);
    let workspace = Workspace::new().with_server(&model);
    let server = serve(setup(&workspace));
    let (mut asleep, mut awake) = (Watcher::attach(&server, SCREENS), Watcher::attach(&server, SCREENS));
    awake.client.call(Start).await.unwrap();
    awake.client.requests.submit(Prompt::new("Talk."), Delivery::NextStep);
    awake.until(has_ended).await;
    awake.client.requests.run(Command::Close(CloseReason::Exit));
    while awake.next().await.is_some() {}
    assert!(awake.view.sequence > 4000);

    while asleep.next().await.is_some() {}
    assert_eq!(asleep.view, awake.view);
    assert!(asleep.view.chat.pieces.contains(&Piece::Answer(answer)));
}

#[tokio::test]
async fn prompts_behind_a_clear_go_to_the_next_conversation() {
    let model = nibiru_testkit::Server::always(Step::text("Done."));
    let workspace = Workspace::new().with_server(&model);
    let server = serve(setup(&workspace));
    let mut program = Watcher::attach(&server, Capabilities::default());
    for text in ["plum", "/clear", "quince", "/new", "medlar"] {
        program.client.requests.submit(Prompt::new(text), Delivery::NextStep);
    }
    program.client.requests.send(Start);
    program.client.call(Run { command: Command::AwaitIdle }).await.unwrap();
    let sent: Vec<Vec<_>> = model
        .requests()
        .iter()
        .map(|request| {
            ["plum", "quince", "medlar"].into_iter().filter(|word| request.mentions(word)).collect()
        })
        .collect();
    assert_eq!(sent, [["plum"], ["quince"], ["medlar"]]);
}

#[tokio::test]
async fn only_a_person_is_told_that_a_command_does_not_exist() {
    let model = nibiru_testkit::Server::always(Step::text("Done."));
    let workspace = Workspace::new().with_server(&model);
    let server = serve(setup(&workspace));
    let (mut person, mut program) = (server.attach(SCREENS), server.attach(Capabilities::default()));
    person.call(Start).await.unwrap();
    let submit = || Submit { prompt: Prompt::new("/vim"), shown: None, delivery: Delivery::NextStep };
    assert!(
        matches!(person.call(submit()).await, Err(RequestError::UnknownCommand(advice)) if advice.contains("editorMode=vim"))
    );
    assert_eq!(program.call(submit()).await, Ok(()));
}

#[tokio::test]
async fn no_secret_of_the_settings_reaches_a_client() {
    let workspace = Workspace::new();
    workspace.write_home(
        ".claude/settings.json",
        r#"{"env": {"DEPLOY_TOKEN": "hunter2-hunter2", "EDITOR": "ed"}}"#,
    );
    let mut person = Watcher::attach(&serve(setup(&workspace)), SCREENS);
    person.next().await;
    let settings = person.client.call(request::ListSettings).await.unwrap();
    let told = serde_json::to_string(&(&person.view, settings)).unwrap();
    assert!(told.contains("DEPLOY_TOKEN") && !told.contains("hunter2"));
    assert_eq!(person.view.preferences.env["EDITOR"], "ed");
}
