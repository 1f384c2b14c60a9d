//! Sorts a file's entries into good and bad, one by one, so that a bad entry costs only itself.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::json::{Node, respelled};
use crate::{Layer, Problem, Settings};

const MANAGED_ONLY: [&str; 12] = [
    "allowManagedPermissionRulesOnly",
    "allowManagedHooksOnly",
    "allowManagedMcpServersOnly",
    "strictKnownMarketplaces",
    "blockedMarketplaces",
    "strictPluginOnlyCustomization",
    "disableSideloadFlags",
    "allowedProviders",
    "deniedModels",
    "claudeMd",
    "sandbox.filesystem.allowManagedReadPathsOnly",
    "sandbox.network.allowManagedDomainsOnly",
];

/// Only the user decides these, however well a repository is trusted.
const NOT_FROM_A_FOLDER: [&str; 3] = ["pluginConfigs", "autoMemoryDirectory", "autoMode"];

/// Keys of Claude Code's whose absence might surprise, and what holds instead.
const UNSUPPORTED: [(&str, &str); 6] = [
    ("cleanupPeriodDays", "sessions are never deleted by age"),
    ("plansDirectory", "a plan is kept with its session"),
    ("includeCoAuthoredBy", "commits get no co-author line unless `attribution.commit` gives one"),
    ("skipDangerousModePermissionPrompt", "bypassPermissions starts with no question"),
    ("enableWeakerNestedSandbox", "nibiru picks the sandbox that works on this machine"),
    ("allowAllUnixSockets", "name each socket under `allowUnixSockets`"),
];

/// Every key with its default. An object with fields is a section; an empty one takes any keys.
pub(crate) static DEFAULTS: LazyLock<Value> = LazyLock::new(|| json!(Settings::default()));

/// The entries of a settings file that are known, well-formed and in a layer that may set them.
pub(crate) fn good_entries(top: &Node<'_>, layer: Layer, problems: &mut Vec<Problem>) -> Value {
    let mut checker = Checker { layer, keys: Vec::new(), problems };
    checker.entry(top, &DEFAULTS).unwrap_or_else(|| json!({}))
}

/// `value` under these keys, as a whole file.
pub(crate) fn nested(keys: &[&str], value: Value) -> Value {
    keys.iter().rev().fold(value, |inner, key| Value::Object(Map::from_iter([((*key).to_owned(), inner)])))
}

pub(crate) fn is_section(default: &Value) -> bool {
    default.as_object().is_some_and(|fields| !fields.is_empty())
}

struct Checker<'a, 'p> {
    layer: Layer,
    /// The way from the top of the file to the entry in hand.
    keys: Vec<&'a str>,
    problems: &'p mut Vec<Problem>,
}

impl<'a> Checker<'a, '_> {
    fn entry(&mut self, node: &Node<'a>, default: &Value) -> Option<Value> {
        if let Some(reason) = self.why_misplaced(node.value) {
            return self.refuse(node.problem(reason).into_note());
        }
        if self.layer.is_in_folder() && self.selects("bypassPermissions", node.value) {
            let fix = "use --permission-mode, or move it to the user's settings";
            return self
                .refuse(node.problem(format!("a project's files never select bypassPermissions; {fix}")));
        }
        if default.is_object() {
            return self.object(node, default);
        }
        let Err(error) = self.test(node.value.clone()) else { return Some(node.value.clone()) };
        let meant = respelled(node.value);
        if self.test(meant.clone()).is_ok() {
            return Some(meant);
        }
        if self.test(json!([])).is_err() {
            return self.refuse(node.mismatch(&error));
        }
        // A list stays even when no item does: an allow-list with a typo must not come to allow everything.
        let items = node.items().into_iter().filter_map(|item| match self.test(json!([item.value])) {
            Ok(()) => Some(item.value.clone()),
            Err(error) => self.refuse(item.mismatch(&error)),
        });
        Some(items.collect())
    }

    fn object(&mut self, node: &Node<'a>, defaults: &Value) -> Option<Value> {
        if !node.value.is_object() {
            return self.refuse(node.problem("expected an object"));
        }
        let mut good = Map::new();
        for (key, field) in node.fields() {
            self.keys.push(key);
            let value = match defaults.get(key) {
                None if is_section(defaults) => self.refuse(unknown_key(key, &field, defaults)),
                default => self.entry(&field, default.unwrap_or(&Value::Null)),
            };
            good.extend(value.map(|value| (key.to_owned(), value)));
            self.keys.pop();
        }
        Some(good.into())
    }

    fn test(&self, value: Value) -> Result<(), serde_json::Error> {
        Settings::deserialize(&nested(&self.keys, value)).map(drop)
    }

    fn why_misplaced(&self, value: &Value) -> Option<&'static str> {
        let key = self.keys.join(".");
        if self.layer != Layer::Managed && MANAGED_ONLY.contains(&key.as_str()) {
            return Some("counts only in managed settings");
        }
        let is_users = NOT_FROM_A_FOLDER.contains(&key.as_str()) || self.selects("auto", value);
        (is_users && self.layer.is_in_folder())
            .then_some("does not count in a project's files; move it to the user's settings")
    }

    fn selects(&self, mode: &str, value: &Value) -> bool {
        // serde also reads a variant from an object with its name as the key.
        let names = |value: &Value| respelled(value) == mode || value.get(mode).is_some();
        self.keys == ["permissions", "defaultMode"] && names(value)
    }

    fn refuse(&mut self, problem: Problem) -> Option<Value> {
        self.problems.push(problem);
        None
    }
}

fn unknown_key(key: &str, node: &Node<'_>, known: &Value) -> Problem {
    let letters = |key: &str| key.replace(['_', '-', ' '], "").to_lowercase();
    let wanted = letters(key);
    let mut known = known.as_object().into_iter().flat_map(Map::keys);
    if let Some(meant) = known.find(|known| wanted.eq_ignore_ascii_case(&known.replace('_', ""))) {
        return node.problem(format!("is not a setting; write `{meant}`"));
    }
    if let Some((_, instead)) = UNSUPPORTED.iter().find(|(name, _)| *name == key) {
        return node.problem(format!("is not supported; {instead}")).into_note();
    }
    if key.parse::<crate::HookEvent>().is_ok() {
        return node.problem("does not run; it belongs inside `hooks`");
    }
    let message = match key {
        "mcpServers" => "servers do not belong in settings; put them in .mcp.json, or use `nibiru mcp add`",
        "allow" | "ask" | "deny" | "defaultMode" | "additionalDirectories" => "belongs inside `permissions`",
        "ignorePatterns" => {
            return node.problem("hides nothing; write `Read(...)` rules under `permissions.deny`");
        }
        "allowedTools" => "is no longer a setting; write rules under `permissions`",
        _ => "is not a setting that nibiru uses",
    };
    node.problem(message).into_note()
}
