//! A model behind an HTTP API, on any wire.

mod account;
mod assembly;
mod attempt;
mod classify;
mod complaint;
mod credential;
mod failure;
mod framing;
mod lessons;
mod list;
mod remedy;
mod retry;
mod sigv4;
pub mod sse;
mod survey;
mod truncation;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use complaint::Complaint;
use nibiru_protocol::random_id;
use reqwest::header::HeaderMap;
use retry::{Outlook, Retries};
use url::Url;

use crate::http::Http;
use crate::wire::{Decoded, Target, Wire, restore_names};
use crate::{
    Author, Block, Body, Connection, Delta, Error, ErrorKind, Host, ModelInfo, Provider, Reply, Request,
    Sink, WireName, lock,
};

pub(crate) use account::Bearer;
pub use account::{Account, TokenError};
pub use credential::Runner;
pub(crate) use credential::{AwsSource, Command, Credential, Keyring, key_header};
pub(crate) use lessons::Lessons;
pub(crate) use retry::Patience;
pub(crate) use sigv4::{AwsKeys, escape};
pub(crate) use survey::Served;

pub(crate) struct Remote {
    /// From the presets and the user's settings alone.
    pub(crate) guess: Target,
    /// The same, with what its server had said when it was opened.
    pub(crate) opened: Target,
    /// Set once it has asked the server itself.
    pub(crate) measured: OnceLock<Target>,
    pub(crate) served: Arc<Mutex<BTreeMap<String, Served>>>,
    pub(crate) lessons: Arc<Mutex<Lessons>>,
    pub(crate) endpoint: Endpoint,
    pub(crate) patience: Patience,
    pub(crate) http: Http,
}

pub(crate) struct Endpoint {
    pub(crate) host: Host,
    pub(crate) url: Url,
    /// Where the server's other paths start.
    pub(crate) root: Url,
    pub(crate) headers: HeaderMap,
    /// Where the key that is sent came from.
    pub(crate) key_origin: Option<String>,
    pub(crate) credential: Option<Credential>,
    /// What no error may repeat.
    pub(crate) secrets: Vec<String>,
}

/// A request as it went out.
struct Sent<'a> {
    /// With the adaptations that had been made when it was encoded.
    target: &'a Target,
    request: &'a Request<'a>,
    body: &'a [u8],
}

/// How one attempt went wrong.
enum Fault {
    /// The provider said so, in a status or inside a stream.
    Reported(Box<Complaint>),
    /// No connection could be made.
    Unreachable(String),
    /// The connection or the stream broke.
    Broken(String),
    Silent(Duration),
    /// Trying again cannot help.
    Unusable(String),
    /// No credential could be had.
    Unauthorized(String),
    /// The server read only this many tokens of the request.
    Truncated(u64),
}

#[async_trait]
impl Provider for Remote {
    fn info(&self) -> &ModelInfo {
        &self.target().info
    }

    async fn measure_window(&self) {
        if self.guess.dialects.is_empty() || self.measured.get().is_some() {
            return;
        }
        match self.measure().await {
            Some(served) => {
                self.measured.get_or_init(|| self.guess.as_served(&served));
                lock(&self.served).insert(self.guess.info.qualified_id(), served);
            }
            // A known kind of server will tell once it has started, or has loaded the model.
            None if self.endpoint.host.dialect.is_some() => {}
            None => drop(self.measured.set(self.opened.clone())),
        }
    }

    fn connection(&self) -> Option<Connection> {
        let Endpoint { url, key_origin, credential, .. } = &self.endpoint;
        Some(Connection {
            wire: self.target().wire,
            url: self.quote(&format!("{}{}", url.origin().ascii_serialization(), url.path())),
            credential: key_origin.clone().or_else(|| credential.as_ref().map(Credential::origin)),
        })
    }

    fn encode(&self, request: &Request<'_>) -> Body {
        let target = self.adapted();
        let wire = target.wire.get();
        Body { encoder: wire.encoder(), json: wire.encode(&target, request).into() }
    }

    fn encoding(&self) -> Option<serde_json::Value> {
        self.target().encoding(lock(&self.lessons).adaptations().to_vec())
    }

    fn recall(&self, encoding: &serde_json::Value) {
        if let Some(earlier) = self.target().adaptations_in(encoding) {
            lock(&self.lessons).recall(earlier);
        }
    }

    fn can_search(&self) -> bool {
        self.target().quirks.search && self.wire().add_search(&mut serde_json::json!({}), &[]).is_some()
    }

    fn encode_search(&self, request: &Request<'_>, allowed_domains: &[String]) -> Option<Body> {
        let body = self.can_search().then(|| self.encode(request))?;
        let mut json = serde_json::from_slice(&body.json).ok()?;
        self.wire().add_search(&mut json, allowed_domains)?;
        Some(Body { json: json.to_string().into(), ..body })
    }

    async fn send(&self, request: &Request<'_>, body: &Body, sink: Sink<'_>) -> Result<Reply, Error> {
        let mut retries = Retries::new(self.patience);
        let mut credential = self.endpoint.credential.as_ref();
        let target = self.adapted();
        let sent = Sent { target: &target, request, body: &body.json };
        loop {
            let failure = match self.attempt(&target, request, body, sink).await {
                Ok(decoded) if self.may_truncate() && truncation::was_cut(request, &decoded.usage) => {
                    self.explain(Fault::Truncated(decoded.usage.prompt()), &sent)
                }
                Ok(decoded) => {
                    lock(&self.lessons).confirm(target.adaptations.len());
                    return Ok(self.reply(decoded, request));
                }
                Err(fault) => self.explain(fault, &sent),
            };
            if matches!(failure.error.kind, ErrorKind::InvalidRequest | ErrorKind::ModelNotFound)
                && failure.outlook == Outlook::Final
            {
                lock(&self.lessons).drop_unproven();
            }
            // A printed key may have expired early, so it gets one more chance.
            if failure.error.kind == ErrorKind::Authentication
                && let Some(status) = failure.error.status
                && let Some(credential) = credential.take()
                && credential.renew(status).await
            {
                continue;
            }
            let Some(delay) = retries.next_delay(failure.outlook) else { return Err(failure.error) };
            sink(Delta::Retry {
                attempt: retries.used(),
                max_attempts: self.patience.retries,
                delay,
                error: failure.error,
            });
            tokio::time::sleep(delay).await;
        }
    }
}

impl Remote {
    fn wire(&self) -> &'static dyn Wire {
        self.adapted().wire.get()
    }

    fn adapted(&self) -> Cow<'_, Target> {
        match lock(&self.lessons).adaptations() {
            [] => Cow::Borrowed(self.target()),
            made => Cow::Owned(self.target().clone().adapted(made.to_vec())),
        }
    }

    fn target(&self) -> &Target {
        self.measured.get().unwrap_or(&self.opened)
    }

    /// Ollama's own wire forbids it, and leaves cached tokens out of its count.
    fn may_truncate(&self) -> bool {
        !self.guess.dialects.is_empty() && self.guess.wire != WireName::Ollama
    }

    async fn headers(&self, url: &Url, body: &[u8]) -> Result<HeaderMap, Fault> {
        let mut headers = self.endpoint.headers.clone();
        if let Some(credential) = &self.endpoint.credential {
            credential.add_to(&mut headers, url, body).await?;
        }
        Ok(headers)
    }

    fn reply(&self, decoded: Decoded, request: &Request<'_>) -> Reply {
        let Decoded { id, mut blocks, stop, native_stop, usage, passes, charge } = decoded;
        for block in &mut blocks {
            if let Block::Call(call) = block {
                restore_names(call, request.tools);
            }
        }
        let paid = if passes.is_empty() { vec![usage] } else { passes };
        let listed = paid.iter().map(|pass| self.target().cost(pass)).sum();
        Reply {
            id: if id.is_empty() { random_id("msg") } else { id },
            author: Author { provider: self.info().provider.clone(), model: self.info().id.clone() },
            blocks,
            stop,
            native_stop,
            usage,
            cost_usd: charge.unwrap_or(listed),
        }
    }
}
