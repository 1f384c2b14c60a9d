//! Keeps the user's rules about paths in force inside a worktree.

use std::path::Path;

use nibiru_config::Places;
use nibiru_policy::{Behavior, Permission, Rule};

/// The deny and ask rules about paths, each pinned to the place that it names now and to that place's copy in
/// the worktree.
pub(crate) fn guards_in_worktree(rules: &[Permission], places: &Places, worktree: &Path) -> Vec<Permission> {
    let mut guards = Vec::new();
    for held in rules.iter().filter(|held| held.behavior != Behavior::Allow) {
        let ("Read" | "Edit" | "Write", Some(pattern)) = (held.rule.tool(), held.rule.specifier()) else {
            continue;
        };
        let anchors =
            [("//", Path::new("/")), ("~/", &places.home), ("/", &held.anchor), ("./", &places.start)];
        let anchored = anchors
            .into_iter()
            .find_map(|(prefix, base)| Some((base, pattern.strip_prefix(prefix)?.to_owned())));
        let floats = !pattern.trim_end_matches("/**").trim_end_matches('/').contains('/');
        let (base, rest) = anchored
            .unwrap_or_else(|| (&places.start, format!("{}{pattern}", if floats { "**/" } else { "" })));
        let whole = base.join(&rest);
        let copy = places.repo_root.as_ref().and_then(|root| whole.strip_prefix(root).ok());
        let pins = [(base, rest)]
            .into_iter()
            .chain(copy.map(|copy| (worktree, copy.to_string_lossy().into_owned())));
        guards.extend(pins.filter_map(|(anchor, rest)| {
            let rule = Rule::parse(&format!("{}(/{rest})", held.rule.tool())).ok()?;
            Some(Permission { rule, anchor: anchor.to_owned(), ..held.clone() })
        }));
    }
    guards
}
