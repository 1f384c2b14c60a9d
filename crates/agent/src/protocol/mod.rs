//! Commands in, events out: all that a front end knows of the agent.

mod asking;
mod command;
mod event;
mod hooks;
mod mcp;
mod report;
mod setup;
mod step;
mod wire;

pub use asking::{Approval, Asking, Choice, Consent, Destination, PermissionUpdate, Question};
pub use command::{CloseReason, Command, Prompt, Query, Rewind, RewindChoices, RewindScope, WorktreeChoice};
pub use event::{
    Buffer, CallInfo, CheckRun, Compacted, Ending, Event, Finished, Level, Notice, SessionInfo, SlashCommand,
    Status, Subagent, TaskInfo, TaskState, TurnReport,
};
pub use hooks::{Callback, CallbackHook, HookCall, HookEnd, HookResult, HookTrial, Opening};
pub use mcp::{Elicitation, Elicited, McpCommand, McpLogin, McpMessage, McpState, McpStatus, McpToolInfo};
pub use report::{
    Branch, Category, Choices, ContextReport, FilePlan, HookStatus, ModelCost, PermissionsReport, Refusal,
    Report, RewindPoint, RewindPreview, Spend, UndoAction,
};
pub use setup::{Approver, Front, SessionChoice, Setup};
pub use step::{Pace, Step};
#[doc(hidden)]
pub use {
    event::error_name,
    wire::{message_uuid, suggestions_json},
};

// So that a program that embeds the agent needs no other crate of nibiru's.
pub use nibiru_config::{Flags, HookEvent, Places};
pub use nibiru_host::Env;
pub use nibiru_host::file::FileChange;
pub use nibiru_host::worktree::{Work, Worktree};
pub use nibiru_model::{Content, Delta, Effort, ModelInfo, Reply, Usage};
pub use nibiru_policy::{Behavior, Decision, Mode, Verdict};
pub use nibiru_session::{EntryId, ResultRecord, Todo};

/// What it takes to write a tool for [`Setup::extra_tools`].
pub mod tool {
    pub use async_trait::async_trait;
    pub use nibiru_policy::Effect;
    pub use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
}
