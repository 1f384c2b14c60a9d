//! FileChanged: the files that hooks watch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use nibiru_config::HookEvent;
use nibiru_host::lock;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::Hooks;
use super::outcome::Outcome;

const MAX_WATCH_PATHS: usize = 1000;

/// `None` for a file that is missing.
type Stamp = Option<(SystemTime, u64)>;

#[derive(Default)]
pub(super) struct Watch {
    /// The last `watchPaths`.
    named: Mutex<Vec<PathBuf>>,
    stamps: Mutex<BTreeMap<PathBuf, Stamp>>,

    hooks_changed: Notify,
}

impl Watch {
    pub(super) fn take_paths(&self, outcome: &Outcome, cwd: &Path) {
        if let Some(paths) = outcome.last("watchPaths").and_then(Value::as_array) {
            let paths = paths.iter().filter_map(Value::as_str).take(MAX_WATCH_PATHS);
            *lock(&self.named) = paths.map(|path| cwd.join(path)).collect();
        }
    }
}

impl Hooks {
    pub(crate) async fn report_changed_files(self: &Arc<Self>) {
        for (path, event) in self.changed_files() {
            self.fire(
                HookEvent::FileChanged,
                || json!({"file_path": path.to_string_lossy(), "event": event}),
            )
            .await;
        }
    }

    /// Returns once there is a hook for changed files or changed settings.
    pub(crate) async fn until_any_watches(&self) {
        while !self.has_hooks(HookEvent::FileChanged) && !self.has_hooks(HookEvent::ConfigChange) {
            self.state.watch.hooks_changed.notified().await;
        }
    }

    /// To be called whenever there may be new hooks.
    pub(crate) fn rewatch(&self) {
        self.state.watch.hooks_changed.notify_one();
    }

    /// The watched files that differ from the last look, and how. A first look finds nothing.
    pub(crate) fn changed_files(&self) -> Vec<(PathBuf, &'static str)> {
        let (hooks, watch) =
            (self.hooks_where(|hook| hook.event == HookEvent::FileChanged), &self.state.watch);
        if hooks.is_empty() {
            return Vec::new();
        }
        let names = hooks.iter().flat_map(|hook| hook.matcher.as_str().split('|')).map(str::trim);
        let cwd = self.shell.cwd();
        let paths = names
            .filter(|name| !name.is_empty())
            .map(|name| cwd.join(name))
            .chain(lock(&watch.named).clone());
        let stamp = |path: &Path| path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok();
        let now: BTreeMap<_, _> = paths.map(|path| (path.clone(), stamp(&path))).collect();
        let before = std::mem::replace(&mut *lock(&watch.stamps), now.clone());
        let change = |(path, now): (PathBuf, Stamp)| match (*before.get(&path)?, now) {
            (before, now) if before == now => None,
            (None, _) => Some((path, "add")),
            (_, None) => Some((path, "unlink")),
            _ => Some((path, "change")),
        };
        now.into_iter().filter_map(change).collect()
    }
}
