//! The loop: ask the model, run its calls, and go on until it has answered.

mod ask;
mod batch;
mod checks;
mod commands;
mod evidence;
mod finish;
mod intake;
mod opening;
mod pursuit;
mod stuck;
mod tally;

pub(crate) use self::intake::save_queue;
pub(crate) use self::opening::open_session;

use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_host::lock;
use nibiru_protocol::{Ending, TurnReport};
use nibiru_session::Source;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::finish::Retries;
use self::stuck::Repeats;
use self::tally::Tally;
use crate::agent::Agent;
use crate::api::Event;
use crate::{deferred, prompts};

/// The work from a prompt to its answer. An `Err` anywhere in it is the reason that it ends early.
pub(crate) struct Turn {
    agent: Arc<Agent>,
    cancel: CancellationToken,
    tally: Tally,
    repeats: Repeats,
    retries: Retries,
    pursuit: Option<pursuit::Pursuit>,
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
            self.unless_interrupted(self.agent.context.compact_if_full()).await??;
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
        agent.base.events.emit(Event::TurnStarted);
        agent.hooks.note_idle(false);
        let tally = Tally::new(&agent.base, &agent.shared);
        Self { agent, cancel, tally, repeats: Repeats::default(), retries: Retries::default(), pursuit: None }
    }

    pub(crate) async fn run(mut self) -> TurnReport {
        let outcome = self.work().await;
        self.end(outcome).await
    }

    pub(crate) async fn end(self, outcome: Result<(), Ending>) -> TurnReport {
        let ending = outcome.err().unwrap_or(Ending::Completed);
        self.announce(&ending).await;
        self.agent.leave_turn();
        self.agent.hooks.note_idle(true);
        if self.agent.base.role.is_main() {
            self.agent.shared.unverified.take();
        }
        // What still waits would only start another turn that fails in the same way.
        while matches!(ending, Ending::Failed(_)) && self.agent.base.inbox.take().is_some() {}
        let report = self.tally.report(&self.agent.base, ending);
        self.agent.base.events.status_changed();
        self.agent.base.events.emit(Event::TurnEnded(report.clone()));
        report
    }

    /// Drops `work` if the user interrupts.
    pub(crate) async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T, Ending> {
        self.cancel.run_until_cancelled(work).await.ok_or(Ending::Interrupted)
    }

    /// Takes up what has changed on disk, and tells the model all that is news to it.
    async fn brief(&self) -> Result<(), Ending> {
        let agent = &self.agent;
        self.unless_interrupted(agent.shared.reloader.refresh()).await?;
        self.unless_interrupted(agent.servers.refresh()).await?;
        agent.base.model.follow_mode(agent.base.access.mode());
        self.unless_interrupted(agent.base.model.current().measure_window()).await?;
        agent.context.brief().await
    }

    async fn run_deferred_call(&mut self) -> Result<(), Ending> {
        let reply = lock(&self.agent.deferred).take();
        // A rewind may have taken the call away since.
        match reply.filter(|_| deferred::open_call(&self.agent.base.journal).is_some()) {
            Some(reply) => self.run_calls(&reply).await,
            None => Ok(()),
        }
    }

    fn check_limits(&self) -> Result<(), Ending> {
        if self.cancel.is_cancelled() {
            return Err(Ending::Interrupted);
        }
        if let Some(limit) = self.agent.max_turns().filter(|limit| self.tally.steps >= *limit) {
            return Err(Ending::MaxTurns(limit));
        }
        self.check_goal_budget()?;
        let ledger = &self.agent.base.ledger;
        let Some(limit) = self.agent.base.config.setup.max_budget_usd else { return Ok(()) };
        for notice in ledger.take_notices() {
            self.agent.base.events.warn(notice);
        }
        if ledger.against_budget() >= limit { Err(Ending::MaxBudget(limit)) } else { Ok(()) }
    }

    /// Tells the model and the hooks of an ending that they would not otherwise hear of.
    async fn announce(&self, ending: &Ending) {
        let agent = &self.agent;
        match ending {
            Ending::Interrupted => {
                if let Err(Ending::Failed(problem)) =
                    agent.base.journal.remind(Source::Reminder("interrupt".into()), prompts::INTERRUPTED)
                {
                    agent.base.events.warn(problem);
                }
                agent
                    .hooks
                    .fire_and_forget(HookEvent::Interrupt, json!({"source": "user", "reason": "stop"}));
            }
            Ending::ModelFailed(error) => {
                let fields = || {
                    json!({
                        "error": crate::error_name(error),
                        "error_details": error.message,
                        "last_assistant_message": self.tally.answer,
                    })
                };
                self.cancel.run_until_cancelled(agent.hooks.fire(HookEvent::StopFailure, fields)).await;
            }
            _ => {}
        }
    }
}
