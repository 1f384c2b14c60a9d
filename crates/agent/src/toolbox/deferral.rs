//! Which tools are on the list that each request carries, and which are left to ToolSearch.
//!
//! A tool that is missing from the list as it was sent is deferred, whatever the reason. So one that
//! arrives late never changes the list, and the provider's cache holds.

use std::collections::HashSet;
use std::sync::Arc;

use nibiru_model::ToolSpec;
use nibiru_protocol::{CallInfo, ToolKind};
use nibiru_tools::Tool;
use nibiru_tools::mcp::{McpTool, rank, tool_prefix};
use serde_json::Value;

use super::Toolbox;
use super::search::{CALL_TOOL, TOOL_SEARCH, define};
use crate::mcp::tokens_of;

const USUAL_PERCENT: u64 = 10;
const USUAL_MAX_TOKENS: u64 = 10_000;
const SUGGESTIONS: usize = 3;

impl Toolbox {
    /// The offered tools that are no server's, and are not left to ToolSearch.
    pub(crate) fn undeferred_tools(&self) -> Vec<Arc<dyn Tool>> {
        let (searches, served) = (self.searches(), self.offered_server_tools());
        let served: HashSet<_> = served.iter().map(|tool| tool.name()).collect();
        let mut tools = self.offered();
        tools.retain(|tool| !(served.contains(tool.name()) || searches && self.is_rare(&**tool)));
        tools
    }

    /// ToolSearch and CallTool, if there is anything that they could lead to.
    pub(crate) fn search_tools(&self) -> Vec<Arc<dyn Tool>> {
        self.search_tools.iter().filter(|_| self.searches()).cloned().collect()
    }

    /// Waits for the server of a tool that is not there yet. The error tells the model how to fix its call.
    pub(crate) async fn prepare_call(&self, call: &CallInfo) -> Result<(), String> {
        let find = || self.tools().into_iter().find(|tool| tool.name() == call.tool);
        if call.tool.starts_with("mcp__") && find().is_none() {
            let servers = self
                .servers
                .usable()
                .into_iter()
                .filter(|server| call.tool.starts_with(&tool_prefix(server.name())));
            for server in servers {
                server.settled().await;
                server.trouble().filter(|_| find().is_none()).map_or(Ok(()), Err)?;
            }
            if find().is_none() {
                let near = rank(&call.tool, &self.findable_tools());
                let near: Vec<_> = near.iter().take(SUGGESTIONS).map(|tool| tool.name()).collect();
                let advice = if near.is_empty() {
                    String::new()
                } else {
                    format!(" The nearest are: {}.", near.join(", "))
                };
                return Err(format!("No such tool: `{}`.{advice}", call.tool));
            }
        }
        // The model may never have seen the schema.
        if let Some(tool) = find().filter(|tool| call.tool.starts_with("mcp__") || tool.is_rarely_used())
            && !self.is_listed(&*tool)
            && !self.access.policy().removes_tool(tool.name())
            && let Err(failure) = tool.intent(&call.input, &self.shell.cwd())
        {
            return Err(format!("{} This is the tool's definition:\n{}", failure.message, define(&*tool)));
        }
        Ok(())
    }

    /// What ToolSearch looks through.
    pub(super) fn findable_tools(&self) -> Vec<Arc<dyn Tool>> {
        let served = self.offered_server_tools().into_iter().map(|tool| tool as Arc<dyn Tool>);
        self.deferred_built_ins().into_iter().chain(served).collect()
    }

    pub(crate) fn deferred_built_ins(&self) -> Vec<Arc<dyn Tool>> {
        let mut tools = self.offered();
        tools.retain(|tool| self.is_rare(&**tool) && !self.is_listed(&**tool));
        tools
    }

    /// Whether the model has this tool on its list, as it now is.
    pub(super) fn is_listed(&self, tool: &dyn Tool) -> bool {
        let is_it = |sent: &ToolSpec| {
            sent.name == tool.name() && (!sent.name.starts_with("mcp__") || sent.schema == tool.schema())
        };
        self.journal.view().frame.iter().any(|frame| frame.tools.iter().any(is_it))
    }

    /// The names of the MCP tools on the list, or before the first request, of those that would be.
    pub(crate) fn listed_server_tools(&self) -> Vec<String> {
        let sent = self
            .journal
            .view()
            .frame
            .as_ref()
            .map(|frame| frame.tools.iter().map(|tool| tool.name.clone()).collect());
        sent.filter(|_| self.searches())
            .unwrap_or_else(|| self.fitting_server_tools().iter().map(|tool| tool.name().into()).collect())
    }

    pub(super) fn offered_server_tools(&self) -> Vec<Arc<McpTool>> {
        let (mut tools, policy) = (self.servers.tools(), self.access.policy());
        tools.retain(|tool| self.role.has_tool(tool.name()) && !policy.removes_tool(tool.name()));
        tools
    }

    pub(super) fn searches(&self) -> bool {
        let is_wanted =
            || !self.has_chosen_tools() && !self.model.is_compact() || !self.servers.usable().is_empty();
        let is_denied =
            || [TOOL_SEARCH, CALL_TOOL].iter().any(|name| self.access.policy().removes_tool(name));
        self.room_for_server_tools().is_some() && is_wanted() && !is_denied()
    }

    /// All of them or none, but for those that ask to be always there.
    pub(crate) fn fitting_server_tools(&self) -> Vec<Arc<McpTool>> {
        let mut tools = self.offered_server_tools();
        let tokens: u64 = tools.iter().filter(|tool| !tool.always_loads()).map(|tool| tokens_of(tool)).sum();
        if self.room_for_server_tools().is_some_and(|room| tokens > room) && self.searches() {
            tools.retain(|tool| tool.always_loads());
        }
        tools
    }

    /// In tokens. `None` if tool search is switched off.
    fn room_for_server_tools(&self) -> Option<u64> {
        let (loaded, share) =
            (self.config.loaded(), |percent: u64| self.model.window() * percent.min(100) / 100);
        let env = &loaded.config.env;
        let setting = env.get("ENABLE_TOOL_SEARCH").unwrap_or_default().trim().to_ascii_lowercase();
        match setting.strip_prefix("auto:").and_then(|percent| percent.parse().ok()) {
            Some(percent) => Some(share(percent)),
            None if env.is_on("ENABLE_TOOL_SEARCH") => Some(0),
            None if matches!(setting.as_str(), "0" | "false" | "no" | "off") => None,
            None => Some(share(USUAL_PERCENT).min(USUAL_MAX_TOKENS)),
        }
    }

    /// A tool that the user has named is one that they expect to be used.
    fn is_rare(&self, tool: &dyn Tool) -> bool {
        (tool.is_rarely_used() || self.came_late(tool))
            && !self.has_chosen_tools()
            && !self.model.is_compact()
    }

    /// Skill is offered only once there is a skill, which may be after the list was sent.
    fn came_late(&self, tool: &dyn Tool) -> bool {
        let has_search =
            || self.journal.view().frame.iter().flat_map(|it| &it.tools).any(|it| it.name == CALL_TOOL);
        tool.kind() == ToolKind::Load && !is_search_tool(tool.name()) && has_search() && !self.is_listed(tool)
    }

    fn has_chosen_tools(&self) -> bool {
        self.config.setup.tools.is_some()
            || self.role.definition.iter().any(|definition| definition.tools.is_some())
    }
}

pub(crate) fn is_search_tool(name: &str) -> bool {
    [TOOL_SEARCH, CALL_TOOL].contains(&name)
}

/// Whether the coming and going of this tool is no reason to replace `sent`.
/// `extra` are the tools of an embedding program, which ToolSearch does not cover.
pub(crate) fn may_come_late(name: &str, sent: &[ToolSpec], extra: &[Arc<dyn Tool>]) -> bool {
    name.starts_with("mcp__")
        && sent.iter().any(|tool| tool.name == CALL_TOOL)
        && !extra.iter().any(|tool| tool.name() == name)
}

/// A call through CallTool becomes the call that it stands for, before anything else sees it.
pub(crate) fn undispatch(call: CallInfo) -> CallInfo {
    let Some(tool) = call.input["name"].as_str().filter(|name| call.tool == CALL_TOOL && *name != CALL_TOOL)
    else {
        return call;
    };
    let input = match &call.input["input"] {
        Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
        // The arguments were put beside the name, or there are none.
        Value::Null => call
            .input
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !matches!(key.as_str(), "name" | "input"))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
        input => input.clone(),
    };
    if input.is_object() { CallInfo { tool: tool.into(), input, ..call } } else { call }
}
