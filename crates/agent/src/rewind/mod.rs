//! Going back: checkpoints around each call that can write, and the rewinds that they allow.
//!
//! Files have one history, whatever branches the conversation has. So all checkpoints go to the main log, a
//! subagent's too, and going back to a prompt undoes all that was logged after it.

mod checkpoints;
mod commands;
mod preview;
mod restore;
mod timeline;

use std::path::Path;
use std::sync::Arc;

pub(crate) use checkpoints::{Call, Checkpoints};
use nibiru_config::{Config, Places};
use nibiru_host::sandbox::Sandbox;
use nibiru_host::snapshot::{self, Snapshots};
use nibiru_policy::Coverage;
pub use restore::{FileRewind, Restored, RewindTarget, finish_interrupted_rewind};
pub use timeline::{Standing, Timeline};

/// The checkpoints of the folder that `places` start in. Opening them touches no file.
pub fn open_snapshots(places: &Places) -> Snapshots {
    open_snapshots_in(places, &places.nibiru_home)
}

/// With the saved files under `folder`.
fn open_snapshots_in(places: &Places, folder: &Path) -> Snapshots {
    Snapshots::open(snapshot::Config {
        store: folder.join("checkpoints"),
        shared: places.nibiru_home.join("checkpoints"),
        roots: vec![places.start.clone()],
        home: Some(places.home.clone()),
        private: vec![places.nibiru_home.clone()],
        env: places.env.clone(),
        limits: snapshot::Limits::default(),
    })
}

fn is_enabled(config: &Config) -> bool {
    config.settings.file_checkpointing_enabled && !config.env.is_on("CLAUDE_CODE_DISABLE_FILE_CHECKPOINTING")
}

/// Lets the gate ask the checkpoints themselves what they cover.
pub(crate) fn coverage(config: &Config, snapshots: Arc<Snapshots>) -> Coverage {
    let (is_enabled, places) = (is_enabled(config), config.places.clone());
    let gap = move |root: &Path, path: &Path| {
        let gap = if is_enabled { snapshots.gap(root, path) } else { snapshots.gap_when_off(root, path) };
        Some(preview::describe(&gap?, &places))
    };
    Coverage { gap: Arc::new(gap), keeps_when_confined: is_enabled && Sandbox::reports_changes() }
}

/// A crash in `work` is a crash of the caller.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and takes this task with it.
        Err(Err(_)) => std::future::pending().await,
    }
}
