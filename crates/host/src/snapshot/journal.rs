//! The record of a rewind under way, from which one that was killed can be finished. A project has one at most.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::store::open_private;
use super::{Snapshots, Step};
use crate::file::{self, real_path, unless_missing};
use crate::platform::Advisory;

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) note: String,
    /// What the rewind is to do.
    pub(super) step: Step,
}

/// Holds the lock, which a killed process gives up.
#[derive(Debug)]
pub(super) struct Journal {
    path: PathBuf,
    lock: File,
}

impl Snapshots {
    pub(super) fn journal_path(&self) -> PathBuf {
        let project = self.config.roots.first().and_then(|root| real_path(root).ok());
        self.store.path_for("journals", &project.unwrap_or_default())
    }
}

impl Journal {
    pub(super) fn lock(path: PathBuf) -> io::Result<Self> {
        let lock = open_private(&path.with_extension("lock"))?;
        // A file system without locks still gets its journal.
        if let Err(TryLockError::WouldBlock) = lock.try_hold() {
            return Err(io::Error::new(ErrorKind::ResourceBusy, "another rewind of this project is running"));
        }
        Ok(Self { path, lock })
    }

    pub(super) fn read(&self) -> io::Result<Option<Entry>> {
        let damaged =
            |error| io::Error::other(format!("{} is damaged ({error}); delete it", self.path.display()));
        unless_missing(fs::read(&self.path))?
            .map(|bytes| serde_json::from_slice(&bytes).map_err(damaged))
            .transpose()
    }

    pub(super) fn write(&self, entry: &Entry) -> io::Result<()> {
        file::write_private(&self.path, &serde_json::to_vec(entry)?)
    }

    pub(super) fn remove(self) -> io::Result<()> {
        fs::remove_file(&self.path)
    }
}

impl Drop for Journal {
    /// Closing is not enough while a child that was just forked shares the descriptor.
    fn drop(&mut self) {
        let _ = self.lock.let_go();
    }
}
