//! The `---` block at the top of a Markdown file. Much of what people write there is not valid YAML, so each
//! entry is read alone, and as plain text where YAML refuses it.

use std::path::Path;

use nibiru_policy::{Rule, split_rules};
use serde_json::Value;

use crate::json::{Document, Node, or_report};
use crate::{Globs, Problem};

const MAX_FRONTMATTER_BYTES: usize = 256 * 1024;
/// In these, brackets and `#12` are text.
const PROSE: [&str; 4] = ["name", "description", "when_to_use", "argument-hint"];

pub struct Frontmatter {
    document: Document,
    pub is_present: bool,
    /// Those of the block, and of each field that has been asked for.
    pub problems: Vec<Problem>,
}

impl Frontmatter {
    /// Returns the body too. `text` has `\n` line ends, and `path` is for problems.
    pub fn parse<'t>(path: &Path, text: &'t str) -> (Self, &'t str) {
        let (block, body, trouble) = match split(text) {
            Some((block, body)) if block.len() > MAX_FRONTMATTER_BYTES => (
                None,
                body,
                Some(Problem::new(path, format!("the frontmatter is over {MAX_FRONTMATTER_BYTES} bytes"))),
            ),
            Some((block, body)) => (Some(block), body, None),
            None => (None, text, why_not_frontmatter(path, text)),
        };
        let document = Document::of_entries(path, entries(&as_typed(block.unwrap_or_default())));
        (Self { document, is_present: block.is_some(), problems: Vec::from_iter(trouble) }, body)
    }

    /// The same fields, from JSON.
    pub(crate) fn of(node: &Node<'_>) -> Self {
        let entries = node
            .fields()
            .map(|(key, field)| (key.to_owned(), field.value.clone(), field.line().unwrap_or(0)));
        Self { document: Document::of_entries(node.path, entries), is_present: true, problems: Vec::new() }
    }

    /// Trimmed, and `None` if that leaves nothing.
    pub fn text(&mut self, key: &str) -> Option<String> {
        self.with(key, |node, problems| or_report(scalar(node), problems)).filter(|text| !text.is_empty())
    }

    /// Skills spell their keys `max-turns` and agents `maxTurns`, and people mix them up, so either does.
    pub(crate) fn with<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(&Node<'_>, &mut Vec<Problem>) -> Option<T>,
    ) -> Option<T> {
        let top = self.document.top();
        let mut keys = top.value.as_object()?.keys();
        let written = keys.rfind(|written| is_same_key(written, key))?;
        read(&top.get(written)?, &mut self.problems)
    }

    pub(crate) fn parsed<T>(
        &mut self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        self.with(key, |node, problems| {
            let text = or_report(scalar(node), problems).filter(|text| !text.is_empty())?;
            or_report(parse(&text).map_err(|error| node.problem(error)), problems)
        })
    }

    pub(crate) fn one_of<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Option<T> {
        self.parsed(key, |text| {
            let found =
                choices.iter().find(|(word, _)| text.eq_ignore_ascii_case(word)).map(|(_, value)| *value);
            let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
            found.ok_or_else(|| format!("found `{text}`, expected one of {}", words()))
        })
    }

    pub(crate) fn flag(&mut self, key: &str) -> Option<bool> {
        self.parsed(key, |text| match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(format!("found `{text}`, expected true or false")),
        })
    }

    /// A YAML list, or words between commas and spaces.
    pub(crate) fn words(&mut self, key: &str) -> Vec<String> {
        self.list(key, split_rules, |word| Ok(word.to_owned())).unwrap_or_default()
    }

    pub(crate) fn rules(&mut self, key: &str, expand: impl Fn(&str) -> String) -> Option<Vec<Rule>> {
        self.list(key, split_rules, |text| Rule::parse(&expand(text)).map_err(|error| error.to_string()))
    }

    pub(crate) fn globs(&mut self, key: &str) -> Globs {
        let globs = self.list(key, split_globs, |glob| Globs::check(glob).map(|()| glob.to_owned()));
        Globs::new(globs.unwrap_or_default())
    }

    /// Notes each key that is not `known`, for `doctor`.
    pub(crate) fn note_unknown(&mut self, known: &[&str]) {
        let top = self.document.top();
        let unknown = top.fields().filter(|(key, _)| !known.iter().any(|known| is_same_key(known, key)));
        self.problems.extend(
            unknown.take(20).map(|(_, node)| node.problem("is not a field that nibiru uses").into_note()),
        );
    }

    fn list<T>(
        &mut self,
        key: &str,
        split: fn(&str) -> Vec<&str>,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<Vec<T>> {
        self.with(key, |node, problems| {
            let mut list = Vec::new();
            for item in node.items() {
                let text = or_report(scalar(&item), problems).unwrap_or_default();
                // A list in brackets that YAML refused arrives as text.
                let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(&text);
                for word in
                    split(bare).into_iter().map(|word| unquoted(word.trim())).filter(|word| !word.is_empty())
                {
                    list.extend(or_report(parse(word).map_err(|error| item.problem(error)), problems));
                }
            }
            Some(list)
        })
    }
}

/// The block and the body, if the first line is `---` and another closes it.
pub(crate) fn split(text: &str) -> Option<(&str, &str)> {
    let (_, rest) = text.split_once('\n').filter(|(first, _)| is_fence(first))?;
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        if is_fence(line) {
            return Some((&rest[..length], &rest[length + line.len()..]));
        }
        length += line.len();
    }
    None
}

fn is_fence(line: &str) -> bool {
    line.trim_start_matches('\u{feff}').trim_end() == "---"
}

fn why_not_frontmatter(path: &Path, text: &str) -> Option<Problem> {
    let mut lines = text.trim_start().lines();
    if !is_fence(lines.next()?) || lines.next().and_then(key_and_value).is_none() {
        return None;
    }
    let fix = if text.starts_with('-') {
        "close it with a line of `---`"
    } else {
        "put its `---` first in the file"
    };
    Some(Problem::new(path, format!("the frontmatter is read as text; {fix}")).at(1))
}

/// Without what a paste from a terminal or a web page brings along, which would hide a key such as `tools`.
fn as_typed(block: &str) -> String {
    let mut parts = block.split("\u{1b}[");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let after_numbers = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        text.push_str(after_numbers.strip_prefix('m').unwrap_or(part));
    }
    text.replace('\u{a0}', " ").replace(['\u{200b}', '\u{2060}', '\u{feff}'], "")
}

/// Each key with its value and line.
fn entries(block: &str) -> Vec<(String, Value, usize)> {
    let is_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let first = block.lines().find(is_content).unwrap_or_default();
    let indent = &first[..first.len() - first.trim_start().len()];
    let mut found: Vec<(&str, &str, Vec<&str>, usize)> = Vec::new();
    for (line, number) in block.lines().map(|line| line.strip_prefix(indent).unwrap_or(line)).zip(2..) {
        match (key_and_value(line), found.last_mut()) {
            (Some((key, value)), _) => found.push((key, value, Vec::new(), number)),
            (None, Some((_, _, more, _))) if !line.starts_with('#') => more.push(line),
            (None, _) => {}
        }
    }
    found
        .into_iter()
        .map(|(key, first, more, line)| (key.to_owned(), value(key, first, &more), line))
        .collect()
}

fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = unquoted(key.trim_end());
    let is_key =
        key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    (is_key && !value.starts_with("//")).then_some((key, value.trim()))
}

/// `first` is the rest of the key's line, and `more` the lines under it.
fn value(key: &str, first: &str, more: &[&str]) -> Value {
    let is_prose = PROSE.contains(&key);
    let lines = || more.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
    let is_one_line = lines().next().is_none();
    let is_simply_quoted =
        is_one_line && unquoted(first) != first && !unquoted(first).contains(['"', '\'', '\\']);
    let needs_yaml = match first.chars().next() {
        Some('"' | '\'') => !is_simply_quoted,
        Some('[' | '{') => !is_prose,
        Some('|' | '>' | '&' | '#') => true,
        Some(_) => false,
        None => !is_one_line,
    };
    if let Some(parsed) =
        needs_yaml.then(|| yaml(first, more)).flatten().filter(|it| !is_prose || !it.is_object())
    {
        return parsed;
    }
    if first.is_empty() && !is_one_line && lines().all(|line| line.starts_with("- ")) {
        return lines().map(|line| unquoted(without_comment(line[2..].trim(), false))).collect();
    }
    let first = if is_simply_quoted { first } else { without_comment(first, is_prose) };
    let text = std::iter::once(first)
        .chain(lines().filter(|line| !line.starts_with('#')))
        .collect::<Vec<_>>()
        .join(" ");
    match text.trim() {
        "" | "~" | "null" => Value::Null,
        text => unquoted(text).into(),
    }
}

fn yaml(first: &str, more: &[&str]) -> Option<Value> {
    let untabbed = |line: &&str| {
        let text = line.trim_start_matches('\t');
        format!("{}{text}\n", "    ".repeat(line.len() - text.len()))
    };
    let entry = format!("key: {first}\n{}", more.iter().map(untabbed).collect::<String>());
    serde_saphyr::from_str::<Value>(&entry).ok()?.get_mut("key").map(Value::take)
}

fn without_comment(text: &str, is_prose: bool) -> &str {
    text.split_once(if is_prose { " # " } else { " #" }).map_or(text, |(value, _)| value.trim_end())
}

fn unquoted(text: &str) -> &str {
    let inside = |(open, close): (char, char)| text.strip_prefix(open)?.strip_suffix(close);
    [('"', '"'), ('\'', '\''), ('“', '”')].into_iter().find_map(inside).unwrap_or(text)
}

fn is_same_key(a: &str, b: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| !b"-_".contains(byte)).map(|letter| letter.to_ascii_lowercase())
    }
    a == b || a.len().abs_diff(b.len()) <= 3 && letters(a).eq(letters(b))
}

fn scalar(node: &Node<'_>) -> Result<String, Problem> {
    match node.value {
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            Ok(items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "))
        }
        Value::Array(_) | Value::Object(_) => Err(node.problem("expected text; put it in quotes")),
        other => Ok(other.to_string()),
    }
}

/// Splits at the commas outside braces.
fn split_globs(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let separates = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth <= 0
    };
    list.split(separates).collect()
}
