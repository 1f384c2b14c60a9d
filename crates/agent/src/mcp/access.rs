//! The servers that one agent can use: the session's, and those of its own definition.

use std::sync::{Arc, OnceLock};

use futures_util::future::join_all;
use nibiru_config::{McpServer, ServerState};
use nibiru_protocol::McpStatus;
use nibiru_tools::Tool;
use nibiru_tools::mcp::{McpTool, Server, tool_prefix};
use serde_json::Value;

use super::status::mcp_status;
use super::{Servers, stop_in_background, text_or_error};
use crate::access::Access;
use crate::api::Approver;
use crate::base::Base;
use crate::choice::ModelChoice;
use crate::events::Events;
use crate::role::Role;
use crate::session_config::SessionConfig;

pub(crate) struct McpAccess {
    pub(super) config: Arc<SessionConfig>,
    pub(super) events: Events,
    pub(super) role: Arc<Role>,
    pub(super) model: Arc<ModelChoice>,
    pub(super) access: Arc<Access>,
    pub(super) session: Arc<Servers>,
    pub(super) own: OnceLock<Vec<Arc<Server>>>,
}

impl McpAccess {
    pub(crate) fn new(base: &Base, session: Arc<Servers>) -> Self {
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            role: base.role.clone(),
            model: base.model.clone(),
            access: base.access.clone(),
            session,
            own: OnceLock::new(),
        }
    }

    /// Those of its definition stop with it. The main agent waits for that.
    pub(crate) async fn stop_own(&self) {
        join_all(self.own.get().into_iter().flatten().map(|server| server.stop())).await;
    }

    /// `listed` are the tools that every request carries.
    pub(crate) fn statuses(&self, listed: &[String]) -> Vec<McpStatus> {
        let servers = self.all();
        let status = |definition: &McpServer| {
            let running = servers.iter().find(|server| server.name() == definition.name);
            mcp_status(definition, running.map(|server| &**server), &|tool| {
                listed.iter().any(|name| name == tool)
            })
        };
        self.session.definitions().iter().map(status).collect()
    }

    /// For a hook. The user wrote that, so the call needs no verdict.
    pub(crate) async fn call_unjudged(
        &self,
        server: &str,
        tool: &str,
        input: Value,
    ) -> Result<String, String> {
        text_or_error(&self.named(server)?.call(tool, input).await?)
    }

    /// A rule that denies a whole server covers its resources too.
    pub(crate) fn usable_named(&self, name: &str) -> Result<Arc<Server>, String> {
        let server = self.named(name)?;
        let is_usable = self.usable().iter().any(|usable| Arc::ptr_eq(usable, &server));
        is_usable.then_some(server).ok_or_else(|| format!("The MCP server {name} is denied here."))
    }

    /// Before each step. A subagent is there to use its own servers, so it waits for them.
    pub(crate) async fn refresh(&self) {
        if self.session.update() {
            self.events.session_changed();
        }
        if self.own.get().is_none() {
            join_all(self.own_servers().iter().map(|server| server.settled())).await;
        }
    }

    /// The `mcp_server` field that hooks get for a call to this tool.
    pub(crate) fn origin_of(&self, tool: &str) -> Option<Value> {
        let has_it = |server: &Arc<Server>| {
            tool.starts_with("mcp__") && server.catalog().tools.iter().any(|one| one.name() == tool)
        };
        let server = self.all().into_iter().find(has_it)?;
        Some(
            serde_json::json!({"name": server.name(), "source": server.launch().definition.source.layer.name()}),
        )
    }

    /// One of its own hides the session's of the same name.
    pub(crate) fn all(&self) -> Vec<Arc<Server>> {
        let own = self.own.get().map_or(&[][..], Vec::as_slice);
        let mut servers = self.session.running();
        servers.retain(|server| !own.iter().any(|one| one.name() == server.name()));
        [servers, own.to_vec()].concat()
    }

    /// Those that neither a rule nor this agent's definition takes away as a whole.
    pub(crate) fn usable(&self) -> Vec<Arc<Server>> {
        let mut servers = self.all();
        servers.retain(|server| {
            let (policy, prefix) = (self.access.policy(), tool_prefix(server.name()));
            let rules =
                self.role.definition.iter().filter_map(|definition| definition.tools.as_ref()).flatten();
            let is_named = rules.into_iter().any(|rule| rule.tool().starts_with(&prefix));
            let any_tool = format!("{prefix}?");
            !policy.removes_tool(&any_tool) && (is_named || self.role.has_tool(&any_tool))
        });
        servers
    }

    fn own_servers(&self) -> &[Arc<Server>] {
        self.own.get_or_init(|| {
            let defined = self.role.definition.iter().flat_map(|definition| &definition.mcp_servers);
            let wanted = defined.filter(|server| {
                server.state == ServerState::Enabled && !self.config.setup.flags.strict_mcp_config
            });
            wanted.map(|definition| self.session.start(definition)).collect()
        })
    }

    pub(crate) fn tools(&self) -> Vec<Arc<McpTool>> {
        // A model that could call the approver would be answering its own questions.
        let approves = |name: &str| matches!(&self.config.setup.approver, Approver::Tool(it) if it == name);
        let tools = self.all().into_iter().flat_map(|server| server.catalog().tools.clone());
        tools.filter(|tool| !approves(tool.name())).collect()
    }

    pub(crate) async fn settled(&self) {
        join_all(self.all().iter().map(|server| server.settled())).await;
    }

    pub(super) fn named(&self, name: &str) -> Result<Arc<Server>, String> {
        let servers = self.all();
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

impl Drop for McpAccess {
    fn drop(&mut self) {
        stop_in_background(self.own.take().unwrap_or_default());
    }
}
