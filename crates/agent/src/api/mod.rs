//! Commands in, events out: the library's interface to one agent.

mod asking;
mod event;
mod hooks;
mod options;
mod setup;
mod wire;

pub use asking::Asking;
pub use event::Event;
pub use hooks::{Callback, CallbackHook, HookTrial, Opening};
pub use options::{Front, Options};
pub use setup::{Approver, SessionChoice, Setup, TurnPermit};
#[doc(hidden)]
pub use wire::{error_name, message_uuid, suggestions_json};

// So that a program that embeds the agent needs no other crate of nibiru's.
pub use nibiru_config::{Flags, Places};
pub use nibiru_host::Env;
pub use nibiru_protocol::{
    Approval, Behavior, Branch, Buffer, BuiltIn, CallInfo, Category, CheckRun, Choice, Choices, CloseReason,
    Command, Compacted, Consent, Content, ContextReport, Decision, Delta, Destination, Effort, Elicitation,
    Elicited, Ending, EntryId, FileChange, FilePlan, Finished, HookCall, HookEnd, HookEvent, HookInput,
    HookResult, HookStatus, Interview, Level, McpCommand, McpLogin, McpMessage, McpState, McpStatus,
    McpToolInfo, Mode, ModelCost, ModelInfo, MultipleChoice, NetworkAccess, Notice, Pace, PermissionUpdate,
    PermissionsReport, PlanReview, Prompt, Query, Refusal, Reply, Report, Restored, ResultRecord, Rewind,
    RewindChoices, RewindPoint, RewindPreview, RewindScope, RuleInfo, SessionInfo, SlashCommand, Spend,
    Status, Step, Subagent, TaskInfo, TaskState, Todo, TurnReport, UndoAction, Usage, Verdict, Work,
    Worktree, WorktreeChoice,
};

/// What it takes to write a tool for [`Setup::extra_tools`].
pub mod tool {
    pub use async_trait::async_trait;
    pub use nibiru_policy::Effect;
    pub use nibiru_tools::{Context, Failure, Intent, Output, Tool, ToolKind, parse_input, schema_of};
}
