//! Records what each call changes. The scans run off the runtime's thread.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use nibiru_host::file::FileChange;
use nibiru_host::sandbox::Sandbox;
use nibiru_host::snapshot::{Hints, OpenStep, OpenWrite, Reason, Skipped, Snapshots, Step, Touch, Witness};
use nibiru_policy::{CommandFacts, Confine, Effect};
use nibiru_session::{Checkpoint, Record, SessionPaths};

use super::blocking;
use crate::agent::Agent;
use crate::shared::{HEAD_START, Shared};
use crate::{Front, Setup, lock};

pub(crate) struct Checkpoints {
    pub(crate) snapshots: Arc<Snapshots>,
    roots: Mutex<HashSet<PathBuf>>,
    is_baseline_due: AtomicBool,
    has_told_omissions: AtomicBool,
    /// The steps of the commands that run in the background, each with the id of its task.
    background: tokio::sync::Mutex<Vec<(String, OpenStep)>>,
}

/// A call that is about to run, and that does more than read.
pub(crate) struct Call<'a> {
    pub tool: &'a str,
    pub effects: &'a [Effect],
    /// Of its command, if it has one.
    pub facts: CommandFacts,
    pub confine: Confine,
}

/// The checkpoint of a call that is running.
#[must_use]
pub(crate) enum OpenCheckpoint {
    None,
    Write(OpenWrite),
    /// `local_git` is not undone either, if it turns out to have changed no repository that is covered.
    Step {
        step: OpenStep,
        not_undone: Vec<String>,
        local_git: Vec<String>,
    },
}

impl Checkpoints {
    pub(crate) fn new(setup: &Setup, session: &SessionPaths) -> Self {
        // A session that keeps nothing has a store of its own, which is deleted with it.
        let folder = if setup.keep_session { setup.places.nibiru_home.clone() } else { session.folder() };
        Self {
            snapshots: Arc::new(super::open_snapshots_in(&setup.places, &folder)),
            roots: Mutex::new([setup.places.start.clone()].into()),
            is_baseline_due: AtomicBool::new(true),
            has_told_omissions: AtomicBool::new(false),
            background: Default::default(),
        }
    }

    /// For the sandbox. Unless the command `is_approved`, it may destroy only what can be brought back.
    pub(crate) fn witness(&self, open: &OpenCheckpoint, is_approved: bool) -> Option<Witness> {
        let OpenCheckpoint::Step { step, .. } = open else { return None };
        Some(self.snapshots.witness(step, !is_approved))
    }
}

impl OpenCheckpoint {
    /// What hooks change belongs to the step too, but the sandbox does not see it.
    pub(crate) fn expect_hooks(&self) {
        if let Self::Step { step, .. } = self {
            step.end_tracing();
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

    /// A subagent's own worktree is not covered: it starts from a commit, and no rewind enters it.
    pub(crate) async fn open_checkpoint(&self, call: Call<'_>) -> OpenCheckpoint {
        let (shared, loaded) = (self.shared.clone(), self.shared.loaded());
        let places = &shared.setup.places;
        let can_write = |effect: &&Effect| match effect {
            Effect::Write(path) => !path.starts_with(&places.nibiru_home),
            other => matches!(other, Effect::Command { .. } | Effect::PowerShell { .. } | Effect::External),
        };
        let writing: Vec<_> = call.effects.iter().filter(can_write).collect();
        let path_of =
            |effect: &&Effect| if let Effect::Write(path) = effect { Some(path.clone()) } else { None };
        let paths: Vec<_> = writing.iter().filter_map(path_of).collect();
        let CommandFacts { irreversible, mut local_git, runs_git, touches, mentions, .. } = call.facts;
        let mut not_undone = match writing[..] {
            _ if !super::is_enabled(&loaded.config) || self.role.is_isolated() => {
                return OpenCheckpoint::None;
            }
            [] => return OpenCheckpoint::None,
            _ if paths.len() == writing.len() => {
                return OpenCheckpoint::Write(
                    blocking(move || shared.checkpoints.snapshots.before_write(&paths)).await,
                );
            }
            [Effect::Command { .. }] => irreversible,
            _ => vec![format!("what {} did outside the working directories", call.tool)],
        };
        let is_witnessed = call.confine != Confine::No && Sandbox::reports_changes();
        if !is_witnessed
            && shared.working_directories().iter().any(|root| shared.checkpoints.snapshots.holds_home(root))
        {
            not_undone
                .push(format!("changes to files that a command did not name, as {}", Reason::HomeFolder));
        }
        not_undone.iter_mut().chain(&mut local_git).for_each(|text| loaded.hide_keys(text));
        let hints =
            Hints { touches: touches.into_iter().map(as_touch).collect(), mentions, runs_git, is_witnessed };
        let step = blocking(move || {
            shared.take_due_baseline();
            shared.cover_new_roots();
            shared.checkpoints.snapshots.before_step(&hints)
        });
        OpenCheckpoint::Step { step: step.await, not_undone, local_git }
    }

    /// Logs what the call changed. Returns that for display, unless the tool has its own account of it.
    pub(crate) async fn close_checkpoint(&self, open: OpenCheckpoint) -> Vec<FileChange> {
        let snapshots = self.shared.checkpoints.snapshots.clone();
        let (checkpoint, mut changes) = match open {
            OpenCheckpoint::None => return Vec::new(),
            OpenCheckpoint::Write(write) => {
                (blocking(move || snapshots.after_write(write)).await.into(), Vec::new())
            }
            OpenCheckpoint::Step { step, not_undone, local_git } => {
                let finish = move || {
                    let step = snapshots.after_step(step);
                    let changes = snapshots.file_changes(&step);
                    (checkpoint_of(step, not_undone, local_git), changes)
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

    /// Keeps the checkpoint open for a command that goes on as the background task `task`.
    pub(crate) async fn hold_checkpoint(&self, open: OpenCheckpoint, task: String) {
        let OpenCheckpoint::Step { step, not_undone, local_git } = open else { return };
        let snapshots = self.shared.checkpoints.snapshots.clone();
        let (so_far, step) = blocking(move || (snapshots.changes_so_far(&step), step)).await;
        self.shared.log_checkpoint(checkpoint_of(so_far, not_undone, local_git));
        step.move_to_background();
        let has_ended = {
            let mut held = self.shared.checkpoints.background.lock().await;
            held.push((task.clone(), step));
            !self.shared.running_tasks().iter().any(|running| running.id == task)
        };
        if has_ended {
            self.shared.log_background_changes().await;
        }
    }
}

fn checkpoint_of(step: Step, mut not_undone: Vec<String>, local_git: Vec<String>) -> Checkpoint {
    if step.git.is_empty() {
        not_undone.extend(local_git);
    }
    Checkpoint { not_undone, ..step.into() }
}

fn as_touch(touch: nibiru_policy::Touch) -> Touch {
    match touch {
        nibiru_policy::Touch::Modify(path) => Touch::Modify(path),
        nibiru_policy::Touch::Replace(path) => Touch::Replace(path),
        nibiru_policy::Touch::Remove(path) => Touch::Remove(path),
        nibiru_policy::Touch::Move(from, to) => Touch::Move(from, to),
    }
}

impl Shared {
    /// Logs what has changed while background commands ran, and goes on watching those that still do.
    pub(crate) async fn log_background_changes(&self) {
        let mut held = self.checkpoints.background.lock().await;
        for (task, open) in std::mem::take(&mut *held) {
            let snapshots = self.checkpoints.snapshots.clone();
            let goes_on = self.running_tasks().iter().any(|running| running.id == task);
            let collect = move || match goes_on {
                true => (snapshots.changes_so_far(&open), Some((task, open))),
                false => (snapshots.after_step(open), None),
            };
            let (step, still_open) = blocking(collect).await;
            held.extend(still_open);
            self.log_checkpoint(step.into());
        }
    }

    pub(crate) async fn close_checkpoints(&self) {
        self.log_background_changes().await;
        let snapshots = self.checkpoints.snapshots.clone();
        snapshots.stop();
        if !self.setup.keep_session {
            blocking(move || snapshots.wait_for_scans()).await;
        }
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

    fn working_directories(&self) -> Vec<PathBuf> {
        let added = self.policy().setup().working_directories.clone();
        added.into_iter().chain(self.main().map(|main| main.shell.root())).collect()
    }

    fn cover_new_roots(&self) {
        for root in self.working_directories() {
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
            let first = super::preview::describe(first, &self.setup.places);
            main.inform(format!("A rewind cannot undo all that commands change in {first}{more}."));
        }
    }
}
