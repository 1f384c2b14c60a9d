//! What the agent needs from any source of replies, remote or embedded.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::Value;

use crate::hosts::Kind;
use crate::{Host, Reply, Request, Usage, WireName};

#[async_trait]
pub trait Provider: Send + Sync {
    fn info(&self) -> &ModelInfo;

    /// Asks a server of the user's own for the real window, which [`info`](Self::info) gives from then on.
    /// It costs nothing for any other provider, or once the window is known.
    async fn measure_window(&self) {}

    /// How it is reached. `None` for a model that runs in this process.
    fn connection(&self) -> Option<Connection> {
        None
    }

    /// The same request gives the same bytes, until [`Self::send`] fails with [`ErrorKind::Adapted`].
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

    /// Takes up the adaptations in an [`encoding`](Self::encoding) that a resumed session has stored.
    fn recall(&self, _encoding: &Value) {}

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

/// Where a provider's requests go. It holds no secret, so it can be shown.
#[derive(Debug, Clone)]
pub struct Connection {
    pub wire: WireName,
    /// Without a user, a password or a query.
    pub url: String,
    /// Where the credential comes from, such as a variable's name.
    pub credential: Option<String>,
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

    /// The prices to count against a budget: [`Prices::UNKNOWN`] for a model that may cost anything.
    /// `None` for one that runs on the user's own machines, or that OpenRouter marks as free.
    pub fn budget_prices(&self) -> Option<Prices> {
        let is_own_server = Host::named(&self.provider).is_some_and(|host| host.kind == Kind::Server);
        let is_free = is_own_server || self.provider == EMBEDDED || self.id.ends_with(":free");
        (!is_free).then(|| self.prices.unwrap_or(Prices::UNKNOWN))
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

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub status: Option<u16>,
    /// For the user: what went wrong and how to fix it. Never holds a key.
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
    /// The provider refused the request's form, and will now be sent another: encode it again, and send that.
    /// `notice` says what has changed, unless the user has been told before.
    Adapted {
        notice: Option<String>,
    },
    InvalidRequest,
}

/// The provider of the model that runs inside nibiru, and the name that chooses that model.
#[doc(hidden)]
pub const EMBEDDED: &str = "local";
