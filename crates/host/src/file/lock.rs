//! Taking turns with other processes, for work that is short.

use crate::platform::Advisory;
use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

/// A process that is stopped with a lock in its hands holds the others up for no longer.
const PATIENCE: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(1);

/// Held until it is dropped.
pub struct Lock(File);

impl Lock {
    /// Goes on without the lock if the file system has none, or if its holder is stuck.
    pub fn wait_for(file: File) -> Self {
        let deadline = Instant::now() + PATIENCE;
        while matches!(file.try_hold(), Err(TryLockError::WouldBlock)) && Instant::now() < deadline {
            std::thread::sleep(PAUSE);
        }
        Self(file)
    }

    /// For reading, changing and writing back these files. The locks are on their folders, as in
    /// [`update`](super::update), so they leave nothing behind.
    pub fn for_editing<'a>(files: impl IntoIterator<Item = &'a Path>) -> Vec<Self> {
        let folder_of = |file: &Path| {
            let file = super::real_path(file).ok()?;
            Some(file.ancestors().skip(1).find(|folder| folder.is_dir())?.to_owned())
        };
        // In a fixed order, so that two callers cannot wait for each other.
        let folders: BTreeSet<_> = files.into_iter().filter_map(folder_of).collect();
        folders
            .into_iter()
            .filter_map(|folder| crate::platform::open_to_lock(&folder).ok())
            .map(Self::wait_for)
            .collect()
    }
}

impl Drop for Lock {
    /// Closing is not enough while a child that was just forked shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.let_go();
    }
}
