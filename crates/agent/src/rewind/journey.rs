//! One rewind or redo of files, from its preview to its entries in the log. All of it blocks.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nibiru_config::Places;
use nibiru_host::file::shown;
use nibiru_host::snapshot::{
    Applied, Outcome, Plan, PlannedFile, Resolution, Skipped, Snapshots, State, Step,
};
use nibiru_model::Content;
use nibiru_session::{Checkpoint, EntryId, Error, Log, Note, Record, SessionPaths, Source};
use serde::{Deserialize, Serialize};

use super::Timeline;
use crate::context::as_reminder;
use crate::{FilePlan, RewindPreview, UndoAction};

/// How many paths a preview's list of omissions, or a note to the model, names.
const MAX_NAMED: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RewindTarget {
    /// The files as they were before the prompt with this id.
    BeforePrompt(String),
    /// The files as they were before the last rewind.
    Redo,
}

pub struct Journey {
    snapshots: Arc<Snapshots>,
    places: Places,
    target: RewindTarget,
    checkpoints: Vec<Checkpoint>,
}

/// What a rewind or a redo did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Arrival {
    pub restored: Vec<PathBuf>,
    /// Each file that stays as it was, with the reason.
    pub left: Vec<String>,
}

/// Kept with the journal, so that another process can finish the job.
#[derive(Serialize, Deserialize)]
struct Errand {
    log: PathBuf,
    target: RewindTarget,
    /// Where the conversation goes back to, if it does.
    branch_from: Option<EntryId>,
}

/// A session's log, whether a running agent holds it or nobody does.
pub(super) trait Logbook {
    fn path(&self) -> PathBuf;
    fn write(&mut self, record: Record) -> Result<(), Error>;
    fn go_back_to(&mut self, entry: EntryId) -> Result<(), Error>;
}

impl Journey {
    /// For a session that is not running.
    pub fn new(places: &Places, timeline: &Timeline, target: RewindTarget) -> Result<Self, String> {
        Self::with(Arc::new(super::open_snapshots(places)), places, timeline, target)
    }

    pub(super) fn with(
        snapshots: Arc<Snapshots>,
        places: &Places,
        timeline: &Timeline,
        target: RewindTarget,
    ) -> Result<Self, String> {
        let checkpoints = match &target {
            RewindTarget::BeforePrompt(id) => {
                let turn = timeline
                    .find(id)
                    .ok_or_else(|| format!("This session has no prompt with the id {id}."))?;
                timeline.checkpoints[turn.first_checkpoint..].to_vec()
            }
            RewindTarget::Redo => {
                vec![timeline.last_rewind().ok_or("There is no rewind to take back.")?.clone().into()]
            }
        };
        Ok(Self { snapshots, places: places.clone(), target, checkpoints })
    }

    /// A file that changed only between steps, while a background command ran, is asked about like a conflict.
    pub fn preview(&self) -> RewindPreview {
        let sure = self.plan(|_| false);
        let uncertain = self.uncertain_paths();
        let shown = |file: &PlannedFile, action| {
            let uncertain = uncertain.contains(&*file.path);
            Some(FilePlan { change: file.preview.clone()?, action, uncertain })
        };
        let (mut files, mut skipped) = (Vec::new(), Vec::new());
        for file in &sure.files {
            match file.outcome {
                Outcome::Restore => files.extend(shown(file, UndoAction::Restore)),
                Outcome::Merge => files.extend(shown(file, UndoAction::Merge)),
                Outcome::Conflict => files.extend(shown(file, UndoAction::Conflict)),
                Outcome::CannotRestore(reason) => skipped.push(Skipped { path: file.path.clone(), reason }),
            }
        }
        for file in self.held_back(&sure) {
            match file.outcome {
                Outcome::CannotRestore(reason) => skipped.push(Skipped { path: file.path, reason }),
                _ => files.extend(shown(&file, UndoAction::Conflict)),
            }
        }

        let mut said = HashSet::new();
        let effects = self.checkpoints.iter().flat_map(|checkpoint| &checkpoint.not_undone);
        let mut not_undone: Vec<_> = effects.filter(|text| said.insert(*text)).cloned().collect();
        not_undone.extend(first_few(skipped.iter().map(|skipped| describe(skipped, &self.places))));
        let prompt_id =
            if let RewindTarget::BeforePrompt(id) = &self.target { id.clone() } else { String::new() };
        RewindPreview { prompt_id, files, not_undone }
    }

    /// Restores the files and logs that. Of the conflicts, only those in `overwrite` are restored.
    pub fn apply(&self, overwrite: &[PathBuf], log: &mut Log) -> Result<Arrival, String> {
        self.apply_to(overwrite, None, log)
    }

    pub(super) fn apply_to(
        &self,
        overwrite: &[PathBuf],
        branch_from: Option<EntryId>,
        log: &mut impl Logbook,
    ) -> Result<Arrival, String> {
        // A preview's paths are for display, so they are always UTF-8.
        let overwrite: HashSet<_> = overwrite.iter().map(|path| path.to_string_lossy()).collect();
        let is_chosen = |path: &Path| overwrite.contains(&path.to_string_lossy());
        let plan = self.plan(is_chosen);
        let errand = Errand { log: log.path(), target: self.target.clone(), branch_from };
        let uncertain = self.uncertain_paths();
        let kept = |file: &PlannedFile| {
            let why = if uncertain.contains(&*file.path) {
                "the change may be your own"
            } else {
                "you changed it too"
            };
            format!("{} ({why})", shown(&file.path, &self.places.start))
        };
        let held_back = self.held_back(&plan).into_iter().filter(|file| file.preview.is_some());
        let mut left: Vec<_> = held_back.map(|file| kept(&file)).collect();
        let resolve = |file: &PlannedFile| {
            if is_chosen(&file.path) {
                return Resolution::Restore;
            }
            left.push(kept(file));
            Resolution::Keep
        };
        let note = serde_json::to_string(&errand).unwrap_or_default();
        let applied = self
            .snapshots
            .apply(&plan, resolve, &note)
            .map_err(|error| format!("Nothing was restored: {error}."))?;
        let mut arrival = Arrival::of(&applied, &self.places);
        arrival.left.extend(left);
        errand.log(&applied.step, &arrival, log, &self.places).map_err(|error| error.to_string())?;
        applied.recorded().map_err(|error| error.to_string())?;
        Ok(arrival)
    }

    /// A change that may be the user's counts as the user's, unless its file `is_chosen`.
    fn plan(&self, is_chosen: impl Fn(&Path) -> bool) -> Plan {
        let step = |checkpoint: &Checkpoint| {
            let mut step = checkpoint.step.clone();
            step.changes.retain(|change| !change.uncertain || is_chosen(&change.path));
            step
        };
        self.snapshots.plan_undo(&self.checkpoints.iter().map(step).collect::<Vec<_>>())
    }

    /// The files that `plan` passes over because their every change may be the user's.
    fn held_back(&self, plan: &Plan) -> Vec<PlannedFile> {
        if !self.checkpoints.iter().flat_map(|it| &it.step.changes).any(|change| change.uncertain) {
            return Vec::new();
        }
        let listed: HashSet<_> = plan.files.iter().map(|file| &file.path).collect();
        self.plan(|_| true).files.into_iter().filter(|file| !listed.contains(&file.path)).collect()
    }

    /// Those that the user may have had a hand in. Without a copy of what a step left, nobody can tell.
    fn uncertain_paths(&self) -> HashSet<&Path> {
        let changes =
            self.checkpoints.iter().flat_map(|it| it.step.changes.iter().map(move |change| (it, change)));
        changes
            .filter(|(checkpoint, change)| {
                checkpoint.was_long || change.uncertain || matches!(change.after, State::Unsaved(_))
            })
            .map(|(_, change)| &*change.path)
            .collect()
    }
}

/// Finishes this folder's rewind that was killed half-way, if there is one. Without one it costs a `stat`.
pub fn finish_interrupted_rewind(places: &Places) -> Result<Option<Arrival>, String> {
    let snapshots = super::open_snapshots(places);
    let failed =
        |error: &dyn std::fmt::Display| format!("An interrupted rewind could not be finished: {error}");
    let Some(note) = snapshots.interrupted() else { return Ok(None) };
    // A session that has since been deleted takes no entry.
    let errand = serde_json::from_str::<Errand>(&note).ok().filter(|errand| errand.log.exists());
    let session = errand.as_ref().map(|errand| Log::resume(SessionPaths::of_log(errand.log.clone())));
    let session = session.transpose().map_err(|error| failed(&error))?;
    let Some(applied) = snapshots.finish_interrupted().map_err(|error| failed(&error))? else {
        return Ok(None);
    };
    let arrival = Arrival::of(&applied, places);
    if let Some((errand, (mut log, reader))) = errand.zip(session)
        && !Timeline::read(&reader).checkpoints.iter().any(|logged| logged.step.at == applied.step.at)
    {
        errand.log(&applied.step, &arrival, &mut log, places).map_err(|error| failed(&error))?;
    }
    applied.recorded().map_err(|error| failed(&error))?;
    Ok(Some(arrival))
}

impl Errand {
    fn log(
        &self,
        step: &Step,
        arrival: &Arrival,
        log: &mut impl Logbook,
        places: &Places,
    ) -> Result<(), Error> {
        if let Some(entry) = self.branch_from {
            log.go_back_to(entry)?;
        }
        let (record, verb) = match self.target.clone() {
            // It would only get in the way of a redo.
            RewindTarget::BeforePrompt(_) if step.is_empty() && self.branch_from.is_some() => return Ok(()),
            RewindTarget::BeforePrompt(prompt) => (Record::Rewind { prompt, step: step.clone() }, "undid"),
            RewindTarget::Redo => (Record::Redo { step: step.clone() }, "brought back"),
        };
        log.write(record)?;
        if self.branch_from.is_some() || arrival.restored.is_empty() {
            return Ok(());
        }
        let files = first_few(arrival.restored.iter().map(|path| shown(path, &places.start))).join(", ");
        let text = format!(
            "The user {verb} earlier changes to these files. Read them again before you rely on them: {files}"
        );
        let content = vec![Content::text(as_reminder(&text))];
        log.write(Record::Note(Note {
            source: Source::Reminder("rewind".into()),
            content,
            tells: Vec::new(),
        }))
    }
}

impl Arrival {
    fn of(applied: &Applied, places: &Places) -> Self {
        let files = applied.step.changes.iter().filter(|change| !change.is_of_folder());
        let left = applied.failed.iter().map(|(path, why)| format!("{} ({why})", shown(path, &places.start)));
        Self { restored: files.map(|change| change.path.clone()).collect(), left: left.collect() }
    }
}

impl std::fmt::Display for Arrival {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Restored {}.", nibiru_tools::counted(self.restored.len(), "file"))?;
        first_few(self.left.iter().cloned()).iter().try_for_each(|file| write!(f, "\nLeft as it is: {file}"))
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

pub(super) fn describe(skipped: &Skipped, places: &Places) -> String {
    format!("{} ({})", shown(&skipped.path, &places.start), skipped.reason)
}

fn first_few(items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = items.len().checked_sub(MAX_NAMED).filter(|&more| more > 0);
    items.take(MAX_NAMED).chain(more.map(|more| format!("{more} more"))).collect()
}
