//! Which tools an agent has, and those that need the loop itself.

mod plan;
mod question;
mod recall;
mod structured;
mod todo;
mod web;

use std::sync::{Arc, Weak};

use nibiru_tools::files::{self, SeenFiles};
use nibiru_tools::shell::Shell;
use nibiru_tools::{Failure, Tool};

pub(crate) use plan::read_plan;
pub(crate) use structured::compile_schema;
pub(crate) use web::BRAVE_KEY;

use crate::CallInfo;
use crate::agent::Agent;
use crate::profile::known_as;
use crate::shared::Shared;
use crate::skills::SkillTool;
use crate::subagent::{AgentTool, SendMessage};

pub(crate) const RECALL: &str = "Recall";
pub(crate) const STRUCTURED_OUTPUT: &str = "StructuredOutput";
/// These speak to the user or to the calling program, which a subagent does not.
const MAIN_ONLY: [&str; 4] = ["AskUserQuestion", "EnterPlanMode", "ExitPlanMode", STRUCTURED_OUTPUT];

/// A tool's way back to the agent that owns it.
#[derive(Clone)]
pub(crate) struct Owner(pub Weak<Agent>);

impl Owner {
    pub(crate) fn get(&self) -> Result<Arc<Agent>, Failure> {
        self.0.upgrade().ok_or_else(|| "The session has ended.".into())
    }
}

pub(crate) fn built_in(
    agent: &Weak<Agent>,
    shared: &Shared,
    shell: &Shell,
    seen: &Arc<SeenFiles>,
) -> Vec<Arc<dyn Tool>> {
    let owner = || Owner(agent.clone());
    let mut tools = files::tools(seen.clone());
    tools.push(files::patch::tool(seen.clone()));
    tools.extend(shell.tools());
    tools.extend(web::tools(owner()));
    tools.push(Arc::new(todo::TodoWrite(owner())));
    tools.push(Arc::new(SkillTool(owner())));
    tools.push(Arc::new(AgentTool(owner())));
    tools.push(Arc::new(SendMessage(owner())));
    tools.push(Arc::new(recall::Recall(owner())));
    if shared.setup.has_approver() {
        tools.push(Arc::new(question::AskUserQuestion));
        tools.push(Arc::new(plan::EnterPlanMode(owner())));
        tools.push(Arc::new(plan::ExitPlanMode(owner())));
    }
    if let Some(schema) = &shared.setup.json_schema {
        tools.push(Arc::new(structured::StructuredOutput(schema.clone())));
    }
    tools
}

impl Agent {
    /// The tools that a call may name.
    pub(crate) fn tools(&self) -> Vec<Arc<dyn Tool>> {
        let setup = &self.shared.setup;
        let is_chosen = |name: &str| {
            name == STRUCTURED_OUTPUT
                || setup
                    .tools
                    .as_ref()
                    .is_none_or(|chosen| chosen.iter().any(|one| known_as(one) == known_as(name)))
        };
        let built_in =
            self.built_in_tools.iter().cloned().chain(self.shell.powershell()).chain(self.resource_tools());
        let all = built_in.filter(|tool| is_chosen(tool.name())).chain(setup.extra_tools.iter().cloned());
        let suits_role = |name: &str| match name {
            _ if MAIN_ONLY.contains(&name) && !self.is_main() => false,
            STRUCTURED_OUTPUT => true,
            "WebSearch" if !self.can_search_web() => false,
            _ => self.role.has_tool(known_as(name)),
        };
        all.chain(self.server_tools())
            .filter(|tool| suits_role(tool.name()))
            .chain(self.search_tools())
            .collect()
    }

    /// The names in `--tools` that are no tool's. Those of MCP tools are only known later.
    pub(crate) fn unknown_chosen_tools(&self) -> Vec<&str> {
        let (Some(chosen), tools) = (&self.shared.setup.tools, &self.built_in_tools) else {
            return Vec::new();
        };
        let tools = [tools.clone(), self.tools()].concat();
        let is_known = |name: &str| {
            name.starts_with("mcp__")
                || MAIN_ONLY.contains(&name)
                || tools.iter().any(|tool| tool.name() == name)
        };
        chosen.iter().map(String::as_str).filter(|name| !is_known(name)).collect()
    }

    /// The tools that the model is told of.
    pub(crate) fn offered_tools(&self) -> Vec<Arc<dyn Tool>> {
        let (policy, spare) = (self.policy(), self.profile().spare_edit_tool());
        let is_removed = |name: &str| policy.removes_tool(name) || policy.removes_tool(known_as(name));
        self.tools().into_iter().filter(|tool| tool.name() != spare && !is_removed(tool.name())).collect()
    }

    /// Finds the tool for a call, and completes the call as hooks and rules should see it.
    pub(crate) async fn find_tool(&self, call: &mut CallInfo) -> Result<Arc<dyn Tool>, String> {
        self.prepare_call(call).await?;
        let Some(tool) = self.tools().into_iter().find(|tool| tool.name() == call.tool) else {
            let names: Vec<_> = self
                .offered_tools()
                .iter()
                .map(|tool| tool.name().to_owned())
                .filter(|name| !name.starts_with("mcp__"))
                .collect();
            return Err(format!("No such tool: `{}`. The tools are: {}.", call.tool, names.join(", ")));
        };
        if call.tool == "ExitPlanMode" {
            plan::fill_in(&mut call.input, &self.shared.paths.plan());
        }
        Ok(tool)
    }
}
