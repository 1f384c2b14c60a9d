//! The MCP client, and the server that `nibiru mcp serve` runs.
//!
//! A [`Server`] keeps one configured server connected, on a task of its own. rmcp's types stay inside
//! this module: requests and results cross its edge as JSON.

mod arguments;
mod catalog;
mod connection;
mod content;
mod failure;
mod handler;
mod log;
mod oauth;
mod schema;
mod search;
mod serve;
mod server;
mod supervisor;
mod tool;
mod transport;

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use nibiru_config::{Config, McpServer, Remote, Transport};
use nibiru_host::Env;
use nibiru_host::lock;
use nibiru_model::http::Http;
use serde_json::Value;

pub use catalog::{Catalog, PromptSpec, tool_prefix};
pub use content::{Shaper, text_of};
pub use oauth::{Login, Tokens};
pub use search::{keywords, rank};
pub use serve::{Offer, serve};
pub use server::Server;
pub use supervisor::State;
pub use tool::McpTool;

const DEFAULT_START_TIMEOUT: Duration = Duration::from_secs(30);
/// The most that one message from a server may hold.
const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// All that it takes to connect to one server.
#[derive(Clone)]
pub struct Launch {
    pub definition: McpServer,
    env: Env,
    cwd: PathBuf,
    nibiru_home: PathBuf,
    http: Http,
}

impl Launch {
    fn call_timeout(&self) -> Option<Duration> {
        self.definition.timeout.or(self.milliseconds("MCP_TOOL_TIMEOUT"))
    }

    /// A stdio server inherits none of the `key_variables`, unless its arguments name one, as in `docker run -e NAME`.
    pub fn new(definition: &McpServer, config: &Config, http: &Http, key_variables: &[String]) -> Self {
        let mut env = config.env_for(&definition.source);
        if let Transport::Stdio { args, .. } = &definition.transport {
            let words = || args.iter().flat_map(|arg| arg.split(|c: char| !c.is_alphanumeric() && c != '_'));
            for name in key_variables.iter().filter(|name| !words().any(|word| word == name.as_str())) {
                env.remove(name);
            }
        }
        Self {
            definition: definition.clone(),
            env,
            cwd: definition.cwd.as_ref().unwrap_or(&config.places.start).clone(),
            nibiru_home: config.places.nibiru_home.clone(),
            http: http.clone(),
        }
    }

    fn remote(&self) -> Option<&Remote> {
        match &self.definition.transport {
            Transport::Http(remote) | Transport::Sse(remote) => Some(remote),
            Transport::Stdio { .. } | Transport::Sdk => None,
        }
    }

    fn start_timeout(&self) -> Duration {
        self.milliseconds("MCP_TIMEOUT").unwrap_or(DEFAULT_START_TIMEOUT)
    }

    fn milliseconds(&self, variable: &str) -> Option<Duration> {
        self.env.number(variable).filter(|count| *count > 0).map(Duration::from_millis)
    }
}

/// The program around the client. The defaults suit one that only checks a connection.
#[async_trait]
pub trait Host: Send + Sync {
    /// The folders that servers may work in.
    fn roots(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Takes the parameters of `elicitation/create`, and gives its result.
    async fn elicit(&self, _server: &str, _request: Value) -> Value {
        serde_json::json!({"action": "cancel"})
    }

    /// The transport of an `sdk` server: delivers one JSON-RPC message, and returns the answer to it.
    /// What such a server sends unasked goes to [`Server::deliver`].
    async fn relay(&self, _server: &str, _message: Value) -> Option<Value> {
        None
    }

    /// A server's state, tools or prompts have changed.
    fn changed(&self) {}

    fn warn(&self, _text: String) {}
}

/// A [`Host`] with no user behind it.
pub struct Nobody;

impl Host for Nobody {}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
