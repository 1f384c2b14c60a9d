//! Who uses a worktree. The kernel drops a lock with its process, so a kill leaves nothing stale.

use std::fs::{File, TryLockError};
use std::io;

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Maker, Worktree};
use crate::platform::Advisory;
use crate::process::Repository;

/// In the worktree's own git folder, so that it goes with the worktree.
const IN_USE: &str = "nibiru-in-use";
const RETRY: Duration = Duration::from_millis(20);

/// While it is held, no process removes the worktrees that it covers.
#[derive(Debug, Default)]
pub struct Lease(Vec<Lock>);

impl Lease {
    /// Also covers every worktree that holds `folder`.
    pub async fn cover(&mut self, folder: &Path) {
        for root in folder.ancestors() {
            self.hold(root, Worktree::nibirus_at(root).is_some()).await;
        }
    }

    /// It waits for a removal that has begun, so check afterwards that the worktree is still there.
    pub async fn of(worktree: &Worktree) -> Self {
        let mut lease = Self::default();
        lease.hold(&worktree.path, worktree.maker != Maker::User).await;
        lease
    }

    /// Where the lock cannot be taken, [`lock_out_users`] fails too, so the worktree stays.
    async fn hold(&mut self, root: &Path, may_be_removed: bool) {
        if let Some(path) = in_use_file(root)
            && let Ok(file) = crate::platform::open_unfollowed(&path, may_be_removed)
            && let Ok(lock) = Lock::wait(file, File::try_hold_shared).await
        {
            self.0.push(lock);
        }
    }
}

#[derive(Debug)]
pub(super) struct Lock(File);

impl Lock {
    /// It polls, because a blocked thread could not be cancelled.
    async fn wait(file: File, take: fn(&File) -> Result<(), TryLockError>) -> io::Result<Self> {
        loop {
            match take(&file) {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(RETRY).await,
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child between fork and exec shares the descriptor, so closing it would not be enough.
        let _ = self.0.let_go();
    }
}

/// Makes those who add, enter and remove a repository's worktrees take turns. `None` outside git, and on the
/// network file systems that cannot lock a folder.
pub(super) async fn take_turn(checkout: &Path) -> Option<Lock> {
    let folder = crate::platform::open_to_lock(&Repository::at(checkout)?.common_dir.join("refs")).ok()?;
    Lock::wait(folder, File::try_hold).await.ok()
}

/// `None` while somebody holds a lease.
pub(super) fn lock_out_users(worktree: &Path) -> io::Result<Option<Lock>> {
    let path = in_use_file(worktree).ok_or_else(|| io::Error::other("git does not know it"))?;
    let file = crate::platform::open_unfollowed(&path, true)?;
    match file.try_hold() {
        Ok(()) => Ok(Some(Lock(file))),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Whether a session has entered `root` as a worktree that may be removed.
pub(super) fn is_removable(root: &Path) -> bool {
    in_use_file(root).is_some_and(|file| file.exists())
}

fn in_use_file(root: &Path) -> Option<PathBuf> {
    Some(Repository::at(root)?.git_dir.join(IN_USE))
}
