//! What a session is, and how it stands.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use nibiru_host::worktree::Worktree;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Effort, McpStatus, Mode, ModelInfo, ToolKind, Usage};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    pub id: String,
    pub transcript: PathBuf,
    pub project_dir: PathBuf,
    /// The linked worktree that the session works in.
    pub worktree: Option<Worktree>,
    /// Those that the model is told of.
    pub tools: Vec<String>,
    /// Of every built-in and embedded tool, by name.
    pub tool_kinds: BTreeMap<String, ToolKind>,
    /// The skills and commands that the user can type.
    pub commands: Vec<SlashCommand>,
    pub mcp_servers: Vec<McpStatus>,
    pub agents: Vec<String>,
    pub plugins: Vec<(String, PathBuf)>,
    pub output_style: String,
    /// The modes that can be chosen, in the order that Shift+Tab takes.
    pub modes: Vec<Mode>,
}

impl SessionInfo {
    pub fn kind_of(&self, tool: &str) -> ToolKind {
        self.tool_kinds.get(tool).copied().unwrap_or_default()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    pub argument_hint: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub model: ModelInfo,
    /// A name such as `opusplan`, which stands for more than this one model.
    pub model_alias: Option<String>,
    pub effort: Option<Effort>,
    pub mode: Mode,
    pub title: Option<String>,
    /// The shell's current folder.
    pub cwd: PathBuf,
    /// The git branch there.
    pub branch: Option<String>,
    pub added_dirs: Vec<PathBuf>,
    pub context_tokens: u64,
    /// Of the latest reply.
    pub usage: Option<Usage>,
    /// The whole session's, with subagents and side calls.
    pub cost_usd: f64,
    pub api_time: Duration,
    pub lines_added: usize,
    pub lines_removed: usize,
}

impl Status {
    /// What chooses the same model again.
    pub fn model_name(&self) -> String {
        self.model_alias.clone().unwrap_or_else(|| self.model.qualified_id())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskInfo {
    pub id: String,
    pub call_id: String,
    /// Set for a subagent; a command has none.
    pub agent_type: Option<String>,
    pub description: String,
    pub state: TaskState,
    pub output_file: PathBuf,
    /// It runs on a terminal: its file holds the screen, and `Command::Type` reaches it.
    #[serde(default)]
    pub takes_keys: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskState {
    Running,
    Completed,
    Failed,
    Stopped,
}

impl TaskInfo {
    /// A subagent's type, or what else it is.
    pub fn kind(&self) -> &str {
        self.agent_type.as_deref().unwrap_or(if self.takes_keys { "terminal" } else { "command" })
    }
}

impl TaskState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Completed => "done",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subagent {
    pub id: String,
    pub agent_type: String,
    pub description: String,
    /// The Agent call that started it.
    pub call_id: String,
}

/// Something that the user should know and the model is not told.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub level: Level,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    Info,
    Warning,
}

impl Notice {
    pub fn info(text: impl Into<String>) -> Self {
        Self { level: Level::Info, text: text.into() }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self { level: Level::Warning, text: text.into() }
    }
}

/// Something that is about to go out, to a model or a tool, or that has come back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// Such as "Request 2 to anthropic/claude-sonnet-5" or "Result of Write".
    pub title: String,
    /// One sentence on what happens here, and why.
    pub explanation: String,
    pub json: Value,
    /// The same, with what is long or was shown before left out. Each gap is a string between `‹` and `›`.
    pub abridged: Value,
}

/// How to go on from a pause. No answer ends the turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pace {
    ToNextPause,
    /// Switches stepping off.
    WithoutPauses,
}
