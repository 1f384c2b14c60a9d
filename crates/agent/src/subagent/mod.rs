//! Subagents: the same loop, on a log of its own, of which the parent gets only the last message.

mod job;

use std::sync::Arc;

use async_trait::async_trait;
use nibiru_config::BaseRef;
use nibiru_host::worktree::Worktree;
use nibiru_policy::Mode;
use nibiru_protocol::{Prompt, Subagent, WorktreeChoice};
use nibiru_session::{Conversation, Log};
use nibiru_tools::{Failure, Output};
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::assignment::{Assignment, Delegate, MAX_DEPTH};
use crate::choice::ModelChoice;
use crate::inbox::Incoming;
use crate::journal::Journal;
use crate::worktree::OpenWorktree;

#[async_trait]
impl Delegate for Agent {
    async fn delegate(
        self: Arc<Self>,
        assignment: Assignment,
        cancel: &CancellationToken,
    ) -> Result<Output, Failure> {
        if self.base.role.depth >= MAX_DEPTH {
            return Err(format!("Subagents go only {MAX_DEPTH} deep. Do this yourself.").into());
        }
        if assignment.definition.worktree && self.base.access.modes().contains(&Mode::Plan) {
            return Err("Plan mode makes no worktrees. Start the subagent without isolation.".into());
        }
        let id = assignment
            .continues
            .clone()
            .unwrap_or_else(|| format!("a{}", &uuid::Uuid::new_v4().simple().to_string()[..12]));
        let worktree = match assignment.definition.worktree {
            true => Some(
                OpenWorktree::named(
                    &self.base.config.loaded().config,
                    &format!("agent-{id}"),
                    BaseRef::Head,
                    self.hooks.common_fields(nibiru_config::HookEvent::WorktreeCreate),
                )
                .await?,
            ),
            false => None,
        };
        let child = match hire(&self, &id, &assignment, worktree.as_ref().map(|open| &open.worktree)) {
            Ok(child) => child,
            Err(failure) => {
                if let Some(worktree) = worktree {
                    worktree.close(&self.base.config.loaded().config, &WorktreeChoice::default()).await;
                }
                return Err(failure);
            }
        };
        self.base.subagents.begin(&id, &assignment, child.base.inbox.clone());
        child.base.inbox.post(Incoming::Prompt(Prompt { verbatim: true, ..Prompt::new(&assignment.prompt) }));
        job::Job { parent: self, child, assignment, worktree }.start(cancel).await
    }
}

fn hire(
    parent: &Agent,
    id: &str,
    assignment: &Assignment,
    worktree: Option<&Worktree>,
) -> Result<Arc<Agent>, Failure> {
    let (config, events) = (&parent.base.config, &parent.base.events);
    let (loaded, definition) = (config.loaded(), &assignment.definition);
    let name = loaded
        .config
        .env
        .get("CLAUDE_CODE_SUBAGENT_MODEL")
        .or(assignment.model.as_deref())
        .or(definition.model.as_deref());
    let model = match name.map(|name| loaded.open_model_near(name, parent.base.model.current().info())) {
        Some(Ok(model)) => model,
        Some(Err(error)) => return Err(format!("The subagent's model cannot be used: {error}").into()),
        None => parent.base.model.current(),
    };
    let effort =
        definition.effort.as_deref().and_then(|effort| effort.parse().ok()).or(parent.base.model.effort());

    let folder = worktree.map_or_else(|| parent.base.shell.root(), |worktree| worktree.path.clone());
    let paths = config.paths.subagent(id);
    let log = match assignment.continues {
        None => Log::create(paths, &folder, None).map(|log| (log, Conversation::default())),
        Some(_) => Log::resume(paths)
            .map(|(log, reader)| (log, reader.conversation_at(reader.leaf().unwrap_or_default()))),
    };
    let identity = Subagent {
        id: id.to_owned(),
        agent_type: definition.name.clone(),
        description: assignment.description.clone(),
        call_id: assignment.call_id.clone(),
    };
    let role = parent.base.role.child(
        identity,
        definition.clone(),
        worktree.map(|worktree| worktree.path.clone()),
        &loaded.config,
    );
    let (log, conversation) = log.map_err(|error| error.to_string())?;
    let journal = Journal::new(log, conversation, config.clone(), events.clone());
    let model = ModelChoice::new(config.clone(), events.clone(), model, effort);
    let base = parent.base.for_subagent(role, journal, parent.base.shell.fork(&folder, id), model);
    Ok(Agent::new(base, Some(parent)))
}
