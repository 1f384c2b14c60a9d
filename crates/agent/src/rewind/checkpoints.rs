//! Records what each call changes. The scans run off the runtime's thread.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use nibiru_host::file::FileChange;
use nibiru_host::lock;
use nibiru_host::sandbox::Sandbox;
use nibiru_host::snapshot::{Hints, OpenStep, OpenWrite, Reason, Skipped, Snapshots, Step, Witness};
use nibiru_policy::{CommandFacts, Confine, Effect, Policy};
use nibiru_session::{Checkpoint, Record};
use nibiru_tools::shell::Tasks;

use crate::base::Base;
use crate::blocking::blocking;
use crate::code::Originals;
use crate::events::Events;
use crate::journal::Journal;
use crate::pace::HEAD_START;
use crate::permissions::Permissions;
use crate::session_config::SessionConfig;
use crate::snapshots;

pub(crate) struct Checkpoints {
    pub(crate) snapshots: Arc<Snapshots>,
    config: Arc<SessionConfig>,
    events: Events,
    /// The main conversation's.
    journal: Arc<Journal>,
    permissions: Arc<Permissions>,
    tasks: Tasks,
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
    pub(crate) fn new(main: &Base) -> Self {
        Self {
            snapshots: main.access.session.snapshots.clone(),
            config: main.config.clone(),
            events: main.events.clone(),
            journal: main.journal.clone(),
            permissions: main.access.session.clone(),
            tasks: main.tasks.clone(),
            roots: Mutex::new([main.config.setup.places.start.clone()].into()),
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

impl Checkpoints {
    /// Call it just before a prompt is logged. The baseline is then taken while the model thinks.
    pub(crate) async fn before_prompt(self: &Arc<Self>) {
        let this = self.clone();
        if !snapshots::is_enabled(&self.config.loaded().config) {
            return;
        }
        this.log_background_changes().await;
        this.is_baseline_due.store(true, Ordering::Relaxed);
        tokio::spawn(async move {
            tokio::time::sleep(HEAD_START).await;
            blocking(move || this.take_due_baseline()).await;
        });
    }

    pub(crate) async fn open(self: &Arc<Self>, call: Call<'_>) -> OpenCheckpoint {
        let (this, loaded) = (self.clone(), self.config.loaded());
        let places = &self.config.setup.places;
        let can_write = |effect: &&Effect| match effect {
            Effect::Write(path) => !path.starts_with(&places.nibiru_home),
            other => matches!(
                other,
                Effect::Command { .. } | Effect::Keys { .. } | Effect::PowerShell { .. } | Effect::External
            ),
        };
        let writing: Vec<_> = call.effects.iter().filter(can_write).collect();
        let path_of =
            |effect: &&Effect| if let Effect::Write(path) = effect { Some(path.clone()) } else { None };
        let paths: Vec<_> = writing.iter().filter_map(path_of).collect();
        let CommandFacts { irreversible, mut local_git, runs_git, touches, mentions, .. } = call.facts;
        let mut not_undone = match writing[..] {
            _ if !snapshots::is_enabled(&loaded.config) => {
                return OpenCheckpoint::None;
            }
            [] => return OpenCheckpoint::None,
            _ if paths.len() == writing.len() => {
                return OpenCheckpoint::Write(blocking(move || this.snapshots.before_write(&paths)).await);
            }
            [
                Effect::Command { .. } | Effect::Keys { confine: Confine::Workspace | Confine::ReadOnly, .. },
            ] => irreversible,
            _ => vec![format!("what {} did outside the working directories", call.tool)],
        };
        let is_witnessed = call.confine != Confine::No && Sandbox::reports_changes();
        if !is_witnessed && this.working_directories().iter().any(|root| this.snapshots.holds_home(root)) {
            not_undone
                .push(format!("changes to files that a command did not name, as {}", Reason::HomeFolder));
        }
        not_undone.iter_mut().chain(&mut local_git).for_each(|text| loaded.hide_keys(text));
        let hints = Hints { touches, mentions, runs_git, is_witnessed };
        let step = blocking(move || {
            this.take_due_baseline();
            this.cover_new_roots();
            this.snapshots.before_step(&hints)
        });
        OpenCheckpoint::Step { step: step.await, not_undone, local_git }
    }

    /// Logs what the call changed. Returns that for display, unless the tool has its own account of it.
    pub(crate) async fn close(
        &self,
        open: OpenCheckpoint,
        policy: &Policy,
        originals: Arc<Originals>,
    ) -> Vec<FileChange> {
        let snapshots = self.snapshots.clone();
        let (checkpoint, mut changes) = match open {
            OpenCheckpoint::None => return Vec::new(),
            OpenCheckpoint::Write(write) => {
                (blocking(move || snapshots.after_write(write)).await.into(), Vec::new())
            }
            OpenCheckpoint::Step { step, not_undone, local_git } => {
                let finish = move || {
                    let step = snapshots.after_step(step);
                    let changes = snapshots.file_changes(&step);
                    originals.after_command(&step, &snapshots);
                    (checkpoint_of(step, not_undone, local_git), changes)
                };
                blocking(finish).await
            }
        };
        self.log(checkpoint);
        changes
            .iter_mut()
            .filter(|change| policy.hides(&change.path))
            .for_each(|change| change.hunks.clear());
        changes
    }

    /// Keeps the checkpoint open for a command that goes on as the background task `task`.
    pub(crate) async fn hold(self: &Arc<Self>, open: OpenCheckpoint, task: String) {
        let OpenCheckpoint::Step { step, not_undone, local_git } = open else { return };
        let snapshots = self.snapshots.clone();
        let (so_far, step) = blocking(move || (snapshots.changes_so_far(&step), step)).await;
        self.log(checkpoint_of(so_far, not_undone, local_git));
        step.move_to_background();
        self.background.lock().await.push((task.clone(), step));
        let this = self.clone();
        tokio::spawn(async move {
            this.tasks.wait_for(&task).await;
            this.log_background_changes().await;
        });
    }
}

fn checkpoint_of(step: Step, mut not_undone: Vec<String>, local_git: Vec<String>) -> Checkpoint {
    if step.git.is_empty() {
        not_undone.extend(local_git);
    }
    Checkpoint { not_undone, ..step.into() }
}

impl Checkpoints {
    /// Logs what has changed while background commands ran, and goes on watching those that still do.
    pub(crate) async fn log_background_changes(&self) {
        let mut held = self.background.lock().await;
        for (task, open) in std::mem::take(&mut *held) {
            let snapshots = self.snapshots.clone();
            let goes_on = self.tasks.running().iter().any(|running| running.id == task);
            let collect = move || match goes_on {
                true => (snapshots.changes_so_far(&open), Some((task, open))),
                false => (snapshots.after_step(open), None),
            };
            let (step, still_open) = blocking(collect).await;
            held.extend(still_open);
            self.log(step.into());
        }
    }

    pub(crate) async fn shut_down(&self) {
        self.log_background_changes().await;
        let snapshots = self.snapshots.clone();
        snapshots.stop();
        if !self.config.setup.keep_session {
            blocking(move || snapshots.wait_for_scans()).await;
        }
    }

    fn log(&self, checkpoint: Checkpoint) {
        if !checkpoint.step.is_empty() || !checkpoint.not_undone.is_empty() {
            self.journal.record_or_warn(Record::Checkpoint(checkpoint));
        }
    }

    fn take_due_baseline(&self) {
        if self.is_baseline_due.swap(false, Ordering::Relaxed) {
            self.cover_new_roots();
            self.tell_omissions(self.snapshots.baseline());
        }
    }

    fn working_directories(&self) -> Vec<PathBuf> {
        let added = self.permissions.policy().setup().working_directories.clone();
        added.into_iter().chain([self.config.setup.places.start.clone()]).collect()
    }

    fn cover_new_roots(&self) {
        for root in self.working_directories() {
            if lock(&self.roots).insert(root.clone()) {
                self.snapshots.add_root(root);
            }
        }
    }

    /// Once, of the places where changes would go unseen. Other omissions are named by a rewind that meets them.
    fn tell_omissions(&self, mut skipped: Vec<Skipped>) {
        skipped.retain(|it| matches!(it.reason, Reason::HomeFolder | Reason::TooManyFiles | Reason::NoRoom));
        let Some(first) = skipped.first() else { return };
        if self.config.setup.options.reports_undo_gaps
            && !self.has_told_omissions.swap(true, Ordering::Relaxed)
        {
            let more =
                if skipped.len() > 1 { format!(" and {} more", skipped.len() - 1) } else { String::new() };
            let first = snapshots::describe(first, &self.config.setup.places);
            self.events.inform(format!("A rewind cannot undo all that commands change in {first}{more}."));
        }
    }
}
