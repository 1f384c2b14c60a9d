//! Records what each call changes. The scans run off the runtime's thread.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nibiru_config::Places;
use nibiru_host::file::FileChange;
use nibiru_host::snapshot::{Change, OpenStep, OpenWrite, Reason, Skipped, Snapshots, Step};
use nibiru_policy::Effect;
use nibiru_session::{Checkpoint, Record};
use nibiru_tools::shell::TaskKind;

use super::blocking;
use crate::agent::Agent;
use crate::shared::{HEAD_START, Shared};
use crate::{Front, lock};

/// During a command that runs longer, the user may well have been editing too.
const LONG_COMMAND: Duration = Duration::from_secs(10);

pub(crate) struct Checkpoints {
    pub(super) snapshots: Arc<Snapshots>,
    roots: Mutex<HashSet<PathBuf>>,
    is_baseline_due: AtomicBool,
    has_told_omissions: AtomicBool,
    /// Open for as long as any background command runs.
    background: tokio::sync::Mutex<Option<OpenStep>>,
}

/// The checkpoint of a call that is running.
#[must_use]
pub(crate) enum OpenCheckpoint {
    None,
    Write(OpenWrite),
    Step { step: OpenStep, started: Instant, not_undone: Vec<String> },
}

impl Checkpoints {
    pub(crate) fn new(places: &Places) -> Self {
        Self {
            snapshots: Arc::new(super::open_snapshots(places)),
            roots: Mutex::new([places.start.clone()].into()),
            is_baseline_due: AtomicBool::new(true),
            has_told_omissions: AtomicBool::new(false),
            background: Default::default(),
        }
    }
}

impl Agent {
    /// Call it just before a prompt is logged. The baseline is then taken while the model thinks.
    pub(crate) async fn checkpoint_prompt(&self) {
        let shared = self.shared.clone();
        if !self.is_main() || !super::is_enabled(&shared.loaded().config) {
            return;
        }
        shared.log_background_changes().await;
        shared.checkpoints.is_baseline_due.store(true, Ordering::Relaxed);
        tokio::spawn(async move {
            tokio::time::sleep(HEAD_START).await;
            blocking(move || shared.take_due_baseline()).await;
        });
    }

    /// Opens a checkpoint for a call of `tool` that has these effects and does more than read.
    /// `irreversible` are the parts of its command, if it has one, that a rewind cannot undo.
    pub(crate) async fn open_checkpoint(
        &self,
        tool: &str,
        effects: &[Effect],
        irreversible: Vec<String>,
    ) -> OpenCheckpoint {
        let (shared, loaded) = (self.shared.clone(), self.shared.loaded());
        let places = &shared.setup.places;
        let can_write = |effect: &&Effect| match effect {
            Effect::Write(path) => !path.starts_with(&places.nibiru_home),
            other => matches!(other, Effect::Command { .. } | Effect::PowerShell { .. } | Effect::External),
        };
        let writing: Vec<_> = effects.iter().filter(can_write).collect();
        let path_of =
            |effect: &&Effect| if let Effect::Write(path) = effect { Some(path.clone()) } else { None };
        let paths: Vec<_> = writing.iter().filter_map(path_of).collect();
        let mut not_undone = match writing[..] {
            _ if !super::is_enabled(&loaded.config) => return OpenCheckpoint::None,
            [] => return OpenCheckpoint::None,
            _ if paths.len() == writing.len() => {
                let open = move || {
                    paths.iter().map(|path| shared.checkpoints.snapshots.before_write(path)).collect()
                };
                return OpenCheckpoint::Write(blocking(open).await);
            }
            [Effect::Command { .. }] => irreversible,
            _ => vec![format!("what {tool} did outside the working directories")],
        };
        if !self.policy().setup().checkpoints {
            not_undone.push(format!("what commands changed, as {}", Reason::HomeFolder));
        }
        not_undone.iter_mut().for_each(|text| loaded.hide_keys(text));
        let step = blocking(move || {
            shared.take_due_baseline();
            shared.cover_new_roots();
            shared.checkpoints.snapshots.before_step()
        });
        OpenCheckpoint::Step { step: step.await, started: Instant::now(), not_undone }
    }

    /// Logs what the call changed. Returns that for display, unless the tool has its own account of it.
    pub(crate) async fn close_checkpoint(&self, open: OpenCheckpoint) -> Vec<FileChange> {
        let snapshots = self.shared.checkpoints.snapshots.clone();
        let (checkpoint, mut changes) = match open {
            OpenCheckpoint::None => return Vec::new(),
            OpenCheckpoint::Write(write) => {
                (blocking(move || snapshots.after_write(write)).await.into(), Vec::new())
            }
            OpenCheckpoint::Step { step, started, not_undone } => {
                let was_long = started.elapsed() > LONG_COMMAND;
                let finish = move || {
                    let step = snapshots.after_step(step);
                    // What a background command or the user did meanwhile is not this call's doing.
                    let is_own =
                        |change: &&Change| !change.uncertain || snapshots.was_brought_in(&change.path);
                    let changes = step.changes.iter().filter(is_own).cloned().collect();
                    let changes = snapshots.file_changes(&Step { changes, ..step });
                    (Checkpoint { step, not_undone, was_long }, changes)
                };
                blocking(finish).await
            }
        };
        self.shared.log_checkpoint(checkpoint);
        let policy = self.policy();
        changes
            .iter_mut()
            .filter(|change| policy.hides(&change.path))
            .for_each(|change| change.hunks.clear());
        changes
    }

    /// Keeps the checkpoint open for a command that goes on in the background.
    pub(crate) async fn hold_checkpoint(&self, open: OpenCheckpoint) {
        let OpenCheckpoint::Step { step, not_undone, .. } = open else { return };
        self.shared.log_checkpoint(Checkpoint { not_undone, ..Step::default().into() });
        *self.shared.checkpoints.background.lock().await = Some(step);
        if !self.shared.runs_background_commands() {
            self.shared.log_background_changes().await;
        }
    }
}

impl Shared {
    /// Logs what has changed while background commands ran, and goes on watching if any still does.
    pub(crate) async fn log_background_changes(&self) {
        let mut held = self.checkpoints.background.lock().await;
        let Some(open) = held.take() else { return };
        let (snapshots, goes_on) = (self.checkpoints.snapshots.clone(), self.runs_background_commands());
        let mut step;
        (step, *held) =
            blocking(move || (snapshots.after_step(open), goes_on.then(|| snapshots.before_step()))).await;
        step.mark_uncertain();
        self.log_checkpoint(step.into());
    }

    pub(crate) async fn close_checkpoints(&self) {
        self.log_background_changes().await;
        self.checkpoints.snapshots.stop();
    }

    fn runs_background_commands(&self) -> bool {
        self.running_tasks().iter().any(|task| task.about.kind != TaskKind::Agent)
    }

    fn log_checkpoint(&self, checkpoint: Checkpoint) {
        if let Some(main) =
            self.main().filter(|_| !checkpoint.step.is_empty() || !checkpoint.not_undone.is_empty())
        {
            main.record_or_warn(Record::Checkpoint(checkpoint));
        }
    }

    fn take_due_baseline(&self) {
        if self.checkpoints.is_baseline_due.swap(false, Ordering::Relaxed) {
            self.cover_new_roots();
            self.tell_omissions(self.checkpoints.snapshots.baseline());
        }
    }

    fn cover_new_roots(&self) {
        let added = self.policy().setup().working_directories.clone();
        for root in added.into_iter().chain(self.main().map(|main| main.shell.root())) {
            if lock(&self.checkpoints.roots).insert(root.clone()) {
                self.checkpoints.snapshots.add_root(root);
            }
        }
    }

    /// Once, of the places where changes would go unseen. Other omissions are named by a rewind that meets them.
    fn tell_omissions(&self, mut skipped: Vec<Skipped>) {
        skipped.retain(|it| matches!(it.reason, Reason::HomeFolder | Reason::TooManyFiles | Reason::NoRoom));
        let (Some(first), Some(main)) = (skipped.first(), self.main()) else { return };
        if self.setup.front == Front::Terminal
            && !self.checkpoints.has_told_omissions.swap(true, Ordering::Relaxed)
        {
            let more =
                if skipped.len() > 1 { format!(" and {} more", skipped.len() - 1) } else { String::new() };
            let first = super::journey::describe(first, &self.setup.places);
            main.inform(format!("A rewind cannot undo what commands change in {first}{more}."));
        }
    }
}
