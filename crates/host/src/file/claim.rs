//! A lock that says "this process is alive". The kernel drops it with its process, so it is never stale.

use crate::platform::Advisory;
use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

/// Somebody who only looks holds the lock for an instant.
const TRIES: usize = 50;

pub struct Claim(File);

impl Claim {
    /// `None` if another process holds it.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        let file = crate::platform::private_options().write(true).create(true).truncate(false).open(path)?;
        for _ in 0..TRIES {
            match file.try_hold() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_hold_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Claim {
    /// Closing is not enough while a child that was just forked shares the descriptor.
    fn drop(&mut self) {
        let _ = self.0.let_go();
    }
}
