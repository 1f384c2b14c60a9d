//! Decides whether a reply ends the turn, or something sends the model back to work.

use nibiru_config::HookEvent;
use nibiru_model::{Error, ErrorKind, Reply, Stop};
use nibiru_protocol::Ending;
use nibiru_session::Source;
use nibiru_tools::shell::{Task, TaskStatus};
use serde_json::json;

use super::Turn;
use crate::prompts;

const MAX_EMPTY_REPLIES: u32 = 2;
const MAX_CONTINUATIONS: u32 = 3;
const MAX_PAUSES: u32 = 30;
const MAX_STRUCTURE_TRIES: u32 = 5;
const MAX_STOP_HOOK_ROUNDS: u32 = 8;

/// How often each objection has been raised.
#[derive(Default)]
pub(crate) struct Retries {
    pub checks: u32,
    pub structure: u32,
    pub evidence: bool,
    empty: u32,
    cut_off: u32,
    pauses: u32,
    stop_hooks: u32,
}

impl Turn {
    /// An answer that the output limit cut goes on in the next reply.
    pub(crate) fn take_answer(&mut self, reply: &Reply) {
        if self.retries.cut_off == 0 {
            self.tally.answer.clear();
        }
        self.tally.answer += &reply.text();
    }

    pub(crate) async fn may_finish(&mut self, reply: &Reply) -> Result<bool, Ending> {
        if let Stop::Refused { explanation } = &reply.stop {
            self.tally.failed_stop = Some(reply.stop.clone());
            return Err(failure(format!("the model declined to go on. {explanation}")));
        }
        if self.tally.structured_output.is_none() && !self.is_whole_answer(reply).await? {
            return Ok(false);
        }
        let finished = !self.awaits_tasks().await?
            && self.has_evidence()?
            && self.checks_pass().await?
            && self.goal_is_met().await?
            && self.hooks_agree().await?;
        if !finished {
            self.tally.structured_output = None;
        }
        Ok(finished)
    }

    async fn is_whole_answer(&mut self, reply: &Reply) -> Result<bool, Ending> {
        let retries = &mut self.retries;
        if retries.structure >= MAX_STRUCTURE_TRIES {
            return Err(Ending::NoStructuredOutput);
        }
        let cut_off = std::mem::take(&mut retries.cut_off);
        let has_calls = reply.calls().next().is_some();
        retries.pauses = if reply.stop == Stop::Paused && !has_calls { retries.pauses + 1 } else { 0 };
        if retries.pauses > MAX_PAUSES {
            return Err(failure(format!("the provider paused its reply over {MAX_PAUSES} times in a row.")));
        }
        if has_calls || reply.stop == Stop::Paused {
            retries.empty = 0;
            return Ok(false);
        }
        let (topic, objection) = if matches!(reply.stop, Stop::OutputLimit | Stop::WindowFull) {
            if cut_off == MAX_CONTINUATIONS {
                self.tally.failed_stop = Some(reply.stop.clone());
                return Err(failure("the answer kept running into the output limit.".into()));
            }
            retries.cut_off = cut_off + 1;
            if reply.stop == Stop::WindowFull {
                self.agent.context.learn_from_overflow(None);
                self.unless_interrupted(self.agent.context.make_room(1)).await??;
            }
            ("cut off", prompts::CUT_OFF)
        } else if self.tally.answer.trim().is_empty() {
            if retries.empty == MAX_EMPTY_REPLIES {
                return Err(failure("the model kept sending empty replies.".into()));
            }
            retries.empty += 1;
            ("empty reply", prompts::EMPTY_REPLY)
        } else if self.agent.wants_structured_output() {
            retries.structure += 1;
            ("structured output", prompts::STRUCTURE_MISSING)
        } else {
            return Ok(true);
        };
        self.agent.base.journal.remind(Source::Reminder(topic.into()), objection)?;
        Ok(false)
    }

    /// Where no later turn could take a subagent's report or a slow command's result, this one waits for it.
    async fn awaits_tasks(&mut self) -> Result<bool, Ending> {
        let base = &self.agent.base;
        if base.role.is_main() && !base.config.setup.options.is_single_turn {
            return Ok(false);
        }
        let is_awaited = |task: &Task| {
            task.about.owner.as_deref() == base.role.id()
                && (task.about.agent_type.is_some() || task.about.is_awaited)
        };
        let is_overdue = |task: &Task| is_awaited(task) && task.about.is_awaited;
        // A server that was started in the foreground would never end.
        let mut patience = std::pin::pin!(nibiru_host::time::sleep(base.shell.longest_timeout()));
        loop {
            let running = base.tasks.running();
            if base.inbox.wants_a_turn() || !running.iter().any(is_awaited) {
                return Ok(base.inbox.wants_a_turn());
            }
            tokio::select! {
                arrived = self.unless_interrupted(base.inbox.arrival()) => arrived?,
                () = &mut patience, if running.iter().any(is_overdue) => {
                    base.tasks.stop_where(is_overdue).await;
                    base.journal.remind(Source::Reminder("overdue".into()), prompts::OVERDUE_ENDED)?;
                    return Ok(true);
                }
            }
        }
    }

    async fn hooks_agree(&mut self) -> Result<bool, Ending> {
        let agent = self.agent.clone();
        let event = if agent.base.role.is_main() { HookEvent::Stop } else { HookEvent::SubagentStop };
        let fields = || {
            let running =
                agent.base.tasks.list().into_iter().filter(|task| task.status == TaskStatus::Running);
            let tasks = running.map(|task| json!({"id": task.id, "description": task.about.description}));
            let mut fields = json!({
                "stop_hook_active": self.retries.stop_hooks > 0,
                "last_assistant_message": self.tally.answer,
                "background_tasks": tasks.collect::<Vec<_>>(),
                "session_crons": [],
            });
            if !agent.base.role.is_main() {
                fields["agent_transcript_path"] = agent.base.journal.paths.log().to_string_lossy().into();
            }
            fields
        };
        let outcome = self.unless_interrupted(agent.hooks.fire(event, fields)).await?;
        outcome.end_if_stopped()?;
        if outcome.block.is_none() && outcome.context.is_empty() {
            return Ok(true);
        }
        if self.retries.stop_hooks == MAX_STOP_HOOK_ROUNDS {
            agent.base.events.warn(format!(
                "A {} hook objected {MAX_STOP_HOOK_ROUNDS} times; the turn ends anyway.",
                event.name()
            ));
            return Ok(true);
        }
        self.retries.stop_hooks += 1;
        agent.hooks.pass_on(&outcome)?;
        Ok(false)
    }
}

fn failure(message: String) -> Ending {
    Ending::ModelFailed(Error { kind: ErrorKind::InvalidRequest, status: None, message })
}
