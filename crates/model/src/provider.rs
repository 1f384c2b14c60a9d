//! What the agent needs from any source of replies, remote or embedded.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::Value;

use crate::{Reply, Request};

#[async_trait]
pub trait Provider: Send + Sync {
    fn info(&self) -> &ModelInfo;

    /// Asks a server of the user's own for the real window, which [`info`](Self::info) gives from then on.
    /// It costs nothing for any other provider, or once the window is known.
    async fn measure_window(&self) {}

    /// A pure function: the same request always gives the same bytes.
    fn encode(&self, request: &Request<'_>) -> Body;

    /// All but the request that decides what [`Self::encode`] gives, for a session to store.
    /// It never holds an address, a header or a key.
    fn encoding(&self) -> Option<Value> {
        None
    }

    /// As [`Self::encode`] did when this was its [`Self::encoding`]. `None` for one that it does not know.
    fn encode_as(&self, encoding: &Value, request: &Request<'_>) -> Option<Body> {
        crate::encode_as(encoding, request)
    }

    /// Whether [`Self::encode_search`] gives a body.
    fn can_search(&self) -> bool {
        false
    }

    /// As [`Self::encode`], with the provider's own web search on offer. `None` where it has none.
    /// The sources come back in the reply's native blocks.
    fn encode_search(&self, _request: &Request<'_>, _allowed_domains: &[String]) -> Option<Body> {
        None
    }

    /// Gets a whole reply, retrying what can be retried. Dropping the future stops the model.
    async fn send(&self, request: &Request<'_>, body: &Body, sink: Sink<'_>) -> Result<Reply, Error>;
}

/// Takes a reply's progress as it happens.
pub type Sink<'a> = &'a (dyn Fn(Delta) + Send + Sync);

/// A request as it goes on the wire.
#[derive(Debug, Clone)]
pub struct Body {
    /// The wire and its encoder's version, such as `messages/1`.
    pub encoder: &'static str,
    pub json: Bytes,
}

#[derive(Debug, Clone, PartialEq)]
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
    /// Slow work before the first token, such as a download. `done` and `total` count `unit`s.
    Preparing {
        activity: String,
        done: u64,
        total: u64,
        unit: &'static str,
    },
}

#[derive(Debug, Clone, PartialEq)]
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
    /// The `provider/id` form that `--model` takes.
    pub fn qualified_id(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prices {
    pub input: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub output: f64,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub status: Option<u16>,
    /// For the user: what went wrong and how to mend it. Never holds a key.
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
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
    /// The provider refused part of the history. `suspects` index [`Request::messages`].
    RejectedBlock {
        suspects: Vec<usize>,
    },
    /// The provider refused replayed reasoning.
    RejectedThinking,
    InvalidRequest,
}

/// The provider of the model that runs inside nibiru, and the name that chooses that model.
#[doc(hidden)]
pub const EMBEDDED: &str = "local";
