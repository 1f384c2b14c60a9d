//! One part of a folder's set-up that needs a yes.

use std::fmt;
use std::path::{Path, PathBuf};

use nibiru_protocol::words::visible;
use serde_json::Value;

use crate::{Config, Source};

/// Something in a folder that the user's yes would switch on. Displays safely, on one line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeldBack {
    pub path: PathBuf,
    /// A setting's key, or words such as `PreToolUse hook` or `MCP server db`.
    pub what: String,
    /// The command or the value, in full but for secrets.
    pub detail: String,
    /// It starts a program or calls a server.
    pub runs: bool,
    /// The folder is trusted, and has gained this since.
    pub is_new: bool,
    /// Of all that was written for it, so that any change needs a new yes.
    pub(super) digest: blake3::Hash,
}

impl HeldBack {
    /// For an item of which `detail` says all.
    pub(crate) fn new(path: &Path, what: impl Into<String>, detail: String) -> Self {
        let digest = blake3::hash(detail.as_bytes());
        Self { path: path.into(), what: what.into(), detail, runs: false, is_new: false, digest }
    }

    pub(crate) fn defined_by(self, digest: blake3::Hash, runs: bool) -> Self {
        Self { digest, runs, ..self }
    }

    /// The same whatever the order of the keys. Digests are stored, so this must never change.
    pub(crate) fn digest_of(definition: &Value) -> blake3::Hash {
        let mut definition = definition.clone();
        definition.sort_all_objects();
        blake3::hash(definition.to_string().as_bytes())
    }
}

impl fmt::Display for HeldBack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&visible(&format!("{}: {}", self.what, self.detail)))
    }
}

/// Judges the frontmatter fields of one skill or agent.
pub(crate) struct Fields<'a> {
    pub(crate) config: &'a Config,
    pub(crate) source: &'a Source,
    pub(crate) name: &'a str,
    pub(crate) held: &'a mut Vec<HeldBack>,
}

impl Fields<'_> {
    pub(crate) fn holds_back(&mut self, field: &str, value: String) -> bool {
        let item = HeldBack::new(&self.source.path, format!("{field} of {}", self.name), value);
        self.config.admit(self.source, item).map_err(|item| self.held.push(item)).is_err()
    }
}
