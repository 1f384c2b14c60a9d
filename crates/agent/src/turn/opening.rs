//! All that comes before the first prompt.

use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_host::lock;
use nibiru_protocol::{Content, Ending, Prompt};
use nibiru_session::{PromptRecord, Record, Source};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Turn;
use crate::agent::Agent;
use crate::deferred;
use crate::inbox::Incoming;

/// `source` is why the session starts.
pub(crate) async fn open_session(agent: Arc<Agent>, source: &str, cancel: CancellationToken) {
    let opening = &agent.base.config.setup.opening;
    let opened = cancel.run_until_cancelled(run_opening_hooks(&agent, source)).await;
    let opened = opened.unwrap_or(Err(Ending::Interrupted));
    agent.shared.reloader.clone().start_watching();
    let ending = match opened {
        _ if opening.hooks_only => opened,
        _ if opening.needs_work && !agent.base.inbox.wants_a_turn() => opened.and(Err(Ending::Failed(
            "there is no prompt, and the session has no deferred call to go on with".into(),
        ))),
        // Its one turn will never start, and the caller still waits for a result.
        Err(Ending::Interrupted) if agent.base.config.setup.options.is_single_turn => opened,
        Err(Ending::Failed(problem)) => return agent.base.events.warn(problem),
        _ => return,
    };
    Turn::begin(agent.clone(), cancel).end(ending).await;
}

async fn run_opening_hooks(agent: &Agent, source: &str) -> Result<(), Ending> {
    let opening = &agent.base.config.setup.opening;
    if let Some(trial) = &opening.trial {
        return agent.hooks.run_trial(trial, |call| async { agent.gate.validate(call).await.ok() }).await;
    }
    if let Some(trigger) = opening.setup_trigger {
        agent.hooks.add_context(&agent.hooks.fire(HookEvent::Setup, || json!({"trigger": trigger})).await)?;
    }
    let outcome = agent.hooks.session_start(source).await?;
    if opening.hooks_only {
        return Ok(());
    }
    let message = outcome
        .last("initialUserMessage")
        .and_then(Value::as_str)
        .filter(|_| agent.base.config.setup.options.takes_initial_message);
    if let Some(text) = message.filter(|text| !text.trim().is_empty()) {
        take_initial_message(agent, text)?;
    }
    if let Some(reply) = deferred::find(&agent.base.journal) {
        *lock(&agent.deferred) = Some(reply);
        if !agent.base.inbox.wants_a_turn() {
            let (source, text) =
                (Source::Reminder("resume".into()), "The session was paused at your last call.".into());
            agent.base.inbox.post(Incoming::Note {
                source,
                text,
                wakes: agent.base.config.setup.options.defers_calls,
            });
        }
    }
    Ok(())
}

/// It goes before a prompt that is waiting, in the same turn, so a caller still gets one result.
fn take_initial_message(agent: &Agent, text: &str) -> Result<(), Ending> {
    let prompt = Prompt { verbatim: true, ..Prompt::new(agent.base.config.loaded().without_keys(text)) };
    if agent.base.inbox.wants_a_turn() {
        let content = vec![Content::text(prompt.text)];
        agent.base.journal.record(Record::Prompt(PromptRecord { uuid: prompt.id, typed: None, content }))?;
    } else {
        agent.base.inbox.post(Incoming::Prompt(prompt));
    }
    Ok(())
}
