//! Holds the files that baselines leave out, from just before a step destroys them.
//!
//! A hard link costs no time and no space, whatever the size. Where a copy is needed, the system makes it a
//! reflink if the file system can.

use std::fs;
use std::io;

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::store::{disk_of, entries, in_folder_of};
use super::{Identity, now};
use crate::platform;

/// Nothing younger is dropped for lack of room, as it is the only copy of something.
const SHORTEST_LIFE: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Vault(PathBuf);

/// What is about to happen to a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// It loses its name, so another name is enough to keep it.
    Unlinked,
    Overwritten,
}

impl Vault {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    fn path(&self, id: Identity) -> PathBuf {
        self.0.join(id.to_string())
    }

    /// A linked file that was written to through another name is no longer the one that was kept.
    pub(super) fn holds(&self, id: Identity) -> bool {
        Identity::at(&self.path(id)).is_some_and(|found| found.resembles(id))
    }

    /// Keeps the file `id` at `path`, by a copy only up to `copy_limit` bytes. Returns whether it is new here.
    pub(super) fn keep(&self, path: &Path, id: Identity, fate: Fate, copy_limit: u64) -> io::Result<bool> {
        let (kept, is_held) = (self.path(id), self.holds(id));
        let is_linked = Identity::at(&kept) == Some(id);
        if is_held && (fate == Fate::Unlinked || !is_linked) {
            return Ok(false);
        }
        if fate == Fate::Unlinked && in_folder_of(&kept, |_| fs::hard_link(path, &kept)).is_ok() {
            return Ok(true);
        }
        let (free, reserve) = disk_of(&self.0);
        if id.size() > copy_limit.min(free.saturating_sub(reserve / 2)) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let staged = in_folder_of(&kept, |folder| tempfile::NamedTempFile::new_in(folder))?.into_temp_path();
        copy(path, &staged)?;
        if Identity::at(path) != Some(id) {
            return Err(io::Error::other("it changed while it was being copied"));
        }
        staged.persist(kept)?;
        Ok(!is_held)
    }

    /// Makes the kept file appear at `path`, where nothing is yet.
    pub(super) fn restore(&self, id: Identity, path: &Path) -> io::Result<()> {
        let kept = self.path(id);
        fs::hard_link(&kept, path).or_else(|_| copy(&kept, path).and_then(|()| platform::sync(path)))
    }

    pub(super) fn release(&self, id: Identity) {
        // What cannot be removed now goes when it is old.
        let _ = fs::remove_file(self.path(id));
    }

    /// Releases the file if it is back in use, so that no program trips over a second link to it.
    pub(super) fn release_if_linked(&self, id: Identity) {
        if platform::lstat(&self.path(id)).is_ok_and(|kept| kept.links > 1) {
            self.release(id);
        }
    }

    pub(super) fn size(&self) -> u64 {
        self.files().iter().map(|(_, size, _)| size).sum()
    }

    /// Drops what is older than `age`, and then the oldest until the rest fits `capacity` and the disk.
    pub(super) fn prune(&self, age: Duration, capacity: u64) -> io::Result<()> {
        let files = self.files();
        let (free, reserve) = disk_of(&self.0);
        let size: u64 = files.iter().map(|(_, size, _)| size).sum();
        let mut excess = size.saturating_sub(capacity).max(reserve.saturating_sub(free));
        for (kept_at, size, path) in files {
            let life = Duration::from_micros(now().saturating_sub(kept_at));
            if life > age || excess > 0 && life > SHORTEST_LIFE {
                crate::file::unless_missing(fs::remove_file(path))?;
                excess = excess.saturating_sub(size);
            }
        }
        Ok(())
    }

    /// When each was kept, its size and its path, oldest first.
    fn files(&self) -> Vec<(u64, u64, PathBuf)> {
        let describe = |entry: fs::DirEntry| {
            let stamp = super::leaf::Stamp::at(&entry.path()).ok()?;
            Some((stamp.changed(), stamp.size, entry.path()))
        };
        let mut files: Vec<_> = entries(&self.0).filter_map(describe).collect();
        files.sort();
        files
    }
}

/// With the mode and the time of the last write.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let modified = from.symlink_metadata()?.modified()?;
    fs::copy(from, to)?;
    platform::open_to_touch(to)?.set_modified(modified)
}
