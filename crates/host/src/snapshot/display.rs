//! Changes as people are shown them.

use std::collections::BTreeMap;

use std::path::Path;
use std::time::{Duration, Instant};

use super::Change;
use super::plan::Context;
use super::{Origin, Outcome, PlannedFile, Snapshots, State, Step};
use crate::file::{FileChange, Version, Versions};

const MAX_DIFFS: usize = 100;
const MAX_LISTED: usize = 10_000;
const MAX_DIFF_TIME: Duration = Duration::from_secs(1);

impl Snapshots {
    /// The step's edits to files and symlinks, the first 100 with their lines. They may quote ignored files, such as a `.env`.
    pub fn file_changes(&self, step: &Step) -> Vec<FileChange> {
        let mut differ = Differ::new(self);
        let mut edits: Vec<_> = step.changes.iter().filter(|change| change.origin.is_edit()).collect();
        // A thousand data files must not push the source files off the list.
        edits.sort_by_key(|change| change.before.id().or(change.after.id()).is_some());
        let changes =
            edits.into_iter().filter_map(|change| differ.diff(&change.path, &change.before, &change.after));
        changes.take(MAX_LISTED).collect()
    }

    /// What a file held before `change`. `None` if that was not saved, and `Some(None)` if there was no file.
    pub fn content_before(&self, change: &Change) -> Option<Option<Vec<u8>>> {
        match &change.before {
            State::Absent => Some(None),
            state => self.store.get(state.blob()?).ok().map(Some),
        }
    }

    /// What `steps` have contributed to the files as they are now, without anybody else's changes or git's.
    pub fn net_changes(&self, steps: Vec<Step>) -> Vec<FileChange> {
        let mut differ = Differ::new(self);
        self.plan_edits(&only_edits(steps))
            .filter_map(|file| differ.diff(&file.path, &file.target, &file.current))
            .collect()
    }

    /// As [`Self::net_changes`], with the whole files. `room` is for their bytes.
    ///
    /// With `keeps_history`, a file whose changes have been written over since is given as the steps found and left it.
    pub fn net_versions(&self, steps: Vec<Step>, keeps_history: bool, room: &mut u64) -> Vec<Versions> {
        let (steps, mut states) = (only_edits(steps), BTreeMap::new());
        for change in steps.iter().flat_map(|step| &step.changes).filter(|_| keeps_history) {
            states
                .entry(change.path.clone())
                .or_insert_with(|| (change.before.clone(), State::Absent, false))
                .1 = change.after.clone();
        }
        for file in self.plan_edits(&steps).filter(|file| !keeps_history || file.outcome != Outcome::Conflict)
        {
            states.insert(file.path, (file.target, file.current, true));
        }
        let mut version = |state: &State| match state {
            State::Absent => Version::Absent,
            _ if state.is_any_folder() => Version::Absent,
            State::File { blob, mode } if *room > 0 => Version::file(self.store.get(*blob).ok(), *mode, room),
            State::Symlink(target) => Version::Link(target.clone()),
            _ => Version::Unknown,
        };
        let changed = states.into_iter().filter(|(_, (before, after, _))| before != after);
        let versions = changed.map(|(path, (before, after, is_current))| Versions {
            path,
            before: version(&before),
            after: version(&after),
            is_current,
        });
        versions.filter(|it| (&it.before, &it.after) != (&Version::Absent, &Version::Absent)).collect()
    }

    fn plan_edits(&self, steps: &[Step]) -> impl Iterator<Item = PlannedFile> + use<> {
        let files = self.plan_files(steps, &Context { git: &[], is_elsewhere: &|_| false });
        files.into_iter().filter(|file| file.target != file.current)
    }
}

fn only_edits(mut steps: Vec<Step>) -> Vec<Step> {
    for step in &mut steps {
        step.changes.retain(|change| change.origin.is_edit());
        step.changes.iter_mut().for_each(|change| change.origin = Origin::Agent);
    }
    steps
}

/// Makes diffs until its budget is spent, and after that only says what kind each change is.
pub(super) struct Differ<'a> {
    snapshots: &'a Snapshots,
    diffs_left: usize,
    deadline: Instant,
}

impl<'a> Differ<'a> {
    pub(super) fn new(snapshots: &'a Snapshots) -> Self {
        Self { snapshots, diffs_left: MAX_DIFFS, deadline: Instant::now() + MAX_DIFF_TIME }
    }

    /// `None` for folders and for what was not saved.
    pub(super) fn diff(&mut self, path: &Path, from: &State, to: &State) -> Option<FileChange> {
        let is_readable = from.id().or(to.id()).is_none();
        let is_affordable = is_readable && self.diffs_left > 0 && Instant::now() < self.deadline;
        let content = |state: &State| match state {
            State::Absent | State::Directory { .. } => Ok(None),
            State::Unsaved(reason) => Err(*reason),
            State::LeftOut(folder) if state.is_any_folder() => Err(folder.reason),
            State::LeftOut(_) => Ok(Some(Vec::new())),
            _ if !is_affordable => Ok(Some(Vec::new())),
            State::File { blob, .. } => self.snapshots.store.get(*blob).map(Some),
            State::Symlink(target) => Ok(Some(target.clone().into_os_string().into_encoded_bytes())),
        };
        let (old, new) = (content(from).ok()?, content(to).ok()?);
        old.as_ref().or(new.as_ref())?;
        self.diffs_left = self.diffs_left.saturating_sub(1);
        Some(FileChange::between(&*path.to_string_lossy(), old.as_deref(), new.as_deref()))
    }
}
