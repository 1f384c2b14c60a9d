//! What an agent can be told. Every command may be sent at any time.

use std::path::PathBuf;

use nibiru_host::worktree::Work;
use serde::{Deserialize, Serialize};

use crate::{Content, Effort, EntryId, McpCommand, PermissionUpdate};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Command {
    /// Starts a turn, or joins the running one at its next step. `@file` mentions and `/skill` are
    /// expanded by the agent.
    Prompt(Prompt),
    /// Takes back the prompt with this id, unless `Event::Prompted` has come for it.
    Withdraw(String),
    /// Runs the user's own `!` command, unconfined, and adds its output to the context. It is reported as a
    /// turn with one Bash call, or while the model works, as one more call of that turn.
    Shell(String),
    /// Stops the model and the running calls. Queued prompts then start a new turn.
    Interrupt,
    /// Sends the running commands to the background.
    Background,
    /// Also sets the mode.
    Permit(PermissionUpdate),
    SetModel(String),
    SetEffort(Option<Effort>),
    /// In the place of `Setup::thinking_budget`.
    SetThinkingBudget(Option<u32>),
    /// JSON, in the place of what `--settings` gave.
    SetSettings(String),
    /// See `Setup::step`.
    SetStepping(bool),
    Rename(String),
    Mcp(McpCommand),
    /// Stops a background command or any subagent, by id.
    StopTask(String),
    /// Runs the Notification hooks.
    Notify {
        kind: String,
        message: String,
    },
    /// Passes the user's keys to a task's terminal. They are not logged.
    Type {
        task_id: String,
        keys: String,
    },
    /// Gives a running subagent a message from the user.
    Steer {
        agent_id: String,
        text: String,
    },
    /// Answered by `Event::Report`, also in the middle of a turn.
    Query(Query),
    /// Waits for the running turn to end.
    Rewind(Rewind),
    /// Takes back the last rewind of files.
    Redo,
    /// Goes on from the end of another branch.
    SwitchBranch(EntryId),
    /// Does nothing, and is done once no turn is running or due and no subagent is at work. Send it `Tracked`.
    AwaitIdle,
    /// Once `command` is done, `Event::Outcome` comes with this id, and holds what would
    /// otherwise be a report or a warning. A prompt is done when it is queued.
    Tracked {
        id: String,
        command: Box<Command>,
    },
    /// Says what becomes of the session's worktree when it closes.
    LeaveWorktree(WorktreeChoice),
    /// Interrupts, ends all that the session started, and closes the event stream.
    Close(CloseReason),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub id: String,
    pub text: String,
    /// Images and documents.
    pub media: Vec<Content>,
    /// Take `/` and `@` as plain text.
    pub verbatim: bool,
    /// When false, it joins the conversation and the model is not asked.
    pub needs_answer: bool,
    /// What to do in place of asking the model. The words after the first in `text` are its arguments.
    pub built_in: Option<BuiltIn>,
}

/// A slash command that takes a turn of its own, in order with the prompts around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum BuiltIn {
    Compact,
    Context,
    Cost,
    Goal,
    Loop,
    Model,
}

impl Prompt {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            text: text.into(),
            media: Vec::new(),
            verbatim: false,
            needs_answer: true,
            built_in: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Query {
    Context,
    Cost,
    Tasks,
    Permissions,
    Hooks,
    /// What the agent has changed in this session, file by file.
    Changes,
    RewindPoints,
    /// What going back to before the prompt with this id would do to the files.
    RewindPreview(String),
    Branches,
    /// The models, subagents and output styles that can be chosen.
    Choices,
    /// A question about the conversation, which neither the model at work nor any later request sees.
    Aside(String),
    /// What removing the session's worktree would lose.
    Worktree,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorktreeChoice {
    Keep,
    /// It stays all the same while another session uses it, or if it holds work other than this.
    Remove {
        discarding: Vec<Work>,
    },
}

impl Default for WorktreeChoice {
    fn default() -> Self {
        Self::Remove { discarding: Vec::new() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewind {
    /// Go back to before this prompt.
    pub prompt_id: String,
    pub scope: RewindScope,
    pub choices: RewindChoices,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RewindChoices {
    /// The files in conflict that the user chose to restore all the same. The others stay as they are.
    /// `None` if nobody was asked.
    pub overwrite: Option<Vec<PathBuf>>,
    /// Local commits, switches, stashes and staging go back too.
    pub git: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RewindScope {
    Both,
    Files,
    Conversation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CloseReason {
    Exit,
    Clear,
    Resume,
    Logout,
    Other,
}

/// The name and the arguments of `/name arguments`.
pub fn split_command(text: &str) -> Option<(&str, &str)> {
    let command = text.trim().strip_prefix('/')?;
    Some(command.split_once(char::is_whitespace).map_or((command, ""), |(name, rest)| (name, rest.trim())))
}
