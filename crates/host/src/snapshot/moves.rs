//! Finds the files that a step moved in from where checkpoints do not reach, such as `build/` or the home folder.
//!
//! Such a file looks new, but undoing its creation would delete the only copy.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::leaf::Leaf;
use super::tree::Folder;

/// A file's birth is stamped by a clock that may lag by this much.
const CLOCK_TICK: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct Moves {
    /// The inodes of the saved files that have left their paths.
    left: HashSet<u64>,
    came: Vec<(PathBuf, u64)>,
}

impl Moves {
    pub(super) fn note(&mut self, path: &Path, old: &Leaf, new: &Leaf) {
        let (old, new) = (old.saved_inode(), new.saved_inode());
        if old != new {
            self.left.extend(old);
            self.came.extend(new.map(|inode| (path.to_owned(), inode)));
        }
    }

    pub(super) fn note_loss_of(&mut self, folder: &Folder) {
        self.left.extend(folder.leaves.iter().filter_map(|(_, leaf)| leaf.saved_inode()));
        folder.folders.iter().for_each(|(_, inner)| self.note_loss_of(inner));
    }

    /// Those that came from no saved path, and were there before `turn_began`.
    pub(super) fn brought_in(self, turn_began: SystemTime) -> HashSet<PathBuf> {
        let is_old_and_only = |path: &PathBuf| {
            path.symlink_metadata().is_ok_and(|file| {
                file.nlink() == 1 && file.created().is_ok_and(|born| born + CLOCK_TICK < turn_began)
            })
        };
        let strangers = self.came.into_iter().filter(|(_, inode)| !self.left.contains(inode));
        strangers.map(|(path, _)| path).filter(is_old_and_only).collect()
    }
}
