//! Finds the files that a step moved in from where checkpoints do not reach, such as `build/` or the home folder.
//!
//! Such a file looks new, but undoing its creation would delete the only copy.

use std::collections::HashSet;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::leaf::Leaf;
use super::tree::Folder;

/// A file's birth is stamped by a clock that may lag by this much.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// The moves of one turn.
pub(super) struct Moves {
    turn_began: SystemTime,
    /// The inodes of the saved files that have left their paths.
    left: HashSet<u64>,
    /// During the present scan.
    came: Vec<(PathBuf, u64)>,
}

impl Default for Moves {
    fn default() -> Self {
        Self { turn_began: SystemTime::now(), left: HashSet::new(), came: Vec::new() }
    }
}

impl Moves {
    pub(super) fn note(&mut self, path: &Path, old: &Leaf, new: &Leaf) {
        if !old.is_same_file_as(new) {
            self.left.extend(old.saved_inode());
            self.came.extend(new.saved_inode().map(|inode| (path.to_owned(), inode)));
        }
    }

    pub(super) fn note_loss_of(&mut self, folder: &Folder) {
        self.left.extend(folder.leaves.iter().filter_map(|(_, leaf)| leaf.saved_inode()));
        folder.folders.iter().for_each(|(_, inner)| self.note_loss_of(inner));
    }

    /// Ends a scan. Returns the files that came from no saved path, and are older than the turn.
    pub(super) fn settle(&mut self) -> HashSet<PathBuf> {
        let is_old_and_only = |path: &PathBuf| {
            path.symlink_metadata().is_ok_and(|file| {
                crate::platform::lstat(path).is_ok_and(|it| it.links == 1)
                    && file.created().is_ok_and(|born| born + CLOCK_TICK < self.turn_began)
            })
        };
        let strangers = self.came.drain(..).filter(|(_, inode)| !self.left.contains(inode));
        strangers.map(|(path, _)| path).filter(is_old_and_only).collect()
    }
}
