//! The permission modes.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    #[serde(rename = "default", alias = "manual")]
    Manual,
    AcceptEdits,
    Plan,
    Auto,
    DontAsk,
    BypassPermissions,
}

impl Mode {
    pub const ALL: [Self; 6] =
        [Self::Manual, Self::AcceptEdits, Self::Plan, Self::Auto, Self::DontAsk, Self::BypassPermissions];

    /// For people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Manual => "manual",
            Self::AcceptEdits => "accept edits",
            Self::Plan => "plan",
            Self::Auto => "auto",
            Self::DontAsk => "don't ask",
            Self::BypassPermissions => "bypass permissions",
        }
    }

    /// The name in settings, flags and hook payloads.
    pub fn name(self) -> &'static str {
        match self {
            Self::Manual => "default",
            Self::AcceptEdits => "acceptEdits",
            Self::Plan => "plan",
            Self::Auto => "auto",
            Self::DontAsk => "dontAsk",
            Self::BypassPermissions => "bypassPermissions",
        }
    }
}

impl std::str::FromStr for Mode {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let name = if name == "manual" { "default" } else { name };
        Self::ALL.into_iter().find(|mode| mode.name() == name).ok_or_else(|| {
            format!("`{name}` is not a permission mode; use one of {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}
