//! What a confined command may do, as the caller states it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::snapshot::Witness;

pub type PathTest = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// By default a command reads everything but well-known credentials, and writes only to a private temp
/// folder and private build caches. Paths are absolute and need not exist. Where they nest, the innermost wins.
#[derive(Clone, Default)]
pub struct Limits {
    /// Empty for the read-only sandbox.
    pub writable: Vec<PathBuf>,
    /// For the read-only sandbox: folders that seem writable, where the system can throw their changes away.
    pub discarded: Vec<PathBuf>,
    /// Neither changed nor made, even inside a writable folder.
    pub protected: Vec<PathBuf>,
    /// Likewise, at any depth of a writable folder: `.git`, `.envrc`, `.config/git`.
    pub protected_names: Vec<String>,
    /// Likewise, for rules with wildcards.
    pub is_protected: Option<PathTest>,
    /// Neither read nor written.
    pub hidden: Vec<PathBuf>,
    /// Likewise, for rules with wildcards. It is put to each file and folder in `writable` and `searched`.
    /// Leave both tests `None` when there are no such rules, and pass the same `Arc`s while the rules are
    /// the same: their answers are then kept for each folder that has not changed.
    pub is_hidden: Option<PathTest>,
    /// More folders in which `is_hidden` may hold; for the read-only sandbox, the working directories.
    pub searched: Vec<PathBuf>,
    /// Readable, though inside a hidden folder or among the well-known credentials.
    pub visible: Vec<PathBuf>,
    /// Removed from the environment, besides well-known tokens.
    pub hidden_variables: Vec<String>,
    /// Reached without a question: `a.dev`, `*.a.dev`, `*`, `10.0.0.7`, `localhost:5432`.
    pub allowed_domains: Vec<String>,
    /// Refused without a question; these win.
    pub denied_domains: Vec<String>,
    /// Unix sockets outside the writable folders that may be used, or folders of them.
    pub unix_sockets: Vec<PathBuf>,
    /// On macOS, the system may check TLS certificates for the command.
    pub allows_certificate_service: bool,
    /// Hears of each change in the writable folders before it is made, if [`Sandbox::reports_changes`](super::Sandbox::reports_changes).
    pub witness: Option<Witness>,
}
