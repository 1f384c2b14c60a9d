//! A call as hooks and rules see it.

use std::path::PathBuf;
use std::sync::Arc;

use nibiru_policy::{Action, Confine, Decision, Effect, Part, Verdict};
use nibiru_protocol::CallInfo;
use nibiru_tools::Tool;
use serde_json::Value;

/// A call whose input its tool has accepted.
#[derive(Clone)]
pub(crate) struct Proposal {
    pub tool: Arc<dyn Tool>,
    pub call: CallInfo,
    pub cwd: PathBuf,
    pub effects: Vec<Effect>,
    /// The name and the source of the MCP server whose tool it is.
    pub server: Option<Value>,
}

impl Proposal {
    pub(crate) fn action(&self) -> Action<'_> {
        Action { tool: &self.call.tool, input: &self.call.input, effects: &self.effects }
    }

    /// What it reads or writes, other than through a command.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Read(path) | Effect::Write(path) => Some(path.clone()),
            _ => None,
        })
    }

    pub(crate) fn command(&self) -> Option<&str> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::Command { text, .. } | Effect::PowerShell { text, .. } => Some(text.as_str()),
            _ => None,
        })
    }
}

/// A verdict that did not come from the policy.
pub(crate) fn verdict_of(decision: Decision, subject: &str, reason: &str) -> Verdict {
    let parts = vec![Part { subject: subject.into(), decision, reason: reason.into() }];
    Verdict {
        decision,
        parts,
        confine: Confine::No,
        read_only: false,
        must_split: false,
        suggestions: Vec::new(),
    }
}
