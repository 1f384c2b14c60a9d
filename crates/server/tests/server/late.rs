//! A client that attaches at any point ends with the same view as one that has watched from the start.

use std::collections::BTreeSet;
use std::sync::Mutex;

use fastrand::Rng;
use nibiru_protocol::request::{Respond, Run, Start, Submit, SwitchSession};
use nibiru_protocol::*;
use nibiru_testkit::{Step, Workspace};
use serde_json::json;

use crate::{Watcher, serve, setup, through_json};

/// `NIBIRU_TEST_SESSIONS` asks for more.
const SESSIONS: u64 = 12;
const ACTIONS: usize = 120;

fn model(seed: u64) -> nibiru_testkit::Server {
    let random = Mutex::new(Rng::with_seed(seed));
    let reply = Step::from_fn(move |request| {
        let mut random = random.lock().unwrap();
        let name = format!("file{}.txt", random.u8(..3));
        let is_main = request.tools().contains(&"AskUserQuestion");
        let options = json!([{"label": "this"}, {"label": "that"}]);
        let step = match random.u8(..12) {
            0 => Step::call("Read", json!({"file_path": "notes.txt"})),
            1 | 2 => Step::call(
                "Write",
                json!({"file_path": format!("new/{}.txt", random.u32(..)), "content": "a\n"}),
            ),
            3 => Step::thinking("Hm.")
                .and_text("I will run it.")
                .and_call("Bash", json!({"command": format!("echo b | tee {name}")})),
            4 => Step::call("TodoWrite", json!({"todos": [{"content": name, "status": "in_progress"}]})),
            5 if is_main => Step::call(
                "AskUserQuestion",
                json!({"questions": [{"question": "Which?", "options": options}]}),
            ),
            6 | 7 if is_main => Step::call(
                "Agent",
                json!({"description": "help", "prompt": "Help.", "run_in_background": random.bool()}),
            ),
            _ => Step::text("That is done, and nothing is left to do."),
        };
        step.chunk(random.usize(4..40))
    });
    nibiru_testkit::Server::always(reply).aside(Step::text("Some work was done.")).keep_only_last()
}

/// What a user might do next, given what they see.
fn action(random: &mut Rng, view: &View, prompts: &[String]) -> Option<Request> {
    let run = |command| Some(Run { command }.into());
    let submit = |text: &str, delivery| {
        Some(Submit { prompt: Prompt::new(text), shown: Some("[folded]".into()), delivery }.into())
    };
    match random.u8(..40) {
        _ if !view.chat.is_busy() && view.queue.is_empty() && random.bool() => {
            submit("Go on.", Delivery::NextStep)
        }
        0 => submit("Now this.", Delivery::Now),
        1 => submit("Then this.", Delivery::AfterTurn),
        2 => submit("And this.", Delivery::NextStep),
        3 | 4 => submit("/compact", Delivery::NextStep),
        5 | 6 => run(Command::Interrupt),
        7 => run(Command::Shell("echo mine".into())),
        8 => run(Command::Withdraw(random.choice(&view.queue)?.id.clone())),
        9 | 10 => {
            let scope = random.choice([RewindScope::Both, RewindScope::Conversation, RewindScope::Files])?;
            run(Command::Rewind(Rewind {
                prompt_id: random.choice(prompts)?.clone(),
                scope,
                choices: RewindChoices::default(),
            }))
        }
        11 if random.bool() => {
            Some(SwitchSession { how: random.choice([Switch::Clear, Switch::Fork { title: None }])? }.into())
        }
        _ => {
            let question = random.choice(&view.questions)?;
            let answer = match random.choice(&question.menu) {
                Some((pick, _)) => Answer::pick(*pick, if random.bool() { "A note." } else { "" }),
                None => Answer::Choices(vec!["this".into()]),
            };
            Some(Respond { id: question.id, answer }.into())
        }
    }
}

/// What a snapshot holds that a client could not have learned from later updates.
fn features(view: &View) -> impl Iterator<Item = &'static str> {
    let features = [
        ("a running turn", view.chat.is_busy()),
        ("a running call", !view.chat.running().is_empty()),
        ("an open question", !view.questions.is_empty()),
        ("a queued prompt", !view.queue.is_empty()),
        ("a subagent at work", view.subagents.iter().any(|(_, transcript)| transcript.is_busy())),
        ("a compaction", view.chat.pieces.iter().any(|piece| matches!(piece, Piece::Compacted(_)))),
        (
            "an interrupt",
            view.chat
                .pieces
                .iter()
                .any(|piece| matches!(piece, Piece::Closing(turn) if turn.ending == Ending::Interrupted)),
        ),
        (
            "a rewind",
            view.chat
                .pieces
                .iter()
                .any(|piece| matches!(piece, Piece::Notice(notice) if notice.text.starts_with("Restored"))),
        ),
    ];
    features.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name)
}

async fn play(seed: u64, seen: &mut BTreeSet<&'static str>) {
    let (model, mut random) = (model(seed), Rng::with_seed(seed));
    let workspace = Workspace::new().with_server(&model);
    workspace.write("notes.txt", "Some notes.\n");
    let server = serve(setup(&workspace));
    let mut first = Watcher::attach(&server, Capabilities { screens: true, ..Capabilities::default() });
    first.client.requests.send(Start);
    let (mut messages, mut prompts, mut late) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ACTIONS {
        if let Some(request) = action(&mut random, &first.view, &prompts) {
            first.client.requests.send(through_json(&request));
        }
        if random.u8(..4) == 0 {
            late.push(Watcher::attach(&server, Capabilities::default()));
        }
        for _ in 0..random.usize(1..12) {
            let waits_for_user = !first.view.questions.is_empty() || !first.view.chat.is_busy();
            let pause = std::time::Duration::from_millis(if waits_for_user { 2 } else { 50 });
            let Ok(message) = tokio::time::timeout(pause, first.next()).await else { break };
            if let Some(Message::Update(Update { event: Event::Prompted { id, .. }, .. })) = &message {
                prompts.push(id.clone());
            }
            messages.push(message.expect("the server has ended"));
        }
    }
    first.client.requests.run(Command::Close(CloseReason::Exit));
    while let Some(message) = first.next().await {
        messages.push(message);
    }

    let (mut replayed, mut messages) = (View::default(), messages.iter());
    for mut watcher in late {
        assert!(matches!(watcher.next().await, Some(Message::Snapshot { version: VERSION, .. })));
        while replayed.sequence < watcher.view.sequence {
            replayed.follow(messages.next().unwrap());
        }
        assert_eq!(watcher.view, replayed, "the snapshot differs, with the seed {seed}");
        seen.extend(features(&watcher.view));
        while watcher.next().await.is_some() {}
        assert_eq!(watcher.view, first.view, "the last view differs, with the seed {seed}");
    }
    assert_eq!(first.view.questions, [], "a question outlived its session, with the seed {seed}");
}

#[tokio::test]
async fn a_client_that_attaches_late_sees_what_an_early_one_sees() {
    let sessions = std::env::var("NIBIRU_TEST_SESSIONS").map_or(SESSIONS, |count| count.parse().unwrap());
    let mut seen = BTreeSet::new();
    for seed in 0..sessions {
        play(seed, &mut seen).await;
    }
    assert_eq!(seen.len(), 8, "clients attached only to {seen:?}");
}
