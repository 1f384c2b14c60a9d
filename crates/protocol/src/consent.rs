//! The questions that a call can raise, and the consent that answers them.

use std::path::PathBuf;

use nibiru_host::file::FileChange;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Behavior, CallInfo, Mode, ToolKind, Verdict};

/// A call that needs consent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub call: CallInfo,
    pub kind: ToolKind,
    pub verdict: Verdict,
    /// The edit that the call would make.
    pub preview: Option<FileChange>,
}

/// The model's questions for the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Interview {
    pub call: CallInfo,
    pub verdict: Verdict,
    pub questions: Vec<MultipleChoice>,
}

impl Interview {
    /// Takes one answer for each question: free text, or the chosen labels joined with commas.
    pub fn answered(&self, answers: impl IntoIterator<Item = String>) -> Consent {
        let asked = self.questions.iter().map(|question| question.question.clone());
        let mut input = self.call.input.clone();
        input["answers"] = asked.zip(answers).collect();
        Consent::Allow { input: Some(input), updates: Vec::new(), note: None }
    }
}

/// A plan that waits for approval. A refusal's note is a comment on it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanReview {
    pub call: CallInfo,
    pub verdict: Verdict,
    /// In Markdown.
    pub plan: String,
}

impl PlanReview {
    /// The field of an approved call's input that asks for a fresh context.
    pub const CLEARS_CONTEXT: &str = "clearContext";

    /// Approves `plan`, which the user may have edited, and goes on in `mode`.
    pub fn approved(&self, plan: &str, mode: Mode) -> Consent {
        let mut input = self.call.input.clone();
        input["plan"] = plan.into();
        input.as_object_mut().map(|fields| fields.remove(Self::CLEARS_CONTEXT));
        Consent::Allow { input: Some(input), updates: vec![PermissionUpdate::SetMode(mode)], note: None }
    }
}

/// A confined command wants a connection that no rule covers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NetworkAccess {
    pub id: String,
    /// A whole sentence, with its question mark.
    pub question: String,
    pub verdict: Verdict,
}

impl NetworkAccess {
    /// The log, SDK programs and permission tools know only calls, and know this as a call of that name.
    pub const TOOL: &str = "Network";

    pub fn as_call(&self) -> CallInfo {
        let input = json!({"question": self.question});
        CallInfo { id: self.id.clone(), tool: Self::TOOL.into(), input, subject: self.question.clone() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Consent {
    Allow {
        /// Replaces the call's input.
        input: Option<Value>,
        updates: Vec<PermissionUpdate>,
        /// Reaches the model as a message from the user.
        note: Option<String>,
    },
    Refuse {
        /// What the model should do instead.
        note: Option<String>,
        /// Also ends the turn.
        interrupt: bool,
    },
}

impl Consent {
    pub const ONCE: Self = Self::Allow { input: None, updates: Vec::new(), note: None };
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum PermissionUpdate {
    AddRules {
        behavior: Behavior,
        rules: Vec<String>,
        to: Destination,
    },
    RemoveRules {
        behavior: Behavior,
        rules: Vec<String>,
        from: Destination,
    },
    /// These take the place of all that the destination holds for this behaviour.
    ReplaceRules {
        behavior: Behavior,
        rules: Vec<String>,
        to: Destination,
    },
    AddDirectory {
        path: PathBuf,
        to: Destination,
    },
    RemoveDirectory {
        path: PathBuf,
        from: Destination,
    },
    SetMode(Mode),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Destination {
    Session,
    /// This project, for this user alone.
    Local,
    Project,
    User,
}

impl Destination {
    /// Where a rule that is saved there holds.
    pub fn reach(self) -> &'static str {
        match self {
            Self::Session => "in this session",
            Self::Local => "in this project",
            Self::Project => "for everyone in this project",
            Self::User => "in all my projects",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MultipleChoice {
    pub question: String,
    /// A label of at most 12 characters
    #[serde(default)]
    pub header: String,
    #[serde(default)]
    pub multi_select: bool,
    /// 2 to 4 choices
    pub options: Vec<Choice>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    #[serde(default)]
    pub description: String,
    /// Code or a sketch to show beside this choice
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
}
