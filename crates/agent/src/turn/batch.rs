//! Runs the calls of one reply: those that only read side by side, any other alone and in order.

use crate::gate::describe;
use std::collections::HashMap;
use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_model::{Reply, Stop};
use nibiru_policy::Effect;
use nibiru_protocol::{Ending, PlanReview, ToolKind};
use nibiru_session::Source;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::Turn;
use super::stuck::Progress;
use crate::agent::Agent;
use crate::api::Event;
use crate::gate::{Admitted, Caller, Passed};
use crate::prompts;

const DEFAULT_CONCURRENCY: u64 = 10;

#[derive(Default)]
struct Batch {
    running: JoinSet<Passed>,
    done: Vec<Passed>,
    ending: Option<Ending>,
    /// A later command would test or commit code that lacks the change.
    has_failed_edit: bool,
}

impl Turn {
    pub(crate) async fn run_calls(&mut self, reply: &Reply) -> Result<(), Ending> {
        let (agent, mut batch) = (self.agent.clone(), Batch::default());
        // A rule that was added while the model was thinking holds for these calls.
        self.cancel.run_until_cancelled(agent.shared.reloader.refresh()).await;
        let concurrency =
            agent.base.config.loaded().config.env.number("CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY");
        let concurrency = concurrency.unwrap_or(DEFAULT_CONCURRENCY).max(1) as usize;
        for call in reply.calls() {
            let is_over = batch.ending.is_some() || matches!(reply.stop, Stop::Refused { .. });
            if is_over || self.cancel.is_cancelled() {
                batch.add(&agent, Passed::failed(describe(call), prompts::NOT_RUN));
                continue;
            }
            if batch.has_failed_edit
                && agent.toolbox.kinds().get(&describe(call).tool) == Some(&ToolKind::Command)
            {
                batch.add(&agent, Passed::failed(describe(call), prompts::AFTER_FAILED_EDIT));
                continue;
            }
            let admitted =
                match batch.alongside(&agent, agent.gate.admit(call, Caller::Model, &self.cancel)).await {
                    Ok(admitted) => admitted,
                    Err(passed) => {
                        batch.add(&agent, *passed);
                        continue;
                    }
                };
            // Someone who steps sees each result before the next call.
            let company = if agent.base.stepper.is_on() { 0 } else { company(&admitted, concurrency) };
            batch.wait_until_running(company, &agent).await;
            let (call, verdict) = (admitted.proposal.call.clone(), admitted.verdict.clone());
            agent.base.events.emit(Event::CallStarted { call, verdict });
            let (gate, cancel) = (agent.gate.clone(), self.cancel.clone());
            batch.running.spawn(async move { gate.run(admitted, &cancel).await });
            if company == 0 {
                batch.wait_until_running(0, &agent).await;
            }
        }
        batch.wait_until_running(0, &agent).await;
        let places: HashMap<_, _> = reply.calls().map(|call| &call.id).zip(0..).collect();
        batch.done.sort_by_cached_key(|passed| places.get(&passed.result.call_id).copied());
        self.take_stock(batch).await
    }

    async fn take_stock(&mut self, batch: Batch) -> Result<(), Ending> {
        let mut progress = Progress::Moving;
        for passed in &batch.done {
            self.tally.add_call(passed);
            if passed.kind == ToolKind::Command {
                self.agent
                    .context
                    .changed_by_commands
                    .add(passed.result.changes.iter().map(|change| change.path.clone()));
            }
            progress = self.repeats.add(&passed.input, &passed.result);
            if passed.kind == ToolKind::Answer && passed.result.is_error {
                self.retries.structure += 1;
            } else if passed.kind == ToolKind::Answer {
                self.tally.structured_output = Some(passed.structured.clone());
            }
        }
        if let Some(ending) = batch.ending.or(self.cancel.is_cancelled().then_some(Ending::Interrupted)) {
            return Err(ending);
        }
        self.unless_interrupted(self.agent.feedback.tell()).await??;
        match progress {
            Progress::Moving => {}
            Progress::Circling => {
                self.agent.base.journal.remind(Source::Reminder("repeats".into()), prompts::CIRCLING)?
            }
            Progress::Stuck => return Err(Ending::Stuck),
        }
        if batch.done.is_empty() {
            return Ok(());
        }
        let clears = |passed: &&Passed| {
            passed.kind == ToolKind::Plan
                && !passed.result.is_error
                && passed.input[PlanReview::CLEARS_CONTEXT] == true
        };
        if let Some(plan) = batch.done.iter().find(clears).and_then(|passed| passed.input["plan"].as_str()) {
            self.agent.base.model.follow_mode(self.agent.base.access.mode());
            self.unless_interrupted(
                self.agent.context.clear_for(format!("{}\n\n{plan}", prompts::PLAN_ONLY)),
            )
            .await??;
        }
        let fields = || json!({"tool_calls": batch.done.iter().map(as_the_model_saw_it).collect::<Vec<_>>()});
        let outcome =
            self.unless_interrupted(self.agent.hooks.fire(HookEvent::PostToolBatch, fields)).await?;
        self.agent.hooks.pass_on(&outcome)?;
        outcome.end_if_blocked()
    }
}

impl Batch {
    fn add(&mut self, agent: &Agent, mut passed: Passed) {
        // Its result is still to come.
        if let Some(Ending::Deferred(_)) = passed.ending {
            self.ending = passed.ending;
            return;
        }
        self.has_failed_edit |= passed.result.is_error
            && matches!(
                agent.toolbox.kinds().get(&passed.result.tool),
                Some(ToolKind::Edit | ToolKind::Patch)
            );
        let failure = agent.gate.deliver(&passed).err();
        agent.base.stepper.show_result(&passed.result);
        self.ending = self.ending.take().or(failure).or(passed.ending.take());
        self.done.push(passed);
    }

    /// Awaits `work`, which may be a long question to the user, while results go on being delivered.
    async fn alongside<T>(&mut self, agent: &Agent, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                value = &mut work => return value,
                Some(Ok(passed)) = self.running.join_next() => self.add(agent, passed),
            }
        }
    }

    async fn wait_until_running(&mut self, most: usize, agent: &Arc<Agent>) {
        while self.running.len() > most {
            if let Some(Ok(passed)) = self.running.join_next().await {
                self.add(agent, passed);
            }
        }
    }
}

/// How many other calls may be running beside this one.
fn company(admitted: &Admitted, concurrency: usize) -> usize {
    match admitted.proposal.effects.as_slice() {
        // Subagents have a limit of their own.
        [Effect::Delegate { .. }] => usize::MAX,
        // These change the agent's own state, where order matters.
        [] | [Effect::Interaction | Effect::Skill { .. }] => 0,
        _ if admitted.verdict.read_only => concurrency - 1,
        _ => 0,
    }
}

fn as_the_model_saw_it(passed: &Passed) -> Value {
    let result = &passed.result;
    json!({"tool_name": result.tool, "tool_input": passed.input, "tool_use_id": result.call_id, "tool_response": result.text()})
}
