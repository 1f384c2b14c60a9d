//! JSON as people write it, with the line of every value.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::problem::shortened;
use crate::{Problem, disk};

pub(crate) const MAX_JSON_BYTES: u64 = 4 * 1024 * 1024;

/// A parsed file whose top is an object.
pub(crate) struct Document {
    path: PathBuf,
    value: Value,
    lines: Lines,
}

/// Mirrors a value's shape. Line 0 means unknown.
#[derive(Clone, Default)]
struct Lines {
    line: usize,
    keys: HashMap<String, Lines>,
    items: Vec<Lines>,
}

/// The text of the file at `path`, which may have comments and trailing commas.
pub fn parse_json<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Problem> {
    serde_json::from_value(Document::parse(path, text)?.value).map_err(|error| Problem::new(path, error))
}

impl Document {
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, Problem> {
        disk::read(path, MAX_JSON_BYTES)?.map(|text| Self::parse(path, &text)).transpose()
    }

    /// Reads a flag's value, which is JSON itself or the path of a file from `start`.
    pub(crate) fn from_flag(flag: &str, argument: &str, start: &Path) -> Result<Self, Problem> {
        if argument.trim_start().starts_with('{') {
            return Self::parse(Path::new(flag), argument);
        }
        let path = start.join(argument);
        Self::read(&path)?
            .ok_or_else(|| Problem::new(path, format!("no such file; {flag} takes a file or JSON")))
    }

    /// A text with no value in it is an empty object.
    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self, Problem> {
        let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
        let Some(top) = parsed.map_err(|error| syntax_problem(path, &error))?.value else {
            return Ok(Self::of(path, Map::new()));
        };
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let (value, lines) = convert(top, &|offset| 1 + line_ends.partition_point(|end| *end < offset));
        if !value.is_object() {
            return Err(Problem::new(path, "expected an object, as in `{}`").at(lines.line));
        }
        Ok(Self { path: path.into(), value, lines })
    }

    pub(crate) fn of(path: &Path, fields: Map<String, Value>) -> Self {
        Self { path: path.into(), value: fields.into(), lines: Lines::default() }
    }

    /// Each key with its value and line.
    pub(crate) fn of_entries(path: &Path, entries: impl IntoIterator<Item = (String, Value, usize)>) -> Self {
        let (mut fields, mut lines) = (Map::new(), Lines::default());
        for (key, value, line) in entries {
            lines.keys.insert(key.clone(), Lines { line, ..Lines::default() });
            fields.insert(key, value);
        }
        Self { path: path.into(), value: fields.into(), lines }
    }

    /// Adds the entry at `from` to the one at `to`, unless something that is not an object is in the way.
    pub(crate) fn copy_entry(&mut self, from: &[String], to: &[&str]) -> bool {
        let found = from.iter().try_fold((&self.value, &self.lines), |(value, lines), key| {
            Some((value.get(key)?, lines.keys.get(key).unwrap_or(lines)))
        });
        let Some((value, lines)) = found.map(|(value, lines)| (value.clone(), lines.clone())) else {
            return false;
        };
        let (mut place, mut place_lines) = (&mut self.value, &mut self.lines);
        for key in to {
            if !place.is_object() && !place.is_null() {
                return false;
            }
            place = &mut place[*key];
            let first = || Lines { line: lines.line, ..Lines::default() };
            place_lines = place_lines.keys.entry((*key).to_owned()).or_insert_with(first);
        }
        let as_list = |value: Value, lines: Lines| match value {
            Value::Array(items) => (items, lines.items),
            one => (vec![one], vec![lines]),
        };
        if place.is_array() || value.is_array() && place.is_string() {
            let (old, new) = (as_list(place.take(), place_lines.clone()), as_list(value, lines));
            (*place, place_lines.items) = ([old.0, new.0].concat().into(), [old.1, new.1].concat());
        } else if place.is_null() || *place == false {
            (*place, *place_lines) = (value, lines);
        } else {
            return *place == value;
        }
        true
    }

    pub(crate) fn remove_entry(&mut self, keys: &[String]) {
        let Some((name, sections)) = keys.split_last() else { return };
        let section = sections.iter().try_fold(&mut self.value, |value, key| value.get_mut(key));
        if let Some(Value::Object(fields)) = section {
            fields.shift_remove(name);
        }
    }

    pub(crate) fn top(&self) -> Node<'_> {
        Node { value: &self.value, path: &self.path, lines: &self.lines, key: String::new() }
    }
}

pub(crate) fn syntax_problem(path: &Path, error: &ParseError) -> Problem {
    let message = format!("not valid JSON at column {}: {}", error.column_display(), error.kind());
    Problem::new(path, message).at(error.line_display())
}

fn convert(node: ast::Value<'_>, line_at: &impl Fn(usize) -> usize) -> (Value, Lines) {
    let mut lines = Lines { line: line_at(node.start()), ..Lines::default() };
    let value = match node {
        ast::Value::Object(object) => {
            let mut fields = Map::new();
            for property in object.properties {
                let (value, at) = convert(property.value, line_at);
                add_field((&mut fields, &mut lines), property.name.into_string(), (value, at));
            }
            Value::Object(fields)
        }
        ast::Value::Array(array) => {
            let items: Vec<Value>;
            (items, lines.items) = array.elements.into_iter().map(|item| convert(item, line_at)).unzip();
            Value::Array(items)
        }
        scalar => scalar.into(),
    };
    (value, lines)
}

/// Pasting a second `permissions` or `deny` into a file must not lose the first, so what holds rules or
/// hooks adds up. For any other key that comes twice, the last one wins, as in JavaScript.
fn add_field(
    (fields, lines): (&mut Map<String, Value>, &mut Lines),
    key: String,
    (value, mut at): (Value, Lines),
) {
    let adds_up = ["permissions", "allow", "ask", "deny", "hooks"].contains(&key.as_str())
        || key.parse::<crate::HookEvent>().is_ok();
    match (fields.get_mut(&key).zip(lines.keys.get_mut(&key)), value) {
        (Some((Value::Object(old), old_lines)), Value::Object(new)) if adds_up => {
            for (key, value) in new {
                let at = at.keys.remove(&key).unwrap_or_default();
                add_field((old, old_lines), key, (value, at));
            }
        }
        (Some((Value::Array(old), old_lines)), Value::Array(new)) if adds_up => {
            old.extend(new);
            old_lines.items.extend(at.items);
        }
        (_, value) => {
            lines.keys.insert(key.clone(), at);
            fields.insert(key, value);
        }
    }
}

/// A value that knows where it stands in its document.
#[derive(Clone)]
pub(crate) struct Node<'a> {
    pub(crate) value: &'a Value,
    pub(crate) path: &'a Path,
    lines: &'a Lines,
    /// Such as `permissions.deny[2]`.
    key: String,
}

impl<'a> Node<'a> {
    /// `null` counts as absent.
    pub(crate) fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).filter(|value| !value.is_null()).map(|value| self.field(key, value))
    }

    /// An object's fields, without those that are `null` or stand for a comment.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&'a str, Self)> {
        let is_comment =
            |key: &str| key.starts_with("//") || ["$schema", "$comment", "_comment"].contains(&key);
        let fields = self.value.as_object().into_iter().flatten();
        fields
            .filter(move |(key, value)| !value.is_null() && !is_comment(key))
            .map(|(key, value)| (key.as_str(), self.field(key, value)))
    }

    /// A list's items. Anything else counts as a list of one.
    pub(crate) fn items(&self) -> Vec<Self> {
        let Value::Array(items) = self.value else { return vec![self.clone()] };
        let item = |(index, value)| {
            let lines = self.lines.items.get::<usize>(index).unwrap_or(self.lines);
            Self { value, path: self.path, lines, key: format!("{}[{index}]", self.key) }
        };
        items.iter().enumerate().map(item).collect()
    }

    pub(crate) fn line(&self) -> Option<usize> {
        Some(self.lines.line).filter(|line| *line > 0)
    }

    pub(crate) fn problem(&self, message: impl Display) -> Problem {
        let colon = if self.key.is_empty() { "" } else { ": " };
        Problem::new(self.path, format!("{}{colon}{message}", self.key)).at(self.line())
    }

    /// A value of the wrong type, in plainer words than serde's.
    pub(crate) fn mismatch(&self, error: &serde_json::Error) -> Problem {
        let words = [
            ("invalid type: ", "found "),
            ("invalid value: ", "found "),
            ("unknown variant", "found"),
            ("expected u16", "expected a number up to 65535"),
            ("expected u32", "expected a whole number"),
            ("expected u64", "expected a whole number"),
            ("expected f64", "expected a number"),
            ("expected a boolean", "expected true or false"),
            ("a sequence", "a list"),
            ("found sequence", "found a list"),
            ("a map", "an object"),
            ("found map", "found an object"),
        ];
        self.problem(words.iter().fold(error.to_string(), |text, (theirs, ours)| text.replace(theirs, ours)))
    }

    /// Reads an object. A bad field costs only itself, unless it is one of the `essential` ones.
    pub(crate) fn parse<T: DeserializeOwned>(
        &self,
        essential: &[&str],
        problems: &mut Vec<Problem>,
    ) -> Result<T, Problem> {
        if !self.value.is_object() {
            return Err(self.problem("expected an object"));
        }
        if let Ok(parsed) = T::deserialize(self.value) {
            return Ok(parsed);
        }
        let (core, rest): (Vec<_>, Vec<_>) = self.fields().partition(|(key, _)| essential.contains(key));
        let mut kept: Value = core.iter().map(|(key, node)| (*key, node.value.clone())).collect();
        T::deserialize(&kept).map_err(|error| self.mismatch(&error))?;
        let mut trial = kept.clone();
        for (key, node) in rest {
            trial[key] = node.value.clone();
            let outcome = T::deserialize(&trial).map(drop).or_else(|error| {
                trial[key] = respelled(node.value);
                T::deserialize(&trial).map(drop).map_err(|_| error)
            });
            match outcome {
                Ok(()) => kept[key] = trial[key].take(),
                Err(error) => problems.push(node.mismatch(&error)),
            }
            trial.as_object_mut().and_then(|fields| fields.remove(key));
        }
        T::deserialize(&kept).map_err(|error| self.mismatch(&error))
    }

    fn field(&self, key: &str, value: &'a Value) -> Self {
        let dot = if self.key.is_empty() { "" } else { "." };
        let lines = self.lines.keys.get(key).unwrap_or(self.lines);
        Self { value, path: self.path, lines, key: format!("{}{dot}{}", self.key, shortened(key, 80)) }
    }
}

/// What a value of the wrong type can only have meant: `"20"` and `20.0` are 20, `"True"` is true, `"plan "` is `"plan"`.
pub(crate) fn respelled(value: &Value) -> Value {
    let text = match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(number) => number.to_string(),
        _ => return value.clone(),
    };
    match serde_json::from_str(text.strip_suffix(".0").unwrap_or(&text).to_lowercase().as_str()) {
        Ok(meant @ (Value::Bool(_) | Value::Number(_))) => meant,
        _ => text.into(),
    }
}

/// Keeps a result's value, or files its problem.
pub(crate) fn or_report<T>(result: Result<T, Problem>, problems: &mut Vec<Problem>) -> Option<T> {
    result.map_err(|problem| problems.push(problem)).ok()
}
