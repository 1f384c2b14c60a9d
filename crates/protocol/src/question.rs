//! What the session waits for somebody to answer.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Approval, CallInfo, Consent, Destination, Elicitation, Elicited, Interview, McpLogin, Mode,
    NetworkAccess, Pace, PlanReview, Step, Subagent, Verdict,
};

pub type QuestionId = u64;

/// Every client sees it, and the first answer wins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub id: QuestionId,
    /// `None` for the main agent.
    pub asker: Option<Subagent>,
    pub ask: Ask,
    /// The answers to offer, each with its label. Only an approval, a connection and a plan have them.
    pub menu: Vec<(Pick, String)>,
}

/// Those that come from a call or a command also take a whole [`Answer::Consent`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Ask {
    Approval(Approval),
    Network(NetworkAccess),
    Plan(PlanReview),
    /// Takes [`Answer::Choices`].
    Interview(Interview),
    /// Takes [`Answer::Form`].
    Form(Elicitation),
    /// Takes the address at which the browser ended, as [`Answer::Text`].
    Login(McpLogin),
    /// Takes [`Answer::Pace`].
    Pause(Step),
}

impl Ask {
    /// The call that waits for consent, with its verdict. For programs that know every such question as a call.
    pub fn as_call(&self) -> Option<(CallInfo, &Verdict)> {
        match self {
            Self::Approval(Approval { call, verdict, .. })
            | Self::Plan(PlanReview { call, verdict, .. })
            | Self::Interview(Interview { call, verdict, .. }) => Some((call.clone(), verdict)),
            Self::Network(access) => Some((access.as_call(), &access.verdict)),
            Self::Form(_) | Self::Login(_) | Self::Pause(_) => None,
        }
    }
}

/// One row of a menu.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pick {
    Once,
    AcceptEdits,
    /// Also saves the rules that the verdict suggests.
    Always,
    /// Approves a plan, and goes on in this mode.
    Proceed(Mode),
    /// The same, with only the plan and the user's own messages left in the context.
    ProceedAfresh(Mode),
    /// With a note the model goes on as it says. Without one the turn ends, so that the user can think.
    Refuse,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Pick {
        pick: Pick,
        /// The edited rules for `Always`, the edited plan for `Proceed`, and a note for the others.
        text: Option<String>,
        /// Where `Always` saves its rules.
        destination: Destination,
    },
    Consent(Consent),
    /// One for each of an interview's questions.
    Choices(Vec<String>),
    Form(Elicited),
    Pace(Pace),
    Text(String),
    Json(Value),
    Done,
    Failed(String),
    /// Fits every question, and means no.
    Dismiss,
}

impl Answer {
    /// A blank `text` counts as none.
    pub fn pick(pick: Pick, text: &str) -> Self {
        let text = Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        Self::Pick { pick, text, destination: Destination::Local }
    }
}
