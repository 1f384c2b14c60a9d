//! Slash commands as a client knows them. The table itself is the server's.

use serde::{Deserialize, Serialize};

use crate::SlashCommand;

/// One of nibiru's own commands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BuiltInCommand {
    pub command: SlashCommand,
    pub aliases: Vec<String>,
    /// What a client with screens does for it. Without one, it is sent as a prompt.
    pub screen: Option<Screen>,
    /// Whether a client without screens can send it as a prompt.
    pub works_as_prompt: bool,
}

impl BuiltInCommand {
    pub fn is_named(&self, name: &str) -> bool {
        self.command.name == name || self.aliases.iter().any(|alias| alias == name)
    }
}

/// What a client shows or does, with the text after the command's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Screen {
    AddDir,
    Agents,
    App,
    Background,
    Branch,
    Branches,
    Btw,
    Cd,
    Clear,
    Config,
    Context,
    Copy,
    Cost,
    Dashboard,
    Diff,
    Doctor,
    Effort,
    Exit,
    Export,
    Help,
    Hooks,
    Inspect,
    Keybindings,
    Login,
    Logout,
    Mcp,
    Memory,
    Model,
    Permissions,
    Plan,
    Plugin,
    Redo,
    Rename,
    Resume,
    Review,
    Rewind,
    Skills,
    Status,
    Step,
    Stop,
    Tasks,
    Trust,
    Usage,
}
