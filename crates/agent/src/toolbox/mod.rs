//! Which tools an agent has, and which of them the model is told of.

mod briefing;
mod deferral;
mod search;

pub(crate) use self::deferral::{is_search_tool, may_come_late, undispatch};

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use nibiru_protocol::{CallInfo, ToolKind};
use nibiru_tools::Tool;
use nibiru_tools::shell::Shell;

use crate::access::Access;
use crate::base::Base;
use crate::choice::ModelChoice;
use crate::journal::Journal;
use crate::mcp::{McpAccess, resources};
use crate::owner::Owner;
use crate::plan_file;
use crate::profile::known_as;
use crate::role::Role;
use crate::session_config::SessionConfig;

/// `--tools` may name these in any session.
const ONLY_IN_SOME_SESSIONS: [&str; 4] =
    ["AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "StructuredOutput"];

pub(crate) struct Toolbox {
    config: Arc<SessionConfig>,
    role: Arc<Role>,
    journal: Arc<Journal>,
    model: Arc<ModelChoice>,
    access: Arc<Access>,
    shell: Shell,
    pub servers: Arc<McpAccess>,
    /// Before any narrowing: see [`Self::tools`].
    built_in: OnceLock<Vec<Arc<dyn Tool>>>,
    search_tools: [Arc<dyn Tool>; 2],
    resource_tools: [Arc<dyn Tool>; 2],
}

impl Toolbox {
    pub(crate) fn new(base: &Base, servers: Arc<McpAccess>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            config: base.config.clone(),
            role: base.role.clone(),
            journal: base.journal.clone(),
            model: base.model.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
            built_in: OnceLock::new(),
            search_tools: [Arc::new(search::ToolSearch(Owner(this.clone()))), Arc::new(search::CallTool)],
            resource_tools: [
                Arc::new(resources::List(servers.clone())),
                Arc::new(resources::Read(servers.clone())),
            ],
            servers,
        })
    }

    /// It comes after `new`, because some tools need parts that need the toolbox.
    pub(crate) fn install(&self, built_in: Vec<Arc<dyn Tool>>) {
        self.built_in.get_or_init(|| built_in);
    }

    pub(crate) fn built_in(&self) -> &[Arc<dyn Tool>] {
        self.built_in.get().map_or(&[], Vec::as_slice)
    }

    /// Of all but the servers' tools, which declare none.
    pub(crate) fn kinds(&self) -> BTreeMap<String, ToolKind> {
        let own =
            self.built_in().iter().chain(&self.search_tools).chain(&self.config.setup.extra_tools).cloned();
        own.chain(self.shell.powershell()).map(|tool| (tool.name().to_owned(), tool.kind())).collect()
    }

    /// The tools that a call may name.
    pub(crate) fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let setup = &self.config.setup;
        let is_chosen = |tool: &Arc<dyn Tool>| {
            let is_named =
                |chosen: &Vec<String>| chosen.iter().any(|one| known_as(one) == known_as(tool.name()));
            tool.kind() == ToolKind::Answer || setup.tools.as_ref().is_none_or(is_named)
        };
        let suits_role = |tool: &Arc<dyn Tool>| match tool.kind() {
            kind if kind.addresses_user() && !self.role.is_main() => false,
            ToolKind::Answer => true,
            _ => tool.is_available() && self.role.has_tool(known_as(tool.name())),
        };
        let has_resources = self.servers.all().iter().any(|server| server.catalog().has_resources);
        let resource_tools = self.resource_tools.iter().filter(|_| has_resources).cloned();
        let built_in = self.built_in().iter().cloned().chain(self.shell.powershell()).chain(resource_tools);
        let served = self.servers.tools().into_iter().map(|tool| tool as Arc<dyn Tool>);
        let all = built_in.filter(is_chosen).chain(setup.extra_tools.iter().cloned()).chain(served);
        all.filter(suits_role).chain(self.search_tools()).collect()
    }

    /// The names in `--tools` that are no tool's. Those of MCP tools are only known later.
    pub(crate) fn unknown_chosen(&self) -> Vec<&str> {
        let Some(chosen) = &self.config.setup.tools else { return Vec::new() };
        let tools = [self.built_in().to_vec(), self.tools()].concat();
        let is_known = |name: &str| {
            name.starts_with("mcp__")
                || ONLY_IN_SOME_SESSIONS.contains(&name)
                || tools.iter().any(|tool| tool.name() == name)
        };
        chosen.iter().map(String::as_str).filter(|name| !is_known(name)).collect()
    }

    /// The tools that the model is told of.
    pub(crate) fn offered(&self) -> Vec<Arc<dyn Tool>> {
        let (policy, spare) = (self.access.policy(), self.model.profile().spare_edit_tool());
        let is_removed = |name: &str| policy.removes_tool(name) || policy.removes_tool(known_as(name));
        self.tools().into_iter().filter(|tool| tool.name() != spare && !is_removed(tool.name())).collect()
    }

    /// Finds the tool for a call, and completes the call as hooks and rules should see it.
    pub(crate) async fn find_tool(&self, call: &mut CallInfo) -> Result<Arc<dyn Tool>, String> {
        self.prepare_call(call).await?;
        let Some(tool) = self.tools().into_iter().find(|tool| tool.name() == call.tool) else {
            let names: Vec<_> = self
                .offered()
                .iter()
                .map(|tool| tool.name().to_owned())
                .filter(|name| !name.starts_with("mcp__"))
                .collect();
            return Err(format!("No such tool: `{}`. The tools are: {}.", call.tool, names.join(", ")));
        };

        if tool.kind() == ToolKind::Plan {
            plan_file::fill_in(&mut call.input, &self.config.paths.plan());
        }
        Ok(tool)
    }
}
