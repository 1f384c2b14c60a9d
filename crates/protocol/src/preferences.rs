//! What a client with screens needs to know of the user's settings and folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Preferences {
    pub theme: Option<String>,
    pub verbose: bool,
    pub vim: bool,
    pub notification_channel: Option<String>,
    pub status_line: Option<StatusLine>,
    pub announcements: Vec<String>,
    /// The variables that the settings give a terminal or an editor. No other is passed on: it may be a secret.
    pub env: BTreeMap<String, String>,
    /// The user has named a model, in a flag, a variable or a setting.
    pub names_model: bool,
    pub keeps_session: bool,
    pub is_stepping: bool,
    pub folders: Folders,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StatusLine {
    pub padding: usize,
    /// How often it runs while nothing changes.
    pub interval: Option<Duration>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Folders {
    /// Where nibiru was launched.
    pub launch: PathBuf,
    /// Where the session works, which may be a worktree.
    pub start: PathBuf,
    /// The project's main checkout.
    pub project: PathBuf,
    pub home: PathBuf,
    pub nibiru_home: PathBuf,
    pub claude_dir: PathBuf,
}

impl Folders {
    /// A path as the user typed it.
    pub fn resolve(&self, typed: &str) -> PathBuf {
        nibiru_host::file::located(typed, &self.start, &self.home)
    }

    /// From the start folder where the path is inside it, else from `~`.
    pub fn show(&self, path: impl AsRef<Path>) -> String {
        nibiru_host::file::shown_briefly(path.as_ref(), Some(&self.start), &self.home)
    }
}
