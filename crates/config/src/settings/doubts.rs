//! Spots a deny or ask rule that is valid, but does not cover what its author meant.

use std::path::Path;

use nibiru_policy::{Behavior, Rule};

const TOOLS: [&str; 9] = ["Bash", "Read", "Edit", "Write", "Grep", "Glob", "WebFetch", "WebSearch", "Agent"];

/// What to tell the user. `anchor` is the folder that one leading `/` stands for.
pub(crate) fn doubt(rule: &Rule, behavior: Behavior, anchor: &Path) -> Option<String> {
    let (tool, text) = (rule.tool(), rule.specifier().unwrap_or_default());
    let is_path = matches!(tool, "Read" | "Edit" | "Write");
    let advice = if behavior == Behavior::Allow {
        return None;
    } else if let Some(meant) = TOOLS.iter().find(|name| **name != tool && name.eq_ignore_ascii_case(tool)) {
        format!("a tool's name is matched by case; write `{meant}`")
    } else if is_path
        && text
            .split('{')
            .skip(1)
            .any(|rest| rest.split_once('}').is_some_and(|(list, _)| list.contains(',')))
    {
        "braces are not expanded; write one rule for each choice".into()
    } else if is_path && ["$HOME/", "${HOME}/"].iter().any(|start| text.starts_with(start)) {
        "variables are not expanded; write `~/`".into()
    } else if is_path && is_meant_from_the_root(text, anchor) {
        format!("one leading slash means {}; write `/{text}` for the root", anchor.display())
    } else {
        return None;
    };
    Some(format!("the {} rule `{rule}` may match nothing: {advice}", behavior.name()))
}

/// Its first two names exist under the root, and not under the anchor.
fn is_meant_from_the_root(pattern: &str, anchor: &Path) -> bool {
    let Some(rest) = pattern.strip_prefix('/').filter(|rest| !rest.starts_with('/')) else { return false };
    let start: Vec<_> = rest.split('/').take(2).filter(|name| !name.is_empty()).collect();
    start.len() == 2 && Path::new("/").join(start.join("/")).exists() && !anchor.join(start[0]).exists()
}
