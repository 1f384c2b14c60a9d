//! The commands and queries about going back, for a session that is running.

use std::path::PathBuf;
use std::sync::Arc;

use nibiru_protocol::{Report, Restored, Rewind, RewindChoices, RewindScope};
use nibiru_session::{EntryId, Error, Record};
use nibiru_tools::files::SeenFiles;

use super::checkpoints::Checkpoints;
use super::restore::Logbook;
use crate::api::Event;
use crate::base::Base;
use crate::blocking::blocking;
use crate::events::Events;
use crate::journal::Journal;
use crate::session_config::SessionConfig;
use crate::{FileRewind, RewindTarget, Timeline, finish_interrupted_rewind, history};

pub(crate) struct Rewinder {
    config: Arc<SessionConfig>,
    events: Events,
    journal: Arc<Journal>,
    seen: Arc<SeenFiles>,
    checkpoints: Arc<Checkpoints>,
}

impl Rewinder {
    pub(crate) fn new(base: &Base, checkpoints: Arc<Checkpoints>) -> Self {
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            journal: base.journal.clone(),
            seen: base.seen.clone(),
            checkpoints,
        }
    }

    pub(crate) async fn rewind(self: Arc<Self>, rewind: Rewind) -> Result<Restored, String> {
        self.go_back(move |this, timeline| {
            let target = RewindTarget::BeforePrompt(rewind.prompt_id.clone());
            let turn =
                Some(timeline.require(&rewind.prompt_id)?).filter(|_| rewind.scope != RewindScope::Files);
            let branch_from = turn.and_then(|turn| turn.before);
            let mut restored = Restored::default();
            if rewind.scope != RewindScope::Conversation {
                let files = this.file_rewind(timeline, target)?;
                restored = files.apply_to(&rewind.choices, branch_from, &mut &*this)?;
                this.events.inform(restored.to_string());
            } else if let Some(entry) = branch_from {
                this.move_to(entry, "rewind").map_err(|error| error.to_string())?;
            }

            Ok(restored)
        })
        .await
    }

    /// A file that the user has changed on the same lines since the rewind stays, and is named.
    pub(crate) async fn redo(self: Arc<Self>) -> Result<(), String> {
        self.go_back(|this, timeline| {
            this.events.inform(
                this.file_rewind(timeline, RewindTarget::Redo)?
                    .apply_to(&RewindChoices::default(), None, &mut &*this)?
                    .to_string(),
            );
            Ok(())
        })
        .await
    }

    pub(crate) async fn switch_branch(self: Arc<Self>, leaf: EntryId) -> Result<(), String> {
        self.go_back(move |this, timeline| {
            if !timeline.branches().iter().any(|branch| branch.leaf == leaf) {
                return Err(format!("No branch of this session ends at entry {leaf}."));
            }
            this.move_to(leaf, "another branch").map_err(|error| error.to_string())
        })
        .await
    }

    pub(crate) async fn report_rewind_points(self: &Arc<Self>) -> Result<Report, String> {
        self.with_timeline(|_, timeline| Ok(Report::RewindPoints(timeline.points()))).await
    }

    pub(crate) async fn report_branches(self: &Arc<Self>) -> Result<Report, String> {
        self.with_timeline(|_, timeline| Ok(Report::Branches(timeline.branches()))).await
    }

    pub(crate) async fn report_rewind_preview(self: &Arc<Self>, prompt_id: String) -> Result<Report, String> {
        let target = RewindTarget::BeforePrompt(prompt_id);
        self.with_timeline(|this, timeline| {
            Ok(Report::RewindPreview(this.file_rewind(timeline, target)?.preview()))
        })
        .await
    }

    pub(crate) async fn report_changes(self: &Arc<Self>) -> Result<Report, String> {
        self.with_timeline(|this, timeline| {
            let snapshots = &this.checkpoints.snapshots;
            let mut steps: Vec<_> = timeline.checkpoints.iter().map(|it| it.step.clone()).collect();
            // The files of a project that is gone show no change.
            let _ = snapshots.relocate(&mut steps);
            Ok(Report::Changes(snapshots.net_changes(steps)))
        })
        .await
    }

    async fn go_back<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &Timeline) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let outcome = self.with_timeline(|this, timeline| {
            finish_interrupted_rewind(&this.config.setup.places)?;
            work(this, timeline)
        });
        let outcome = outcome.await;
        self.events.status_changed();
        outcome
    }

    async fn with_timeline<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &Timeline) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        self.checkpoints.log_background_changes().await;
        let this = self.clone();
        let read =
            move || work(&this, &Timeline::read(&this.journal.reader().map_err(|error| error.to_string())?));
        blocking(read).await
    }

    fn file_rewind(&self, timeline: &Timeline, target: RewindTarget) -> Result<FileRewind, String> {
        FileRewind::with(self.checkpoints.snapshots.clone(), &self.config.setup.places, timeline, target)
    }

    /// Goes on from `entry`. The title and the mode belong to the session, so they come along.
    fn move_to(&self, entry: EntryId, cause: &str) -> Result<(), Error> {
        let left = self.journal.view();
        self.journal.branch(&self.journal.reader()?, entry, cause)?;
        let reached = self.journal.view();
        let title =
            left.title.clone().filter(|_| left.title != reached.title).map(|title| Record::Title { title });
        let mode = left.mode.filter(|_| left.mode != reached.mode).map(|mode| Record::Mode { mode });
        title.into_iter().chain(mode).try_for_each(|record| self.journal.record(record).map(drop))?;
        self.seen.clear();
        reached.seen_files.iter().for_each(|(path, fingerprint)| self.seen.restore(path, fingerprint));
        self.events.emit(history::of(&self.journal.reader()?));
        self.events.emit(Event::Todos(reached.todos.clone()));
        Ok(())
    }
}

impl Logbook for &Rewinder {
    fn path(&self) -> PathBuf {
        self.journal.paths.log().to_owned()
    }

    fn write(&mut self, record: Record) -> Result<(), Error> {
        self.journal.record(record).map(drop)
    }

    fn go_back_to(&mut self, entry: EntryId) -> Result<(), Error> {
        self.move_to(entry, "rewind")
    }
}
