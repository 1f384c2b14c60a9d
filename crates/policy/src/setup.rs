//! What a policy is built from, and what differs from call to call.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Git, Mode, Permission};

/// All paths are absolute.
#[derive(Debug, Clone, Default)]
pub struct Setup {
    pub permissions: Vec<Permission>,
    pub places: Places,
    /// The start directory counts without being listed.
    pub working_directories: Vec<PathBuf>,
    /// nibiru's home, which tools cannot reach but for `readable`, `writable` and working directories inside it.
    pub private: Option<PathBuf>,
    /// Files and folders that are read with no approval, such as saved output and skills.
    pub readable: Vec<PathBuf>,
    /// Files and folders that are read and written with no approval, in plan mode too, such as the plan and memory.
    pub writable: Vec<PathBuf>,
    /// The session's own `/tmp`, in which the file tools need no approval.
    pub temp: Option<PathBuf>,
    pub sandbox: SandboxSettings,
    /// A settings file could not be parsed, so nothing runs unasked.
    pub denies_unknown: bool,
    pub block_reads_outside: bool,
    pub block_writes_outside: bool,
    pub coverage: Coverage,
    /// Says which committed files a git command would print. Without it, any denied file may be among them.
    pub git: Option<Git>,
}

/// What a rewind can bring back. By default, nothing.
#[derive(Clone)]
pub struct Coverage {
    /// Given a working directory and a path in it, names the first thing of value at or under that path that no
    /// checkpoint covers.
    pub gap: Arc<GapTest>,
    /// What a confined command destroys is kept first, whether a checkpoint covers it or not.
    pub keeps_when_confined: bool,
}

type GapTest = dyn Fn(&Path, &Path) -> Option<String> + Send + Sync;

impl Default for Coverage {
    fn default() -> Self {
        let gap = Arc::new(|_: &Path, path: &Path| path.exists().then(|| path.display().to_string()));
        Self { gap, keeps_when_confined: false }
    }
}

impl fmt::Debug for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Coverage")
    }
}

/// The folders that path patterns start from.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Places {
    /// The user's home, for `~/x`.
    pub home: PathBuf,
    /// The session's start directory, for `x` and `./x`.
    pub start: PathBuf,
}

/// The `sandbox.*` settings that bear on a verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SandboxSettings {
    /// Commands are confined in every mode, approved ones too.
    pub enabled: bool,
    /// `autoAllowBashIfSandboxed`
    pub auto_allow: bool,
    /// `allowUnsandboxedCommands`
    pub allow_unsandboxed: bool,
    /// Programs, or patterns as in a `Bash(...)` rule, that are never confined.
    pub excluded_commands: Vec<String>,
    /// On this system, git can change a repository's data from inside the sandbox.
    pub lets_git_write: bool,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            enabled: false,
            auto_allow: true,
            allow_unsandboxed: true,
            excluded_commands: Vec::new(),
            lets_git_write: false,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub mode: Mode,
    /// What the PreToolUse hooks said. A hook's deny is final, and never gets here.
    pub hook: Option<&'a HookDecision>,
    /// Called at most once, and only if the verdict depends on it.
    pub sandbox: &'a dyn Fn() -> SandboxSupport,
}

/// Each holds the hook's reason, which may be empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HookDecision {
    Allow(String),
    Ask(String),
    /// A hook would have judged the call, but may not run. The call asks unless it only reads.
    HeldBack(String),
}

/// What this machine's sandbox can enforce.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SandboxSupport {
    Full,
    /// Only [`Confine::ReadOnly`](crate::Confine), with denied files masked.
    ReadOnlyOnly,
    Missing,
}
