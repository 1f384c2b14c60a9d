//! The answers to a [`Query`](crate::Query).

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use nibiru_host::file::FileChange;
use nibiru_host::worktree::Work;
use serde::{Deserialize, Serialize};

use crate::words::{counted, first_few};
use crate::{Behavior, CallInfo, Destination, EntryId, HookRun, ModelInfo, TaskInfo, Usage};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
    Aside(String),
    /// What exists only in the worktree. `None` if the session has none that it could remove.
    Worktree(Option<Vec<Work>>),
    /// What a tracked `Command::Rewind` did to the files.
    Restored(Restored),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    /// Those of the providers that are set up. No server is asked for its list.
    pub models: Vec<ModelInfo>,
    /// Each with its description.
    pub agents: Vec<(String, String)>,
    pub output_styles: Vec<String>,
}

/// What fills the window. Its `Display` form is plain text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Category {
    pub name: String,
    pub tokens: u64,
}

/// One model's share of a session, over all its runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelCost {
    /// As `provider/id`.
    pub model: String,
    pub requests: u32,
    pub usage: Usage,
    /// Zero where the price is unknown.
    pub cost_usd: f64,
}

/// What this process has spent on one model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub model: ModelInfo,
    pub requests: u32,
    pub usage: Usage,
    pub cost_usd: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PermissionsReport {
    pub rules: Vec<RuleInfo>,
    pub working_dirs: Vec<PathBuf>,
    /// The latest ones, oldest first.
    pub refusals: Vec<Refusal>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleInfo {
    pub rule: String,
    pub behavior: Behavior,
    /// Its file and line, its flag, or the session.
    pub origin: String,
    pub file: Option<PathBuf>,
    /// Where it can be removed from, if that is nibiru's to change.
    pub kept_in: Option<Destination>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub call: CallInfo,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookStatus {
    pub event: String,
    pub matcher: String,
    pub handler: String,
    pub origin: String,
    pub last_run: Option<HookRun>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewindPoint {
    pub prompt_id: String,
    pub text: String,
    pub time: Timestamp,
    /// How many files the agent changed between this prompt and the next.
    pub files_changed: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewindPreview {
    pub prompt_id: String,
    pub files: Vec<FilePlan>,
    /// Commits, pushes, files too large to keep, and the like.
    pub not_undone: Vec<String>,
    /// To be shown before all else: the user has changed branch since.
    pub warning: Option<String>,
    /// The commits, switches, stashes and staging that go back too.
    pub git: Vec<String>,
    /// What `RewindChoices::git` would make of it, if that makes a difference.
    pub with_git: Option<Box<Self>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilePlan {
    /// From the file as it is to the file as it would be.
    pub change: FileChange,
    pub action: UndoAction,
    /// Why it is asked about, if not for a later change: "the change may be your own".
    pub doubt: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum UndoAction {
    Restore,
    /// The user's later changes stay.
    Merge,
    /// Restoring it would lose somebody else's change, or may.
    Conflict,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub leaf: EntryId,
    pub last_prompt: String,
    pub prompts: usize,
    pub time: Timestamp,
    pub is_current: bool,
}
/// What a rewind or a redo did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restored {
    pub files: Vec<PathBuf>,
    /// The commits, switches, stashes and staging that were taken back or brought back.
    pub git: Vec<String>,
    /// Each file that was asked about, or would have been, and that stays as it was. With the reason.
    pub kept: Vec<String>,
    /// What should have been restored and was not. With the reason.
    pub failed: Vec<String>,
}

impl Restored {
    pub fn is_complete(&self) -> bool {
        self.kept.is_empty() && self.failed.is_empty()
    }
}

impl std::fmt::Display for Restored {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Restored {}.", counted(self.files.len(), "file"))?;
        for (label, items) in
            [("Taken back", &self.git), ("Not restored", &self.failed), ("Left as it is", &self.kept)]
        {
            for item in first_few(items.iter().cloned()) {
                write!(f, "\n{label}: {item}")?;
            }
        }
        Ok(())
    }
}

const BAR_WIDTH: u64 = 30;

impl fmt::Display for ContextReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { model, window, used, compacts_at, .. } = self;
        writeln!(f, "Context of {model}: {used} of {window} tokens; compaction begins at {compacts_at}\n")?;
        let free = Category { name: "Free".into(), tokens: window.saturating_sub(*used) };
        for Category { name, tokens } in self.categories.iter().chain([&free]) {
            let bar = "#".repeat((tokens.min(window) * BAR_WIDTH).div_ceil(*window.max(&1)) as usize);
            let percent = *tokens as f64 * 100.0 / *window as f64;
            writeln!(f, "{}", format!("{name:<14}{tokens:>8} {percent:>5.1}%  {bar}").trim_end())?;
        }
        writeln!(f, "\nLargest items")?;
        for Category { name, tokens } in &self.largest {
            writeln!(f, "{tokens:>8}  {name}")?;
        }
        match self.cache_hit_rate {
            Some(rate) => write!(f, "\nCache hit rate: {:.0}%", rate * 100.0),
            None => write!(f, "\nCache hit rate: no request yet"),
        }
    }
}
