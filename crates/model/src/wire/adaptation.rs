//! Changes to the form of a request, made after a provider has refused the usual one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Target, WireName};
use crate::Effort;

/// Sessions store these, so their JSON form is stable.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Adaptation {
    /// Leaves out the option at this path of the body, such as `reasoning.summary`.
    Omit(String),
    HighestEffort(Effort),
    OutputLimit(u32),
    /// An output limit that the account's balance sets.
    AffordableOutput(u32),
    /// On Chat, `max_completion_tokens` for `max_tokens`, or the reverse.
    OtherLimitName,
    NoCacheMarks,
    NoExperiments,
    Responses,
    Schemas {
        tools: Vec<String>,
        form: SchemaForm,
    },
    ReplyAfterResults,
    /// For a chat template that has no role for tools.
    CallsAsText,
    SystemAsUser,
    StringContent,
    MediaAfterResults,
    ReasoningRequired,
    NoReasoningReplay,
}

/// How a tool is declared, from the most exact form to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SchemaForm {
    /// With references written out, and only the keywords that every provider knows.
    Simple,
    /// As any object, with the schema in the description.
    Described,
    LeftOut,
}

impl Adaptation {
    /// For the user: what nibiru does from now on.
    pub(crate) fn describe(&self) -> String {
        match self {
            Self::Omit(path) => format!("leaves out `{path}`"),
            Self::HighestEffort(effort) => format!("asks for {} effort at most", effort.name()),
            Self::OutputLimit(tokens) => format!("limits a reply to {tokens} tokens"),
            Self::AffordableOutput(tokens) => {
                format!("limits a reply to {tokens} tokens, to fit the balance")
            }
            Self::OtherLimitName => "sends the output limit under its other name".into(),
            Self::NoCacheMarks => "sends no cache marks".into(),
            Self::NoExperiments => "leaves out beta features".into(),
            Self::Responses => "uses the Responses API at the same address".into(),
            Self::Schemas { tools, form } => {
                let tools = match tools.as_slice() {
                    [tool] => tool.clone(),
                    all => format!("{} tools", all.len()),
                };
                match form {
                    SchemaForm::Simple => format!("sends a simpler schema for {tools}"),
                    SchemaForm::Described => format!("gives the schema of {tools} as text"),
                    SchemaForm::LeftOut => format!("leaves out {tools}"),
                }
            }
            Self::ReplyAfterResults => "puts a short reply between tool results and your next message".into(),
            Self::CallsAsText => "sends earlier tool calls and their results as text".into(),
            Self::SystemAsUser => "sends the system prompt as part of the first message".into(),
            Self::StringContent => "sends each message as one text".into(),
            Self::MediaAfterResults => "sends a tool's images after its result".into(),
            Self::ReasoningRequired => "sends `reasoning_content` with every reply".into(),
            Self::NoReasoningReplay => "does not send earlier reasoning back".into(),
        }
    }
}

impl Target {
    pub(crate) fn adapted(mut self, adaptations: Vec<Adaptation>) -> Self {
        for adaptation in &adaptations {
            match *adaptation {
                Adaptation::OutputLimit(tokens) | Adaptation::AffordableOutput(tokens) => {
                    self.output_limit = Some(self.output_limit.map_or(tokens, |limit| limit.min(tokens)));
                }
                Adaptation::NoCacheMarks => self.caching = false,
                Adaptation::NoExperiments => self.experiments = false,
                Adaptation::Responses => self.wire = WireName::Responses,
                Adaptation::ReplyAfterResults => self.quirks.reply_after_results = true,
                Adaptation::ReasoningRequired => self.quirks.always_reasoning = true,
                Adaptation::NoReasoningReplay => self.quirks.always_reasoning = false,
                // The encoders ask for the others.
                _ => {}
            }
        }
        Self { adaptations, ..self }
    }

    pub(crate) fn has(&self, adaptation: &Adaptation) -> bool {
        self.adaptations.contains(adaptation)
    }

    pub(crate) fn schema_form(&self, tool: &str) -> Option<SchemaForm> {
        let form = |adaptation: &Adaptation| match adaptation {
            Adaptation::Schemas { tools, form } if tools.iter().any(|name| name == tool) => Some(*form),
            _ => None,
        };
        self.adaptations.iter().filter_map(form).max()
    }

    pub(super) fn highest_effort(&self) -> Effort {
        let limit = |adaptation: &Adaptation| match adaptation {
            Adaptation::HighestEffort(effort) => Some(*effort),
            _ => None,
        };
        self.adaptations.iter().filter_map(limit).min().unwrap_or(Effort::Max)
    }

    /// The top-level `options` of a body, without those that were refused.
    pub(super) fn accepted(&self, mut options: Map<String, Value>) -> Map<String, Value> {
        for adaptation in &self.adaptations {
            if let Adaptation::Omit(path) = adaptation {
                remove(&mut options, path);
            }
        }
        options
    }

    /// The same for one top-level option.
    pub(super) fn accepted_option(&self, name: &str, value: Option<Value>) -> Option<Value> {
        self.accepted(Map::from_iter([(name.to_owned(), value?)])).shift_remove(name)
    }
}

/// An object that this empties goes too.
fn remove(options: &mut Map<String, Value>, path: &str) {
    let Some((name, rest)) = path.split_once('.') else { return drop(options.shift_remove(path)) };
    if let Some(Value::Object(inner)) = options.get_mut(name) {
        remove(inner, rest);
        if inner.is_empty() {
            options.shift_remove(name);
        }
    }
}
