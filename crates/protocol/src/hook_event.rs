//! The events that hooks can be set on.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! events {
    ($($event:ident $(by $field:literal)?,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum HookEvent {
            $($event,)*
        }

        impl HookEvent {
            pub const ALL: &[Self] = &[$(Self::$event,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$event => stringify!($event),)*
                }
            }

            /// The payload's field that a matcher is held against. Without one, matchers are ignored.
            pub fn match_field(self) -> Option<&'static str> {
                match self {
                    $(Self::$event => None$(.or(Some($field)))?,)*
                }
            }
        }
    };
}

events! {
    PreToolUse by "tool_name",
    PermissionRequest by "tool_name",
    PermissionDenied by "tool_name",
    PostToolUse by "tool_name",
    PostToolUseFailure by "tool_name",
    PostToolBatch,
    UserPromptSubmit,
    UserPromptExpansion by "command_name",
    Stop,
    SubagentStop by "agent_type",
    SubagentStart by "agent_type",
    StopFailure by "error",
    Interrupt,
    SessionStart by "source",
    SessionEnd by "reason",
    Setup by "trigger",
    Notification by "notification_type",
    PreCompact by "trigger",
    PostCompact by "trigger",
    InstructionsLoaded by "load_reason",
    ConfigChange by "source",
    CwdChanged,
    FileChanged by "file_path",
    DirectoryAdded by "source",
    WorktreeCreate,
    WorktreeRemove,
    TaskCreated,
    TaskCompleted,
    TeammateIdle,
    Elicitation by "mcp_server_name",
    ElicitationResult by "mcp_server_name",
    MessageDisplay,
    PreModelSwitch,
    PostModelSwitch,
    PreSkillShellCommand by "tool_name",
}

impl HookEvent {
    /// Whether the event is about one tool call, so that a handler's `if` can be judged.
    pub fn is_about_a_call(self) -> bool {
        self.match_field() == Some("tool_name")
    }
}

impl FromStr for HookEvent {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match Self::ALL.iter().find(|event| name.eq_ignore_ascii_case(event.name())) {
            Some(event) if event.name() == name => Ok(*event),
            Some(event) => Err(format!("is not a hook event; write `{}`", event.name())),
            None => {
                Err("is not a hook event; the events include PreToolUse, PostToolUse, Stop and SessionStart"
                    .into())
            }
        }
    }
}

impl std::fmt::Display for HookEvent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
