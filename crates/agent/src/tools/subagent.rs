//! The Agent and SendMessage tools.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use nibiru_policy::Effect;
use nibiru_protocol::{Prompt, ToolKind};
use nibiru_session::Record;
use nibiru_tools::shell::Tasks;
use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::access::Access;
use crate::assignment::{Assignment, Delegate, Subagents};
use crate::base::Base;
use crate::inbox::Incoming;
use crate::journal::Journal;
use crate::owner::Owner;
use crate::role::Role;

pub(super) struct AgentTool(pub Arc<Delegation>);
pub(super) struct SendMessage(pub Arc<Delegation>);

/// What both tools work with.
pub(super) struct Delegation {
    role: Arc<Role>,
    journal: Arc<Journal>,
    access: Arc<Access>,
    tasks: Tasks,
    subagents: Arc<Subagents>,
    delegate: Owner<dyn Delegate>,
}

impl Delegation {
    pub(super) fn new(base: &Base, delegate: Owner<dyn Delegate>) -> Self {
        Self {
            role: base.role.clone(),
            journal: base.journal.clone(),
            access: base.access.clone(),
            tasks: base.tasks.clone(),
            subagents: base.subagents.clone(),
            delegate,
        }
    }

    /// The id and the assignment of an earlier subagent, also one from before a resume.
    fn recall_assignment(&self, id_or_name: &str) -> Result<(String, Assignment), String> {
        if let Some(known) = self.subagents.assignment_of(id_or_name) {
            return Ok(known);
        }
        let reader = self.journal.reader().map_err(|error| error.to_string())?;
        let agent_type = reader.all().rev().find_map(|entry| match entry.record {
            Record::Subagent { agent_id, agent_type, .. } if agent_id == id_or_name => Some(agent_type),
            _ => None,
        });
        let agent_type =
            agent_type.ok_or_else(|| format!("No subagent has the id or name `{id_or_name}`."))?;
        Ok((
            id_or_name.into(),
            Assignment::new(
                self.access.subagent_definition(Some(&agent_type))?,
                agent_type,
                String::new(),
                "",
            ),
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Task {
    /// A few words, for the user
    description: String,
    prompt: String,
    subagent_type: Option<String>,
    /// haiku, sonnet, opus or an id; yours by default
    model: Option<String>,
    run_in_background: Option<bool>,
    /// Gives it a git worktree of its own
    isolation: Option<Isolation>,
    #[schemars(skip)]
    effort: Option<String>,
    #[schemars(skip)]
    name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Isolation {
    Worktree,
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    /// The subagent's id
    to: String,
    message: String,
}

#[async_trait]
impl Tool for AgentTool {
    fn name(&self) -> &str {
        "Agent"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Delegate
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/Agent.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Task>()
    }

    fn intent(&self, input: &Value, _: &Path) -> Result<Intent, Failure> {
        let task: Task = parse_input(input)?;
        if task.prompt.trim().is_empty() {
            return Err("Invalid input: `prompt` is empty. Describe the whole task there.".into());
        }
        let agent = self.0.access.subagent_definition(task.subagent_type.as_deref())?.name;
        Ok(Intent {
            subject: format!("{agent}: {}", task.description),
            effects: vec![Effect::Delegate { agent }],
        })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let task: Task = parse_input(&input)?;
        let mut definition = self.0.access.subagent_definition(task.subagent_type.as_deref())?;
        definition.worktree |= task.isolation.is_some();
        definition.effort = task.effort.or(definition.effort);
        definition.background = task.run_in_background.or(definition.background);
        let assignment = Assignment {
            model: task.model,
            name: task.name,
            background_signal: context.background,
            ..Assignment::new(definition, task.description, task.prompt, &context.call_id)
        };
        self.0.delegate.get()?.delegate(assignment, &context.cancel).await
    }
}

#[async_trait]
impl Tool for SendMessage {
    fn name(&self) -> &str {
        "SendMessage"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Delegate
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/SendMessage.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Message>()
    }

    fn intent(&self, input: &Value, _: &Path) -> Result<Intent, Failure> {
        let Message { to, .. } = parse_input(input)?;
        let agent = self.0.recall_assignment(&to)?.1.definition.name;
        Ok(Intent { subject: format!("{agent} {to}"), effects: vec![Effect::Delegate { agent }] })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let Message { to, message } = parse_input(&input)?;
        let (id, earlier) = self.0.recall_assignment(&to)?;
        if let Some(inbox) = self.0.subagents.inbox_of(&id) {
            // Or a subagent could have one with wider limits act for it.
            if self.0.tasks.get(&id).is_none_or(|task| task.about.owner.as_deref() != self.0.role.id()) {
                return Err("You can only message a subagent that you started.".into());
            }
            inbox.post(Incoming::Prompt(Prompt { verbatim: true, ..Prompt::new(message) }));
            return Ok(Output::text(
                "It is still working, and will read this at its next step.",
                json!({"success": true}),
            ));
        }
        let (call_id, background_signal) = (context.call_id, context.background);
        let assignment =
            Assignment { prompt: message, call_id, background_signal, continues: Some(id), ..earlier };
        self.0.delegate.get()?.delegate(assignment, &context.cancel).await
    }
}
