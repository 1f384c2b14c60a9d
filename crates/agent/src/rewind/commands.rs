//! The commands and queries about going back, for a session that is running.

use std::path::PathBuf;
use std::sync::Arc;

use nibiru_session::{EntryId, Error, Record};

use super::restore::{Logbook, RewindTarget};
use super::{FileRewind, Restored, Timeline, blocking, finish_interrupted_rewind};
use crate::agent::Agent;
use crate::{Event, Report, Rewind, RewindChoices, RewindScope, history};

impl Agent {
    pub(crate) async fn rewind(self: Arc<Self>, rewind: Rewind) -> Result<Restored, String> {
        self.go_back(move |agent, timeline| {
            let target = RewindTarget::BeforePrompt(rewind.prompt_id.clone());
            let turn =
                Some(timeline.require(&rewind.prompt_id)?).filter(|_| rewind.scope != RewindScope::Files);
            let branch_from = turn.and_then(|turn| turn.before);
            let mut restored = Restored::default();
            if rewind.scope != RewindScope::Conversation {
                let files = agent.file_rewind(timeline, target)?;
                restored = files.apply_to(&rewind.choices, branch_from, &mut &*agent)?;
                agent.inform(restored.to_string());
            } else if let Some(entry) = branch_from {
                agent.move_to(entry, "rewind").map_err(|error| error.to_string())?;
            }
            turn.into_iter().for_each(|turn| agent.emit(Event::Rewound { prompt: turn.text.clone() }));
            Ok(restored)
        })
        .await
    }

    /// A file that the user has changed on the same lines since the rewind stays, and is named.
    pub(crate) async fn redo(self: Arc<Self>) -> Result<(), String> {
        self.go_back(|agent, timeline| {
            agent.inform(
                agent
                    .file_rewind(timeline, RewindTarget::Redo)?
                    .apply_to(&RewindChoices::default(), None, &mut &*agent)?
                    .to_string(),
            );
            Ok(())
        })
        .await
    }

    /// Empties the conversation and keeps the session's id, which an editor or a script holds on to.
    /// What was said stays as a branch.
    pub(crate) fn start_over(&self) -> Result<(), Error> {
        let start = self.journal.reader()?.path().next().map(|entry| entry.id);
        start.map_or(Ok(()), |start| self.move_to(start, "clear"))
    }

    pub(crate) async fn switch_branch(self: Arc<Self>, leaf: EntryId) -> Result<(), String> {
        self.go_back(move |agent, timeline| {
            if !timeline.branches().iter().any(|branch| branch.leaf == leaf) {
                return Err(format!("No branch of this session ends at entry {leaf}."));
            }
            agent.move_to(leaf, "another branch").map_err(|error| error.to_string())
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
        self.with_timeline(|agent, timeline| {
            Ok(Report::RewindPreview(agent.file_rewind(timeline, target)?.preview()))
        })
        .await
    }

    pub(crate) async fn report_changes(self: &Arc<Self>) -> Result<Report, String> {
        self.with_timeline(|agent, timeline| {
            let snapshots = &agent.shared.checkpoints.snapshots;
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
        let outcome = self.with_timeline(|agent, timeline| {
            finish_interrupted_rewind(&agent.shared.setup.places)?;
            work(agent, timeline)
        });
        let outcome = outcome.await;
        self.emit_status();
        outcome
    }

    async fn with_timeline<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &Timeline) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        self.shared.log_background_changes().await;
        let agent = self.clone();
        let read = move || {
            work(&agent, &Timeline::read(&agent.journal.reader().map_err(|error| error.to_string())?))
        };
        blocking(read).await
    }

    fn file_rewind(&self, timeline: &Timeline, target: RewindTarget) -> Result<FileRewind, String> {
        FileRewind::with(
            self.shared.checkpoints.snapshots.clone(),
            &self.shared.setup.places,
            timeline,
            target,
        )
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
        self.emit(history::of(&self.journal.reader()?));
        self.emit(Event::Todos(reached.todos.clone()));
        Ok(())
    }
}

impl Logbook for &Agent {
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
