//! What the agent needs from any source of replies, remote or embedded.

use async_trait::async_trait;
use bytes::Bytes;
use nibiru_protocol::{Delta, EMBEDDED, Error, ModelInfo, Prices};
use serde_json::Value;

use crate::hosts::Kind;
use crate::{Host, Reply, Request, WireName};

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

/// The prices to count against a budget: [`Prices::UNKNOWN`] for a model that may cost anything.
/// `None` for one that runs on the user's own machines, or that OpenRouter marks as free.
pub fn budget_prices(model: &ModelInfo) -> Option<Prices> {
    let is_own_server = Host::named(&model.provider).is_some_and(|host| host.kind == Kind::Server);
    let is_free = is_own_server || model.provider == EMBEDDED || model.id.ends_with(":free");
    (!is_free).then(|| model.prices.unwrap_or(Prices::UNKNOWN))
}
