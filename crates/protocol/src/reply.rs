//! What goes to a model and what comes back, in no provider's dialect. Sessions store these types, so their JSON
//! form is stable.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A log entry or a request wraps the arguments, and JSON readers stop at a depth of 128.
const MAX_ARGUMENT_DEPTH: usize = 100;

/// What a user or a tool can give to a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Content {
    Text { text: String },
    Image(Media),
    Document(Media),
}

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            Self::Image(_) | Self::Document(_) => None,
        }
    }

    /// The text among `parts`, each on lines of its own.
    pub fn text_of(parts: &[Self]) -> String {
        parts.iter().filter_map(Self::as_text).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Media {
    pub media_type: String,
    /// Base64.
    pub data: String,
}

/// Who wrote a reply. Its `native` blocks mean something only to the same provider.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub provider: String,
    pub model: String,
}

/// One part of a reply. `native` holds what the wire must send back untouched.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        native: Option<Value>,
    },
    Thinking {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        native: Option<Value>,
    },
    Call(Call),
    /// A block that only its provider understands, such as a server-side search.
    Opaque {
        native: Value,
    },
}

impl Block {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), native: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: Arguments,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Value>,
}

impl Call {
    /// A call that came without an id, and gets a random one.
    pub fn new(name: impl Into<String>, arguments: Arguments) -> Self {
        Self { id: random_id("call"), name: name.into(), arguments, native: None }
    }
}

pub fn random_id(prefix: &str) -> String {
    format!("{prefix}_{}", std::iter::repeat_with(fastrand::alphanumeric).take(24).collect::<String>())
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arguments {
    /// Always a JSON object.
    Parsed(Value),
    /// Invalid or cut-off JSON. Such a call is never run or repaired, and is replayed as `{}`.
    Broken { text: String, problem: String },
}

impl Arguments {
    /// Reads the arguments of a finished call. No text at all means `{}`.
    pub fn parse(text: &str) -> Self {
        if text.trim().is_empty() {
            return Self::Parsed(Value::Object(Default::default()));
        }
        match serde_json::from_str(text) {
            Ok(value) => match flaw(&value) {
                Some(problem) => Self::broken(text, problem),
                None => Self::Parsed(value),
            },
            Err(error) => Self::broken(text, error.to_string()),
        }
    }

    pub fn of(value: Value) -> Self {
        match flaw(&value) {
            Some(problem) => Self::broken(&value.to_string(), problem),
            None => Self::Parsed(value),
        }
    }

    /// `None` if they are broken.
    pub fn value(&self) -> Option<&Value> {
        if let Self::Parsed(value) = self { Some(value) } else { None }
    }

    pub fn broken(text: &str, problem: impl Into<String>) -> Self {
        Self::Broken { text: text.into(), problem: problem.into() }
    }
}

fn flaw(arguments: &Value) -> Option<String> {
    if !arguments.is_object() {
        return Some("the arguments must be one JSON object".into());
    }
    (depth(arguments) > MAX_ARGUMENT_DEPTH)
        .then(|| format!("the arguments are nested over {MAX_ARGUMENT_DEPTH} deep"))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The provider's id for this message.
    pub id: String,
    pub author: Author,
    pub blocks: Vec<Block>,
    pub stop: Stop,
    /// The wire's own word for `stop`.
    pub native_stop: String,
    pub usage: Usage,
    /// The provider's own charge where it states one, else the catalogue's price.
    pub cost_usd: f64,
}

impl Reply {
    /// The visible text, without thinking.
    pub fn text(&self) -> String {
        let texts = self.blocks.iter().filter_map(|block| match block {
            Block::Text { text, .. } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks.iter().filter_map(|block| match block {
            Block::Call(call) => Some(call),
            _ => None,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model finished, with or without calls.
    Done,
    /// The output limit cut the reply short.
    OutputLimit,
    /// The output filled the context window.
    WindowFull,
    /// The provider wants the reply appended and another request.
    Paused,
    Refused {
        explanation: String,
    },
    /// The user stopped it; only the text so far is kept.
    Interrupted,
}

/// Token counts. The three input kinds do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    /// For the wires whose count of the prompt includes what was cached.
    pub fn of_prompt(prompt: u64, read: u64, written: u64, output: u64) -> Self {
        let cache_read = read.min(prompt);
        let cache_write = written.min(prompt - cache_read);
        Self { input: prompt - cache_read - cache_write, cache_read, cache_write, output }
    }

    /// The size of the request.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input = self.input.saturating_add(other.input);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.output = self.output.saturating_add(other.output);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    pub const ALL: [Self; 5] = [Self::Low, Self::Medium, Self::High, Self::XHigh, Self::Max];

    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::XHigh => "xhigh",
            Self::Max => "max",
        }
    }
}

impl std::str::FromStr for Effort {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|effort| effort.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| format!("`{name}` is not an effort level; use low, medium, high, xhigh or max"))
    }
}
