//! The facts of a turn, gathered as it runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nibiru_host::file::{ChangeKind, FileChange};
use nibiru_host::lock;
use nibiru_model::{Reply, Usage};
use nibiru_protocol::{CheckRun, Ending, Refusal, TurnReport};
use serde_json::Value;

use crate::base::Base;
use crate::gate::Passed;
use crate::shared::Shared;
use crate::tested::Tested;

pub(crate) struct Tally {
    pub answer: String,
    pub structured_output: Option<Value>,
    pub prompts: Vec<String>,
    pub steps: u32,
    calls: u32,
    tested: Arc<Mutex<Tested>>,
    /// Plans and notes are kept here, and are no change to the project.
    own_folder: PathBuf,
    pub has_set_todos: bool,

    native_stop: Option<String>,
    pub failed_stop: Option<nibiru_model::Stop>,
    usage: Usage,
    pub refusals: Vec<Refusal>,
    changes: BTreeMap<PathBuf, FileChange>,
    started: Instant,
    api_time_before: Duration,
    cost_before: f64,
}

impl Tally {
    pub(crate) fn new(base: &Base, shared: &Shared) -> Self {
        if base.role.is_main() {
            *lock(&shared.tested) = Tested::default();
        }
        Self {
            answer: String::new(),
            structured_output: None,
            prompts: Vec::new(),
            steps: 0,
            calls: 0,
            tested: if base.role.is_isolated() { Arc::default() } else { shared.tested.clone() },
            own_folder: base.config.setup.places.nibiru_home.clone(),
            has_set_todos: false,
            native_stop: None,
            failed_stop: None,
            usage: Usage::default(),
            refusals: Vec::new(),
            changes: BTreeMap::new(),
            started: Instant::now(),
            api_time_before: base.ledger.totals().api_time,
            cost_before: base.journal.view().cost_usd,
        }
    }

    pub(crate) fn add_reply(&mut self, reply: &Reply) {
        self.steps += 1;
        self.usage += reply.usage;
        self.native_stop = Some(reply.native_stop.clone());
    }

    pub(crate) fn add_call(&mut self, passed: &Passed) {
        let result = &passed.result;
        self.calls += 1;
        self.has_set_todos |= passed.kind == nibiru_protocol::ToolKind::Todo;
        self.refusals.extend(passed.refusal.clone());
        for change in &result.changes {
            if !change.path.starts_with(&self.own_folder) {
                self.add_change(change);
            }
        }
        lock(&self.tested).add_call(passed);
    }

    pub(crate) fn add_check(&mut self, check: CheckRun) {
        *lock(&self.tested) = Tested { last_check: Some(check), unchecked: false };
    }

    pub(crate) fn is_unchecked(&self) -> bool {
        lock(&self.tested).unchecked
    }

    pub(crate) fn report(self, base: &Base, ending: Ending) -> TurnReport {
        let (totals, Tested { last_check, unchecked }) = (base.ledger.totals(), lock(&self.tested).clone());
        TurnReport {
            ending,
            answer: self.answer,
            structured_output: self.structured_output,
            prompts: self.prompts,
            steps: self.steps,
            calls: self.calls,
            native_stop: self.native_stop,
            failed_stop: self.failed_stop,
            duration: self.started.elapsed(),
            api_time: totals.api_time.saturating_sub(self.api_time_before),
            usage: self.usage,
            cost_usd: base.journal.view().cost_usd - self.cost_before,
            spend: totals.spend,
            refusals: self.refusals,
            changes: self.changes.into_values().collect(),
            last_check,
            unchecked,
        }
    }

    fn add_change(&mut self, change: &FileChange) {
        let FileChange { path, kind, .. } = change;
        let first =
            || FileChange { path: path.clone(), kind: *kind, added: 0, removed: 0, hunks: Vec::new() };
        let total = self.changes.entry(path.clone()).or_insert_with(first);
        total.added += change.added;
        total.removed += change.removed;
        match (total.kind, kind) {
            (ChangeKind::Created, ChangeKind::Deleted) => drop(self.changes.remove(path)),
            (ChangeKind::Deleted, ChangeKind::Created) => total.kind = ChangeKind::Modified,
            (_, ChangeKind::Deleted) => total.kind = ChangeKind::Deleted,
            _ => {}
        }
    }
}
