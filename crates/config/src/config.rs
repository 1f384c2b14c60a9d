//! The settings in force for one run.

use std::fmt;
use std::path::PathBuf;

use nibiru_host::Env;
use nibiru_policy::{Behavior, Mode, Origin, Permission, split_rules};

use crate::disk::Watch;
use crate::json::or_report;
use crate::plugins::installed;
use crate::settings::layer::{self, LayerFile, parse_rule};
use crate::settings::meant::as_meant;
use crate::settings::merge::merged_settings;
use crate::state::{self, UserState};
use crate::trust::FolderTrust;
use crate::{
    Customization, HeldBack, Hook, Hooks, Layer, Places, Plugin, Problem, Scope, Settings, Shell, Source,
    Trust, keys, trust,
};

const POWERSHELL_SWITCH: &str = "CLAUDE_CODE_USE_POWERSHELL_TOOL";

/// The command line's part in what is loaded. Relative paths start at the start directory.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Flags {
    /// `--settings`: a file, or JSON.
    pub settings: Option<String>,
    /// `--setting-sources`. `None` is all three.
    pub setting_sources: Option<Vec<Scope>>,
    /// `--bare`: nothing from the folder, and of the user's files only the settings, less their hooks.
    pub bare: bool,
    /// `--trust`, or the user's answer for this run.
    pub trust: bool,
    /// There is nobody to ask about trust.
    pub headless: bool,
    /// The mode that a flag chooses.
    pub mode: Option<Mode>,
    /// `--allowedTools`: each is one rule or a list of them.
    pub allowed_tools: Vec<String>,
    /// `--disallowedTools`
    pub disallowed_tools: Vec<String>,
    /// `--add-dir`
    pub add_dirs: Vec<PathBuf>,
    /// `--plugin-dir`
    pub plugin_dirs: Vec<PathBuf>,
    /// `--agents`: JSON, or a file.
    pub agents: Option<String>,
    /// `--mcp-config`: each is a file, or JSON.
    pub mcp_configs: Vec<String>,
    /// `--strict-mcp-config`
    pub strict_mcp_config: bool,
}

#[derive(Clone)]
pub struct Config {
    pub places: Places,
    pub flags: Flags,
    pub trust: Trust,
    /// All layers merged, with paths made absolute. `--add-dir` is among the additional directories.
    pub settings: Settings,
    /// The permission rules of every layer and flag, each with its file and line.
    pub rules: Vec<Permission>,
    /// The hooks of settings and plugins that may run.
    pub hooks: Hooks,
    /// The folder's guards that wait for a yes. They never run, and the calls that they match ask.
    pub held_back_guards: Hooks,
    /// All that are installed or given by `--plugin-dir`, enabled or not.
    pub plugins: Vec<Plugin>,
    /// For nibiru itself: stored keys, then the inherited variables, then the `env` of trusted settings.
    pub env: Env,
    /// For child processes: the inherited variables, then every `env` that is let in. No stored keys.
    pub child_env: Env,
    /// Deny rules may have been lost with a file that could not be parsed, so nothing should run unasked.
    pub denies_unknown: bool,
    pub problems: Vec<Problem>,
    /// Weakest first.
    pub(crate) files: Vec<LayerFile>,
    pub(crate) held_back_settings: Vec<HeldBack>,
    pub(crate) folder_trust: FolderTrust,
    /// The folder's hooks, servers and `env` for child processes count without a yes, because a run with nobody to
    /// ask is in bypassPermissions or names the project in `--setting-sources`.
    pub(crate) runs_unseen: bool,
    pub(crate) unenforced: Vec<Problem>,
    pub(crate) claude_state: UserState,
    /// It was made by [`Self::with_only_plugin`].
    pub(crate) is_preview: bool,
    watch: Watch,
}

impl Config {
    pub fn load(places: &Places, flags: &Flags) -> Self {
        let (mut problems, mut stamps) = (Vec::new(), Watch::default());
        stamps.add(&trust::file(places));
        let claude_state =
            or_report(state::read_claude_state(&places.claude_state), &mut problems).unwrap_or_default();
        let folder_trust = match flags.trust {
            true => FolderTrust::whole(places),
            false => FolderTrust::find(places, &claude_state, &mut problems),
        };
        let mut config = Self::load_with(places, flags, claude_state, folder_trust);
        config.watch.extend(stamps);
        config.problems.splice(..0, problems);
        config
    }

    pub(crate) fn load_with(
        places: &Places,
        flags: &Flags,
        claude_state: UserState,
        folder_trust: FolderTrust,
    ) -> Self {
        let (mut problems, mut watch) = (Vec::new(), Watch::default());
        watch.add(&keys::file(places));
        let mut found = layer::read_all(places, flags, &folder_trust, &mut watch);
        problems.append(&mut found.problems);
        let settings = merged_settings(&found.files, places, &mut problems);
        let mut rules = found.rules;
        rules.extend(flag_rules(places, flags, &settings, &mut problems));
        let mut config = Self {
            places: places.clone(),
            flags: flags.clone(),
            trust: folder_trust.trust,
            settings,
            rules,
            hooks: Hooks::default(),
            held_back_guards: Hooks::default(),
            plugins: Vec::new(),
            env: Env::default(),
            child_env: Env::default(),
            denies_unknown: found.denies_unknown,
            problems,
            files: found.files,
            held_back_settings: found.held_back,
            folder_trust,
            runs_unseen: found.runs_unseen,
            unenforced: found.unenforced,
            claude_state,
            is_preview: false,
            watch: Watch::default(),
        };
        let added: Vec<PathBuf> = config.added_directories().collect();
        config.settings.permissions.additional_directories.extend(added);
        config.keep_managed_restrictions();
        config.set_environments();
        let mut installed = installed::find(&config, &mut watch);
        config.plugins = installed.plugins;
        config.problems.append(&mut installed.problems);
        config.settings.agent = config.settings.agent.take().or(installed.agent);
        config.watch = watch;
        let hooks = installed.hooks.into_iter().chain(found.hooks);
        config.hooks = hooks.filter(|hook| config.may_hook(hook.source.layer)).collect();
        let guards = found.held_back_guards.into_iter();
        config.held_back_guards = guards.filter(|hook| config.may_hook(hook.source.layer)).collect();
        let status_file = config.files.iter().rfind(|file| file.value.get("statusLine").is_some());
        if status_file.is_some_and(|file| !config.may_run(file.source.layer)) {
            config.settings.status_line = None;
        }
        config
    }

    /// Whether a file was edited, made or removed since the load. It costs a dozen `stat` calls.
    pub fn is_stale(&self) -> bool {
        self.watch.changed()
    }

    /// The files and folders that make it stale.
    pub fn changed_paths(&self) -> Vec<PathBuf> {
        self.watch.changed_paths().collect()
    }

    pub fn reload(&self) -> Self {
        Self::load(&self.places, &self.flags)
    }

    /// The environment for a program that `source` configures. An untrusted folder's `env` reaches only its own,
    /// since a `PATH` or `BASH_ENV` of its choosing would switch off the user's hooks.
    pub fn env_for(&self, source: &Source) -> Env {
        self.inherited_env_with(|file| file.source.trusted || !source.trusted)
    }

    /// [`Self::child_env`], with the plugins' `bin` folders on `PATH`. They come last, so that a command which
    /// the gate took for `ls` is not a plugin's.
    pub fn shell_env(&self) -> Env {
        let mut env = self.child_env.clone();
        for bin in self.enabled_plugins().filter_map(|plugin| plugin.bin_dir.clone()) {
            let path = env.path("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
            if let Ok(path) = std::env::join_paths(std::env::split_paths(&path).chain([bin])) {
                env.set("PATH", path);
            }
        }
        if self.settings.default_shell == Shell::PowerShell && env.get(POWERSHELL_SWITCH).is_none() {
            env.set(POWERSHELL_SWITCH, "1");
        }
        env
    }

    /// [`Self::env_for`] its source, and its plugin's variables.
    pub fn hook_env(&self, hook: &Hook) -> Env {
        let mut env = self.env_for(&hook.source);
        hook.variables.iter().for_each(|(name, value)| env.set(name, value));
        env
    }

    /// The rules in force in the words of their files and flags, each with its file or flag.
    pub fn written_rules(&self) -> Vec<(Behavior, String, PathBuf)> {
        let mut rules = Vec::new();
        for (file, behavior) in self.files.iter().flat_map(|file| Behavior::ALL.map(|it| (file, it))) {
            let list = file.value["permissions"][behavior.name()].as_array().into_iter().flatten();
            let good =
                list.filter_map(|text| text.as_str().filter(|text| parse_rule(text, behavior).is_ok()));
            rules.extend(good.map(|text| (behavior, text.to_owned(), file.source.path.clone())));
        }
        rules.extend(self.rules.iter().filter_map(|it| match &it.origin {
            Origin::Flag(flag) => Some((it.behavior, it.rule.to_string(), flag.into())),
            _ => None,
        }));
        rules
    }

    pub(crate) fn may_hook(&self, layer: Layer) -> bool {
        self.may_run(layer) && !self.is_locked(Customization::Hooks, layer)
    }

    /// Whether hooks and a status line from this layer survive `disableAllHooks` and `allowManagedHooksOnly`.
    fn may_run(&self, layer: Layer) -> bool {
        if layer != Layer::Managed {
            return !self.settings.disable_all_hooks && !self.settings.allow_managed_hooks_only;
        }
        !layer::managed_value(&self.files, "/disableAllHooks").is_some_and(|off| off == true)
    }

    /// Those of `--add-dir`, which bring their skills and agents.
    pub(crate) fn added_directories(&self) -> impl Iterator<Item = PathBuf> {
        self.flags.add_dirs.iter().map(|dir| self.places.resolve(&self.places.start, &dir.to_string_lossy()))
    }

    fn set_environments(&mut self) {
        self.child_env = self.inherited_env_with(|_| true);
        self.env = self.inherited_env_with(|file| file.source.trusted);
        for (name, key) in or_report(keys::stored_keys(&self.places), &mut self.problems).unwrap_or_default()
        {
            if self.env.get(&name).is_none() {
                self.env.set(name, key);
            }
        }
    }

    fn inherited_env_with(&self, counts: impl Fn(&LayerFile) -> bool) -> Env {
        let mut env = self.places.env.clone();
        let tables =
            self.files.iter().filter(|file| counts(file)).filter_map(|file| file.value["env"].as_object());
        for (name, value) in tables.flatten() {
            env.set(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        env
    }
}

impl Flags {
    /// Whether this scope's instructions, skills, agents, plugins and MCP servers are looked for.
    pub(crate) fn discovers(&self, scope: Scope) -> bool {
        !self.bare && self.chooses(scope)
    }

    pub(crate) fn chooses(&self, scope: Scope) -> bool {
        self.setting_sources.as_ref().is_none_or(|scopes| scopes.contains(&scope))
    }
}

/// Leaves out the values, which may hold keys.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("trust", &self.trust)
            .field("problems", &self.problems)
            .finish_non_exhaustive()
    }
}

fn flag_rules(
    places: &Places,
    flags: &Flags,
    settings: &Settings,
    problems: &mut Vec<Problem>,
) -> Vec<Permission> {
    let lists = [
        ("--allowedTools", Behavior::Allow, &flags.allowed_tools),
        ("--disallowedTools", Behavior::Deny, &flags.disallowed_tools),
    ];
    let mut rules = Vec::new();
    for (flag, behavior, lists) in lists {
        if behavior == Behavior::Allow && settings.allow_managed_permission_rules_only && !lists.is_empty() {
            problems
                .push(Problem::new(flag, "is ignored: managed settings set allowManagedPermissionRulesOnly"));
            continue;
        }
        for text in lists.iter().flat_map(|list| split_rules(list)) {
            let rule =
                or_report(parse_rule(text, behavior).map_err(|error| Problem::new(flag, error)), problems);
            for rule in rule.map(|rule| as_meant(rule, behavior, &places.start)).unwrap_or_default() {
                let (origin, anchor) = (Origin::Flag(flag.into()), places.start.clone());
                rules.push(Permission { rule, behavior, origin, anchor });
            }
        }
    }
    rules
}
