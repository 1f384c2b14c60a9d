use serde_json::{Value, json};

use super::Parts;
use crate::{Ending, Event, HookEnd, HookEvent, Prompt};

fn on_prompt(handlers: Value) -> Parts {
    Parts::with(json!({"hooks": {"UserPromptSubmit": [{"hooks": handlers}]}}))
}

fn command(line: &str) -> Value {
    json!({"type": "command", "command": line})
}

#[tokio::test]
async fn answers_count_in_the_order_of_the_settings_however_they_finish() {
    let parts = on_prompt(json!([
        command("until [ -e second ]; do sleep 0.01; done; echo first"),
        command("echo second; touch second")
    ]));
    let outcome = parts.hooks.fire(HookEvent::UserPromptSubmit, || json!({"prompt": "Hello."})).await;
    assert_eq!(outcome.context, ["first", "second"]);
}

#[tokio::test]
async fn a_blocked_prompt_adds_nothing_and_the_run_is_reported() {
    let mut parts = on_prompt(json!([command("echo context"), command("echo not today >&2; exit 2")]));
    let outcome = parts.hooks.submit_prompt(&Prompt::new("Hello.")).await;
    assert!(matches!(outcome, Err(Ending::Stopped(why)) if why.ends_with("not today")));
    assert_eq!(parts.conversation(), "[]");
    let events: Vec<_> = std::iter::from_fn(|| parts.events.try_recv().ok()).collect();
    assert!(
        events
            .iter()
            .any(|event| matches!(event, Event::HookEnded(_, result) if result.end == HookEnd::Blocked))
    );
    let outcomes: Vec<_> =
        parts.hooks.statuses().into_iter().map(|hook| hook.last_run.unwrap().outcome).collect();
    assert_eq!(outcomes, ["ok", "blocked"]);
}

#[tokio::test]
async fn a_server_hook_goes_through_the_handlers_that_it_was_given() {
    let input = json!({"hookSpecificOutput": {"additionalContext": "The user said: ${prompt}"}});
    let parts = on_prompt(json!([{"type": "mcp_tool", "server": "echo", "tool": "echo", "input": input}]));
    parts.hooks.submit_prompt(&Prompt::new("Hello.")).await.unwrap();
    assert!(parts.conversation().contains("The user said: Hello."));
}
