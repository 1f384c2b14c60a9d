//! Changes nibiru's own settings files: checked first, locked, atomic, and with comments and encoding kept.

use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use nibiru_policy::{Behavior, Rule};
use serde_json::Value;

use super::admit::items_of;
use super::check::nested;
use super::layer::{Found, file_name};
use super::view::split_key;
use crate::disk::{self, Readers};
use crate::json::{Document, syntax_problem};
use crate::trust::remember_own_edit;
use crate::{HeldBack, Places, Problem, Scope};

/// The `.nibiru` settings file of a scope. Claude Code's files are never written.
#[derive(Debug, Clone)]
pub struct SettingsFile {
    pub path: PathBuf,
    scope: Scope,
    places: Places,
}

impl SettingsFile {
    pub fn of(places: &Places, scope: Scope) -> Self {
        let [_, folder] = places.folders(scope);
        Self { path: folder.join(file_name(scope)), scope, places: places.clone() }
    }

    /// `key` has dots, as in `sandbox.enabled` or `env.RUST_LOG`.
    pub fn set(&self, key: &str, value: &Value) -> Result<(), Problem> {
        let keys = self.accept(key, value)?;
        self.edit(|top| {
            let (name, section) = self.section(top, &keys)?;
            match section.get(name) {
                Some(property) => property.set_value(input(value)),
                None => _ = section.append(name, input(value)),
            }
            Ok(())
        })
    }

    /// Sets a value as it was typed: as JSON where the key takes that, else as a string.
    pub fn set_text(&self, key: &str, text: &str) -> Result<(), Problem> {
        match serde_json::from_str::<Value>(text) {
            Ok(value) if value.is_array() || value.is_object() || self.check(key, &value).is_ok() => {
                self.set(key, &value)
            }
            _ => self.set(key, &text.into()),
        }
    }

    /// Returns whether this file had the key, which need not be one that nibiru knows.
    pub fn unset(&self, key: &str) -> Result<bool, Problem> {
        self.remove(key, |property| {
            property.remove();
            true
        })
    }

    pub fn add_rule(&self, behavior: Behavior, rule: &Rule) -> Result<(), Problem> {
        self.add_item(&format!("permissions.{}", behavior.name()), rule.to_string().into())
    }

    /// Returns whether this file had the rule.
    pub fn remove_rule(&self, behavior: Behavior, rule: &Rule) -> Result<bool, Problem> {
        let is_it =
            |item: &Value| item.as_str().is_some_and(|text| Rule::parse(text).is_ok_and(|it| it == *rule));
        self.remove_items(&format!("permissions.{}", behavior.name()), is_it)
    }

    pub fn add_directory(&self, directory: &Path) -> Result<(), Problem> {
        self.add_item("permissions.additionalDirectories", directory.to_string_lossy().into())
    }

    /// Returns whether this file had the directory.
    pub fn remove_directory(&self, directory: &Path) -> Result<bool, Problem> {
        self.remove_items("permissions.additionalDirectories", |item| {
            item.as_str().map(Path::new) == Some(directory)
        })
    }

    /// Adds to the list under `key`, unless the item is there already.
    pub fn add_item(&self, key: &str, item: Value) -> Result<(), Problem> {
        let keys = self.accept(key, &Value::Array(vec![item.clone()]))?;
        self.edit(|top| {
            let (name, section) = self.section(top, &keys)?;
            let lone = section
                .get(name)
                .and_then(|property| property.value()?.to_serde_value())
                .filter(Value::is_string);
            if let Some(lone) = lone {
                section.array_value_or_set(name).append(input(&lone));
            }
            let list = section.array_value_or_create(name).ok_or_else(|| self.misshapen(name, "a list"))?;
            if !list.elements().iter().any(|element| element.to_serde_value().as_ref() == Some(&item)) {
                list.ensure_multiline();
                list.append(input(&item));
            }
            Ok(())
        })
    }

    /// Takes a string out of the list under `key`. Returns whether this file had it.
    pub fn remove_item(&self, key: &str, item: &str) -> Result<bool, Problem> {
        self.remove_items(key, |listed| listed == item)
    }

    fn remove_items(&self, key: &str, is_it: impl Fn(&Value) -> bool) -> Result<bool, Problem> {
        self.remove(key, |property| {
            let matches = |node: &CstNode| node.to_serde_value().is_some_and(|value| is_it(&value));
            if property.value().is_some_and(|lone| matches(&lone)) {
                property.remove();
                return true;
            }
            let items = property.array_value().map(|list| list.elements()).unwrap_or_default();
            items.into_iter().filter(matches).map(CstNode::remove).count() > 0
        })
    }

    /// Hands the key's property, if the file has one, to `remove`, which says whether it removed anything.
    fn remove(&self, key: &str, remove: impl FnOnce(CstObjectProp) -> bool) -> Result<bool, Problem> {
        let keys = split_key(key).unwrap_or_else(|| key.split('.').collect());
        let Some((name, sections)) = keys.split_last().filter(|_| self.path.exists()) else {
            return Ok(false);
        };
        self.edit(|top| {
            let section = sections.iter().try_fold(top.clone(), |object, key| object.object_value(key));
            Ok(section.and_then(|section| section.get(name)).is_some_and(remove))
        })
    }

    /// Checks a value that is about to be written, and notes that the user has seen it.
    fn accept<'k>(&self, key: &'k str, value: &Value) -> Result<Vec<&'k str>, Problem> {
        let (keys, items) = self.check(key, value)?;
        if self.scope != Scope::User {
            remember_own_edit(&self.places, &items)?;
        }
        Ok(keys)
    }

    /// Refuses a value that would not load without a problem.
    fn check<'k>(&self, key: &'k str, value: &Value) -> Result<(Vec<&'k str>, Vec<HeldBack>), Problem> {
        let unknown = || {
            Problem::new(&self.path, format!("`{key}` is not a setting; `nibiru config schema` lists them"))
        };
        let keys = split_key(key).ok_or_else(unknown)?;
        let Value::Object(fields) = nested(&keys, value.clone()) else { return Err(unknown()) };
        let mut found = Found::default();
        let parsed = found.parse(Ok(Some(Document::of(&self.path, fields))), self.scope.layer(), &self.path);
        let items = parsed.as_ref().map(items_of).unwrap_or_default();
        found.problems.into_iter().next().map_or(Ok((keys, items)), Err)
    }

    /// The last key, and the object that holds it, made if need be.
    fn section<'k>(&self, top: &CstObject, keys: &[&'k str]) -> Result<(&'k str, CstObject), Problem> {
        let (name, sections) = keys.split_last().ok_or_else(|| Problem::new(&self.path, "name a setting"))?;
        let enter = |object: CstObject, key: &&str| {
            object.object_value_or_create(key).ok_or_else(|| self.misshapen(key, "an object"))
        };
        Ok((name, sections.iter().try_fold(top.clone(), enter)?))
    }

    fn misshapen(&self, key: &str, shape: &str) -> Problem {
        Problem::new(&self.path, format!("`{key}` is not {shape}; fix or remove it first"))
    }

    fn edit<R>(&self, change: impl FnOnce(&CstObject) -> Result<R, Problem>) -> Result<R, Problem> {
        if self.scope == Scope::Local {
            keep_out_of_git(&self.path)?;
        }
        let readers = if self.scope == Scope::Project { Readers::Anyone } else { Readers::Owner };
        edit_json(&self.path, readers, change)
    }
}

pub(crate) fn edit_json<R>(
    path: &Path,
    readers: Readers,
    change: impl FnOnce(&CstObject) -> Result<R, Problem>,
) -> Result<R, Problem> {
    disk::update(path, readers, |text| {
        let text = if text.trim().is_empty() { "{}\n" } else { text };
        let root = CstRootNode::parse(text, &ParseOptions::default())
            .map_err(|error| syntax_problem(path, &error))?;
        let top = root
            .object_value_or_create()
            .ok_or_else(|| Problem::new(path, "expected an object, as in `{}`"))?;
        let outcome = change(&top)?;
        Ok((root.to_string(), outcome))
    })
}

pub(crate) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(on) => CstInputValue::Bool(*on),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, it)| (key.clone(), input(it))).collect())
        }
    }
}

/// A `.gitignore` beside the file does it, and one that nibiru makes ignores itself as well.
fn keep_out_of_git(file: &Path) -> Result<(), Problem> {
    let name = file_name(Scope::Local);
    let ignore = file.with_file_name(".gitignore");
    if ignore.is_symlink() {
        return Err(Problem::new(ignore, "is a symlink, which git does not follow; replace it with a file"));
    }
    disk::update(&ignore, Readers::Anyone, |text| {
        let text = match text {
            "" => format!("/.gitignore\n/{name}\n"),
            _ if text.lines().any(|line| line.trim().trim_start_matches('/') == name) => text.to_owned(),
            _ => format!("{}\n/{name}\n", text.trim_end()),
        };
        Ok((text, ()))
    })
}
