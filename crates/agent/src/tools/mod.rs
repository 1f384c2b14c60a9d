//! An agent's built-in tools, and those among them that need one of its parts.

mod findings;
mod plan;
mod question;
mod recall;
mod structured;
mod subagent;
mod todo;
mod web;
mod worktree;

use std::sync::{Arc, Weak};

use nibiru_tools::{Tool, files};

use crate::api::Approver;
use crate::assignment::Delegate;
use crate::base::Base;
use crate::code::{LanguageServers, LspTool};
use crate::gate::Gate;
use crate::owner::Owner;
use crate::permit::PermissionEditor;
use crate::skills::{SkillTool, Skills};

pub(crate) use structured::compile_schema;

pub(crate) fn built_in(
    base: &Base,
    gate: &Arc<Gate>,
    skills: &Arc<Skills>,
    language_servers: &Arc<LanguageServers>,
    permit: &Arc<PermissionEditor>,
    delegate: &Weak<dyn Delegate>,
) -> Vec<Arc<dyn Tool>> {
    let setup = &base.config.setup;
    let delegation = Arc::new(subagent::Delegation::new(base, Owner(delegate.clone())));
    let mut tools = files::tools(base.seen.clone());
    tools.push(files::patch::tool(base.seen.clone()));
    tools.extend(base.shell.tools());
    tools.extend(web::tools(base, Owner(Arc::downgrade(gate))));
    tools.push(Arc::new(LspTool { servers: language_servers.clone(), gate: Owner(Arc::downgrade(gate)) }));
    tools.push(Arc::new(todo::TodoWrite::new(base)));
    tools.push(Arc::new(SkillTool(Owner(Arc::downgrade(skills)))));
    tools.push(Arc::new(subagent::AgentTool(delegation.clone())));
    tools.push(Arc::new(subagent::SendMessage(delegation)));
    tools.extend(worktree::tools(base));
    tools.push(Arc::new(recall::Recall::new(base)));
    if setup.options.prompts_are_typed {
        tools.push(Arc::new(findings::ReportFindings(base.config.paths.clone())));
    }
    if setup.approver != Approver::Nobody {
        tools.push(Arc::new(question::AskUserQuestion));
        tools.push(Arc::new(plan::EnterPlanMode(permit.clone())));
        tools.push(Arc::new(plan::ExitPlanMode::new(base, permit.clone())));
    }
    if let Some(schema) = &setup.json_schema {
        tools.push(Arc::new(structured::StructuredOutput(schema.clone())));
    }
    tools
}
