//! The loop: ask the model, run its calls, and go on until it has answered.

use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_session::Source;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::finish::Retries;
use crate::stuck::Repeats;
use crate::tally::Tally;
use crate::{Ending, Event, TurnReport, prompts};

/// The work from a prompt to its answer. An `Err` anywhere in it is the reason that it ends early.
pub(crate) struct Turn {
    pub agent: Arc<Agent>,
    pub cancel: CancellationToken,
    pub tally: Tally,
    pub repeats: Repeats,
    pub retries: Retries,
}

impl Turn {
    async fn work(&mut self) -> Result<(), Ending> {
        self.run_deferred_call().await?;
        self.brief().await?;
        if !self.take_inbox().await? {
            return Ok(());
        }
        loop {
            self.check_limits()?;
            self.compact_if_full().await?;
            let reply = self.ask_model().await?;
            self.run_calls(&reply).await?;
            if self.may_finish(&reply).await? {
                return Ok(());
            }
            self.brief().await?;
            self.take_inbox().await?;
        }
    }

    pub(crate) fn begin(agent: Arc<Agent>, cancel: CancellationToken) -> Self {
        agent.emit(Event::TurnStarted);
        agent.note_idle(false);
        let tally = Tally::new(&agent);
        Self { agent, cancel, tally, repeats: Repeats::default(), retries: Retries::default() }
    }

    pub(crate) async fn run(mut self) -> TurnReport {
        let outcome = self.work().await;
        self.end(outcome).await
    }

    pub(crate) async fn end(self, outcome: Result<(), Ending>) -> TurnReport {
        let ending = outcome.err().unwrap_or(Ending::Completed);
        self.announce(&ending).await;
        self.agent.leave_turn();
        self.agent.note_idle(true);
        if self.agent.is_main() {
            crate::lock(&self.agent.shared.unverified).clear();
        }
        // What still waits would only start another turn that fails in the same way.
        while matches!(ending, Ending::Failed(_)) && self.agent.inbox.take().is_some() {}
        let report = self.tally.report(&self.agent, ending);
        self.agent.emit_status();
        self.agent.emit(Event::TurnEnded(report.clone()));
        report
    }

    /// Drops `work` if the user interrupts.
    pub(crate) async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T, Ending> {
        self.cancel.run_until_cancelled(work).await.ok_or(Ending::Interrupted)
    }

    fn check_limits(&self) -> Result<(), Ending> {
        if self.cancel.is_cancelled() {
            return Err(Ending::Interrupted);
        }
        if let Some(limit) = self.agent.max_turns().filter(|limit| self.tally.steps >= *limit) {
            return Err(Ending::MaxTurns(limit));
        }
        let shared = &self.agent.shared;
        let Some(limit) = shared.setup.max_budget_usd else { return Ok(()) };
        for notice in shared.ledger.take_notices() {
            self.agent.warn(notice);
        }
        if shared.ledger.against_budget() >= limit { Err(Ending::MaxBudget(limit)) } else { Ok(()) }
    }

    /// Tells the model and the hooks of an ending that they would not otherwise hear of.
    async fn announce(&self, ending: &Ending) {
        let agent = &self.agent;
        match ending {
            Ending::Interrupted => {
                if let Err(Ending::Failed(problem)) =
                    agent.remind(Source::Reminder("interrupt".into()), prompts::INTERRUPTED)
                {
                    agent.warn(problem);
                }
                agent.fire_and_forget(HookEvent::Interrupt, json!({"source": "user", "reason": "stop"}));
            }
            Ending::ModelFailed(error) => {
                let fields = || {
                    json!({
                        "error": crate::error_name(error),
                        "error_details": error.message,
                        "last_assistant_message": self.tally.answer,
                    })
                };
                self.cancel.run_until_cancelled(agent.fire(HookEvent::StopFailure, fields)).await;
            }
            _ => {}
        }
    }
}
