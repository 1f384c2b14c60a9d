//! What a call would do, as its tool declares it.

use std::path::PathBuf;

use serde_json::Value;

/// One call, ready to be judged.
#[derive(Debug, Clone, Copy)]
pub struct Action<'a> {
    pub tool: &'a str,
    pub input: &'a Value,
    /// Empty for a tool that only changes the agent's own state, such as the todo list.
    pub effects: &'a [Effect],
}

/// Paths are absolute, but may still hold symlinks and `..`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    /// Reads a file, or searches a folder with denied files left out.
    Read(PathBuf),
    Write(PathBuf),
    /// Runs a bash or zsh command line.
    Command {
        text: String,
        cwd: PathBuf,
        leave_sandbox: bool,
    },
    /// Runs a PowerShell command line.
    PowerShell {
        text: String,
        cwd: PathBuf,
    },
    /// Types these lines into a running program, which is confined in this way.
    Keys {
        text: String,
        cwd: PathBuf,
        confine: crate::Confine,
    },
    /// Contacts a host. `private` marks a loopback, private or link-local address.
    Fetch {
        host: String,
        private: bool,
    },
    /// Starts a subagent of this type. Its own calls are judged one by one.
    Delegate {
        agent: String,
    },
    Skill {
        name: String,
        arguments: String,
    },
    /// Does something that nibiru cannot see into, as an MCP tool does.
    External,
    /// Needs a person's answer in every mode.
    Interaction,
}
