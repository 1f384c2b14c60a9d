use nibiru_model::{Arguments, Call};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Parts;
use crate::gate::{Caller, Gate, Passed};
use crate::tool::ToolKind;
use crate::{Consent, Event};

/// Takes one call through a gate. `answer` is for the question, if one comes.
async fn pass(parts: &mut Parts, tool: &str, input: Value, mut answer: Option<Consent>) -> Passed {
    let (shared, toolbox) = parts.toolbox();
    let gate = Gate::new(&parts.base, &shared, &parts.hooks, toolbox);
    let (call, cancel) = (Call::new(tool, Arguments::Parsed(input)), CancellationToken::new());
    let mut passing = std::pin::pin!(gate.pass(&call, Caller::Model, &cancel));
    loop {
        tokio::select! {
            passed = &mut passing => {
                assert_eq!(answer, None, "no question came");
                return passed;
            }
            Some(Event::Approval(asking)) = next_approval(&mut parts.events) => asking.answer(answer.take().expect("a question came")),
        }
    }
}

async fn next_approval(events: &mut tokio::sync::mpsc::UnboundedReceiver<Event>) -> Option<Event> {
    loop {
        let event = events.recv().await?;
        if matches!(event, Event::Approval(_)) {
            return Some(event);
        }
    }
}

fn write(name: &str) -> Value {
    json!({"file_path": name, "content": "text\n"})
}

#[tokio::test]
async fn a_write_waits_for_consent_and_a_read_does_not() {
    let mut parts = Parts::with(json!({}));
    let refused = pass(
        &mut parts,
        "Write",
        write("a.txt"),
        Some(Consent::Refuse { note: Some("Not there.".into()), interrupt: false }),
    )
    .await;
    assert!(refused.result.refused && refused.result.text().contains("Not there."));
    assert!(!parts.workspace.exists("a.txt"));

    let written = pass(&mut parts, "Write", write("a.txt"), Some(Consent::ONCE)).await;
    assert_eq!((written.kind, written.result.changes.len()), (ToolKind::Edit, 1));
    let read = pass(&mut parts, "Read", json!({"file_path": "a.txt"}), None).await;
    assert!(read.result.text().contains("text"));
}

#[tokio::test]
async fn a_deny_holds_against_the_input_that_an_approval_brings() {
    let mut parts = Parts::with(json!({"permissions": {"deny": ["Edit(secret.txt)"]}}));
    let swapped = Consent::Allow { input: Some(write("secret.txt")), updates: Vec::new(), note: None };
    assert!(pass(&mut parts, "Write", write("a.txt"), Some(swapped)).await.result.refused);
    assert!(!parts.workspace.exists("secret.txt") && !parts.workspace.exists("a.txt"));
}

#[tokio::test]
async fn a_hook_stops_a_call_that_a_rule_allows() {
    let guard = json!([{"matcher": "Bash", "hooks": [{"type": "command", "command": "echo no commands >&2; exit 2"}]}]);
    let mut parts = Parts::with(json!({"permissions": {"allow": ["Bash"]}, "hooks": {"PreToolUse": guard}}));
    let passed = pass(&mut parts, "Bash", json!({"command": "touch ran"}), None).await;
    assert!(passed.result.refused && passed.result.text().contains("no commands"));
    assert!(!parts.workspace.exists("ran"));
}
