//! The policy's answer to a call, with its reasons. Sessions store it.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// The strictest decision among the parts.
    pub decision: Decision,
    /// Each command of a command line, or each effect of another tool.
    pub parts: Vec<Part>,
    /// How a command must run for the decision to hold.
    pub confine: Confine,
    /// The action changes nothing: it may run beside others, and needs no checkpoint.
    pub read_only: bool,
    /// It is denied only as one line: its commands may be sent one by one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub must_split: bool,
    /// Allow rules that would spare this question next time, such as `Bash(cargo test *)`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<String>,
}

impl Verdict {
    /// The reasons of the parts that decided, in one line.
    pub fn reason(&self) -> String {
        let deciding = self.parts.iter().filter(|part| part.decision == self.decision);
        deciding.map(|part| format!("`{}`: {}", part.subject, part.reason)).collect::<Vec<_>>().join("; ")
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// The command, path, host or tool that was judged.
    pub subject: String,
    pub decision: Decision,
    /// Names the rule and its file, the safety check or the mode.
    pub reason: String,
}

/// Ordered from lenient to strict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    /// Auto mode's safety model decides.
    Review,
    Ask,
    Deny,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confine {
    #[default]
    No,
    /// In the sandbox, writing only to the working directories.
    Workspace,
    /// In the sandbox, writing only to a private temp folder.
    ReadOnly,
}

/// Ordered from lenient to strict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Behavior {
    Allow,
    Ask,
    Deny,
}

impl Behavior {
    pub const ALL: [Self; 3] = [Self::Allow, Self::Ask, Self::Deny];

    /// The key under `permissions` in settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}
