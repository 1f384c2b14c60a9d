//! A turn, its calls, and how it ends.

use crate::HookEvent;
use std::path::PathBuf;
use std::time::Duration;

use nibiru_host::file::FileChange;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Refusal, ResultRecord, Spend, Stop, Trigger, Usage};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CallInfo {
    pub id: String,
    pub tool: String,
    pub input: Value,
    /// A path, a command, a pattern.
    pub subject: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    pub result: ResultRecord,
    /// Claude Code's `tool_use_result`; null in a history.
    pub structured: Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckRun {
    pub command: String,
    pub passed: bool,
    pub output: String,
    pub duration: Duration,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compacted {
    pub trigger: Trigger,
    pub tokens_before: u64,
    pub tokens_after: u64,
    /// `None` when masking old output was enough.
    pub summary: Option<String>,
}

/// The facts of a turn, none of which come from the model's say-so.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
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
    pub failed_stop: Option<Stop>,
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
    /// The last check since the last edit: a configured one, or a test, build or lint command whose own exit code is known.
    pub last_check: Option<CheckRun>,
    /// Code was edited, and nothing was run afterwards.
    pub unchecked: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Ending {
    #[default]
    Completed,
    Interrupted,
    MaxTurns(u32),
    MaxBudget(f64),
    /// The model never gave an answer that fits the schema.
    NoStructuredOutput,
    ChecksFailed,
    /// The work on a `/goal` has ended short of it, for this reason.
    GoalMissed(String),

    /// The model kept repeating a failure.
    Stuck,
    /// A hook ended the turn or dropped the prompt.
    Stopped(String),
    /// A `/command` failed, or the prompt does not fit. Prompts that wait are not affected.
    Rejected(String),
    /// A hook has put off this call until the session is resumed.
    Deferred(Box<CallInfo>),
    ModelFailed(Error),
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
            Self::GoalMissed(reason) => format!("The goal is not met: {reason}"),
            Self::Stuck => "Stopped, because the model kept repeating a call that fails.".into(),
            Self::Stopped(reason) | Self::Rejected(reason) | Self::Failed(reason) => reason.clone(),
            Self::Deferred(call) => format!("A hook has deferred the {} call; resume to go on.", call.tool),
            Self::ModelFailed(error) => format!("API error: {error}"),
        })
    }
}

/// One run of one hook.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookCall {
    pub id: String,
    pub event: HookEvent,
    /// The event, and what it is about: `PreToolUse:Bash`.
    pub name: String,
    /// The command, URL or prompt.
    pub handler: String,
    /// Its file and line.
    pub origin: String,
    /// To show while it runs.
    pub status_message: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookResult {
    pub end: HookEnd,
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// What its answer was taken to mean, in a line each.
    pub effects: Vec<String>,
    /// Only bells, titles and notifications, so it is safe to send to a terminal.
    pub terminal_sequence: Option<String>,
    pub duration: Duration,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum HookEnd {
    Passed,
    Blocked,
    Failed,
    #[default]
    Cancelled,
}

/// A file's text in an editor.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Buffer {
    pub path: PathBuf,
    pub text: String,
}

/// One run of a hook that a client has registered as a callback.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HookInput {
    pub callback_id: String,
    pub payload: Value,
}
