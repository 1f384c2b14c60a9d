//! One run of one hook, and all that hears of it: the user, the front end and the log.

use std::sync::Arc;
use std::time::Instant;

use nibiru_config::Hook;
use nibiru_host::lock;
use nibiru_protocol::{HookCall, HookEnd, HookResult};
use nibiru_session::{HookRun, Record};
use serde_json::Value;

use super::answer::Answer;
use super::outcome::Outcome;
use super::payload::subject_of;
use super::{Hooks, identity, origin};
use crate::api::Event;

const MAX_TEXT_CHARS: usize = 10_000;
const PREVIEW_BYTES: usize = 2000;

/// Reports the run's end when dropped, so one that is interrupted has an end too.
struct Running<'a> {
    hooks: &'a Hooks,
    hook: &'a Hook,
    call: HookCall,
    call_id: Option<String>,
    started: Instant,
    result: HookResult,
    /// For the log and `/hooks`.
    word: String,
}

impl Hooks {
    pub(super) async fn run_hook(self: &Arc<Self>, hook: &Hook, payload: &Value) -> Outcome {
        let mut running = Running::begin(self, hook, payload);
        let exit = self.call_handler(hook, payload).await;
        let loaded = self.config.loaded();
        if let Ok(exit) = &exit {
            let result = &mut running.result;
            result.exit_code = Some(exit.code);
            result.stdout = loaded.without_keys(&exit.stdout).into_owned();
            result.stderr = loaded.without_keys(&exit.stderr).into_owned();
        }
        let answer =
            Answer::read(hook, &running.call, exit, &payload["tool_input"], &|text| self.fit_hook_text(text));
        (running.result.end, running.word) = match (&answer.failure, &answer.outcome.block) {
            (Some(why), _) => {
                (HookEnd::Failed, format!("failed: {}", why.lines().next().unwrap_or_default()))
            }
            (None, Some(_)) => (HookEnd::Blocked, "blocked".into()),
            (None, None) => (HookEnd::Passed, "ok".into()),
        };
        running.result.effects = answer.effects();
        running.result.terminal_sequence = answer.terminal_sequence;
        // A trial shows each result in full.
        if self.config.setup.opening.trial.is_none() {
            answer.warnings.into_iter().for_each(|warning| self.events.warn(warning));
        }
        answer.outcome
    }

    /// Hides keys, and moves a long text to a file.
    fn fit_hook_text(&self, text: &str) -> String {
        let text = self.config.loaded().without_keys(text);
        if text.chars().nth(MAX_TEXT_CHARS).is_none() {
            return text.into_owned();
        }
        self.config.save_whole("text of the hook", &text, PREVIEW_BYTES).0
    }
}

impl<'a> Running<'a> {
    fn begin(hooks: &'a Hooks, hook: &'a Hook, payload: &Value) -> Self {
        let event = hook.event;
        let call = HookCall {
            id: uuid::Uuid::new_v4().to_string(),
            event,
            name: subject_of(event, payload)
                .map_or(event.to_string(), |subject| format!("{event}:{subject}")),
            handler: hooks.config.loaded().without_keys(&hook.handler.summary()).into_owned(),
            origin: origin(hook),
            status_message: hook.status_message.clone().filter(|_| !hook.is_detached()),
        };
        hooks.events.main().emit(Event::HookStarted(call.clone()));
        let call_id = payload["tool_use_id"].as_str().map(String::from);
        let (started, result) = (Instant::now(), HookResult::default());
        Self { hooks, hook, call, call_id, started, result, word: "stopped".into() }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let (state, duration) = (&self.hooks.state, self.started.elapsed());
        let run = HookRun {
            event: self.call.event.name().into(),
            handler: self.call.handler.clone(),
            origin: self.call.origin.clone(),
            call_id: self.call_id.take(),
            outcome: std::mem::take(&mut self.word),
            duration_ms: duration.as_millis() as u64,
        };
        lock(&state.last_runs).insert(identity(self.hook), run.clone());
        if matches!(self.result.end, HookEnd::Failed | HookEnd::Cancelled) {
            lock(&state.spent).remove(&identity(self.hook));
        }
        if !state.closing.is_cancelled() {
            self.hooks.journal.record_or_warn(Record::Hook(run));
        }
        let result = HookResult { duration, ..std::mem::take(&mut self.result) };
        self.hooks.events.main().emit(Event::HookEnded(self.call.clone(), result));
    }
}
