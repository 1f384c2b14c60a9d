//! What sort of thing a tool does.

use serde::{Deserialize, Serialize};

/// Each tool declares one. The loop and the front ends go by it, and never by the tool's name.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    /// Reads the file that is its subject.
    Read,
    Search,
    /// Changes the file that is its subject.
    Edit,
    /// Changes any number of files.
    Patch,
    Command,
    /// Reads from the web.
    Fetch,
    /// Hands work to a subagent.
    Delegate,
    /// Brings instructions or tool definitions into the context.
    Load,
    Todo,
    /// Asks the user to choose.
    Question,
    /// Switches plan mode on.
    StartPlan,
    /// Puts a plan to the user.
    Plan,
    /// Gives the final answer to the calling program.
    Answer,
    #[default]
    Other,
}

impl ToolKind {
    /// Whether it speaks to the user or to the calling program, which a subagent does not.
    pub fn addresses_user(self) -> bool {
        matches!(self, Self::Question | Self::StartPlan | Self::Plan | Self::Answer)
    }

    pub fn is_about_a_file(self) -> bool {
        matches!(self, Self::Read | Self::Edit)
    }
}
