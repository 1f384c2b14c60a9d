//! Keeps what one change would destroy, and notes the paths that no scan looks at.

use std::path::{Path, PathBuf};

use super::activity::{AnyPath, Note};
use super::leaf::Stamp;
use super::record::Progress;
use super::recorder::Recorder;
use super::store::entries;
use super::vault::Fate;
use super::{Reason, Snapshots, State, Touch, coverage, micros, now};
use crate::file::real_path;

/// A file that is written again and again is noted once in this many microseconds.
const NOTE_INTERVAL: u64 = 1_000_000;
/// A file that is only added to, such as a database, is worth a copy up to this part of `Limits::kept_bytes`.
const SHARE_FOR_MODIFIED: u64 = 4;
const TEMP_FOLDERS: &[&str] = &["/tmp", "/private/tmp", "/var/tmp", "/private/var/folders", "/dev"];

pub(super) struct Keeper<'a> {
    pub(super) snapshots: &'a Snapshots,
    pub(super) recorder: &'a Recorder,
    pub(super) step: &'a mut Progress,
    pub(super) may_link: bool,
}

impl Keeper<'_> {
    /// Tells other sessions. A command line may name a folder for all that is in it.
    pub(super) fn note(&mut self, touch: &Touch, is_named: bool) {
        let (paths, is_whole) = match touch {
            Touch::Modify(path) | Touch::Replace(path) => (vec![path], is_named && !path.exists()),
            Touch::Remove(path) => (vec![path], is_named),
            Touch::Move(from, to) => (vec![from, to], true),
        };
        let at = now();
        for path in paths {
            let known = self.step.doings.touched.get(path);
            if known.is_none_or(|(last, was_whole)| at > last + NOTE_INTERVAL || is_whole && !was_whole) {
                self.step.note(Note::Touched { path: AnyPath(path.clone()), is_whole, at });
            }
        }
    }

    /// Whether a rewind will be able to bring back what it destroys.
    pub(super) fn prepare(&mut self, touch: &Touch) -> bool {
        let limit = self.snapshots.config.limits.kept_bytes;
        match touch {
            Touch::Modify(path) => {
                self.keep(path, Fate::Overwritten, limit / SHARE_FOR_MODIFIED);
                true
            }
            Touch::Replace(path) => self.keep(path, Fate::Overwritten, limit),
            Touch::Remove(path) => self.keep_all(path),
            Touch::Move(from, to) => {
                let is_kept = to.is_dir() || self.keep(to, Fate::Unlinked, limit);
                // What cannot be followed is still there, so it is no loss.
                if is_kept && !self.is_made_by_step(from) {
                    self.follow_all(from, to);
                }
                is_kept
            }
        }
    }

    fn keep_all(&mut self, top: &Path) -> bool {
        let fate = if self.may_link { Fate::Unlinked } else { Fate::Overwritten };
        if !self.is_of_interest(top) {
            return self.keep(top, fate, 0);
        }
        let Some(paths) = self.walk(top) else {
            self.step.watched.before.entry(top.to_owned()).or_insert(State::Unsaved(Reason::TooManyFiles));
            return false;
        };
        let limit = self.snapshots.config.limits.kept_bytes;
        paths.iter().filter(|path| !self.keep(path, fate, limit)).count() == 0
    }

    fn follow_all(&mut self, from: &Path, to: &Path) {
        for old in self.walk(from).unwrap_or_default() {
            let new = match old.strip_prefix(from) {
                Ok(rest) if old != from => to.join(rest),
                _ => to.to_owned(),
            };
            let is_scanned = self.is_saved(&old) && self.is_in_scanned_folder(to);
            for path in [old, new].into_iter().filter(|_| !is_scanned) {
                let state = self.snapshots.glance(&path, false);
                self.step.watched.before.entry(path).or_insert(state);
            }
        }
    }

    /// `top` and all under it that is of interest, or `None` if that is too much.
    fn walk(&self, top: &Path) -> Option<Vec<PathBuf>> {
        let room = self.snapshots.config.limits.kept_entries.saturating_sub(self.step.watched.before.len());
        let (mut paths, mut waiting, mut unsaved) = (Vec::new(), vec![top.to_owned()], 0);
        while let Some(path) = waiting.pop() {
            let is_folder = path.symlink_metadata().is_ok_and(|about| about.is_dir());
            if is_folder && closed_because(&path).is_none() && !is_build_folder(self.recorder, &path) {
                waiting.extend(entries(&path).map(|entry| entry.path()));
            }
            unsaved += usize::from(!self.is_saved(&path) && !self.is_made_by_step(&path));
            if unsaved > room {
                return None;
            }
            paths.push(path);
        }
        Some(paths)
    }

    /// Whether what is at `path` is safe now.
    fn keep(&mut self, path: &Path, fate: Fate, copy_limit: u64) -> bool {
        if !self.is_of_interest(path) {
            self.note_loss_outside(path, fate);
            return true;
        }
        if self.is_saved(path) || self.is_made_by_step(path) || is_build_folder(self.recorder, path) {
            return true;
        }
        if !path.exists() && self.is_in_scanned_folder(path) {
            return true;
        }
        let saves = fate == Fate::Overwritten && !self.is_in_scanned_folder(path);
        let state = self.snapshots.glance(path, saves);
        let id = state.file_id();
        self.step.watched.before.entry(path.to_owned()).or_insert(state);
        let Some(id) = id else { return true };
        let kept = self.snapshots.vault.keep(path, id, fate, copy_limit);
        if matches!(kept, Ok(true)) {
            self.step.watched.kept.push(id);
        }
        kept.is_ok() || path.file_name().is_some_and(coverage::is_disposable)
    }

    /// Nothing is kept of what is outside the working directories, but a rewind must know that it is gone.
    fn note_loss_outside(&mut self, path: &Path, fate: Fate) {
        let home = self.snapshots.config.home.as_ref().and_then(|home| real_path(home).ok());
        let is_temporary = TEMP_FOLDERS.iter().any(|folder| path.starts_with(folder))
            && home.is_none_or(|home| !path.starts_with(home));
        let is_outside = !self.step.doings.reach.iter().any(|root| path.starts_with(root));
        if is_outside && !is_temporary && fate == Fate::Unlinked && path.symlink_metadata().is_ok() {
            self.step.watched.before.entry(path.to_owned()).or_insert(State::Unsaved(Reason::Outside));
        }
    }

    fn is_of_interest(&self, path: &Path) -> bool {
        path.parent().is_some_and(|folder| is_watched(self.recorder, folder))
    }

    /// Whether a scan has recorded this very file or folder.
    fn is_saved(&self, path: &Path) -> bool {
        let (Some((tree, relative)), Ok(stamp)) = (self.recorder.tree_of(path), Stamp::at(path)) else {
            return false;
        };
        let top = &tree.contents.top;
        match top.descend(relative) {
            (folder, rest) if rest.as_os_str().is_empty() => folder.state.is_directory(),
            _ => top.leaf(relative).is_some_and(|leaf| leaf.is_saved_as(stamp)),
        }
    }

    /// Whether the next scan will look at `path`, as far as is known.
    fn is_in_scanned_folder(&self, path: &Path) -> bool {
        let scanned = path.parent().and_then(|folder| self.recorder.tree_of(folder));
        scanned.is_some_and(|(tree, relative)| tree.contents.top.descend(relative).0.state.is_directory())
    }

    fn is_made_by_step(&self, path: &Path) -> bool {
        path.symlink_metadata()
            .and_then(|about| about.created())
            .is_ok_and(|born| micros(born) > self.step.since)
    }
}

/// Whether `folder` is in a working directory, and in no build folder, repository data or other worktree there.
pub(super) fn is_watched(recorder: &Recorder, folder: &Path) -> bool {
    let roots = recorder.roots();
    let Some(root) =
        roots.iter().filter(|root| folder.starts_with(root)).max_by_key(|root| root.as_os_str().len())
    else {
        return false;
    };
    let is_private =
        recorder.private.iter().any(|private| folder.starts_with(private) && !root.starts_with(private));
    let mut below_root = folder.ancestors().take_while(|above| above != root);
    !is_private
        && !below_root.any(|above| {
            !is_scanned(recorder, above)
                && (closed_because(above).is_some() || is_build_folder(recorder, above))
        })
}

fn known_state<'a>(recorder: &'a Recorder, folder: &Path) -> Option<&'a State> {
    let (tree, relative) = recorder.tree_of(folder)?;
    let (known, rest) = tree.contents.top.descend(relative);
    rest.as_os_str().is_empty().then_some(&known.state)
}

fn is_scanned(recorder: &Recorder, folder: &Path) -> bool {
    known_state(recorder, folder).is_some_and(State::is_directory)
}

/// By what the last scan found, which knew the ignore rules.
fn is_build_folder(recorder: &Recorder, folder: &Path) -> bool {
    known_state(recorder, folder).and_then(State::unsaved) == Some(Reason::BuildFolder)
}

/// Why nothing inside a folder is ever recorded, whatever the ignore rules say.
pub(super) fn closed_because(folder: &Path) -> Option<Reason> {
    coverage::admit(folder, false, 0, &Default::default()).err()
}
