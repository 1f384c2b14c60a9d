//! Reads a restriction as it was meant, so that a slip in its place or spelling does not leave it without effect.

use std::path::Path;

use nibiru_policy::{Behavior, Rule};

use crate::Problem;
use crate::json::{Document, Node};

const TOOLS: [&str; 13] = [
    "Bash",
    "PowerShell",
    "Read",
    "Edit",
    "Write",
    "NotebookEdit",
    "Grep",
    "Glob",
    "WebFetch",
    "WebSearch",
    "Agent",
    "Task",
    "Skill",
];

/// A restriction's key, and the other keys that it is written under. Each is recognised in any case.
const PLACES: [(&str, &[&str]); 11] = [
    (
        "permissions.deny",
        &["deny", "permission.deny", "permissions.denied", "disallowedTools", "permissions.disallowedTools"],
    ),
    ("permissions.ask", &["ask", "permission.ask"]),
    ("permissions.disableAutoMode", &["disableAutoMode"]),
    ("permissions.disableBypassPermissionsMode", &["disableBypassPermissionsMode"]),
    ("permissions.blockReadsOutsideWorkingDirectories", &["blockReadsOutsideWorkingDirectories"]),
    ("permissions.blockWritesOutsideWorkingDirectories", &["blockWritesOutsideWorkingDirectories"]),
    ("permissions.denyInsteadOfPrompting", &["denyInsteadOfPrompting"]),
    ("sandbox.filesystem.denyRead", &["sandbox.denyRead", "sandbox.filesystem.deny"]),
    ("sandbox.filesystem.denyWrite", &["sandbox.denyWrite", "sandbox.filesystem.deny"]),
    ("sandbox.network.deniedDomains", &["sandbox.deniedDomains"]),
    ("strictKnownMarketplaces", &["allowedMarketplaces"]),
];

/// Moves each misplaced restriction to its place, with its lines.
pub(super) fn gather_restrictions(document: &mut Document, problems: &mut Vec<Problem>) {
    let mut moved = Vec::new();
    for (place, others) in PLACES {
        let to: Vec<&str> = place.split('.').collect();
        for key in others.iter().chain([&place]) {
            for (from, note) in spellings(&document.top(), key, place) {
                if from != to && document.copy_entry(&from, &to) {
                    problems.push(note);
                    moved.push(from);
                }
            }
        }
    }
    moved.iter().for_each(|from| document.remove_entry(from));
}

/// The keys that lead to each entry that is `key` in some case, with what to say about it.
fn spellings(top: &Node<'_>, key: &str, place: &str) -> Vec<(Vec<String>, Problem)> {
    let mut found = vec![(Vec::new(), top.clone())];
    for wanted in key.split('.') {
        let mut next = Vec::new();
        for (keys, node) in &found {
            for (name, field) in node.fields().filter(|(name, _)| name.trim().eq_ignore_ascii_case(wanted)) {
                next.push(([&keys[..], &[name.to_owned()]].concat(), field));
            }
        }
        found = next;
    }
    found
        .into_iter()
        .map(|(keys, node)| (keys, node.problem(format!("counts as `{place}`")).into_note()))
        .collect()
}

/// The rule, and for a deny or ask rule what it was meant to be. `anchor` is the folder of one leading `/`.
pub(crate) fn as_meant(rule: Rule, behavior: Behavior, anchor: &Path) -> Vec<Rule> {
    if behavior == Behavior::Allow {
        return vec![rule];
    }
    let tool = TOOLS.into_iter().find(|name| name.eq_ignore_ascii_case(rule.tool())).unwrap_or(rule.tool());
    let (written, is_path) = (rule.to_string(), matches!(tool, "Read" | "Edit" | "Write"));
    let rest = &written[rule.tool().len()..];
    let in_home = ["($HOME/", "(${HOME}/"].into_iter().find_map(|start| rest.strip_prefix(start));
    let mut texts = match in_home.filter(|_| is_path) {
        Some(path) => vec![format!("{tool}(~/{path}")],
        None => vec![format!("{tool}{rest}")],
    };
    if is_path && rule.specifier().is_some_and(|pattern| is_meant_from_the_root(pattern, anchor)) {
        texts.push(format!("{tool}(/{}", &rest[1..]));
    }
    let meant: Vec<Rule> = texts.iter().filter_map(|text| Rule::parse(text).ok()).collect();
    if meant.is_empty() { vec![rule] } else { meant }
}

/// Its first two names exist under the root, and not under the anchor.
fn is_meant_from_the_root(pattern: &str, anchor: &Path) -> bool {
    let Some(rest) = pattern.strip_prefix('/').filter(|rest| !rest.starts_with('/')) else { return false };
    let start: Vec<_> = rest.split('/').take(2).filter(|name| !name.is_empty()).collect();
    start.len() == 2 && Path::new("/").join(start.join("/")).exists() && !anchor.join(start[0]).exists()
}
