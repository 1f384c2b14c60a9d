//! What one agent may do: the session's policy, as its role narrows it and its skills widen it.

use std::sync::{Arc, Mutex};

use nibiru_config::AgentDefinition;
use nibiru_host::lock;
use nibiru_policy::{
    Action, Behavior, Effect, Mode, Origin, Permission, Policy, Rule, SandboxSupport, Situation,
};
use nibiru_protocol::Decision;
use serde_json::Value;

use crate::guards::guards_in_worktree;
use crate::permissions::Permissions;
use crate::role::Role;
use crate::session_config::SessionConfig;

pub(crate) struct Access {
    pub session: Arc<Permissions>,
    config: Arc<SessionConfig>,
    role: Arc<Role>,
    /// What invoked skills allow and deny, until the turn ends.
    grants: Mutex<Vec<Permission>>,
}

impl Access {
    pub(crate) fn new(session: Arc<Permissions>, config: Arc<SessionConfig>, role: Arc<Role>) -> Self {
        Self { session, config, role, grants: Mutex::default() }
    }

    pub(crate) fn grants(&self) -> Vec<Permission> {
        lock(&self.grants).clone()
    }

    pub(crate) fn set_grants(&self, grants: Vec<Permission>) {
        *lock(&self.grants) = grants;
    }

    pub(crate) fn mode(&self) -> Mode {
        self.modes().pop().unwrap_or_default()
    }

    /// A call must pass in each of these, so a definition's mode can only narrow the session's.
    pub(crate) fn modes(&self) -> Vec<Mode> {
        let session = self.session.mode();
        let is_hands_off = matches!(session, Mode::AcceptEdits | Mode::Auto | Mode::BypassPermissions);
        let own = self
            .role
            .definitions()
            .filter(|_| !self.role.is_main())
            .filter_map(|definition| definition.permission_mode);
        let narrows = |mode: &Mode| *mode == Mode::Plan || (*mode == Mode::DontAsk && !is_hands_off);
        [session].into_iter().chain(own.filter(narrows)).collect()
    }

    /// Whether a command that no rule decides runs in the sandbox, if there is one.
    pub(crate) fn confines_commands(&self) -> bool {
        matches!(self.mode(), Mode::Auto | Mode::Plan) || self.session.policy().setup().sandbox.enabled
    }

    pub(crate) fn policy(&self) -> Policy {
        let (session, role) = (self.session.policy(), &self.role);
        let mut extra = lock(&self.grants).clone();
        for definition in role.definitions() {
            extra.extend(definition.disallowed_tools.iter().map(|rule| Permission {
                rule: rule.clone(),
                behavior: Behavior::Deny,
                origin: Origin::File { path: definition.source.path.clone(), line: None },
                anchor: self.config.setup.places.start.clone(),
            }));
        }
        if let Some(worktree) = &role.worktree {
            extra.extend(guards_in_worktree(
                &session.setup().permissions,
                &self.config.setup.places,
                worktree,
            ));
        }
        if extra.is_empty() && role.worktree.is_none() && role.memory_folder.is_none() {
            return session;
        }
        let mut setup = session.setup().clone();
        setup.permissions.extend(extra);
        setup.working_directories.extend(role.worktree.clone());
        setup.writable.extend(role.memory_folder.clone());
        Policy::new(setup)
    }

    /// Under `--agent`, `tools: Agent(a, b)` names the subagents that may be started.
    pub(crate) fn may_start(&self, agent_type: &str) -> bool {
        let rules = self
            .role
            .definition
            .iter()
            .filter(|_| self.role.is_main())
            .filter_map(|definition| definition.tools.as_ref())
            .flatten();
        let mut lists = rules.filter(|rule| rule.tool() == "Agent").filter_map(Rule::specifier).peekable();
        lists.peek().is_none() || lists.any(|list| list.split(',').any(|name| name.trim() == agent_type))
    }

    /// For what nibiru does on a skill's or a subagent's say-so, where nobody is asked. The error is the reason.
    pub(crate) fn check_rules(&self, tool: &str, effect: Effect) -> Result<(), String> {
        let action = Action { tool, input: &Value::Null, effects: &[effect] };
        let situation = Situation { mode: self.mode(), hook: None, sandbox: &|| SandboxSupport::Missing };
        let verdict = self.policy().judge(&action, &situation);
        if verdict.decision == Decision::Allow { Ok(()) } else { Err(verdict.reason()) }
    }

    pub(crate) fn may_use_skill(&self, name: &str) -> bool {
        !self.role.is_main()
            || self.config.setup.skills.as_ref().is_none_or(|chosen| chosen.iter().any(|it| it == name))
    }

    /// `None` is the general-purpose one.
    pub(crate) fn subagent_definition(&self, agent_type: Option<&str>) -> Result<AgentDefinition, String> {
        let (loaded, name) =
            (self.config.loaded(), agent_type.filter(|name| !name.is_empty()).unwrap_or("general-purpose"));
        loaded.agents.find(name).filter(|found| self.may_start(&found.name)).cloned().ok_or_else(|| {
            let names =
                loaded.agents.all.iter().map(|agent| agent.name.as_str()).filter(|name| self.may_start(name));
            format!(
                "There is no subagent of the type `{name}`. The types are: {}.",
                names.collect::<Vec<_>>().join(", ")
            )
        })
    }
}
