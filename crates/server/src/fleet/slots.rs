//! Limits how many sessions work at once.
//!
//! Each takes a ticket, which is a locked file named by the time, and works once few enough older ones are still held.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use nibiru_agent::TurnPermit;
use nibiru_host::file::{self, Claim, FolderWatch, Lock};

use super::Fleet;

struct Ticket {
    path: PathBuf,
    _claim: Option<Claim>,
}

impl Fleet {
    pub(super) fn turn_permit(&self, id: &str, limit: u32) -> TurnPermit {
        let (folder, id) = (self.folder.join("tickets"), id.to_owned());
        Arc::new(move || {
            let (folder, id) = (folder.clone(), id.clone());
            // A disk that takes no ticket must not stop all work.
            Box::pin(async move {
                Box::new(wait_for_turn(&folder, &id, limit.max(1) as usize).await.ok()) as Box<dyn Send>
            })
        })
    }
}

async fn wait_for_turn(folder: &Path, id: &str, limit: usize) -> io::Result<Ticket> {
    file::create_private_dir(folder)?;
    let ticket = {
        let _turn = Lock::for_editing([&*folder.join(id)]);
        let path = folder.join(format!("{:024}-{id}", jiff::Timestamp::now().as_nanosecond()));
        Ticket { _claim: Claim::take(&path)?, path }
    };
    let mut watch = None;
    while held_before(&ticket.path, folder)? >= limit {
        match &watch {
            None => watch = Some(FolderWatch::new(folder)),
            Some(watch) => _ = tokio::time::timeout(Duration::from_secs(30), watch.changed()).await,
        }
    }
    Ok(ticket)
}

/// It removes the tickets of processes that were killed.
fn held_before(own: &Path, folder: &Path) -> io::Result<usize> {
    let older =
        std::fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(|path| path.as_path() < own);
    let (held, stale): (Vec<_>, Vec<_>) = older.partition(|path| Claim::is_held(path));
    for path in stale {
        let _ = std::fs::remove_file(path);
    }
    Ok(held.len())
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
