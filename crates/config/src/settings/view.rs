//! The settings in force as keys and values, each with its files.

use serde_json::Value;

use super::check::{DEFAULTS, is_section};
use super::merge::{merged, replaces};
use crate::{Config, Source};

pub(crate) const MASK: &str = "(hidden)";

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    /// With dots, as in `permissions.defaultMode`.
    pub key: String,
    pub value: Value,
    /// The file that won or, for a list or an object, all that add to it, strongest first. None for a default.
    pub sources: Vec<Source>,
}

impl Config {
    /// The value in force, which may be the default. `None` if there is no such setting.
    pub fn get(&self, key: &str) -> Option<Entry> {
        let keys = split_key(key)?;
        let all = merged(&self.files);
        let value = lookup(&all, &keys).or_else(|| lookup(&DEFAULTS, &keys)).unwrap_or(&Value::Null);
        Some(self.entry(&keys, value))
    }

    /// Every value that a file sets, by key. Plugin options, headers, and variables that look like secrets, are masked.
    pub fn list(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.list_into(&mut entries, &[], &merged(&self.files), &DEFAULTS);
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries
    }

    fn list_into(&self, entries: &mut Vec<Entry>, keys: &[&str], value: &Value, default: &Value) {
        let Some(fields) = value.as_object().filter(|_| default.is_object()) else {
            let shown = if is_secret(keys) { MASK.into() } else { without_headers(value.clone()) };
            return entries.push(self.entry(keys, &shown));
        };
        for (key, value) in fields {
            self.list_into(entries, &[keys, &[key]].concat(), value, &default[key]);
        }
    }

    fn entry(&self, keys: &[&str], value: &Value) -> Entry {
        let mut sources = Vec::new();
        for file in self.files.iter().rev().filter(|file| lookup(&file.value, keys).is_some()) {
            sources.push(file.source.clone());
            let adds_up = value.is_array() || value.is_object();
            if !adds_up || keys.first().is_some_and(|key| replaces(key, file.source.layer)) {
                break;
            }
        }
        Entry { key: keys.join("."), value: value.clone(), sources }
    }
}

/// Splits a known key at its dots. A name in a table such as `env` or `modelOverrides` keeps its own.
pub(crate) fn split_key(key: &str) -> Option<Vec<&str>> {
    let (mut keys, mut rest, mut default) = (Vec::new(), key, &*DEFAULTS);
    while is_section(default) {
        let (name, after) = rest.split_once('.').unwrap_or((rest, ""));
        (default, rest) = (default.get(name)?, after);
        keys.push(name);
        if rest.is_empty() {
            return Some(keys);
        }
    }
    let has_fields = default.is_object() || matches!(keys[..], ["hooks" | "statusLine" | "attribution"]);
    keys.push(rest);
    has_fields.then_some(keys)
}

/// A provider's or a hook's header often holds a key.
fn without_headers(mut value: Value) -> Value {
    let mut pending = vec![(false, &mut value)];
    while let Some((is_headers, value)) = pending.pop() {
        match value {
            Value::Object(fields) if is_headers => fields.values_mut().for_each(|value| *value = MASK.into()),
            Value::Object(fields) => {
                pending.extend(fields.iter_mut().map(|(key, value)| (key == "headers", value)))
            }
            Value::Array(items) => pending.extend(items.iter_mut().map(|item| (false, item))),
            _ => {}
        }
    }
    value
}

fn lookup<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

pub(crate) fn is_secret(keys: &[&str]) -> bool {
    let words = ["KEY", "TOKEN", "SECRET", "PASSWORD", "HEADERS", "CREDENTIALS"];
    matches!(keys, ["pluginConfigs", _])
        || matches!(keys, ["env", name] if name.to_uppercase().split('_').any(|word| words.iter().any(|it| word.ends_with(it))))
}
