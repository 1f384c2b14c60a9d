//! The answers to [`Query`](crate::Query).

use std::path::PathBuf;

use jiff::Timestamp;
use nibiru_host::file::FileChange;
use nibiru_model::{ModelInfo, Usage};
use nibiru_policy::Permission;
use nibiru_session::{EntryId, HookRun};

use super::{CallInfo, TaskInfo};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Report {
    Context(ContextReport),
    Cost(Vec<ModelCost>),
    Tasks(Vec<TaskInfo>),
    Permissions(PermissionsReport),
    Hooks(Vec<HookStatus>),
    Changes(Vec<FileChange>),
    /// Oldest first.
    RewindPoints(Vec<RewindPoint>),
    RewindPreview(RewindPreview),
    Branches(Vec<Branch>),
    Choices(Choices),
    /// What exists only in the worktree. `None` if the session has none that it could remove.
    Worktree(Option<Vec<super::Work>>),
    /// What a tracked [`Command::Rewind`](crate::Command::Rewind) did to the files.
    Restored(crate::Restored),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Choices {
    /// Those of the providers that are set up. No server is asked for its list.
    pub models: Vec<ModelInfo>,
    /// Each with its description.
    pub agents: Vec<(String, String)>,
    pub output_styles: Vec<String>,
}

/// What fills the window. Its `Display` form is plain text.
#[derive(Debug, Clone, PartialEq)]
pub struct ContextReport {
    pub model: String,
    pub window: u64,
    pub used: u64,
    /// Automatic compaction begins here.
    pub compacts_at: u64,
    /// Whether automatic compaction is switched on.
    pub compacts_by_itself: bool,
    /// They add up to `used`.
    pub categories: Vec<Category>,
    /// The largest single items, largest first.
    pub largest: Vec<Category>,
    /// The share of input tokens that came from the provider's cache, once there has been a request.
    pub cache_hit_rate: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Category {
    pub name: String,
    pub tokens: u64,
}

/// One model's share of a session, over all its runs.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ModelCost {
    /// As `provider/id`.
    pub model: String,
    pub requests: u32,
    pub usage: Usage,
    /// Zero where the price is unknown.
    pub cost_usd: f64,
}

/// What this process has spent on one model.
#[derive(Debug, Clone, PartialEq)]
pub struct Spend {
    pub model: ModelInfo,
    pub requests: u32,
    pub usage: Usage,
    pub cost_usd: f64,
}

#[derive(Debug, Clone)]
pub struct PermissionsReport {
    pub rules: Vec<Permission>,
    pub working_dirs: Vec<PathBuf>,
    /// The latest ones, oldest first.
    pub refusals: Vec<Refusal>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Refusal {
    pub call: CallInfo,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HookStatus {
    pub event: String,
    pub matcher: String,
    pub handler: String,
    pub origin: String,
    pub last_run: Option<HookRun>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RewindPoint {
    pub prompt_id: String,
    pub text: String,
    pub time: Timestamp,
    /// How many files the agent changed between this prompt and the next.
    pub files_changed: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RewindPreview {
    pub prompt_id: String,
    pub files: Vec<FilePlan>,
    /// Commits, pushes, files too large to keep, and the like.
    pub not_undone: Vec<String>,
    /// To be shown before all else: the user has changed branch since.
    pub warning: Option<String>,
    /// The commits, switches, stashes and staging that go back too.
    pub git: Vec<String>,
    /// What [`RewindChoices::git`](crate::RewindChoices::git) would make of it, if that makes a difference.
    pub with_git: Option<Box<Self>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FilePlan {
    /// From the file as it is to the file as it would be.
    pub change: FileChange,
    pub action: UndoAction,
    /// Why it is asked about, if not for a later change: "the change may be your own".
    pub doubt: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UndoAction {
    Restore,
    /// The user's later changes stay.
    Merge,
    /// Restoring it would lose somebody else's change, or may.
    Conflict,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    pub leaf: EntryId,
    pub last_prompt: String,
    pub prompts: usize,
    pub time: Timestamp,
    pub is_current: bool,
}
