//! An organisation's restrictions: each is enforced, or nibiru does not start.

use nibiru_model::AllowedProviders;
use serde_json::Value;

use super::check::DEFAULTS;
use super::layer::LayerFile;
use super::merge::merged_settings;
use crate::json::Node;
use crate::{Config, Customization, Layer, PluginOnly, Problem};

/// A key that starts with one of these words restricts, also if it is newer than this nibiru.
const RESTRICTING_STARTS: [&str; 12] = [
    "allowmanaged",
    "allowed",
    "available",
    "block",
    "denied",
    "deny",
    "disable",
    "enforce",
    "force",
    "required",
    "restrict",
    "strict",
];
const RESTRICTING: [&str; 7] = [
    "autoMode.classifyAllShell",
    "maxEffortLevel",
    "policyHelper",
    "processWrapper",
    "sandbox.network.httpProxyPort",
    "sandbox.network.socksProxyPort",
    "wslInheritsWindowsSettings",
];
/// These take away what nibiru does not have, ask for what it does anyway, or only loosen.
const SATISFIED: [&str; 17] = [
    "allowedChannelPlugins",
    "allowedTools",
    "availableModelsMatch",
    "disableAgentView",
    "disableArtifact",
    "disableBrowserExternalNavigation",
    "disableClaudeAiConnectors",
    "disableCommandPluginSources",
    "disableDeepLinkRegistration",
    "disableDesktopLocalSessions",
    "disableMobileSimulatorTools",
    "disableRemoteControl",
    "disableWorkflows",
    "allowManagedModsOnly",
    "enforceAvailableModels",
    "forceLoginGatewayUrl",
    "sandbox.filesystem.disabled",
];

/// The restrictions of a managed file that are missing from `good`, its entries that count.
pub(super) fn unenforced(top: &Node<'_>, good: &Value) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut sections = vec![(String::new(), top.clone(), good, &*DEFAULTS)];
    while let Some((prefix, section, good, defaults)) = sections.pop() {
        for (name, node) in section.fields() {
            let (key, lower) = (format!("{prefix}{name}"), name.to_lowercase());
            if node.value.is_object() && super::check::is_section(&defaults[name]) {
                sections.push((format!("{key}."), node, &good[name], &defaults[name]));
                continue;
            }
            let is_known = defaults.get(name).is_some();
            let restricts = RESTRICTING_STARTS.iter().any(|start| lower.starts_with(start))
                || RESTRICTING.contains(&key.as_str())
                || matches!(lower.as_str(), "sandbox" | "permissions")
                || is_known && prefix == "sandbox.";
            let length = |value: &Value| value.as_array().map(Vec::len);
            let is_deny_list = ["den", "block", "strictplugin"].iter().any(|start| lower.starts_with(start));
            let is_lost = good.get(name).is_none_or(|good| {
                is_deny_list && length(good).is_some_and(|kept| kept < node.items().len())
            });
            if !restricts || !is_lost || node.value == false || SATISFIED.contains(&key.as_str()) {
                continue;
            }
            let why = if is_known {
                "has a value that nibiru cannot read"
            } else {
                "is a restriction that nibiru cannot enforce"
            };
            problems.push(node.problem(format!("{why}, so nibiru does not start; ask your administrator")));
        }
    }
    problems
}

impl Config {
    /// Why no session may start: managed settings hold a restriction that cannot be enforced.
    pub fn refusal(&self) -> Option<String> {
        let all: Vec<String> = self.unenforced.iter().map(Problem::to_string).collect();
        (!all.is_empty()).then(|| all.join("\n"))
    }

    pub fn allowed_providers(&self) -> Option<AllowedProviders> {
        let names = self.settings.allowed_providers.clone()?;
        let mut addresses = Vec::new();
        for file in self.managed_files() {
            let env = file.value["env"].as_object().into_iter().flat_map(|env| env.values());
            let providers = file.value["providers"].as_object().into_iter().flat_map(|all| all.values());
            let values = env.chain(providers.map(|provider| &provider["baseUrl"]));
            addresses.extend(values.filter_map(Value::as_str).map(str::to_owned));
        }
        Some(AllowedProviders { names, addresses })
    }

    /// Whether managed settings forbid skills, agents, hooks or servers from this layer.
    pub(crate) fn is_locked(&self, kind: Customization, layer: Layer) -> bool {
        let is_sideloaded =
            layer == Layer::Flag && matches!(kind, Customization::Agents | Customization::Mcp);
        let is_plugin_only = match &self.settings.strict_plugin_only_customization {
            None => false,
            Some(PluginOnly::All(on)) => *on,
            Some(PluginOnly::Listed(kinds)) => kinds.contains(&kind),
        };
        is_sideloaded && self.settings.disable_sideload_flags
            || is_plugin_only && !matches!(layer, Layer::Managed | Layer::Plugin | Layer::BuiltIn)
    }

    /// Drops what the user's own settings and flags would undo of the managed ones.
    pub(crate) fn keep_managed_restrictions(&mut self) {
        let files: Vec<LayerFile> = self.managed_files().cloned().collect();
        if files.is_empty() {
            return;
        }
        let managed = merged_settings(&files, &self.places, &mut Vec::new());
        let (sandbox, theirs) = (&mut self.settings.sandbox, managed.sandbox.filesystem);
        sandbox.filesystem.allow_read.retain(|path| {
            theirs.allow_read.contains(path)
                || !theirs.deny_read.iter().any(|denied| path.starts_with(denied))
        });
        if !managed.sandbox.allow_unsandboxed_commands {
            sandbox.excluded_commands = managed.sandbox.excluded_commands;
        }
        if managed.available_models.is_some() {
            self.settings.model_overrides = managed.model_overrides;
        }
        let sideloads = [
            ("--plugin-dir", !self.flags.plugin_dirs.is_empty() && managed.disable_sideload_flags),
            ("--agents", self.flags.agents.is_some() && self.is_locked(Customization::Agents, Layer::Flag)),
        ];
        for (flag, _) in sideloads.into_iter().filter(|(_, is_refused)| *is_refused) {
            self.problems.push(Problem::new(flag, "is ignored: your organisation's settings forbid it"));
        }
    }

    fn managed_files(&self) -> impl Iterator<Item = &LayerFile> {
        self.files.iter().filter(|file| file.source.layer == Layer::Managed)
    }
}
