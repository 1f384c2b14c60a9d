//! Keeps a turn going until its `/goal` is met, or a limit is reached.

use std::path::PathBuf;

use nibiru_model::{Arguments, Call};
use nibiru_protocol::{Confine, Ending};
use nibiru_session::Source;
use serde_json::json;

use super::Turn;
use crate::gate::Caller;
use crate::goal::Goal;
use crate::hooks::verdict_in;
use crate::prompts;
use crate::side::Aside;
use crate::text::{bytes_in, clip};

/// The judge reads at most this much of the conversation's end, and at most half of its window.
const JUDGED_TOKENS: u64 = 20_000;

pub(crate) struct Pursuit {
    goal: Goal,
    test: Option<Test>,
    /// How often the model has finished short of the goal.
    misses: u32,
    spent_before: f64,
}

/// The goal's command, as the gate has admitted it.
struct Test {
    command: String,
    cwd: PathBuf,
    confine: Confine,
}

impl Turn {
    /// Answers `/goal` and `/goal clear`.
    pub(super) fn report_goal(&mut self, should_clear: bool) -> String {
        let Some(Pursuit { goal, misses, .. }) = &self.pursuit else {
            return "There is no goal. Set one with /goal CONDITION [--until 'COMMAND'].".into();
        };
        let report = if should_clear {
            "The goal is cleared.".into()
        } else {
            format!("Turn {} of {} on the goal: {}", misses + 1, goal.max_turns, goal.condition)
        };
        self.pursuit.take_if(|_| should_clear);
        // The turn goes on, and its answer will be the model's.
        self.agent.base.events.emit(crate::api::Event::Notice(nibiru_protocol::Notice::info(report.clone())));
        report
    }

    pub(super) async fn plan_pursuit(&self, arguments: &str) -> Result<Pursuit, Ending> {
        let goal = Goal::parse(arguments).map_err(Ending::Rejected)?;
        let test = match &goal.until {
            Some(command) => Some(self.admit_test(command).await?),
            None => None,
        };
        Ok(Pursuit { goal, test, misses: 0, spent_before: self.agent.base.ledger.against_budget() })
    }

    pub(super) fn begin_pursuit(&mut self, pursuit: Pursuit) -> Result<(), Ending> {
        let how = pursuit
            .test
            .as_ref()
            .map_or("another model finds it met".into(), |test| format!("`{}` passes", test.command));
        let text = prompts::fill(prompts::GOAL_SET, &[("condition", &pursuit.goal.condition), ("how", &how)]);
        self.pursuit = Some(pursuit);
        self.agent.base.journal.remind(Source::Reminder("goal".into()), &text)
    }

    pub(super) fn check_goal_budget(&self) -> Result<(), Ending> {
        let Some(Pursuit { goal, spent_before, .. }) = &self.pursuit else { return Ok(()) };
        match goal.max_budget_usd {
            Some(limit) if self.agent.base.ledger.against_budget() - spent_before >= limit => {
                Err(Ending::GoalMissed(format!("its budget of ${limit} is spent.")))
            }
            _ => Ok(()),
        }
    }

    /// Returns false when the model has been sent back.
    pub(super) async fn goal_is_met(&mut self) -> Result<bool, Ending> {
        let Some(mut pursuit) = self.pursuit.take() else { return Ok(true) };
        let lack = match &pursuit.test {
            Some(test) => self.run_test(test).await?,
            None => self.ask_goal_judge(&pursuit.goal.condition).await?,
        };
        let Some(lack) = lack else { return Ok(true) };
        pursuit.misses += 1;
        if pursuit.misses >= pursuit.goal.max_turns {
            let turns = nibiru_protocol::words::counted(pursuit.misses as usize, "turn");
            return Err(Ending::GoalMissed(format!("it has had its {turns}. {}", clip(&lack, 500))));
        }
        let text =
            prompts::fill(prompts::GOAL_NOT_MET, &[("condition", &pursuit.goal.condition), ("lack", &lack)]);
        self.pursuit = Some(pursuit);
        self.agent.base.journal.remind(Source::Check, &text)?;
        Ok(false)
    }

    /// A prompt may have been piped in from anywhere, so its command is judged like any other, once.
    async fn admit_test(&self, command: &str) -> Result<Test, Ending> {
        let call =
            Call::new(self.agent.base.shell.bash().name(), Arguments::Parsed(json!({"command": command})));
        match self.agent.gate.admit(&call, Caller::Model, &self.cancel).await {
            Ok(admitted) => Ok(Test {
                command: admitted.proposal.command().unwrap_or(command).to_owned(),
                cwd: admitted.proposal.cwd.clone(),
                confine: admitted.verdict.confine,
            }),
            Err(_) if self.cancel.is_cancelled() => Err(Ending::Interrupted),
            Err(passed) => Err(Ending::Rejected(format!(
                "The goal was not set, because `{command}` may not run. Allow it by a rule. {}",
                passed.result.summary
            ))),
        }
    }

    /// Returns what is lacking, if anything.
    async fn run_test(&mut self, test: &Test) -> Result<Option<String>, Ending> {
        let run = self.run_check(&test.command, None, &test.cwd, test.confine).await?;
        self.tally.add_check(run.clone());
        Ok((!run.passed).then(|| format!("`{}` fails:\n{}", run.command, run.output)))
    }

    /// Returns what is lacking, if anything.
    async fn ask_goal_judge(&self, condition: &str) -> Result<Option<String>, Ending> {
        let base = &self.agent.base;
        let loaded = base.config.loaded();
        let (model, system) = (base.model.small(), loaded.prompts.get("hook"));
        let work = self.agent.context.recent_transcript(bytes_in(JUDGED_TOKENS.min(base.model.window() / 2)));
        let prompt = prompts::fill(prompts::GOAL_JUDGE, &[("condition", condition), ("work", &work)]);
        let aside = Aside { purpose: "goal", system: &system, prompt, max_output_tokens: 2048 };
        let answer = self.unless_interrupted(base.side.ask(&*model, aside)).await?;
        let verdict = answer.map(|answer| verdict_in(&answer)).map_err(Ending::ModelFailed)?;
        let Some(verdict) = verdict else {
            return Ok(Some("The judge gave no verdict. Say how you know that it is met.".into()));
        };
        let reason = verdict["reason"].as_str().unwrap_or("The judge gave no reason.").to_owned();
        match (verdict["ok"] == true, verdict["impossible"] == true) {
            (true, _) => Ok(None),
            (false, true) => Err(Ending::GoalMissed(format!("it was judged impossible. {reason}"))),
            (false, false) => Ok(Some(reason)),
        }
    }
}
