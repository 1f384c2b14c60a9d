//! MCP in a session: which servers run, and how their tools, prompts and resources reach the model.

mod access;
mod approver;
mod host;
mod intake;
mod manage;
pub(crate) mod resources;
mod status;

use std::sync::{Arc, Mutex, Weak};

use futures_util::future::join_all;
use nibiru_config::{McpServer, McpServers, Remote, ServerState, Transport};
use nibiru_host::lock;
use nibiru_tools::mcp::{Launch, Server, text_of};
use serde_json::Value;

use crate::base::Base;
use crate::events::Events;
use crate::hooks::Hooks;
use crate::key_variables;
use crate::loaded::Loaded;
use crate::permissions::Permissions;
use crate::session_config::SessionConfig;

pub(crate) use self::access::McpAccess;
pub use self::status::mcp_status;
pub(crate) use self::status::tokens_of;

#[derive(Default)]
struct Roster {
    /// The definitions, and the settings under which they were read.
    defined: Option<(Arc<McpServers>, Weak<Loaded>)>,
    running: Vec<Arc<Server>>,
    /// From [`McpCommand::SetServers`](crate::McpCommand::SetServers).
    given: Option<Value>,
}

impl Roster {
    /// Makes the next update read the definitions again.
    fn outdate(&mut self) {
        self.defined.iter_mut().for_each(|(_, under)| *under = Weak::new());
    }
}

/// The session's servers.
pub(crate) struct Servers {
    config: Arc<SessionConfig>,
    events: Events,
    permissions: Arc<Permissions>,
    hooks: Arc<Hooks>,
    roster: Mutex<Roster>,
}

impl Servers {
    pub(crate) fn new(base: &Base, hooks: Arc<Hooks>) -> Self {
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            permissions: base.access.session.clone(),
            hooks,
            roster: Mutex::default(),
        }
    }

    fn running(&self) -> Vec<Arc<Server>> {
        lock(&self.roster).running.clone()
    }

    /// Starts and stops servers to match their definitions. It costs a few `stat` calls when they have not changed.
    pub(crate) fn update(self: &Arc<Self>) -> bool {
        let (loaded, mut roster) = (self.config.loaded(), lock(&self.roster));
        if roster
            .defined
            .as_ref()
            .is_some_and(|(defined, under)| under.as_ptr() == Arc::as_ptr(&loaded) && !defined.is_stale())
        {
            return false;
        }
        let defined = Arc::new(match &roster.given {
            None => McpServers::load(&loaded.config),
            Some(given) => {
                let mut config = loaded.config.clone();
                config.flags.mcp_configs.push(serde_json::json!({"mcpServers": given}).to_string());
                McpServers::load(&config)
            }
        });
        let mut earlier = std::mem::take(&mut roster.running);
        for definition in defined.enabled() {
            let kept = earlier.iter().position(|server| server.launch().definition == *definition);
            roster.running.push(kept.map_or_else(|| self.start(definition), |at| earlier.remove(at)));
        }
        stop_in_background(earlier);
        let known =
            roster.defined.replace((defined.clone(), Arc::downgrade(&loaded))).map(|(known, _)| known);
        let told = known.as_deref().map(complaints).unwrap_or_default();
        complaints(&defined)
            .into_iter()
            .filter(|complaint| !told.contains(complaint))
            .for_each(|complaint| self.events.warn(complaint));
        known.is_none_or(|known| known.all != defined.all)
    }

    pub(crate) async fn stop(&self) {
        let servers = std::mem::take(&mut lock(&self.roster).running);
        join_all(servers.iter().map(|server| server.stop())).await;
    }

    /// Tells the servers that the working folders have changed.
    pub(crate) fn announce_roots(&self) {
        lock(&self.roster).running.iter().for_each(|server| server.roots_changed());
    }

    fn start(self: &Arc<Self>, definition: &McpServer) -> Arc<Server> {
        let loaded = self.config.loaded();
        match &definition.transport {
            Transport::Stdio { env: named, .. }
            | Transport::Http(Remote { headers: named, .. })
            | Transport::Sse(Remote { headers: named, .. }) => {
                loaded
                    .secrets
                    .add_variables(named.iter().map(|(name, value)| (name.as_str(), value.as_str())));
            }
            Transport::Sdk => {}
        }
        Server::start(
            Launch::new(definition, &loaded.config, loaded.models.http(), &key_variables(&loaded.models)),
            Arc::new(host::Session(Arc::downgrade(self))),
        )
    }

    fn definitions(&self) -> Vec<McpServer> {
        lock(&self.roster).defined.iter().flat_map(|(defined, _)| defined.all.clone()).collect()
    }
}

fn complaints(defined: &McpServers) -> Vec<String> {
    let problems = defined.problems.iter().filter(|problem| problem.is_warning()).map(ToString::to_string);
    let held = defined.all.iter().filter(|server| server.state == ServerState::HeldBack);
    let held = held.map(|server| {
        format!(
            "The MCP server {} of {} waits for your approval; see /mcp.",
            server.name,
            server.source.path.display()
        )
    });
    problems.chain(held).collect()
}

pub(super) fn stop_in_background(servers: Vec<Arc<Server>>) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        servers.into_iter().for_each(|server| drop(runtime.spawn(async move { server.stop().await })));
    }
}

/// The text of a call's result.
pub(super) fn text_or_error(result: &Value) -> Result<String, String> {
    let text = text_of(result["content"].as_array().map_or(&[], Vec::as_slice));
    if result["isError"] == true { Err(text) } else { Ok(text) }
}
