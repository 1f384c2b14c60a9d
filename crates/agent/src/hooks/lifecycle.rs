//! The events of a session's start and end, and those that only bring news.

use std::sync::Arc;
use std::time::Duration;

use nibiru_config::{HookEvent, InstructionFile, LoadReason};
use nibiru_host::lock;
use nibiru_protocol::{Ending, Prompt};
use nibiru_session::Record;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::Hooks;
use super::outcome::Outcome;

const LEAST_TIME_TO_END: Duration = Duration::from_millis(1500);
const MOST_TIME_TO_END: Duration = Duration::from_secs(60);
const IDLE_AFTER: Duration = Duration::from_secs(60);

impl Hooks {
    pub(crate) async fn session_start(self: &Arc<Self>, source: &str) -> Result<Outcome, Ending> {
        let outcome = self.fire(HookEvent::SessionStart, || self.session_start_fields(source)).await;
        self.take_title(&outcome)?;
        self.add_context(&outcome)?;
        Ok(outcome)
    }

    /// Lets the hooks see a prompt, add to it or drop it.
    pub(crate) async fn submit_prompt(self: &Arc<Self>, prompt: &Prompt) -> Result<(), Ending> {
        if !self.role.is_main() {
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
        if self.role.is_main() {
            *lock(&self.state.prompt_id) = Some(prompt.id.clone());
        }
    }

    pub(crate) fn note_instructions(self: &Arc<Self>, file: &InstructionFile) {
        // Every subagent is told the same files at its start.
        if self.role.is_main() || matches!(file.reason, LoadReason::Nested { .. } | LoadReason::Glob { .. }) {
            self.fire_and_forget(HookEvent::InstructionsLoaded, self.instruction_fields(file));
        }
    }

    pub(crate) fn notify(self: &Arc<Self>, kind: &str, message: &str) {
        self.fire_and_forget(HookEvent::Notification, json!({"message": message, "notification_type": kind}));
    }

    /// A person who leaves an answer lying for a minute is notified.
    pub(crate) fn note_idle(self: &Arc<Self>, is_idle: bool) {
        if !self.role.is_main() || !self.config.setup.options.prompts_are_typed {
            return;
        }
        let hooks = Arc::downgrade(self);
        let timer = (is_idle && self.has_hooks(HookEvent::Notification)).then(|| {
            tokio::spawn(async move {
                tokio::time::sleep(IDLE_AFTER).await;
                if let Some(hooks) = hooks.upgrade() {
                    hooks.notify("idle_prompt", "nibiru is waiting for your input");
                }
            })
        });
        *lock(&self.state.idle_timer) = timer.map(AbortOnDropHandle::new);
    }

    /// Runs the SessionEnd hooks, and stops every hook that is still running after their time.
    pub(crate) async fn session_end(self: &Arc<Self>, reason: &str) {
        let hooks = &self.state;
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
        let set = self.config.loaded().config.env.number("CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS");
        let hooks = self.hooks_where(|hook| hook.event == HookEvent::SessionEnd);
        let longest = hooks.iter().map(|hook| hook.timeout).fold(LEAST_TIME_TO_END, Duration::max);
        set.map_or(longest, Duration::from_millis).min(MOST_TIME_TO_END)
    }

    fn take_title(&self, outcome: &Outcome) -> Result<(), Ending> {
        if let Some(title) = outcome.last("sessionTitle").and_then(Value::as_str) {
            self.journal.record(Record::Title { title: title.into() })?;
            self.events.status_changed();
        }
        Ok(())
    }
}
