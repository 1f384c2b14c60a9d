//! Subagents: the same loop, on a log of its own, of which the parent gets only the last message.

mod job;
mod role;
mod tools;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use nibiru_config::{AgentDefinition, BaseRef, BuiltIn};
use nibiru_policy::Mode;
use nibiru_session::{Conversation, Log, Record};
use nibiru_tools::{Failure, Output};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub(crate) use self::role::Role;
pub(crate) use self::tools::{AgentTool, SendMessage};
use crate::agent::Agent;
use crate::choice::Choice;
use crate::inbox::Letter;
use crate::journal::Journal;
use crate::worktree::OpenWorktree;
use crate::{Prompt, Subagent, Worktree, WorktreeChoice, lock};

pub const BUILT_IN_AGENTS: &[BuiltIn] = &[
    ("general-purpose", include_str!("../../prompts/agents/general-purpose.md")),
    ("Explore", include_str!("../../prompts/agents/Explore.md")),
    ("Plan", include_str!("../../prompts/agents/Plan.md")),
];

const MAX_DEPTH: usize = 3;
const MAX_AT_ONCE: usize = 20;

/// The session's subagents.
pub(crate) struct Subagents {
    running: Mutex<BTreeMap<String, Arc<Agent>>>,
    /// What SendMessage needs to go on with one, by id and by name.
    earlier: Mutex<BTreeMap<String, (String, Assignment)>>,
    /// One for each depth, so that parents who wait for their children cannot take every place.
    places: [Semaphore; MAX_DEPTH],
}

impl Default for Subagents {
    fn default() -> Self {
        let places = std::array::from_fn(|_| Semaphore::new(MAX_AT_ONCE));
        Self { running: Mutex::default(), earlier: Mutex::default(), places }
    }
}

impl Subagents {
    pub(crate) fn type_of(&self, id: &str) -> Option<String> {
        lock(&self.earlier).get(id).map(|(_, assignment)| assignment.definition.name.clone())
    }

    pub(crate) fn running(&self, id: &str) -> Option<Arc<Agent>> {
        lock(&self.running).get(id).cloned()
    }
}

#[derive(Clone)]
pub(crate) struct Assignment {
    pub definition: AgentDefinition,
    /// A few words, for the user.
    pub description: String,
    pub prompt: String,
    pub call_id: String,
    pub model: Option<String>,
    /// What SendMessage may call it.
    pub name: Option<String>,
    pub in_background: bool,
    /// When this fires, the parent stops waiting.
    pub background_signal: CancellationToken,
    /// The id of the subagent to go on with.
    pub continues: Option<String>,
}

impl Assignment {
    pub(crate) fn new(
        definition: AgentDefinition,
        description: String,
        prompt: String,
        call_id: &str,
    ) -> Self {
        Self {
            in_background: definition.background == Some(true),
            definition,
            description,
            prompt,
            call_id: call_id.to_owned(),
            model: None,
            name: None,
            background_signal: CancellationToken::new(),
            continues: None,
        }
    }
}

impl Agent {
    /// `None` is the general-purpose one.
    pub(crate) fn definition_of(&self, agent_type: Option<&str>) -> Result<AgentDefinition, String> {
        let (loaded, name) =
            (self.shared.loaded(), agent_type.filter(|name| !name.is_empty()).unwrap_or("general-purpose"));
        loaded.agents.find(name).filter(|found| self.may_start(&found.name)).cloned().ok_or_else(|| {
            let names =
                loaded.agents.all.iter().map(|agent| agent.name.as_str()).filter(|name| self.may_start(name));
            format!(
                "There is no subagent of the type `{name}`. The types are: {}.",
                names.collect::<Vec<_>>().join(", ")
            )
        })
    }

    /// Has a subagent do the work. The result is its report or, in the background, word that it has begun.
    pub(crate) async fn delegate(
        self: &Arc<Self>,
        assignment: Assignment,
        cancel: &CancellationToken,
    ) -> Result<Output, Failure> {
        if self.role.depth >= MAX_DEPTH {
            return Err(format!("Subagents go only {MAX_DEPTH} deep. Do this yourself.").into());
        }
        if assignment.definition.worktree && self.modes().contains(&Mode::Plan) {
            return Err("Plan mode makes no worktrees. Start the subagent without isolation.".into());
        }
        let id = assignment
            .continues
            .clone()
            .unwrap_or_else(|| format!("a{}", &uuid::Uuid::new_v4().simple().to_string()[..12]));
        let worktree = match assignment.definition.worktree {
            true => Some(
                OpenWorktree::named(
                    &self.shared.loaded().config,
                    &format!("agent-{id}"),
                    BaseRef::Head,
                    self.common_fields(nibiru_config::HookEvent::WorktreeCreate),
                )
                .await?,
            ),
            false => None,
        };
        let child = match self.hire(&id, &assignment, worktree.as_ref().map(|open| &open.worktree)) {
            Ok(child) => child,
            Err(failure) => {
                if let Some(worktree) = worktree {
                    worktree.close(&self.shared.loaded().config, &WorktreeChoice::default()).await;
                }
                return Err(failure);
            }
        };
        let subagents = &self.shared.subagents;
        for key in [Some(&id), assignment.name.as_ref()].into_iter().flatten() {
            lock(&subagents.earlier).insert(
                key.clone(),
                (id.clone(), Assignment { prompt: String::new(), ..assignment.clone() }),
            );
        }
        child.inbox.post(Letter::Prompt(Prompt { verbatim: true, ..Prompt::new(&assignment.prompt) }));
        job::Job { parent: self.clone(), child, assignment, worktree }.start(cancel).await
    }

    fn hire(
        &self,
        id: &str,
        assignment: &Assignment,
        worktree: Option<&Worktree>,
    ) -> Result<Arc<Agent>, Failure> {
        let (shared, loaded, definition) = (&self.shared, self.shared.loaded(), &assignment.definition);
        let name = loaded
            .config
            .env
            .get("CLAUDE_CODE_SUBAGENT_MODEL")
            .or(assignment.model.as_deref())
            .or(definition.model.as_deref());
        let model = match name.map(|name| loaded.open_model_near(name, self.model().info())) {
            Some(Ok(model)) => model,
            Some(Err(error)) => return Err(format!("The subagent's model cannot be used: {error}").into()),
            None => self.model(),
        };
        let effort = definition.effort.as_deref().and_then(|effort| effort.parse().ok()).or(self.effort());

        let folder = worktree.map_or_else(|| self.shell.root(), |worktree| worktree.path.clone());
        let paths = shared.paths.subagent(id);
        let journal = match assignment.continues {
            None => Log::create(paths, &folder, None).map(|log| Journal::new(log, Conversation::default())),
            Some(_) => Log::resume(paths).map(|(log, reader)| {
                Journal::new(log, reader.conversation_at(reader.leaf().unwrap_or_default()))
            }),
        };
        let identity = Subagent {
            id: id.to_owned(),
            agent_type: definition.name.clone(),
            description: assignment.description.clone(),
            call_id: assignment.call_id.clone(),
        };
        let role = self.role.child(
            identity,
            definition.clone(),
            worktree.map(|worktree| worktree.path.clone()),
            &loaded.config,
        );
        let journal = journal.map_err(|error| error.to_string())?;
        let child = Agent::new(
            shared.clone(),
            role,
            journal,
            self.shell.fork(&folder, id),
            Choice::new(model, effort),
        );
        lock(&child.grants).clone_from(&lock(&self.grants));
        child.adopt_hooks(&definition.hooks);
        Ok(child)
    }

    /// The id and the assignment of an earlier subagent, also one from before a resume.
    fn recall_assignment(&self, id_or_name: &str) -> Result<(String, Assignment), String> {
        if let Some(known) = lock(&self.shared.subagents.earlier).get(id_or_name) {
            return Ok(known.clone());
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
            Assignment::new(self.definition_of(Some(&agent_type))?, agent_type, String::new(), ""),
        ))
    }
}
