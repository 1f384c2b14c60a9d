//! Models, their progress and their errors.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::reply::Usage;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Delta {
    Text(String),
    Thinking(String),
    /// The model has begun to write a call to this tool.
    Call {
        name: String,
    },
    /// The attempt failed: all deltas since the last `Retry` are void.
    Retry {
        attempt: u32,
        max_attempts: u32,
        delay: Duration,
        error: Error,
    },
    /// What the provider has counted of this attempt so far. It is paid for even if the reply is stopped.
    Usage {
        usage: Usage,
        cost_usd: f64,
    },
    /// Slow work before the first token, such as a download. `done` and `total` count `unit`s.
    Preparing {
        activity: String,
        done: u64,
        total: u64,
        unit: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelInfo {
    pub provider: String,
    pub id: String,
    /// Input limit, in tokens.
    pub window: u64,
    pub max_output_tokens: u32,
    /// `None` when the catalogue does not know the model.
    pub prices: Option<Prices>,
    pub sees_images: bool,
    pub reads_pdfs: bool,
    /// A small local model: it gets the compact prompt and tools, and never judges safety.
    pub small: bool,
}

impl ModelInfo {
    /// As people say it: "Sonnet 5.5", "GPT 6.2 Sol".
    pub fn display_name(&self) -> String {
        let id = self.id.rsplit('/').next().unwrap_or_default();
        let id = id.rsplit("claude-").next().unwrap_or_default().split(['@', '[']).next().unwrap_or_default();
        let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
        let words = id.split('-').filter(|word| !word.is_empty() && *word != "latest");
        let mut name = String::new();
        // A date, and what follows it, tells only builds apart.
        for word in words.take_while(|word| !(is_number(word) && word.len() >= 4)) {
            let follows_number = name.ends_with(|c: char| c.is_ascii_digit());
            name += if is_number(word) && follows_number { "." } else { " " };
            let capitals =
                if matches!(word, "gpt" | "glm" | "oss") { word.len() } else { word.ceil_char_boundary(1) };
            name += &(word[..capitals].to_uppercase() + &word[capitals..]);
        }
        if name.is_empty() { self.id.clone() } else { name.trim().into() }
    }

    /// The `provider/id` form that `--model` takes.
    pub fn qualified_id(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Prices {
    pub input: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub output: f64,
}

impl Prices {
    /// As high as the most expensive model in the catalogue, with the usual rates for a cache.
    pub const UNKNOWN: Self = Self { input: 30.0, cache_read: 3.0, cache_write: 37.5, output: 180.0 };

    /// In US dollars.
    pub fn cost(&self, usage: &Usage) -> f64 {
        let prompt = usage.input as f64 * self.input
            + usage.cache_read as f64 * self.cache_read
            + usage.cache_write as f64 * self.cache_write;
        (prompt + usage.output as f64 * self.output) / 1e6
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub status: Option<u16>,
    /// For the user: what went wrong and how to fix it. Never holds a key.
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    Authentication,
    Billing,
    ModelNotFound,
    RateLimit,
    Overloaded,
    Server,
    /// No connection, or a stream that was cut or stalled.
    Transport,
    /// The request does not fit. `window` is the limit in tokens, when the provider names it.
    TooLong {
        window: Option<u64>,
    },
    /// The provider refused part of the history. `suspects` index the request's messages.
    RejectedBlock {
        suspects: Vec<usize>,
    },
    /// The provider refused replayed reasoning.
    RejectedThinking,
    /// The provider refused the request's form, and will now be sent another: encode it again, and send that.
    /// `notice` says what has changed, unless the user has been told before.
    Adapted {
        notice: Option<String>,
    },
    InvalidRequest,
}

/// The provider of the model that runs inside nibiru, and the name that chooses that model.
pub const EMBEDDED: &str = "local";
