//! What an agent is for, and the limits that come with that. A child has its parent's limits and its own.

use std::path::PathBuf;

use nibiru_config::{AgentDefinition, Config, Layer, Memory};
use nibiru_protocol::Subagent;

/// The name of the subagent that an `agent` hook starts.
pub(crate) const JUDGE: &str = "hook";

#[derive(Default, Clone)]
pub(crate) struct Role {
    /// `None` for the main agent.
    pub identity: Option<Subagent>,
    /// The main agent has one under `--agent`.
    pub definition: Option<AgentDefinition>,
    pub depth: usize,
    /// The subagents above this one.
    ancestors: Vec<AgentDefinition>,
    pub worktree: Option<PathBuf>,
    pub memory_folder: Option<PathBuf>,
}

impl Role {
    pub(crate) fn main(definition: Option<AgentDefinition>) -> Self {
        Self { definition, ..Self::default() }
    }

    pub(crate) fn child(
        &self,
        identity: Subagent,
        definition: AgentDefinition,
        worktree: Option<PathBuf>,
        config: &Config,
    ) -> Self {
        let mut parent = self.definition.clone();
        if let Some(main) = parent.as_mut().filter(|_| self.identity.is_none()) {
            // Its tool list says what it does itself, not what it may hand on, and its mode is the session's.
            (main.tools, main.permission_mode) = (None, None);
        }
        let memory = Memory::of_agent(config, &definition, &|_| true).filter(|memory| memory.enabled);
        Self {
            identity: Some(identity),
            definition: Some(definition),
            depth: self.depth + 1,
            ancestors: self.ancestors.iter().cloned().chain(parent).collect(),
            worktree: worktree.or(self.worktree.clone()),
            memory_folder: memory.map(|memory| memory.folder),
        }
    }

    pub(crate) fn is_main(&self) -> bool {
        self.identity.is_none()
    }

    pub(crate) fn id(&self) -> Option<&str> {
        self.identity.as_ref().map(|identity| identity.id.as_str())
    }

    /// Whether this is the subagent of an `agent` hook.
    pub(crate) fn is_hook_judge(&self) -> bool {
        let definition = self.definition.as_ref();
        definition.is_some_and(|it| it.source.layer == Layer::BuiltIn && it.name == JUDGE)
    }

    pub(crate) fn is_isolated(&self) -> bool {
        self.worktree.is_some()
    }

    pub(crate) fn has_tool(&self, name: &str) -> bool {
        self.definitions().all(|definition| definition.has_tool(name))
    }

    pub(crate) fn definitions(&self) -> impl Iterator<Item = &AgentDefinition> {
        self.ancestors.iter().chain(&self.definition)
    }
}
