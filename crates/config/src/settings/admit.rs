//! Takes out of a folder's settings file what must wait for the user's yes.

use std::path::Path;

use nibiru_policy::Behavior;
use serde_json::{Map, Value, json};

use super::check::{DEFAULTS, is_section};
use super::layer::{LayerFile, Parsed, parse_rule};
use super::view::{MASK, is_secret};
use crate::trust::FolderTrust;
use crate::{HeldBack, Hook, Source, Trust};

/// These only restrict, whatever their value.
const RESTRICT: [&str; 11] = [
    "permissions.deny",
    "permissions.ask",
    "permissions.disableBypassPermissionsMode",
    "permissions.disableAutoMode",
    "sandbox.filesystem.denyRead",
    "sandbox.filesystem.denyWrite",
    "sandbox.network.deniedDomains",
    "sandbox.credentials.files",
    "sandbox.credentials.envVars",
    "disabledMcpjsonServers",
    "deniedMcpServers",
];
/// Switches that restrict once they leave their default.
const SWITCHES: [&str; 10] = [
    "permissions.blockReadsOutsideWorkingDirectories",
    "permissions.blockWritesOutsideWorkingDirectories",
    "permissions.denyInsteadOfPrompting",
    "sandbox.failIfUnavailable",
    "sandbox.autoAllowBashIfSandboxed",
    "sandbox.allowUnsandboxedCommands",
    "sandbox.network.strictAllowlist",
    "disableSkillShellExecution",
    "autoMemoryEnabled",
    "detectLspServers",
];
/// These restrict where the user has no such list, and would else lengthen it.
const ALLOW_LISTS: [&str; 4] =
    ["availableModels", "allowedMcpServers", "allowedHttpHookUrls", "httpHookAllowedEnvVars"];
/// These run nothing, loosen nothing and redirect nothing, so a trusted folder may gain them. Any other key asks.
const HARMLESS: [&str; 20] = [
    "alwaysThinkingEnabled",
    "attribution",
    "autoCompactEnabled",
    "autoCompactWindow",
    "bashOutputMaxChars",
    "claudeMdExcludes",
    "companyAnnouncements",
    "defaultShell",
    "editorMode",
    "effortLevel",
    "includeGitInstructions",
    "language",
    "outputStyle",
    "preferredNotifChannel",
    "respectGitignore",
    "skillOverrides",
    "theme",
    "verbose",
    "worktree.baseRef",
    "worktree.sparsePaths",
];
const COMMANDS: [&str; 6] =
    ["worktree.setupCommand", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "checks", "providers"];
const SANDBOX: &str = "sandbox.enabled";

/// What a folder's file is judged against.
pub(super) struct Filter<'a> {
    pub(super) trust: &'a FolderTrust,
    /// Hooks and `env` count even if they have not been seen.
    pub(super) runs_unseen: bool,
    /// The user's, the flag's and the managed settings, merged.
    pub(super) own: &'a Value,
    /// The weaker files, merged.
    pub(super) below: Value,
}

#[derive(Default)]
pub(super) struct Taken {
    pub(super) held_back: Vec<HeldBack>,
    pub(super) guards: Vec<Hook>,
    /// The `env` that has not been seen, which reaches child processes only.
    pub(super) child_env: Option<LayerFile>,
}

impl Filter<'_> {
    pub(super) fn apply(&self, parsed: &mut Parsed) -> Taken {
        let (mut taken, file) = (Taken::default(), &mut parsed.file);
        let written_env = file.value["env"].as_object().cloned().unwrap_or_default();
        let mut entries =
            Entries { filter: self, path: &file.source.path, is_parent: parsed.is_parent, held: Vec::new() };
        entries.section(&mut file.value, "", &DEFAULTS);
        taken.held_back = entries.held;
        // The sandbox also stands in for approval, which is the part that needs a yes.
        if taken.held_back.iter().any(|item| item.what == SANDBOX) {
            file.value["sandbox"]["enabled"] = true.into();
            file.value["sandbox"]["autoAllowBashIfSandboxed"] = false.into();
        }
        if self.runs_unseen && taken.held_back.extract_if(.., |item| item.what == "env").count() > 0 {
            let unseen = written_env.into_iter().filter(|(name, _)| file.value["env"].get(name).is_none());
            let (source, value) =
                (Source { trusted: false, ..file.source.clone() }, json!({"env": Map::from_iter(unseen)}));
            taken.child_env = Some(LayerFile { source, anchor: file.anchor.clone(), value });
        }

        let allowed = file.value["permissions"]["allow"].as_array().into_iter().flatten();
        let allowed: std::collections::HashSet<_> =
            allowed.filter_map(|text| parse_rule(text.as_str()?, Behavior::Allow).ok()).collect();
        parsed.rules.retain(|held| held.behavior != Behavior::Allow || allowed.contains(&held.rule));

        let written = parsed.hooks.len();
        for mut hook in std::mem::take(&mut parsed.hooks) {
            match self.trust.admit(hook.held_back()) {
                _ if parsed.is_parent && !hook.is_guard() => {}
                Ok(()) => parsed.hooks.push(hook),
                Err(_) if self.runs_unseen => {
                    hook.source.trusted = false;
                    parsed.hooks.push(hook);
                }
                Err(item) => {
                    taken.held_back.push(item);
                    hook.is_held_back = true;
                    taken.guards.extend(hook.is_guard().then_some(hook));
                }
            }
        }
        if let Some(fields) = file.value.as_object_mut().filter(|_| parsed.hooks.len() < written) {
            fields.shift_remove("hooks");
        }
        taken
    }

    fn only_restricts(&self, key: &str, value: &Value, default: &Value) -> bool {
        let is_strict_mode = key == "permissions.defaultMode"
            && matches!(value.as_str(), Some("default" | "manual" | "dontAsk"));
        RESTRICT.contains(&key)
            || SWITCHES.contains(&key) && value != default
            || (ALLOW_LISTS.contains(&key) || is_strict_mode) && lookup(self.own, key).is_none()
            || key == SANDBOX && value == true && lookup(self.own, key) == Some(value)
    }
}

struct Entries<'a> {
    filter: &'a Filter<'a>,
    path: &'a Path,
    /// The file lies above the start directory, so only its restrictions are wanted.
    is_parent: bool,
    held: Vec<HeldBack>,
}

impl Entries<'_> {
    fn section(&mut self, section: &mut Value, prefix: &str, defaults: &Value) {
        let Some(fields) = section.as_object_mut() else { return };
        fields.retain(|name, value| {
            let key = format!("{prefix}{name}");
            if !is_section(&defaults[name]) {
                return self.keeps(&key, value, &defaults[name]);
            }
            self.section(value, &format!("{key}."), &defaults[name]);
            value.as_object().is_some_and(|rest| !rest.is_empty())
        });
    }

    /// Returns whether anything is left of the value.
    fn keeps(&mut self, key: &str, value: &mut Value, default: &Value) -> bool {
        let filter = self.filter;
        let is_trusted = filter.trust.trust == Trust::Trusted;
        if key == "hooks" || filter.only_restricts(key, value, default) {
            return true;
        }
        if self.is_parent && (key != SANDBOX || *value != true) {
            return false;
        }
        if is_trusted && HARMLESS.contains(&key) {
            return true;
        }
        let adds_nothing = value == default && (value.is_array() || value.is_object());
        if adds_nothing || value == default && lookup(&filter.below, key).is_none_or(|below| below == value) {
            return is_trusted;
        }
        let mut answers =
            parts(self.path, key, value, default).into_iter().map(|part| filter.trust.admit(part));
        let mut is_seen = || match answers.next() {
            Some(Err(item)) => {
                self.held.push(item);
                false
            }
            _ => true,
        };
        match value {
            Value::Array(items) if !items.is_empty() => {
                items.retain(|_| is_seen());
                !items.is_empty()
            }
            Value::Object(fields) if default.is_object() => {
                fields.retain(|_, _| is_seen());
                !fields.is_empty()
            }
            _ => is_seen(),
        }
    }
}

/// All that could need a yes in a file.
pub(super) fn items_of(parsed: &Parsed) -> Vec<HeldBack> {
    let mut items: Vec<HeldBack> = parsed.hooks.iter().map(Hook::held_back).collect();
    let mut sections = vec![(String::new(), &parsed.file.value, &*DEFAULTS)];
    while let Some((prefix, section, defaults)) = sections.pop() {
        for (name, value) in section.as_object().into_iter().flatten() {
            let (key, default) = (format!("{prefix}{name}"), &defaults[name]);
            if is_section(default) {
                sections.push((format!("{key}."), value, default));
            } else {
                items.extend(parts(&parsed.file.source.path, &key, value, default));
            }
        }
    }
    items
}

/// Each item of a list and each entry of a table gets its own yes, so that a new one holds back no other.
fn parts(path: &Path, key: &str, value: &Value, default: &Value) -> Vec<HeldBack> {
    let part = |name: Option<&String>, value: &Value| {
        let command = value.get("command").filter(|_| name.is_none());
        let shown = match command.unwrap_or(value) {
            _ if name.is_some_and(|name| is_secret(&[key, name])) => MASK.into(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let detail = name.map(|name| format!("{name}=")).unwrap_or_default() + &shown;
        let runs = COMMANDS.contains(&key) || value.get("command").is_some();
        HeldBack::new(path, key, detail).defined_by(HeldBack::digest_of(&json!([name, value])), runs)
    };
    match value {
        Value::Array(items) if !items.is_empty() => items.iter().map(|item| part(None, item)).collect(),
        Value::Object(fields) if default.is_object() => {
            fields.iter().map(|(name, value)| part(Some(name), value)).collect()
        }
        _ => vec![part(None, value)],
    }
}

fn lookup<'v>(settings: &'v Value, key: &str) -> Option<&'v Value> {
    key.split('.').try_fold(settings, |value, name| value.get(name))
}
