//! The events of a session's start and end, and those that only bring news.

use std::sync::Arc;
use std::time::Duration;

use nibiru_config::{HookEvent, InstructionFile, LoadReason};
use nibiru_model::Content;
use nibiru_session::{PromptRecord, Record};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::Outcome;
use crate::agent::Agent;
use crate::inbox::Letter;
use crate::turn::Turn;
use crate::{Ending, Front, Prompt, lock};

const LEAST_TIME_TO_END: Duration = Duration::from_millis(1500);
const MOST_TIME_TO_END: Duration = Duration::from_secs(60);
const IDLE_AFTER: Duration = Duration::from_secs(60);

impl Agent {
    /// All that comes before the first prompt. `source` is why the session starts.
    pub(crate) async fn open_session(self: Arc<Self>, source: &str, cancel: CancellationToken) {
        let opening = &self.shared.setup.opening;
        let opened = cancel.run_until_cancelled(self.run_opening_hooks(source)).await;
        let opened = opened.unwrap_or(Err(Ending::Interrupted));
        self.start_watching();
        let ending = match opened {
            _ if opening.hooks_only => opened,
            _ if opening.needs_work && !self.inbox.wants_a_turn() => opened.and(Err(Ending::Failed(
                "there is no prompt, and the session has no deferred call to go on with".into(),
            ))),
            // Its one turn will never start, and the caller still waits for a result.
            Err(Ending::Interrupted) if self.shared.setup.front == crate::Front::Unattended => opened,
            Err(Ending::Failed(problem)) => return self.warn(problem),
            _ => return,
        };
        Turn::begin(self.clone(), cancel).end(ending).await;
    }

    async fn run_opening_hooks(self: &Arc<Self>, source: &str) -> Result<(), Ending> {
        let opening = &self.shared.setup.opening;
        if let Some(trial) = &opening.trial {
            return self.run_trial(trial).await;
        }
        if let Some(trigger) = opening.setup_trigger {
            self.add_context(&self.fire(HookEvent::Setup, || json!({"trigger": trigger})).await)?;
        }
        let outcome = self.session_start(source).await?;
        if opening.hooks_only {
            return Ok(());
        }
        let message = outcome.last("initialUserMessage").and_then(Value::as_str);
        if let Some(text) = message.filter(|text| !text.trim().is_empty()) {
            self.take_initial_message(text)?;
        }
        self.find_deferred_call();
        Ok(())
    }

    pub(crate) async fn session_start(self: &Arc<Self>, source: &str) -> Result<Outcome, Ending> {
        let outcome = self.fire(HookEvent::SessionStart, || self.session_start_fields(source)).await;
        self.take_title(&outcome)?;
        self.add_context(&outcome)?;
        Ok(outcome)
    }

    /// Lets the hooks see a prompt, add to it or drop it.
    pub(crate) async fn submit_prompt(self: &Arc<Self>, prompt: &Prompt) -> Result<(), Ending> {
        if !self.is_main() {
            return Ok(());
        }
        let fields = || match &self.journal.view().title {
            Some(title) => json!({"prompt": prompt.text, "session_title": title}),
            None => json!({"prompt": prompt.text}),
        };
        let outcome = self.fire(HookEvent::UserPromptSubmit, fields).await;
        outcome.end_if_blocked()?;
        self.add_context(&outcome)?;
        self.take_title(&outcome)
    }

    /// Later payloads carry its id.
    pub(crate) fn note_prompt(&self, prompt: &Prompt) {
        if self.is_main() {
            *lock(&self.shared.hooks.prompt_id) = Some(prompt.id.clone());
        }
    }

    pub(crate) fn note_instructions(self: &Arc<Self>, file: &InstructionFile) {
        // Every subagent is told the same files at its start.
        if self.is_main() || matches!(file.reason, LoadReason::Nested { .. } | LoadReason::Glob { .. }) {
            self.fire_and_forget(HookEvent::InstructionsLoaded, self.instruction_fields(file));
        }
    }

    pub(crate) fn notify(self: &Arc<Self>, kind: &str, message: &str) {
        self.fire_and_forget(HookEvent::Notification, json!({"message": message, "notification_type": kind}));
    }

    /// A person who leaves an answer lying for a minute is notified.
    pub(crate) fn note_idle(self: &Arc<Self>, is_idle: bool) {
        if !self.is_main() || self.shared.setup.front != Front::Terminal {
            return;
        }
        let agent = Arc::downgrade(self);
        let timer = (is_idle && self.has_hooks(HookEvent::Notification)).then(|| {
            tokio::spawn(async move {
                tokio::time::sleep(IDLE_AFTER).await;
                let notify =
                    |agent: Arc<Self>| agent.notify("idle_prompt", "nibiru is waiting for your input");
                agent.upgrade().into_iter().for_each(notify);
            })
        });
        *lock(&self.shared.hooks.idle_timer) = timer.map(AbortOnDropHandle::new);
    }

    /// Runs the SessionEnd hooks, and stops every hook that is still running after their time.
    pub(crate) async fn session_end(self: &Arc<Self>, reason: &str) {
        let hooks = &self.shared.hooks;
        let deadline = tokio::time::Instant::now() + self.time_to_end();
        self.note_idle(false);
        self.fire(HookEvent::SessionEnd, || json!({"reason": reason})).await;
        hooks.unawaited.close();
        let _ = tokio::time::timeout_at(deadline, hooks.unawaited.wait()).await;
        hooks.closing.cancel();
        // Lets the stopped hooks end their processes and report.
        tokio::task::yield_now().await;
    }

    /// The time that the SessionEnd hooks share.
    pub(super) fn time_to_end(&self) -> Duration {
        let set = self.shared.loaded().config.env.number("CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS");
        let hooks = self.hooks_where(|hook| hook.event == HookEvent::SessionEnd);
        let longest = hooks.iter().map(|hook| hook.timeout).fold(LEAST_TIME_TO_END, Duration::max);
        set.map_or(longest, Duration::from_millis).min(MOST_TIME_TO_END)
    }

    /// It goes before a prompt that is waiting, in the same turn, so a caller still gets one result.
    fn take_initial_message(&self, text: &str) -> Result<(), Ending> {
        let prompt = Prompt { verbatim: true, ..Prompt::new(self.shared.loaded().without_keys(text)) };
        match self.shared.setup.front {
            Front::Terminal => {}
            _ if self.inbox.wants_a_turn() => {
                let content = vec![Content::text(prompt.text)];
                self.journal.record(Record::Prompt(PromptRecord {
                    uuid: prompt.id,
                    typed: None,
                    content,
                }))?;
            }
            _ => self.inbox.post(Letter::Prompt(prompt)),
        }
        Ok(())
    }

    fn take_title(&self, outcome: &Outcome) -> Result<(), Ending> {
        if let Some(title) = outcome.last("sessionTitle").and_then(Value::as_str) {
            self.journal.record(Record::Title { title: title.into() })?;
            self.emit_status();
        }
        Ok(())
    }
}
