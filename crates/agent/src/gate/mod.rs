//! The one path that every action takes: validate, hooks, rules and mode, consent, run, hooks, log.

mod admit;
mod again;
mod confined;
mod consent;
mod passed;
mod paths;
mod review;
mod run;
mod shape;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use nibiru_host::lock;
use nibiru_model::Call;
use nibiru_policy::Verdict;
use nibiru_protocol::{Ending, Finished};
use nibiru_session::Record;
use nibiru_tools::shell::Shell;
use tokio_util::sync::CancellationToken;

use self::consent::Consents;
use crate::access::Access;
use crate::api::Event;
use crate::base::Base;
use crate::events::Events;
use crate::hooks::Hooks;
use crate::journal::Journal;
use crate::proposal::Proposal;
use crate::role::Role;
use crate::sandbox::Confiner;
use crate::session_config::SessionConfig;
use crate::shared::Shared;
use crate::step::Stepper;
use crate::toolbox::Toolbox;

pub(crate) use self::admit::describe;
pub(crate) use self::passed::Passed;
pub(crate) use self::run::Runner;

/// A call that may run.
pub(crate) struct Admitted {
    pub proposal: Proposal,
    pub verdict: Verdict,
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

pub(crate) struct Gate {
    config: Arc<SessionConfig>,
    events: Events,
    role: Arc<Role>,
    journal: Arc<Journal>,
    access: Arc<Access>,
    shell: Shell,
    stepper: Arc<Stepper>,
    hooks: Arc<Hooks>,
    toolbox: Arc<Toolbox>,
    confiner: Arc<Confiner>,
    consents: Consents,
    pub runner: Runner,
    /// By call id: the end of the turn, where it was decided while that call ran.
    late_endings: Mutex<BTreeMap<String, Ending>>,
}

impl Gate {
    pub(crate) fn new(base: &Base, shared: &Shared, hooks: &Arc<Hooks>, toolbox: Arc<Toolbox>) -> Self {
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            role: base.role.clone(),
            journal: base.journal.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
            stepper: base.stepper.clone(),
            hooks: hooks.clone(),
            toolbox,
            confiner: shared.confiner.clone(),
            consents: Consents::new(base, shared, hooks),
            runner: Runner::new(base, shared, hooks),
            late_endings: Mutex::default(),
        }
    }

    pub(crate) async fn run(&self, admitted: Admitted, cancel: &CancellationToken) -> Passed {
        let mut passed = self.runner.run(admitted.proposal, &admitted.verdict, cancel).await;
        passed.ending = passed.ending.or(lock(&self.late_endings).remove(&passed.result.call_id));
        passed
    }

    /// Takes one call through the whole gate. Its result is the caller's to use.
    pub(crate) async fn pass(&self, call: &Call, caller: Caller<'_>, cancel: &CancellationToken) -> Passed {
        match self.admit(call, caller, cancel).await {
            Ok(admitted) => self.run(admitted, cancel).await,
            Err(passed) => *passed,
        }
    }

    /// As [`Self::pass`], for a call that the running call `outer` makes. A refusal may end that one's turn.
    pub(crate) async fn pass_within(&self, outer: &str, call: &Call, cancel: &CancellationToken) -> Passed {
        let mut passed = self.pass(call, Caller::Model, cancel).await;
        lock(&self.late_endings).extend(passed.ending.take().map(|ending| (outer.to_owned(), ending)));
        passed
    }

    /// Gives a result to the model and to the user.
    pub(crate) fn deliver(&self, passed: &Passed) -> Result<(), Ending> {
        let result = passed.result.clone();
        let saved = self.journal.record(Record::Result(result.clone()));
        self.events.emit(Event::CallEnded(Finished { result, structured: passed.structured.clone() }));
        saved?;
        Ok(())
    }
}
