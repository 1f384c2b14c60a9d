//! What the agent tells a front end.

use std::path::PathBuf;
use std::time::Duration;

use nibiru_host::file::FileChange;
use nibiru_model::{Delta, Effort, ModelInfo, Reply, Usage};
use nibiru_policy::{Mode, Verdict};
use nibiru_session::{ResultRecord, Todo, Trigger};
use serde_json::Value;

use super::{
    Approval, Asking, Consent, Elicitation, Elicited, McpLogin, McpMessage, McpStatus, Refusal, Report, Spend,
};

#[derive(Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "an event is moved once, through a channel")]
pub enum Event {
    /// Comes before the first turn, and again when the tools or commands change.
    Session(SessionInfo),
    Status(Status),
    /// The conversation so far, after a resume, a rewind or a change of branch. It holds only `Prompted`,
    /// `Replied`, `CallEnded` and `Compacted`, and takes the place of any earlier history.
    History(Vec<Event>),

    TurnStarted,
    /// A prompt has entered the conversation, with the files that its mentions attached.
    Prompted {
        id: String,
        text: String,
        attached: Vec<String>,
    },
    /// A request has gone out.
    Requesting,
    Delta(Delta),
    /// The whole of what the deltas since `Requesting` said. After an interrupt, the part that is kept.
    Replied(Reply),
    /// The gate has let a call through, and it is running.
    CallStarted {
        call: CallInfo,
        verdict: Verdict,
    },
    /// The last lines of a running call's output, in place of those before.
    CallOutput {
        call_id: String,
        tail: String,
    },
    /// Every call ends, also one that never started.
    CallEnded(Finished),
    Approval(Asking<Approval, Consent>),
    Elicitation(Asking<Elicitation, Elicited>),
    McpLogin(Asking<McpLogin, String>),
    /// For an `sdk` server. Answer a request with its JSON-RPC response.
    McpMessage(Asking<McpMessage, Value>),
    /// For an editor. Answer with the file's text as it holds it, saved or not.
    ReadBuffer(Asking<PathBuf, String>),
    /// For an editor: a file that had unsaved changes has been edited. Answer once its buffer holds this text.
    WriteBuffer(Asking<Buffer, ()>),
    /// Under `--step`: a request or a call is about to go out.
    Paused(Asking<super::Step, super::Pace>),
    /// Under `--step`: a step with no pause, such as a reply or a result.
    Stepped(super::Step),
    Todos(Vec<Todo>),
    CheckStarted {
        command: String,
    },
    CheckEnded(CheckRun),
    HookStarted(super::HookCall),
    HookEnded(super::HookCall, super::HookResult),
    Compacting,
    Compacted(Compacted),
    TurnEnded(TurnReport),

    /// A background command or a subagent has started or ended.
    Task(TaskInfo),
    /// An event of a subagent at any depth, its approvals included.
    Subagent(Subagent, Box<Event>),
    /// The conversation went back to before this prompt, which the user may want to edit.
    Rewound {
        prompt: String,
    },
    /// These prompts were still waiting when a resumed session last ended. They are not sent now.
    Unsent(Vec<String>),
    Report(Report),
    /// What came of the [`Command::Tracked`](crate::Command::Tracked) with this id.
    Outcome {
        id: String,
        outcome: Result<Option<Report>, String>,
    },
    Notice(Notice),
}

#[derive(Debug, Clone, PartialEq)]
pub struct SessionInfo {
    pub id: String,
    pub transcript: PathBuf,
    pub project_dir: PathBuf,
    /// The linked worktree that the session works in.
    pub worktree: Option<super::Worktree>,
    pub tools: Vec<String>,
    /// The skills and commands that the user can type.
    pub commands: Vec<SlashCommand>,
    pub mcp_servers: Vec<McpStatus>,
    pub agents: Vec<String>,
    pub plugins: Vec<(String, PathBuf)>,
    pub output_style: String,
    /// The modes that can be chosen, in the order that Shift+Tab takes.
    pub modes: Vec<Mode>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    pub argument_hint: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Status {
    pub model: ModelInfo,
    pub effort: Option<Effort>,
    pub mode: Mode,
    pub title: Option<String>,
    /// The shell's current folder.
    pub cwd: PathBuf,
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

#[derive(Debug, Clone, PartialEq)]
pub struct CallInfo {
    pub id: String,
    pub tool: String,
    pub input: Value,
    /// A path, a command, a pattern.
    pub subject: String,
}

/// A file's text in an editor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Buffer {
    pub path: PathBuf,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finished {
    pub result: ResultRecord,
    /// Claude Code's `tool_use_result`; null in a history.
    pub structured: Value,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CheckRun {
    pub command: String,
    pub passed: bool,
    pub output: String,
    pub duration: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Compacted {
    pub trigger: Trigger,
    pub tokens_before: u64,
    pub tokens_after: u64,
    /// `None` when masking old output was enough.
    pub summary: Option<String>,
}

/// The facts of a turn, none of which come from the model's say-so.
#[derive(Debug, Clone, PartialEq)]
pub struct TurnReport {
    pub ending: Ending,
    /// The last reply's text, or a built-in command's output.
    pub answer: String,
    pub structured_output: Option<Value>,
    /// The ids of the prompts that the turn took.
    pub prompts: Vec<String>,
    /// How many replies the model gave.
    pub steps: u32,
    pub calls: u32,
    pub native_stop: Option<String>,
    /// The turn failed because the model refused, or its answer kept being cut off.
    pub failed_stop: Option<nibiru_model::Stop>,
    pub duration: Duration,
    pub api_time: Duration,
    /// Of this conversation's own replies.
    pub usage: Usage,
    /// With subagents and side calls.
    pub cost_usd: f64,
    /// All that this process has spent, by model.
    pub spend: Vec<Spend>,
    pub refusals: Vec<Refusal>,
    /// One for each file, with the counts added up and no hunks.
    pub changes: Vec<FileChange>,
    /// The last configured check, or else the last command run since the last edit.
    pub last_check: Option<CheckRun>,
    /// Code was edited, and nothing was run afterwards.
    pub unchecked: bool,
}

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Ending {
    Completed,
    Interrupted,
    MaxTurns(u32),
    MaxBudget(f64),
    /// The model never gave an answer that fits the schema.
    NoStructuredOutput,
    ChecksFailed,
    /// The model kept repeating a failure.
    Stuck,
    /// A hook ended the turn or dropped the prompt.
    Stopped(String),
    /// A `/command` failed, or the prompt does not fit. Prompts that wait are not affected.
    Rejected(String),
    /// A hook has put off this call until the session is resumed.
    Deferred(Box<CallInfo>),
    ModelFailed(nibiru_model::Error),
    /// nibiru itself could not go on, as with a full disk.
    Failed(String),
}

impl Ending {
    /// What to tell the user, unless the turn simply completed.
    pub fn describe(&self) -> Option<String> {
        Some(match self {
            Self::Completed => return None,
            Self::Interrupted => "Interrupted.".into(),
            Self::MaxTurns(limit) => format!("Reached max turns ({limit})."),
            Self::MaxBudget(limit) => format!("Exceeded the budget (${limit})."),
            Self::NoStructuredOutput => "The model gave no answer that fits the JSON schema.".into(),
            Self::ChecksFailed => "The checks still fail.".into(),
            Self::Stuck => "Stopped, because the model kept repeating a call that fails.".into(),
            Self::Stopped(reason) | Self::Rejected(reason) | Self::Failed(reason) => reason.clone(),
            Self::Deferred(call) => format!("A hook has deferred the {} call; resume to go on.", call.tool),
            Self::ModelFailed(error) => format!("API error: {error}"),
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TaskInfo {
    pub id: String,
    pub call_id: String,
    /// Set for a subagent; a command has none.
    pub agent_type: Option<String>,
    pub description: String,
    pub state: TaskState,
    pub output_file: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskState {
    Running,
    Completed,
    Failed,
    Stopped,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subagent {
    pub id: String,
    pub agent_type: String,
    pub description: String,
    /// The Agent call that started it.
    pub call_id: String,
}

/// Something that the user should know and the model is not told.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    pub level: Level,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Info,
    Warning,
}

/// Claude Code's name for a kind of API error, as hooks and SDK programs know it.
pub fn error_name(error: &nibiru_model::Error) -> &'static str {
    use nibiru_model::ErrorKind;
    match error.kind {
        ErrorKind::Authentication => "authentication_failed",
        ErrorKind::Billing => "billing_error",
        ErrorKind::ModelNotFound => "model_not_found",
        ErrorKind::RateLimit => "rate_limit",
        ErrorKind::Overloaded => "overloaded",
        ErrorKind::Server => "server_error",
        ErrorKind::Transport => "unknown",
        _ => "invalid_request",
    }
}
