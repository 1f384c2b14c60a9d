//! The session's own part of the policy: its mode, and what has been granted while it runs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use nibiru_config::{Config, HookEvent, Memory, Scope, SettingsFile};
use nibiru_policy::{Mode, Origin, Permission, Policy, Rule, SandboxSettings};
use nibiru_session::{Record, SessionPaths};
use serde_json::json;

use crate::agent::Agent;
use crate::loaded::Loaded;
use crate::rewind::{self, Checkpoints};
use crate::{Destination, Front, PermissionUpdate, Refusal, Setup, lock};

const REFUSALS_KEPT: usize = 50;

pub(crate) struct Permissions(Mutex<State>);

#[derive(Default)]
struct State {
    mode: Mode,
    /// Where leaving plan mode goes back to.
    before_plan: Mode,
    rules: Vec<Permission>,
    /// The rules that were added while the session ran, each with where it was put.
    granted: Vec<(Destination, Permission)>,
    directories: Vec<PathBuf>,
    /// A fork's history points to output that the session before it saved.
    earlier_outputs: Vec<PathBuf>,
    refusals: Vec<Refusal>,
    policy: Option<Policy>,
}

/// The policy that the settings and flags make by themselves.
pub fn policy_setup(config: &Config) -> nibiru_policy::Setup {
    let (places, settings) = (&config.places, &config.settings);
    let mut readable = vec![
        places.nibiru_home.join("skills"),
        places.claude_dir.join("skills"),
        places.home.join(".agents/skills"),
    ];
    readable.extend(config.enabled_plugins().map(|plugin| plugin.root.clone()));
    let memory = Some(Memory::load(config, &|_| true)).filter(|memory| memory.enabled);
    readable.extend(memory.as_ref().map(|memory| memory.claude_folder.clone()));
    nibiru_policy::Setup {
        permissions: config.rules.clone(),
        places: nibiru_policy::Places { home: places.home.clone(), start: places.start.clone() },
        working_directories: settings.permissions.additional_directories.clone(),
        private: Some(places.nibiru_home.clone()),
        readable,
        writable: memory.into_iter().map(|memory| memory.folder).collect(),
        sandbox: SandboxSettings {
            enabled: settings.sandbox.enabled,
            auto_allow: settings.sandbox.auto_allow_bash_if_sandboxed,
            allow_unsandboxed: settings.sandbox.allow_unsandboxed_commands,
            excluded_commands: settings.sandbox.excluded_commands.clone(),
        },
        git: Some(crate::git_query::git_query(places.env.clone())),
        denies_unknown: config.denies_unknown,
        block_reads_outside: settings.permissions.block_reads_outside_working_directories,
        block_writes_outside: settings.permissions.block_writes_outside_working_directories,
        coverage: rewind::coverage(config, rewind::open_snapshots(places).into()),
    }
}

/// The modes that Shift+Tab goes through.
pub(crate) fn selectable_modes(setup: &Setup, config: &Config) -> Vec<Mode> {
    let cycle = [Mode::Manual, Mode::AcceptEdits, Mode::Plan, Mode::Auto, Mode::BypassPermissions];
    cycle.into_iter().filter(|mode| obstacle(*mode, setup, config).is_none()).collect()
}

/// A resumed session in a terminal goes on in its last mode, unless a flag names another.
pub(crate) fn starting_mode(setup: &Setup, config: &Config, resumed: Option<Mode>) -> Result<Mode, String> {
    if let Some(mode) = setup.mode {
        return obstacle(mode, setup, config).map_or(Ok(mode), Err);
    }
    let in_terminal = setup.front == Front::Terminal;
    let wishes = [
        resumed.filter(|_| in_terminal),
        config.settings.permissions.default_mode,
        in_terminal.then_some(Mode::Auto),
    ];
    Ok(wishes.into_iter().flatten().find(|mode| obstacle(*mode, setup, config).is_none()).unwrap_or_default())
}

fn obstacle(mode: Mode, setup: &Setup, config: &Config) -> Option<String> {
    let settings = &config.settings.permissions;
    let chosen_at_launch = setup.allow_bypass || [setup.mode, settings.default_mode].contains(&Some(mode));
    let why = match mode {
        Mode::Auto if settings.disable_auto_mode.is_some() => "the disableAutoMode setting forbids it",
        Mode::BypassPermissions if settings.disable_bypass_permissions_mode.is_some() => {
            "the disableBypassPermissionsMode setting forbids it"
        }
        Mode::BypassPermissions if !chosen_at_launch => {
            "start with --allow-dangerously-skip-permissions to enable it"
        }
        _ => return None,
    };
    Some(format!("{} mode is not available: {why}", mode.name()))
}

impl Permissions {
    pub(crate) fn new(mode: Mode, rules: Vec<Permission>, earlier_outputs: Vec<PathBuf>) -> Self {
        Self(Mutex::new(State { mode, rules, earlier_outputs, ..State::default() }))
    }

    pub(crate) fn mode(&self) -> Mode {
        lock(&self.0).mode
    }

    pub(crate) fn mode_before_plan(&self) -> Mode {
        lock(&self.0).before_plan
    }

    pub(crate) fn policy(
        &self,
        loaded: &Loaded,
        session: &SessionPaths,
        checkpoints: &Checkpoints,
    ) -> Policy {
        let State { policy, rules, granted, directories, earlier_outputs, .. } = &mut *lock(&self.0);
        let build = || {
            let mut setup = policy_setup(&loaded.config);
            setup.permissions.extend(rules.iter().cloned());
            setup.permissions.extend(granted.iter().map(|(_, rule)| rule.clone()));
            setup.working_directories.extend(directories.iter().cloned());
            setup.coverage = rewind::coverage(&loaded.config, checkpoints.snapshots.clone());
            setup.readable.push(session.outputs());
            setup.readable.extend(earlier_outputs.iter().cloned());
            setup.writable.push(session.plan());
            Policy::new(setup)
        };
        policy.get_or_insert_with(build).clone()
    }

    pub(crate) fn forget_policy(&self) {
        lock(&self.0).policy = None;
    }

    pub(crate) fn note_refusal(&self, refusal: Option<Refusal>) {
        let refusals = &mut lock(&self.0).refusals;
        refusals.extend(refusal);
        refusals.drain(..refusals.len().saturating_sub(REFUSALS_KEPT));
    }

    pub(crate) fn refusals(&self) -> Vec<Refusal> {
        lock(&self.0).refusals.clone()
    }
}

impl Agent {
    pub(crate) fn permit(self: &Arc<Self>, update: PermissionUpdate) {
        self.try_permit(update).unwrap_or_else(|problem| self.warn(problem));
    }

    pub(crate) fn try_permit(self: &Arc<Self>, update: PermissionUpdate) -> Result<(), String> {
        let outcome = self.apply(update);
        self.shared.permissions.forget_policy();
        self.update_shell();
        self.shared.main().iter().for_each(|main| main.emit_status());
        outcome
    }

    fn apply(self: &Arc<Self>, update: PermissionUpdate) -> Result<(), String> {
        let (shared, loaded) = (&self.shared, self.shared.loaded());
        let places = &loaded.config.places;
        let file = |destination| scope(destination).map(|scope| SettingsFile::of(places, scope));
        let parse =
            |rules: &[String]| rules.iter().map(|rule| Rule::parse(rule)).collect::<Result<Vec<_>, _>>();
        let real_folder = |path: PathBuf| {
            let path = nibiru_host::file::located(path, &places.start, &places.home);
            let real = path.canonicalize().ok().filter(|path| path.is_dir());
            real.ok_or_else(|| format!("{} is not a folder.", path.display()))
        };
        match update {
            PermissionUpdate::SetMode(mode) => self.set_mode(mode)?,
            PermissionUpdate::AddRules { behavior: nibiru_policy::Behavior::Allow, .. }
            | PermissionUpdate::ReplaceRules { behavior: nibiru_policy::Behavior::Allow, .. }
                if loaded.config.settings.allow_managed_permission_rules_only =>
            {
                return Err("Only your organisation's settings can add allow rules.".into());
            }
            PermissionUpdate::AddRules { behavior, rules, to } => {
                for rule in parse(&rules).map_err(|error| error.to_string())? {
                    // It holds for the session too: an untrusted folder's own file would not count.
                    let granted =
                        Permission { rule, behavior, origin: Origin::Session, anchor: places.start.clone() };
                    lock(&shared.permissions.0).granted.push((to, granted.clone()));
                    file(to)
                        .map(|file| file.add_rule(behavior, &granted.rule))
                        .transpose()
                        .map_err(|p| p.to_string())?;
                }
                // The terminal asks for trust at its next start.
                if behavior == nibiru_policy::Behavior::Allow
                    && matches!(to, Destination::Local | Destination::Project)
                    && shared.setup.front != crate::Front::Terminal
                    && let Some(caveat) = loaded.config.saved_rule_caveat()
                {
                    self.inform(caveat);
                }
            }
            PermissionUpdate::RemoveRules { behavior, rules, from } => {
                for rule in parse(&rules).map_err(|error| error.to_string())? {
                    lock(&shared.permissions.0)
                        .granted
                        .retain(|(_, held)| held.behavior != behavior || held.rule != rule);
                    file(from)
                        .map(|file| file.remove_rule(behavior, &rule))
                        .transpose()
                        .map_err(|p| p.to_string())?;
                }
            }
            PermissionUpdate::ReplaceRules { behavior, rules, to } => {
                parse(&rules).map_err(|error| error.to_string())?;
                let key = format!("permissions.{}", behavior.name());
                file(to).map(|file| file.set(&key, &json!([]))).transpose().map_err(|p| p.to_string())?;
                lock(&shared.permissions.0)
                    .granted
                    .retain(|(at, held)| *at != to || held.behavior != behavior);
                self.apply(PermissionUpdate::AddRules { behavior, rules, to })?;
            }
            PermissionUpdate::RemoveDirectory { path, from } => {
                let real = real_folder(path)?;
                lock(&shared.permissions.0).directories.retain(|held| *held != real);
                shared.announce_roots();
                file(from).map(|file| file.remove_directory(&real)).transpose().map_err(|p| p.to_string())?;
            }
            PermissionUpdate::AddDirectory { path, to } => {
                let real = real_folder(path)?;
                lock(&shared.permissions.0).directories.push(real.clone());
                shared.announce_roots();
                file(to).map(|file| file.add_directory(&real)).transpose().map_err(|p| p.to_string())?;
                let fields = json!({"directory": real.to_string_lossy(), "source": "slash_command"});
                self.fire_and_forget(HookEvent::DirectoryAdded, fields);
            }
        }
        if loaded.config.is_stale() {
            shared.replace_loaded(Loaded::new(&shared.setup, Some(&loaded)));
        }
        Ok(())
    }

    fn set_mode(&self, mode: Mode) -> Result<(), String> {
        if let Some(obstacle) = obstacle(mode, &self.shared.setup, &self.shared.loaded().config) {
            return Err(obstacle);
        }
        let mut state = lock(&self.shared.permissions.0);
        if state.mode != Mode::Plan {
            state.before_plan = state.mode;
        }
        state.mode = mode;
        drop(state);
        self.shared.main().iter().for_each(|main| main.record_or_warn(Record::Mode { mode }));
        Ok(())
    }
}

fn scope(destination: Destination) -> Option<Scope> {
    match destination {
        Destination::Session => None,
        Destination::Local => Some(Scope::Local),
        Destination::Project => Some(Scope::Project),
        Destination::User => Some(Scope::User),
    }
}
