//! Opens a folder's checkpoints, and tells the policy what they cover.

use std::path::Path;
use std::sync::Arc;

use nibiru_config::{Config, Places};
use nibiru_host::file::shown;
use nibiru_host::sandbox::Sandbox;
use nibiru_host::snapshot;
use nibiru_host::snapshot::{Skipped, Snapshots};
use nibiru_policy::Coverage;
use nibiru_session::SessionPaths;

use crate::api::Setup;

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

pub(crate) fn is_enabled(config: &Config) -> bool {
    config.settings.file_checkpointing_enabled && !config.env.is_on("CLAUDE_CODE_DISABLE_FILE_CHECKPOINTING")
}

/// Lets the gate ask the checkpoints themselves what they cover.
pub(crate) fn coverage(config: &Config, snapshots: Arc<Snapshots>) -> Coverage {
    let (is_enabled, places) = (is_enabled(config), config.places.clone());
    let gap = move |root: &Path, path: &Path| {
        let gap = if is_enabled { snapshots.gap(root, path) } else { snapshots.gap_when_off(root, path) };
        Some(describe(&gap?, &places))
    };
    Coverage { gap: Arc::new(gap), keeps_when_confined: is_enabled && Sandbox::reports_changes() }
}

/// A session that keeps nothing has a store of its own, which is deleted with it.
pub fn open_for_session(setup: &Setup, session: &SessionPaths) -> Snapshots {
    let folder = if setup.keep_session { setup.places.nibiru_home.clone() } else { session.folder() };
    open_snapshots_in(&setup.places, &folder)
}

pub(crate) fn describe(skipped: &Skipped, places: &Places) -> String {
    format!("{} ({})", shown(&skipped.path, &places.start), skipped.reason)
}
