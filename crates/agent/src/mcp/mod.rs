//! MCP in a session: which servers run, and how their tools, prompts and resources reach the model.

mod approver;
mod briefing;
mod deferral;
mod hook;
mod host;
mod intake;
mod manage;
mod resources;
mod search;
mod serve;

use std::sync::{Arc, Mutex, OnceLock, Weak};

use futures_util::future::join_all;
use nibiru_config::{McpServer, McpServers, Remote, ServerState, Transport};
use nibiru_tools::Tool;
use nibiru_tools::mcp::{Launch, McpTool, Server, tool_prefix};
use serde_json::Value;

pub(crate) use self::deferral::{is_search_tool, may_come_late, undispatch};
pub use self::serve::serve_tools;
use crate::agent::Agent;
use crate::loaded::Loaded;
use crate::secrets::key_variables;
use crate::shared::Shared;
use crate::tools::Owner;
use crate::{Approver, Front, McpStatus, lock};

/// The session's servers.
#[derive(Default)]
pub(crate) struct Servers(Mutex<Roster>);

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

/// One agent's part: the tools that lead to MCP's, and the servers of its own definition.
pub(crate) struct Reach {
    search_tools: [Arc<dyn Tool>; 2],
    resource_tools: [Arc<dyn Tool>; 2],
    own_servers: OnceLock<Vec<Arc<Server>>>,
}

impl Reach {
    pub(crate) fn new(owner: &Owner) -> Self {
        Self {
            search_tools: [Arc::new(search::ToolSearch(owner.clone())), Arc::new(search::CallTool)],
            resource_tools: [
                Arc::new(resources::List(owner.clone())),
                Arc::new(resources::Read(owner.clone())),
            ],
            own_servers: OnceLock::new(),
        }
    }
}

impl Drop for Reach {
    fn drop(&mut self) {
        stop_in_background(self.own_servers.take().unwrap_or_default());
    }
}

impl Shared {
    /// Starts and stops servers to match their definitions. It costs a few `stat` calls when they have not changed.
    pub(crate) fn update_servers(self: &Arc<Self>) -> bool {
        let (loaded, mut roster) = (self.loaded(), lock(&self.mcp.0));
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
            roster.running.push(kept.map_or_else(|| self.start_server(definition), |at| earlier.remove(at)));
        }
        stop_in_background(earlier);
        let known =
            roster.defined.replace((defined.clone(), Arc::downgrade(&loaded))).map(|(known, _)| known);
        let told = known.as_deref().map(complaints).unwrap_or_default();
        complaints(&defined)
            .into_iter()
            .filter(|complaint| !told.contains(complaint))
            .for_each(|complaint| self.warn(complaint));
        known.is_none_or(|known| known.all != defined.all)
    }

    pub(crate) async fn stop_servers(&self) {
        let mut servers = std::mem::take(&mut lock(&self.mcp.0).running);
        servers.extend(self.main().iter().flat_map(|main| main.mcp.own_servers.get()).flatten().cloned());
        join_all(servers.iter().map(|server| server.stop())).await;
    }

    /// Tells the servers that the working folders have changed.
    pub(crate) fn announce_roots(&self) {
        lock(&self.mcp.0).running.iter().for_each(|server| server.roots_changed());
    }

    fn start_server(self: &Arc<Self>, definition: &McpServer) -> Arc<Server> {
        let loaded = self.loaded();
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
        lock(&self.mcp.0).defined.iter().flat_map(|(defined, _)| defined.all.clone()).collect()
    }
}

impl Agent {
    /// Before each step. A subagent is there to use its own servers, so it waits for them.
    pub(crate) async fn refresh_servers(&self) {
        if self.shared.update_servers() {
            self.announce_session();
        }
        if self.mcp.own_servers.get().is_none() {
            join_all(self.own_servers().iter().map(|server| server.settled())).await;
        }
    }

    /// Before a turn. Only a person can be expected to try again once a server is up.
    pub(crate) async fn await_servers(&self) {
        if self.shared.setup.front != Front::Terminal {
            self.refresh_servers().await;
            self.servers_settled().await;
        }
    }

    pub(crate) fn server_tools(&self) -> impl Iterator<Item = Arc<dyn Tool>> + use<> {
        self.mcp_tools().into_iter().map(|tool| tool as Arc<dyn Tool>)
    }

    pub(crate) fn resource_tools(&self) -> Vec<Arc<dyn Tool>> {
        let is_any = self.servers().iter().any(|server| server.catalog().has_resources);
        self.mcp.resource_tools.iter().filter(|_| is_any).cloned().collect()
    }

    /// The `mcp_server` field that hooks get for a call to this tool.
    pub(crate) fn server_of(&self, tool: &str) -> Option<Value> {
        let has_it = |server: &Arc<Server>| {
            tool.starts_with("mcp__") && server.catalog().tools.iter().any(|one| one.name() == tool)
        };
        let server = self.servers().into_iter().find(has_it)?;
        Some(
            serde_json::json!({"name": server.name(), "source": server.launch().definition.source.layer.name()}),
        )
    }

    pub(crate) fn server_statuses(&self) -> Vec<McpStatus> {
        let (definitions, servers) = (self.shared.definitions(), self.servers());
        let listed = if servers.is_empty() { Vec::new() } else { self.listed_server_tools() };
        let status = |definition: &McpServer| {
            let running = servers.iter().find(|server| server.name() == definition.name);
            McpStatus::new(definition, running.map(|server| &**server), &|tool| {
                listed.iter().any(|name| name == tool)
            })
        };
        definitions.iter().map(status).collect()
    }

    /// One of its own hides the session's of the same name.
    fn servers(&self) -> Vec<Arc<Server>> {
        let own = self.mcp.own_servers.get().map_or(&[][..], Vec::as_slice);
        let mut servers = lock(&self.shared.mcp.0).running.clone();
        servers.retain(|server| !own.iter().any(|one| one.name() == server.name()));
        [servers, own.to_vec()].concat()
    }

    /// Those that neither a rule nor this agent's definition takes away as a whole.
    fn usable_servers(&self) -> Vec<Arc<Server>> {
        let mut servers = self.servers();
        servers.retain(|server| {
            let (policy, prefix) = (self.policy(), tool_prefix(server.name()));
            let rules =
                self.role.definition.iter().filter_map(|definition| definition.tools.as_ref()).flatten();
            let is_named = rules.into_iter().any(|rule| rule.tool().starts_with(&prefix));
            let any_tool = format!("{prefix}?");
            !policy.removes_tool(&any_tool) && (is_named || self.role.has_tool(&any_tool))
        });
        servers
    }

    fn own_servers(&self) -> &[Arc<Server>] {
        self.mcp.own_servers.get_or_init(|| {
            let defined = self.role.definition.iter().flat_map(|definition| &definition.mcp_servers);
            let wanted = defined.filter(|server| {
                server.state == ServerState::Enabled && !self.shared.setup.flags.strict_mcp_config
            });
            wanted.map(|definition| self.shared.start_server(definition)).collect()
        })
    }

    fn mcp_tools(&self) -> Vec<Arc<McpTool>> {
        // A model that could call the approver would be answering its own questions.
        let approves = |name: &str| matches!(&self.shared.setup.approver, Approver::Tool(it) if it == name);
        let tools = self.servers().into_iter().flat_map(|server| server.catalog().tools.clone());
        tools.filter(|tool| !approves(tool.name())).collect()
    }

    pub(crate) async fn servers_settled(&self) {
        join_all(self.servers().iter().map(|server| server.settled())).await;
    }

    fn server_named(&self, name: &str) -> Result<Arc<Server>, String> {
        let servers = self.servers();
        let found = servers.iter().find(|server| server.name() == name);
        // A plugin knows its server by the short name.
        let found =
            found.or_else(|| servers.iter().find(|server| server.name().ends_with(&format!(":{name}"))));
        found.cloned().ok_or_else(|| {
            let names: Vec<_> = servers.iter().map(|server| server.name()).collect();
            format!(
                "No enabled MCP server is named `{name}`. There are: {}.",
                if names.is_empty() { "none".into() } else { names.join(", ") }
            )
        })
    }
}

pub(crate) fn tokens_of(tool: &McpTool) -> u64 {
    tool.size() as u64 * 1000 / crate::context::bytes_in(1000) as u64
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

fn stop_in_background(servers: Vec<Arc<Server>>) {
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        servers.into_iter().for_each(|server| drop(runtime.spawn(async move { server.stop().await })));
    }
}
