//! Every setting with its value and file. What a setting takes is read from the schema.

use super::failed;
use nibiru_agent::{BUILT_IN_AGENTS, BUILT_IN_SKILLS};
use nibiru_config::{Agents, Config, Layer, Scope, SettingsFile, Skills};
use nibiru_protocol::request::{CheckFile, ListSettings, SaveDefault, SaveSetting};
use nibiru_protocol::{Notice, Row, Setting, SettingShape};
use serde_json::Value;

use super::{Context, Outcome, excerpt};

/// They lead the list.
const COMMON: [&str; 8] = [
    "theme",
    "editorMode",
    "verbose",
    "permissions.defaultMode",
    "sandbox.enabled",
    "autoCompactEnabled",
    "preferredNotifChannel",
    "outputStyle",
];

enum Shape {
    Switch,
    Choice(Vec<Value>),
    Text,
    Many,
}

pub(crate) fn list(_: ListSettings, Context { config, folders, .. }: &Context) -> Outcome<ListSettings> {
    let (schema, mut found) = (nibiru_config::schema(), Vec::new());
    let defaults = serde_json::to_value(nibiru_config::Settings::default()).unwrap_or_default();
    collect(&schema, &schema, &defaults, "", &mut found);
    found.sort_by_key(|(key, ..)| COMMON.iter().position(|common| common == key).unwrap_or(COMMON.len()));
    let row = |(key, about, shape): (String, String, Shape)| {
        let entry = config.get(&key)?;
        let files: Vec<String> = entry.sources.iter().map(|source| folders.show(&source.path)).collect();
        let shape = match (shape, &entry.value) {
            (Shape::Switch | Shape::Choice(_), Value::Bool(is_on)) => SettingShape::Switch { is_on: *is_on },
            (Shape::Switch, _) => SettingShape::Choice(vec!["true".into(), "false".into()]),
            (Shape::Choice(choices), _) => SettingShape::Choice(choices.iter().map(summary).collect()),
            (Shape::Text, _) => SettingShape::Text,
            (Shape::Many, _) => SettingShape::Many(file_for(config, &key).path),
        };
        let value = (!entry.value.is_null()).then(|| summary(&entry.value));
        let setting =
            Setting { key: key.clone(), about: about.clone(), shape, value, files: files.join(", ") };
        Some(Row::new(setting, key).detail(summary(&entry.value)).keywords(about))
    };
    Ok(found.into_iter().filter(|(_, about, _)| !about.starts_with("Managed only")).filter_map(row).collect())
}

pub(crate) fn save(
    SaveSetting { key, text }: SaveSetting,
    Context { config, folders, .. }: &Context,
) -> Outcome<SaveSetting> {
    let file = file_for(config, &key);
    let shown = folders.show(&file.path);
    let mut notices = vec![Notice::info(match text.as_str() {
        "" if file.unset(&key).map_err(failed)? => format!("Took {key} out of {shown}."),
        "" => format!("{key} is not set in {shown}."),
        _ => file.set_text(&key, &text).map(|()| format!("Set {key} in {shown}.")).map_err(failed)?,
    })];
    let winner = config.reload().get(&key).and_then(|entry| entry.sources.into_iter().next());
    if let Some(winner) = winner.filter(|source| source.path != file.path) {
        notices.push(Notice::warning(format!("Its value comes from {}.", folders.show(winner.path))));
    }
    Ok(notices)
}

pub(crate) fn save_default(
    SaveDefault { key, value }: SaveDefault,
    context: &Context,
) -> Outcome<SaveDefault> {
    let file = SettingsFile::of(&context.config.places, Scope::User);
    let value = value.as_deref();
    value
        .map_or_else(|| file.unset(&key).map(drop), |value| file.set(&key, &value.into()))
        .map_err(failed)?;
    Ok(Notice::info(format!("Saved in your settings: {key} is {}.", value.unwrap_or("unset"))))
}

pub(crate) fn check_file(request: CheckFile, Context { config, .. }: &Context) -> Outcome<CheckFile> {
    let (skills, agents) = (Skills::load(config, BUILT_IN_SKILLS), Agents::load(config, BUILT_IN_AGENTS));
    let problems = config.problems.iter().chain(&skills.problems).chain(&agents.problems);
    Ok(problems
        .filter(|problem| problem.path == request.path)
        .map(|problem| Notice::warning(problem.to_string()))
        .collect())
}

/// Adds the key, description and shape of each setting in the section that `node` describes.
fn collect(
    root: &Value,
    node: &Value,
    defaults: &Value,
    prefix: &str,
    found: &mut Vec<(String, String, Shape)>,
) {
    let forms = forms(root, node);
    for (name, default) in defaults.as_object().into_iter().flatten() {
        let Some(field) = forms.iter().find_map(|form| form["properties"].get(name)) else { continue };
        if default.as_object().is_some_and(|fields| !fields.is_empty()) {
            collect(root, field, default, &format!("{prefix}{name}."), found);
            continue;
        }
        let forms = self::forms(root, field);
        let about = forms.iter().find_map(|form| form["description"].as_str()).unwrap_or_default();
        found.push((format!("{prefix}{name}"), excerpt(about), shape(&forms)));
    }
}

/// A schema, and all that it refers to or offers as an alternative.
fn forms<'a>(root: &'a Value, node: &'a Value) -> Vec<&'a Value> {
    let target = node["$ref"].as_str().and_then(|pointer| root.pointer(pointer.trim_start_matches('#')));
    let options = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|word| node[word].as_array()).flatten();
    [node].into_iter().chain(target.into_iter().chain(options).flat_map(|inner| forms(root, inner))).collect()
}

fn shape(forms: &[&Value]) -> Shape {
    let all = |word: &'static str| {
        let values = forms.iter().flat_map(move |form| {
            form[word].as_array().map_or(std::slice::from_ref(&form[word]), Vec::as_slice)
        });
        values.filter(|value| !value.is_null()).cloned().collect::<Vec<_>>()
    };
    let (choices, types) = ([all("enum"), all("const")].concat(), all("type"));
    match types.first().and_then(Value::as_str) {
        _ if !choices.is_empty() => Shape::Choice(choices),
        _ if types.iter().any(|kind| kind == "array" || kind == "object") => Shape::Many,
        Some("boolean") => Shape::Switch,
        _ => Shape::Text,
    }
}

/// A table shows only its keys, since its values may be secrets.
fn summary(value: &Value) -> String {
    let list =
        |items: Vec<String>| if items.is_empty() { "none".to_owned() } else { excerpt(&items.join(", ")) };
    match value {
        Value::Null => "not set".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => list(items.iter().map(summary).collect()),
        Value::Object(fields) => list(fields.keys().cloned().collect()),
        _ => value.to_string(),
    }
}

/// The user's own file, unless the project sets the key: then the local one, which beats the project's.
fn file_for(config: &Config, key: &str) -> SettingsFile {
    let sources = config.get(key).map(|entry| entry.sources).unwrap_or_default();
    let in_project = sources.iter().any(|source| matches!(source.layer, Layer::Project | Layer::Local));
    SettingsFile::of(&config.places, if in_project { Scope::Local } else { Scope::User })
}
