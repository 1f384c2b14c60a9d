//! The life of a step that changes only files that it names, such as a file tool's call. It costs no scan.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::activity::{AnyPath, Entry, Note};
use super::leaf::Leaf;
use super::store::{Purpose, open_private};
use super::vault::Fate;
use super::{Identity, Snapshots, Step, now};
use crate::file::{Lock, real_path};

/// Files share this many locks.
const LOCKS: u16 = 1024;

/// A file tool's call under way.
#[must_use]
pub struct OpenWrite {
    /// The files, and the folders above them that are missing.
    before: BTreeMap<PathBuf, Leaf>,
    kept: Vec<Identity>,
    entry: Option<Entry>,
    /// Another session's edit between the two looks at a file would be recorded as this one's.
    _locks: Vec<Lock>,
}

impl Snapshots {
    /// Opens a step that changes only the files at `paths`, wherever they are and ignored or not.
    pub fn before_write(&self, paths: &[PathBuf]) -> OpenWrite {
        let paths: Vec<_> =
            paths.iter().map(|path| real_path(path).unwrap_or_else(|_| path.clone())).collect();
        let _locks = self.lock_files(&paths);
        self.store.settle();
        let with_missing_folders = |path: &PathBuf| -> Vec<PathBuf> {
            let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
            missing.chain([&**path]).map(Path::to_owned).collect()
        };
        let paths: Vec<_> = paths.iter().flat_map(with_missing_folders).collect();
        let entry = self.announce(&paths, false);
        let saver = self.saver(Purpose::Step);
        let before: BTreeMap<_, _> =
            paths.into_iter().map(|path| (path.clone(), Leaf::observe(&path, saver))).collect();
        let keep = |(path, leaf): (&PathBuf, &Leaf)| {
            let id = leaf.state.file_id()?;
            self.vault.keep(path, id, Fate::Overwritten, self.config.limits.kept_bytes).ok()?.then_some(id)
        };
        OpenWrite { kept: before.iter().filter_map(keep).collect(), before, entry, _locks }
    }

    pub fn after_write(&self, write: OpenWrite) -> Step {
        let saver = self.saver(Purpose::Step);
        let change =
            |(path, before): (&PathBuf, &Leaf)| before.change_to(&Leaf::observe(path, saver), path.clone());
        let step = self.step_of(write.before.iter().filter_map(change).collect());
        self.release_unneeded(write.kept, &step);
        self.conclude(&step, write.entry);
        step
    }

    /// Tells all sessions that these paths, and no others, are about to change.
    pub(super) fn announce(&self, paths: &[PathBuf], runs_git: bool) -> Option<Entry> {
        let at = now();
        let touch = |path: &PathBuf| Note::Touched { path: AnyPath(path.clone()), is_whole: false, at };
        let mut notes: Vec<_> =
            paths.iter().map(touch).chain([Note::Traced(true), Note::Began(at)]).collect();
        notes.extend(runs_git.then_some(Note::RunsGit));
        self.board.open(&common_folder(paths), &notes).ok()
    }

    /// Tells them what came of it.
    pub(super) fn conclude(&self, step: &Step, entry: Option<Entry>) {
        let paths: Vec<_> = step.changes.iter().map(|change| change.path.clone()).collect();
        let reach: Vec<_> =
            common_folder(&paths).into_iter().chain(step.git.iter().map(|it| it.root.clone())).collect();
        self.publish(
            step,
            entry.as_ref().map_or(0, |entry| entry.opened),
            &self.board.neighbours(entry.as_ref(), &reach),
        );
    }

    /// In a fixed order, so that two calls cannot wait for each other.
    fn lock_files(&self, paths: &[PathBuf]) -> Vec<Lock> {
        let number = |path: &PathBuf| {
            let [low, high, ..] = *blake3::hash(path.as_os_str().as_encoded_bytes()).as_bytes();
            u16::from_le_bytes([low, high]) % LOCKS
        };
        let open =
            |number: u16| open_private(&self.config.shared.join("locks").join(number.to_string())).ok();
        paths
            .iter()
            .map(number)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(open)
            .map(Lock::wait_for)
            .collect()
    }
}

/// The innermost folder or file that holds all of `paths`, if there are any.
fn common_folder(paths: &[PathBuf]) -> Vec<PathBuf> {
    let holds_all = |folder: &&Path| paths.iter().all(|path| path.starts_with(folder));
    paths
        .first()
        .and_then(|first| first.ancestors().find(holds_all))
        .map(Path::to_owned)
        .into_iter()
        .collect()
}
