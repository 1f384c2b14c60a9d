//! One rewind or redo of files, from its plan to its entries in the log. All of it blocks.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use nibiru_config::Places;
use nibiru_host::file::shown;
use nibiru_host::snapshot::{Applied, GitPlan, Outcome, Plan, PlannedFile, Resolution, Snapshots, Step};
use nibiru_model::Content;
use nibiru_protocol::words::first_few;
use nibiru_protocol::{Restored, RewindChoices};
use nibiru_session::{EntryId, Error, Leftover, Log, Note, Record, SessionPaths, Source};
use serde::{Deserialize, Serialize};

use crate::text::as_reminder;
use crate::{Timeline, snapshots};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RewindTarget {
    /// The files as they were before the prompt with this id.
    BeforePrompt(String),
    /// The files as they were before the last rewind.
    Redo,
}

pub struct FileRewind {
    snapshots: Arc<Snapshots>,
    pub(super) places: Places,
    pub(super) target: RewindTarget,
    steps: Vec<Step>,
    /// What the steps did that restoring files does not take back, such as `git push`.
    pub(super) lasting: Vec<String>,
    pub(super) git: Vec<GitPlan>,
}

/// Kept with the journal, so that another process can finish the job.
#[derive(Serialize, Deserialize)]
struct Purpose {
    log: PathBuf,
    target: RewindTarget,
    /// Where the conversation goes back to, if it does.
    branch_from: Option<EntryId>,
    #[serde(default)]
    left: Vec<Leftover>,
}

/// A session's log, whether a running agent holds it or nobody does.
pub(super) trait Logbook {
    fn path(&self) -> PathBuf;
    fn write(&mut self, record: Record) -> Result<(), Error>;
    fn go_back_to(&mut self, entry: EntryId) -> Result<(), Error>;
}

impl FileRewind {
    /// For a session that is not running.
    pub fn new(places: &Places, timeline: &Timeline, target: RewindTarget) -> Result<Self, String> {
        Self::with(Arc::new(snapshots::open_snapshots(places)), places, timeline, target)
    }

    pub(super) fn with(
        snapshots: Arc<Snapshots>,
        places: &Places,
        timeline: &Timeline,
        target: RewindTarget,
    ) -> Result<Self, String> {
        let (mut steps, mut lasting) = (Vec::new(), Vec::<String>::new());
        match &target {
            RewindTarget::BeforePrompt(id) => {
                let checkpoints = &timeline.checkpoints[timeline.require(id)?.first_checkpoint..];
                steps.extend(checkpoints.iter().map(|checkpoint| checkpoint.step.clone()));
                let mut said = HashSet::new();
                lasting.extend(
                    checkpoints.iter().flat_map(|it| &it.not_undone).filter(|it| said.insert(*it)).cloned(),
                );
            }
            RewindTarget::Redo if timeline.last_rewind().is_empty() => {
                return Err("There is no rewind to take back.".into());
            }
            RewindTarget::Redo => steps.extend(timeline.last_rewind().into_iter().cloned()),
        }
        snapshots.relocate(&mut steps).map_err(|root| {
            format!(
                "The session worked in {}, which is gone. If you moved it, run this in its new place.",
                root.display()
            )
        })?;
        let mut git = snapshots.plan_git(&steps);
        // A push to an address leaves no trace in the repository.
        if let Some(push) =
            lasting.iter().find(|it| it.starts_with("git ") && it.split(' ').any(|word| word == "push"))
        {
            for plan in git.iter_mut().filter(|plan| plan.way_back.is_ok()) {
                plan.way_back = Err(format!("`{push}` may have published it"));
            }
        }
        Ok(Self { snapshots, places: places.clone(), target, steps, lasting, git })
    }

    /// A redo always returns to the state that git had.
    pub(super) fn moves_git(&self, is_chosen: bool) -> bool {
        is_chosen || self.target == RewindTarget::Redo
    }

    pub(super) fn plan(&self, with_git: bool) -> Plan {
        let git = self.git.iter().filter(|_| with_git).filter_map(|plan| plan.way_back.clone().ok());
        self.snapshots.plan_undo(&self.steps, git.collect())
    }

    /// Restores the files and logs that.
    pub fn apply(&self, choices: &RewindChoices, log: &mut Log) -> Result<Restored, String> {
        self.apply_to(choices, None, log)
    }

    pub(super) fn apply_to(
        &self,
        choices: &RewindChoices,
        branch_from: Option<EntryId>,
        log: &mut impl Logbook,
    ) -> Result<Restored, String> {
        let with_git = self.moves_git(choices.git);
        let plan = self.plan(with_git);
        // A preview's paths are for display, so they are always UTF-8.
        let overwrite: HashSet<_> =
            choices.overwrite.iter().flatten().map(|path| path.to_string_lossy()).collect();
        let is_chosen = |file: &PlannedFile| overwrite.contains(&file.path.to_string_lossy());
        let is_kept = |file: &&PlannedFile| {
            file.outcome == Outcome::Conflict && file.preview.is_some() && !is_chosen(file)
        };
        let kept: Vec<_> = plan.files.iter().filter(is_kept).map(|file| self.with_reason(file)).collect();

        let mut left = Vec::new();
        left.extend((choices.overwrite.is_none() && !kept.is_empty()).then_some(Leftover::Questions));
        left.extend((!with_git && !self.git.is_empty()).then_some(Leftover::Git));
        let purpose = Purpose { log: log.path(), target: self.target.clone(), branch_from, left };
        let resolve =
            |file: &PlannedFile| if is_chosen(file) { Resolution::Restore } else { Resolution::Keep };
        let applied =
            (self.snapshots.apply(&plan, resolve, &serde_json::to_string(&purpose).unwrap_or_default()))
                .map_err(|error| format!("No file was restored: {error}."))?;

        let mut restored = Restored { kept, ..restored_by(&applied, &self.places) };
        restored
            .failed
            .extend(plan.files.iter().filter(|file| file.is_loss).map(|file| self.with_reason(file)));
        for plan in self.git.iter().filter(|_| with_git) {
            let list = if plan.way_back.is_ok() { &mut restored.git } else { &mut restored.failed };
            list.push(self.describe_git(plan));
        }
        purpose.log(&applied, &restored, log, &self.places).map_err(|error| error.to_string())?;
        applied.recorded().map_err(|error| error.to_string())?;
        Ok(restored)
    }
}

/// Finishes this folder's rewind that was killed half-way, if there is one. Without one it costs a `stat`.
pub fn finish_interrupted_rewind(places: &Places) -> Result<Option<Restored>, String> {
    let snapshots = snapshots::open_snapshots(places);
    let failed =
        |error: &dyn std::fmt::Display| format!("An interrupted rewind could not be finished: {error}");
    let Some(note) = snapshots.interrupted() else { return Ok(None) };
    // A session that has since been deleted takes no entry.
    let purpose = serde_json::from_str::<Purpose>(&note).ok().filter(|purpose| purpose.log.exists());
    let session = purpose.as_ref().map(|purpose| Log::resume(SessionPaths::of_log(purpose.log.clone())));
    let session = session.transpose().map_err(|error| failed(&error))?;
    let Some(applied) = snapshots.finish_interrupted().map_err(|error| failed(&error))? else {
        return Ok(None);
    };
    let restored = restored_by(&applied, places);
    if let Some((purpose, (mut log, reader))) = purpose.zip(session)
        && !Timeline::read(&reader).checkpoints.iter().any(|logged| logged.step.at == applied.step.at)
    {
        purpose.log(&applied, &restored, &mut log, places).map_err(|error| failed(&error))?;
    }
    applied.recorded().map_err(|error| failed(&error))?;
    Ok(Some(restored))
}

impl Purpose {
    fn log(
        self,
        applied: &Applied,
        restored: &Restored,
        log: &mut impl Logbook,
        places: &Places,
    ) -> Result<(), Error> {
        if let Some(entry) = self.branch_from {
            log.go_back_to(entry)?;
        }
        let (step, mut left) = (applied.step.clone(), self.left);
        left.extend((!applied.failed.is_empty()).then_some(Leftover::Failures));
        let (record, verb) = match self.target {
            // It would only get in the way of a redo.
            RewindTarget::BeforePrompt(_) if step.is_empty() && self.branch_from.is_some() => return Ok(()),
            RewindTarget::BeforePrompt(prompt) => (Record::Rewind { prompt, step, left }, "undid"),
            RewindTarget::Redo => (Record::Redo { step, left }, "brought back"),
        };
        log.write(record)?;
        let mut sentences = Vec::new();
        if !restored.files.is_empty() {
            let files = first_few(restored.files.iter().map(|path| shown(path, &places.start))).join(", ");
            sentences.push(format!(
                "The user {verb} earlier changes to these files. Read them again before you rely on them: {files}"
            ));
        }
        if !applied.step.git.is_empty() {
            sentences.push(format!(
                "The user {verb} earlier git commands. Check the branch and the status before you use git."
            ));
        }
        if self.branch_from.is_some() || sentences.is_empty() {
            return Ok(());
        }
        let content = vec![Content::text(as_reminder(&sentences.join("\n")))];
        log.write(Record::Note(Note {
            source: Source::Reminder("rewind".into()),
            content,
            tells: Vec::new(),
        }))
    }
}

fn restored_by(applied: &Applied, places: &Places) -> Restored {
    let files = applied.step.changes.iter().filter(|change| !change.is_of_folder());
    let failed = applied.failed.iter().map(|(path, why)| format!("{} ({why})", shown(path, &places.start)));
    Restored {
        files: files.map(|change| change.path.clone()).collect(),
        failed: failed.collect(),
        ..Restored::default()
    }
}

impl Logbook for Log {
    fn path(&self) -> PathBuf {
        self.paths().log().to_owned()
    }

    fn write(&mut self, record: Record) -> Result<(), Error> {
        self.append(record).map(drop)
    }

    fn go_back_to(&mut self, entry: EntryId) -> Result<(), Error> {
        self.branch(entry, "rewind").map(drop)
    }
}
