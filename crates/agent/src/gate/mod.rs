//! The one path that every action takes: validate, hooks, rules and mode, consent, run, hooks, log.

mod admit;
mod again;
mod batch;
mod buffers;
mod confine;
mod consent;
mod review;
mod run;
mod shape;

use std::path::PathBuf;
use std::sync::Arc;

use nibiru_model::{Call, Content};
use nibiru_policy::{Action, Confine, Decision, Effect, Part, Verdict};
use nibiru_session::{Record, ResultRecord};
use nibiru_tools::Tool;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub(crate) use self::buffers::Buffers;
pub(crate) use self::confine::Confiner;
pub use self::confine::probe_sandbox;
use crate::agent::Agent;
use crate::{CallInfo, Ending, Event, Finished, Refusal};

/// A call whose input its tool has accepted.
#[derive(Clone)]
pub(crate) struct Proposal {
    pub tool: Arc<dyn Tool>,
    pub call: CallInfo,
    pub cwd: PathBuf,
    pub effects: Vec<Effect>,
}

/// A call that may run.
pub(crate) struct Admitted {
    proposal: Proposal,
    verdict: Verdict,
}

/// What came of a call, whether it ran or not.
pub(crate) struct Passed {
    pub input: Value,
    pub result: ResultRecord,
    pub structured: Value,
    pub refusal: Option<Refusal>,
    /// A command that was more than a look at files ran to its end.
    pub ran_a_program: bool,
    /// The user or a hook wants the turn to end here.
    pub ending: Option<Ending>,
}

/// Who wants the call made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller<'a> {
    Model,
    /// An inline command of the skill with this name. It never asks.
    Skill {
        name: &'a str,
        /// The id of the prompt or call that invoked the skill.
        invoker: &'a str,
    },
}

impl Agent {
    /// Takes one call through the whole gate. Its result is the caller's to use.
    pub(crate) async fn pass(
        self: &Arc<Self>,
        call: &Call,
        caller: Caller<'_>,
        cancel: &CancellationToken,
    ) -> Passed {
        match self.admit(call, caller, cancel).await {
            Ok(admitted) => self.run(admitted, cancel).await,
            Err(passed) => *passed,
        }
    }

    /// Gives a result to the model and to the user.
    fn deliver(&self, passed: &Passed) -> Result<(), Ending> {
        let result = passed.result.clone();
        let saved = self.journal.record(Record::Result(result.clone()));
        self.emit(Event::CallEnded(Finished { result, structured: passed.structured.clone() }));
        saved?;
        Ok(())
    }
}

impl Proposal {
    pub(crate) fn action(&self) -> Action<'_> {
        Action { tool: &self.call.tool, input: &self.call.input, effects: &self.effects }
    }

    /// What it reads or writes, other than through a command.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Read(path) | Effect::Write(path) => Some(path.clone()),
            _ => None,
        })
    }

    fn command(&self) -> Option<&str> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::Command { text, .. } | Effect::PowerShell { text } => Some(text.as_str()),
            _ => None,
        })
    }
}

impl Passed {
    fn failed(call: CallInfo, message: &str) -> Self {
        let summary = message.lines().next().unwrap_or_default().chars().take(200).collect();
        let result = ResultRecord {
            call_id: call.id,
            tool: call.tool,
            subject: call.subject,
            content: vec![Content::text(message)],
            is_error: true,
            summary,
            ..ResultRecord::default()
        };
        let structured = format!("Error: {message}").into();
        Self { input: call.input, result, structured, refusal: None, ran_a_program: false, ending: None }
    }

    /// A call that the model has to fix.
    fn invalid(call: CallInfo, message: &str) -> Self {
        let mut passed = Self::failed(call, message);
        passed.result.content = vec![Content::text(format!("<tool_use_error>{message}</tool_use_error>"))];
        passed
    }

    fn refused(call: CallInfo, reason: String, advice: &str) -> Self {
        let mut passed = Self::failed(call.clone(), format!("{reason}\n{advice}").trim_end());
        passed.result.refused = true;
        passed.refusal = Some(Refusal { call, reason });
        passed
    }
}

/// A verdict that did not come from the policy.
pub(crate) fn verdict_of(decision: Decision, subject: &str, reason: &str) -> Verdict {
    let parts = vec![Part { subject: subject.into(), decision, reason: reason.into() }];
    Verdict { decision, parts, confine: Confine::No, read_only: false, suggestions: Vec::new() }
}
