//! Extends a step to what scans leave out, from word of each change before it is made. The word comes from the
//! sandbox, or else from the command line.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only the Linux sandbox reports to it"))]

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use serde::{Deserialize, Serialize};

use super::activity::Note;
use super::keeper::{Keeper, closed_because, is_watched};
use super::leaf::{Leaf, Saver, Stamp};
use super::record::Progress;
use super::recorder::{Found, Recorder};
use super::step::any_path;
use super::store::Purpose;
use super::{Change, Hints, Identity, OpenStep, Origin, Reason, Snapshots, State, Step};
use crate::file::real_path;
use crate::lock;
use crate::platform::Kind;

/// A change that is about to be made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Touch {
    /// It is made, or written to with what it holds left in place.
    Modify(#[serde(with = "any_path")] PathBuf),
    /// What it holds is overwritten.
    Replace(#[serde(with = "any_path")] PathBuf),
    Remove(#[serde(with = "any_path")] PathBuf),
    Move(#[serde(with = "any_path")] PathBuf, #[serde(with = "any_path")] PathBuf),
}

/// The paths of one step that no scan looks at, each with what was there first.
#[derive(Default)]
pub(super) struct Watched {
    pub(super) before: BTreeMap<PathBuf, State>,
    /// What the step has put in the vault.
    pub(super) kept: Vec<Identity>,
}

/// Hears from the sandbox what one step is about to change.
#[derive(Clone)]
pub struct Witness {
    snapshots: Arc<Snapshots>,
    step: Weak<Mutex<Progress>>,
    /// Nobody approved the command, so it may destroy only what can be brought back.
    must_keep: bool,
}

impl Witness {
    /// All that the step changes in watched folders will be reported.
    pub(crate) fn begin(&self) {
        if let Some(step) = self.step.upgrade() {
            lock(&step).note(Note::Traced(true));
        }
    }

    /// The sandbox lets the step's git write to a repository.
    pub(crate) fn writes_repository(&self) {
        if let Some(step) = self.step.upgrade() {
            lock(&step).note(Note::WritesRepository);
        }
    }

    /// Whether changes directly inside `folder` are of interest.
    pub(crate) fn watches(&self, folder: &Path) -> bool {
        is_watched(&self.snapshots.recorder(), folder)
    }

    /// Whether the change may go ahead.
    pub(crate) fn allows(&self, touch: &Touch) -> bool {
        let Some(step) = self.step.upgrade() else { return true };
        let recorder = &self.snapshots.recorder();
        let keeper =
            &mut Keeper { snapshots: &self.snapshots, recorder, step: &mut lock(&step), may_link: true };
        keeper.note(touch, false);
        keeper.prepare(touch) || !self.must_keep
    }
}

impl Snapshots {
    pub fn witness(self: &Arc<Self>, step: &OpenStep, must_keep: bool) -> Witness {
        Witness { snapshots: self.clone(), step: Arc::downgrade(&step.0), must_keep }
    }

    /// Prepares for a change that a command line names.
    pub(super) fn expect(&self, recorder: &Recorder, step: &mut Progress, touch: &Touch, hints: &Hints) {
        let Some(touch) = &touch.resolved().filter(|_| !hints.is_witnessed) else { return };
        // gzip and its like refuse a file that has another link.
        let is_rewritten_too = |removed: &PathBuf| {
            let replaced = hints.touches.iter().filter(|other| matches!(other, Touch::Replace(_)));
            let mut others = replaced.filter_map(Touch::resolved);
            others.any(|other| matches!(other, Touch::Replace(path) if path.starts_with(removed)))
        };
        let may_link = !matches!(touch, Touch::Remove(path) if is_rewritten_too(path));
        let keeper = &mut Keeper { snapshots: self, recorder, step, may_link };
        keeper.note(touch, true);
        keeper.prepare(touch);
    }

    /// Adds what has become of the watched paths to what the scans `found`.
    pub(super) fn with_watched(
        &self,
        mut found: BTreeMap<PathBuf, Found>,
        watched: &mut Watched,
        at: u64,
    ) -> Vec<Found> {
        let accounted: HashSet<_> = watched.before.values().filter_map(State::file_id).collect();
        for (path, before) in std::mem::take(&mut watched.before) {
            let is_of_left_out_folder =
                |change: &Change| change.before.folder_id().or(change.after.folder_id()).is_some();
            if found.get(&path).is_some_and(|scanned| !is_of_left_out_folder(&scanned.change)) {
                continue;
            }
            let after = self.glance(&path, before.blob().is_some());
            let is_unchanged = match before {
                State::Unsaved(_) => after != State::Absent,
                _ => before == after || before.id().is_some() && before.id() == Identity::at(&path),
            };
            if !is_unchanged {
                let change = Change::new(path.clone(), before, after);
                found.insert(path, Found { change, first_seen: at, is_untraceable: false });
            }
        }
        // It is known where these came from, so they can go back.
        for Found { change, .. } in found.values_mut().filter(|it| it.change.origin == Origin::OnlyCopy) {
            if Identity::at(&change.path).is_some_and(|id| accounted.contains(&id)) {
                change.origin = Origin::Agent;
            }
        }
        found.into_values().collect()
    }

    pub(super) fn release_unneeded(&self, kept: Vec<Identity>, step: &Step) {
        let needed: HashSet<_> = step.changes.iter().filter_map(|change| change.before.id()).collect();
        for id in kept.into_iter().filter(|id| !needed.contains(id)) {
            self.vault.release(id);
        }
    }

    /// What is at `path`. A file is only identified, unless it is small and `saves` is set.
    pub(super) fn glance(&self, path: &Path, saves: bool) -> State {
        match Stamp::at(path).map(|stamp| (stamp.kind(), stamp)) {
            Ok((Kind::File, stamp)) if !saves => State::left_out(Some(stamp.id()), Reason::TooLarge),
            Ok((Kind::Folder, _)) if let Some(reason) = closed_because(path) => {
                State::left_out(Identity::at(path).filter(|_| reason != Reason::Worktree), reason)
            }
            _ => {
                let file_bytes = self.config.limits.ignored_file_bytes;
                Leaf::observe(path, Saver { file_bytes, ..self.saver(Purpose::Step) }).state
            }
        }
    }
}

impl Touch {
    /// With no symlink above a path. A write goes through one at its end too.
    fn resolved(&self) -> Option<Self> {
        let entry = |path: &PathBuf| match path.file_name() {
            Some(name) => Some(real_path(path.parent()?).ok()?.join(name)),
            None => real_path(path).ok(),
        };
        Some(match self {
            Self::Modify(path) => Self::Modify(real_path(path).ok()?),
            Self::Replace(path) => Self::Replace(real_path(path).ok()?),
            Self::Remove(path) => Self::Remove(entry(path)?),
            Self::Move(from, to) => Self::Move(entry(from)?, entry(to)?),
        })
    }
}
