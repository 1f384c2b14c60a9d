//! Brings a tree up to date with the disk: one `stat` a file, and a listing only of folders whose stat changed.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rayon::prelude::*;

use super::coverage::{self, Rules};
use super::leaf::{Leaf, Saver, Stamp};
use super::moves::Moves;
use super::tree::Folder;
use super::watch::{Watch, Watcher};
use super::{Change, Identity, Limits, Reason, State};
use crate::lock;
use crate::platform::{Kind, OpenFolder};

/// A folder that is covered stays so while it grows by this much at a time, even in a tree at its limit.
const GROWTH_ALLOWANCE: usize = 1000;
/// Below about this many `stat` calls, waking other threads costs more than it saves.
const PARALLEL_WORK: usize = 500;
/// Guesses, in `stat` calls, at the cost of what has not been seen before.
const NEW_FILE_WORK: usize = 10;
const NEW_FOLDER_WORK: usize = 100;

pub(super) struct Scan<'a> {
    pub(super) saver: Saver<'a>,
    pub(super) limits: &'a Limits,
    pub(super) private: &'a [PathBuf],
    pub(super) is_stopped: &'a AtomicBool,
    pub(super) watcher: Option<&'a Watcher>,
    /// With this, a watched folder that is not among them is taken to be unchanged.
    pub(super) touched: Option<&'a HashSet<Watch>>,
    /// Decides anew what is left out. Other scans keep earlier decisions, so a step that edits `.gitignore`
    /// does not seem to create or delete files.
    pub(super) reviews: bool,
    pub(super) entries: AtomicUsize,
    pub(super) changes: Mutex<Vec<Change>>,
    pub(super) moves: &'a Mutex<Moves>,
    /// Whether the tree differs from before, if only in a stamp.
    pub(super) is_altered: AtomicBool,
}

/// Where a folder stands in the walk.
#[derive(Clone, Copy)]
struct Place<'a> {
    path: &'a Path,
    depth: usize,
    outer_rules: Option<&'a Rules<'a>>,
    is_in_ignored: bool,
    /// False where the earlier contents are unknown, so that nothing counts as created.
    records: bool,
    /// A folder above was swapped for another, so the watches below it are on the wrong folders.
    is_displaced: bool,
}

impl Scan<'_> {
    pub(super) fn run(&self, root: &mut Folder, path: &Path, records: bool) {
        self.entries.store(root.entries, Relaxed);
        self.visit(
            root,
            Place { path, depth: 0, outer_rules: None, is_in_ignored: false, records, is_displaced: false },
        );
    }

    fn visit(&self, folder: &mut Folder, mut place: Place) {
        let is_left_out = folder.state.unsaved().is_some_and(|reason| reason != Reason::Unreadable);
        if is_left_out && !self.reviews || self.is_stopped.load(Relaxed) {
            return;
        }
        let rules = Rules::new(place.path, place.outer_rules);
        let is_untouched =
            folder.watch.zip(self.touched).is_some_and(|(watch, touched)| !touched.contains(&watch));
        if !is_untouched || place.is_displaced {
            let (before, inode) = (folder.state.clone(), folder.stamp.inode);
            let inside = Place { records: place.records && before.unsaved().is_none(), ..place };
            let after =
                self.refresh(folder, inside, &rules).unwrap_or_else(|reason| left_out(place.path, reason));
            match after.unsaved() {
                None if after == State::Absent => self.record_loss_of_contents(folder, place),
                Some(Reason::TooManyFiles | Reason::BuildFolder) => self.record_last_look(folder, inside),
                _ => {}
            }
            if !after.is_directory() {
                *folder = Folder::default();
            }
            if before != after {
                self.record(place, || Some(Change::new(place.path.to_owned(), before, after.clone())));
            }
            folder.state = after;
            place = Place { is_displaced: place.is_displaced || folder.stamp.inode != inode, ..inside };
        }

        let work_of =
            |inner: &Folder| if inner.state == State::Absent { NEW_FOLDER_WORK } else { inner.entries };
        let work = folder.folders.iter().map(|(_, inner)| work_of(inner)).sum();
        let (depth, is_in_ignored) = (place.depth + 1, folder.is_ignored);
        for_each(&mut folder.folders, work, |(name, inner)| {
            let path = &place.path.join(name);
            self.visit(inner, Place { path, depth, outer_rules: Some(&rules), is_in_ignored, ..place });
        });
        folder.entries =
            folder.leaves.len() + folder.folders.iter().map(|(_, inner)| inner.entries + 1).sum::<usize>();
    }

    /// Updates the folder's own entries, and returns its state.
    fn refresh(&self, folder: &mut Folder, place: Place, rules: &Rules) -> Result<State, Reason> {
        let handle = match OpenFolder::at(place.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(State::Absent),
            other => other.map_err(|_| Reason::Unreadable)?,
        };
        if self.reviews || !folder.state.is_directory() {
            folder.is_ignored = self.admit(place)?;
        }
        let stat = || Stamp::of(handle.stat()).map_err(|_| Reason::Unreadable);
        let mut stamp = stat()?;
        if let Some(watcher) =
            self.watcher.filter(|_| folder.watch.is_none() || stamp != folder.stamp || !folder.is_settled)
        {
            folder.watch = watcher.watch(place.path);
            // Only what happens from here on is reported.
            stamp = stat()?;
        }
        let mut work = folder.leaves.len();
        if stamp != folder.stamp || !folder.is_settled {
            (folder.stamp, folder.is_settled) = (stamp, stamp.is_settled());
            work += self.relist(folder, &handle, place)? * NEW_FILE_WORK;
        }
        let is_ignored = |path: &Path| folder.is_ignored || rules.ignores(path, false);
        for_each(&mut folder.leaves, work, |(name, leaf)| {
            self.refresh_leaf(leaf, name, &handle, place, is_ignored)
        });
        Ok(State::Directory { mode: stamp.permissions() })
    }

    /// Whether the folder is ignored, or why it is left out.
    fn admit(&self, place: Place) -> Result<bool, Reason> {
        let Some(rules) = place.outer_rules else { return Ok(false) };
        let is_ignored = place.is_in_ignored || rules.ignores(place.path, true);
        coverage::admit(place.path, is_ignored, place.depth, self.limits)
    }

    /// Gives the folder the names that are on disk, new ones as absent. Returns by how many it grew.
    fn relist(&self, folder: &mut Folder, handle: &OpenFolder, place: Place) -> Result<usize, Reason> {
        let known = folder.leaves.len() + folder.folders.len();
        let allowance = if folder.state.is_directory() { GROWTH_ALLOWANCE } else { 0 };
        let room = self.limits.entries.saturating_sub(self.entries.load(Relaxed)).max(allowance);
        let limit = if folder.is_ignored { self.limits.ignored_entries } else { usize::MAX };
        let mut names = list(handle, limit.min(known + room))?;
        for private in self.private.iter().filter(|private| private.parent() == Some(place.path)) {
            names.retain(|(name, _)| !private.ends_with(name));
        }
        let growth = names.len().saturating_sub(known);
        self.entries.fetch_add(growth, Relaxed);
        self.is_altered.store(true, Relaxed);

        let mut leaves: HashMap<_, _> = folder.leaves.drain(..).collect();
        let mut folders: HashMap<_, _> = folder.folders.drain(..).collect();
        for (name, is_folder) in names {
            if is_folder {
                folder.folders.push(folders.remove_entry(&name).unwrap_or_else(|| (name, Folder::default())));
            } else {
                folder.leaves.push(leaves.remove_entry(&name).unwrap_or_else(|| (name, Leaf::default())));
            }
        }
        folder.leaves.shrink_to_fit();
        folder.folders.shrink_to_fit();
        let gone =
            Folder { leaves: Vec::from_iter(leaves), folders: Vec::from_iter(folders), ..Folder::default() };
        self.record_loss_of_contents(&gone, place);
        Ok(growth)
    }

    fn refresh_leaf(
        &self,
        leaf: &mut Leaf,
        name: &OsStr,
        folder: &OpenFolder,
        place: Place,
        is_ignored: impl Fn(&Path) -> bool,
    ) {
        let stamp = Stamp::of(folder.lstat(name));
        let deserves_retry = self.reviews && leaf.state.unsaved().is_some();
        if stamp.is_ok_and(|stamp| leaf.is_current(stamp)) && !deserves_retry || self.is_stopped.load(Relaxed)
        {
            return;
        }
        let path = place.path.join(name);
        let size = stamp.map_or(0, |stamp| stamp.size);
        let saver =
            Saver { file_bytes: coverage::size_limit(size, || is_ignored(&path), self.limits), ..self.saver };
        // A file that has turned into a folder since the listing is found by the next one.
        let stamp =
            stamp.and_then(
                |stamp| if stamp.kind() == Kind::Folder { Err(ErrorKind::NotFound) } else { Ok(stamp) },
            );
        let new = leaf.renewed(&path, stamp, saver);
        if !deserves_retry || new.state != leaf.state || !stamp.is_ok_and(|stamp| leaf.is_current(stamp)) {
            self.record(place, || {
                lock(self.moves).note(&path, leaf, &new);
                leaf.change_to(&new, path)
            });
            *leaf = new;
        }
    }

    fn record_loss_of_contents(&self, folder: &Folder, place: Place) {
        folder.walk(place.path, &mut |parent, name, state| {
            self.record(place, || Some(Change::new(parent.join(name), state.clone(), State::Absent)));
        });
        if place.records {
            lock(self.moves).note_loss_of(folder);
        }
    }

    /// A folder that the step has taken past a limit still accounts for the files that it was known to hold.
    fn record_last_look(&self, folder: &Folder, place: Place) {
        folder.walk(place.path, &mut |parent, name, state| {
            self.record(place, || {
                let path = parent.join(name);
                let now = Leaf::observe(&path, self.saver).into_one_of(&path, [state]);
                (now != *state).then(|| Change::new(path, state.clone(), now))
            });
        });
    }

    fn record(&self, place: Place, change: impl FnOnce() -> Option<Change>) {
        self.is_altered.store(true, Relaxed);
        if let Some(change) = place.records.then(change).flatten() {
            lock(&self.changes).push(change);
        }
    }
}

/// Another worktree is never moved, so it needs no identity.
fn left_out(folder: &Path, reason: Reason) -> State {
    let may_move = matches!(reason, Reason::Repository | Reason::BuildFolder | Reason::TooManyFiles);
    State::left_out(may_move.then(|| Identity::at(folder)).flatten(), reason)
}

/// Each name in a folder, in order, and whether it is a folder itself.
fn list(folder: &OpenFolder, limit: usize) -> Result<Vec<(OsString, bool)>, Reason> {
    let listed = folder.entries().and_then(|entries| entries.take(limit.saturating_add(1)).collect());
    let mut names: Vec<_> = listed.map_err(|_| Reason::Unreadable)?;
    if names.len() > limit {
        return Err(Reason::TooManyFiles);
    }
    names.sort_unstable();
    Ok(names)
}

fn for_each<T: Send>(items: &mut [T], work: usize, action: impl Fn(&mut T) + Send + Sync) {
    if work < PARALLEL_WORK {
        items.iter_mut().for_each(action)
    } else {
        items.par_iter_mut().for_each(action)
    }
}
