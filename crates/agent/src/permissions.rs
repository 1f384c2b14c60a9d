//! The session's own part of the policy: its mode, and what has been granted while it runs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use nibiru_config::{Config, Memory, Scope, SettingsFile};
use nibiru_host::lock;
use nibiru_host::platform::Canonical;
use nibiru_host::snapshot::Snapshots;
use nibiru_policy::{Mode, Origin, Permission, Policy, Rule, SandboxSettings};
use nibiru_protocol::{Destination, PermissionUpdate, PermissionsReport, Refusal, RuleInfo};
use nibiru_session::Record;
use serde_json::json;

use crate::api::Setup;
use crate::events::Events;
use crate::journal::Journal;
use crate::loaded::Loaded;
use crate::session_config::SessionConfig;
use crate::snapshots;

const REFUSALS_KEPT: usize = 50;

pub(crate) struct Permissions {
    pub snapshots: Arc<Snapshots>,
    config: Arc<SessionConfig>,
    events: Events,
    /// The main conversation's, which records the mode.
    journal: Arc<Journal>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    mode: Mode,
    /// Where leaving plan mode goes back to.
    before_plan: Mode,
    rules: Vec<Permission>,
    /// The rules that were added while the session ran, each with where it was put.
    granted: Vec<(Destination, Permission)>,
    directories: Vec<PathBuf>,
    /// The worktree that EnterWorktree has entered, with the rules that guard its copies of denied files.
    visited: Option<(PathBuf, Vec<Permission>)>,
    /// A fork's history points to output that the session before it saved.
    earlier_outputs: Vec<PathBuf>,
    refusals: Vec<Refusal>,
    /// With the settings that it was built under.
    policy: Option<(Policy, Weak<Loaded>)>,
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
        temp: None,
        sandbox: SandboxSettings {
            enabled: settings.sandbox.enabled,
            auto_allow: settings.sandbox.auto_allow_bash_if_sandboxed,
            allow_unsandboxed: settings.sandbox.allow_unsandboxed_commands,
            excluded_commands: settings.sandbox.excluded_commands.clone(),
            lets_git_write: nibiru_host::sandbox::Sandbox::reports_changes(),
        },
        git: Some(crate::git_query::git_query(places.env.clone())),
        denies_unknown: config.denies_unknown,
        block_reads_outside: settings.permissions.block_reads_outside_working_directories,
        block_writes_outside: settings.permissions.block_writes_outside_working_directories,
        coverage: snapshots::coverage(config, snapshots::open_snapshots(places).into()),
    }
}

/// The modes that Shift+Tab goes through.
pub(crate) fn selectable_modes(setup: &Setup, config: &Config) -> Vec<Mode> {
    let cycle = [Mode::Manual, Mode::AcceptEdits, Mode::Plan, Mode::Auto, Mode::BypassPermissions];
    cycle.into_iter().filter(|mode| obstacle(*mode, setup, config).is_none()).collect()
}

/// A flag comes first, then the last mode of a resumed session, then the settings.
pub(crate) fn starting_mode(setup: &Setup, config: &Config, resumed: Option<Mode>) -> Result<Mode, String> {
    if let Some(mode) = setup.mode {
        return obstacle(mode, setup, config).map_or(Ok(mode), Err);
    }

    let wishes = [
        resumed.filter(|_| setup.options.remembers_mode),
        config.settings.permissions.default_mode,
        Some(setup.options.default_mode),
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
    pub(crate) fn new(
        config: Arc<SessionConfig>,
        events: Events,
        journal: Arc<Journal>,
        mode: Mode,
        rules: Vec<Permission>,
    ) -> Self {
        let earlier_outputs = journal.view().output_folders.iter().cloned().collect();
        Self {
            snapshots: Arc::new(snapshots::open_for_session(&config.setup, &config.paths)),
            state: Mutex::new(State { mode, rules, earlier_outputs, ..State::default() }),
            config,
            events,
            journal,
        }
    }

    pub(crate) fn mode(&self) -> Mode {
        lock(&self.state).mode
    }

    pub(crate) fn mode_before_plan(&self) -> Mode {
        lock(&self.state).before_plan
    }

    pub(crate) fn policy(&self) -> Policy {
        let (loaded, session) = (self.config.loaded(), &self.config.paths);
        let State { policy, rules, granted, directories, visited, earlier_outputs, .. } =
            &mut *lock(&self.state);
        let build = || {
            let mut setup = policy_setup(&loaded.config);
            setup.permissions.extend(rules.iter().cloned());
            setup.permissions.extend(granted.iter().map(|(_, rule)| rule.clone()));
            setup.working_directories.extend(directories.iter().cloned());
            if let Some((worktree, guards)) = visited {
                setup.working_directories.push(worktree.clone());
                setup.permissions.extend(guards.iter().cloned());
            }
            setup.coverage = snapshots::coverage(&loaded.config, self.snapshots.clone());
            setup.readable.push(session.outputs());
            setup.readable.extend(earlier_outputs.iter().cloned());
            setup.writable.push(session.plan());
            setup.temp = Some(self.config.temp.path());
            (Policy::new(setup), Arc::downgrade(&loaded))
        };
        policy.take_if(|(_, under)| under.as_ptr() != Arc::as_ptr(&loaded));
        policy.get_or_insert_with(build).0.clone()
    }

    pub(crate) fn visit(&self, worktree: Option<(PathBuf, Vec<Permission>)>) {
        let state = &mut *lock(&self.state);
        (state.visited, state.policy) = (worktree, None);
    }

    pub(crate) fn note_refusal(&self, refusal: Option<Refusal>) {
        let refusals = &mut lock(&self.state).refusals;
        refusals.extend(refusal);
        refusals.drain(..refusals.len().saturating_sub(REFUSALS_KEPT));
    }

    pub(crate) fn report(&self, policy: &Policy) -> PermissionsReport {
        let (setup, places) = (policy.setup(), &self.config.setup.places);
        let describe = |permission: &Permission| {
            let file =
                if let Origin::File { path, .. } = &permission.origin { Some(path.clone()) } else { None };
            let holds_it = |destination: &Destination| match scope_of(*destination) {
                Some(scope) => Some(SettingsFile::of(places, scope).path) == file,
                None => permission.origin == Origin::Session,
            };
            RuleInfo {
                rule: permission.rule.to_string(),
                behavior: permission.behavior,
                origin: permission.origin.to_string(),
                kept_in: [Destination::Session, Destination::Local, Destination::Project, Destination::User]
                    .into_iter()
                    .find(holds_it),
                file,
            }
        };
        PermissionsReport {
            rules: setup.permissions.iter().map(describe).collect(),
            working_dirs: [vec![setup.places.start.clone()], setup.working_directories.clone()].concat(),
            refusals: lock(&self.state).refusals.clone(),
        }
    }

    /// Returns the folder that it has added, if any.
    pub(crate) fn apply(&self, update: PermissionUpdate) -> Result<Option<PathBuf>, String> {
        let outcome = self.change(update);
        lock(&self.state).policy = None;
        outcome
    }

    fn change(&self, update: PermissionUpdate) -> Result<Option<PathBuf>, String> {
        let (loaded, mut added) = (self.config.loaded(), None);
        let places = &loaded.config.places;
        let file = |destination| scope_of(destination).map(|scope| SettingsFile::of(places, scope));
        let parse =
            |rules: &[String]| rules.iter().map(|rule| Rule::parse(rule)).collect::<Result<Vec<_>, _>>();
        let real_folder = |path: PathBuf| {
            let path = nibiru_host::file::located(path, &places.start, &places.home);
            let real = path.canonical().ok().filter(|path| path.is_dir());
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
                    lock(&self.state).granted.push((to, granted.clone()));
                    file(to)
                        .map(|file| file.add_rule(behavior, &granted.rule))
                        .transpose()
                        .map_err(|p| p.to_string())?;
                }
                // Otherwise the user is asked for trust at the next start.
                if behavior == nibiru_policy::Behavior::Allow
                    && matches!(to, Destination::Local | Destination::Project)
                    && !self.config.setup.options.asks_for_trust
                    && let Some(caveat) = loaded.config.saved_rule_caveat()
                {
                    self.events.inform(caveat);
                }
            }
            PermissionUpdate::RemoveRules { behavior, rules, from } => {
                for rule in parse(&rules).map_err(|error| error.to_string())? {
                    lock(&self.state)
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
                lock(&self.state).granted.retain(|(at, held)| *at != to || held.behavior != behavior);
                self.change(PermissionUpdate::AddRules { behavior, rules, to })?;
            }
            PermissionUpdate::RemoveDirectory { path, from } => {
                let real = real_folder(path)?;
                lock(&self.state).directories.retain(|held| *held != real);
                file(from).map(|file| file.remove_directory(&real)).transpose().map_err(|p| p.to_string())?;
            }
            PermissionUpdate::AddDirectory { path, to } => {
                let real = real_folder(path)?;
                lock(&self.state).directories.push(real.clone());
                file(to).map(|file| file.add_directory(&real)).transpose().map_err(|p| p.to_string())?;
                added = Some(real);
            }
        }
        if loaded.config.is_stale() {
            self.config.replace(self.config.read_again());
        }
        Ok(added)
    }

    fn set_mode(&self, mode: Mode) -> Result<(), String> {
        if let Some(obstacle) = obstacle(mode, &self.config.setup, &self.config.loaded().config) {
            return Err(obstacle);
        }
        let mut state = lock(&self.state);
        if state.mode != Mode::Plan {
            state.before_plan = state.mode;
        }
        state.mode = mode;
        drop(state);
        self.journal.record_or_warn(Record::Mode { mode });
        Ok(())
    }
}

/// The settings file that a destination stands for.
pub fn scope_of(destination: Destination) -> Option<Scope> {
    match destination {
        Destination::Session => None,
        Destination::Local => Some(Scope::Local),
        Destination::Project => Some(Scope::Project),
        Destination::User => Some(Scope::User),
    }
}
