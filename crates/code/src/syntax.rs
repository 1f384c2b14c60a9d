//! Finds the syntax errors that a change has brought in.

use std::collections::HashSet;
use std::path::Path;

use tree_sitter::Node;

use crate::grammar::{Grammar, source, walk};
use crate::{Fault, excerpt};

/// After the first few, errors only follow from each other.
const MAX_ERRORS: usize = 3;
const QUOTED_BYTES: usize = 80;

/// The errors in `after` that `before` did not have. `None` is no file.
pub fn new_syntax_errors(path: &Path, before: Option<&str>, after: &str) -> Vec<Fault> {
    let find = || {
        let grammar = Grammar::of(path).filter(|grammar| !is_a_dialect(*grammar, path, after))?;
        let mut new = errors(grammar, after).filter(|errors| !errors.is_empty())?;
        let old = before.map_or(Some(Vec::new()), |before| errors(grammar, before))?;
        // Macros look like errors, so only a file that used to parse says anything.
        let has_macros = matches!(grammar, Grammar::C | Grammar::Cpp);
        if new.len() <= old.len() || has_macros && (before.is_none() || !old.is_empty()) {
            return None;
        }
        // In a broken file any change can make the parser stumble elsewhere, so only new lines count.
        if !old.is_empty() {
            let old_lines: HashSet<_> = before.unwrap_or_default().lines().map(str::trim).collect();
            let lines: Vec<_> = after.lines().collect();
            let is_on_a_new_line =
                |fault: &Fault| lines.get(fault.line - 1).is_some_and(|it| !old_lines.contains(it.trim()));
            new.retain(|fault| is_on_a_new_line(fault) && old.iter().all(|it| it.line != fault.line));
        }
        new.truncate(MAX_ERRORS);
        Some(new)
    };
    find().unwrap_or_default()
}

/// Files that go by a language's extension and have a syntax of their own.
fn is_a_dialect(grammar: Grammar, path: &Path, text: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match grammar {
        Grammar::Json => {
            ["tsconfig", "jsconfig", "devcontainer"].iter().any(|it| name.contains(it))
                || path.parent().is_some_and(|folder| folder.ends_with(".vscode"))
        }
        Grammar::Yaml => {
            text.lines().any(|line| ["{{", "{%", "<%"].iter().any(|it| line.trim_start().starts_with(it)))
        }
        Grammar::JavaScript => text.contains("@flow"),
        _ => false,
    }
}

fn errors(grammar: Grammar, text: &str) -> Option<Vec<Fault>> {
    let (tree, mut faults) = (grammar.parse(text)?, Vec::new());
    let mut note =
        |node: Node, message: String| faults.push(Fault { line: node.start_position().row + 1, message });
    let checks_indentation = grammar == Grammar::Python && !tree.root_node().has_error();
    walk(&tree, |node| {
        if node.is_missing() {
            note(node, format!("`{}` is missing", node.kind()));
        } else if node.is_error() {
            let (place, quoted) =
                (stumbling_block(node), excerpt(source(stumbling_block(node), text), QUOTED_BYTES));
            note(place, format!("cannot be parsed at or after `{quoted}`"));
            return false;
        } else if checks_indentation && let Some((node, message)) = misindented(node) {
            note(node, message.into());
        }
        node.has_error() || checks_indentation
    });
    faults.dedup_by_key(|fault| fault.line);
    Some(faults)
}

/// An error that spans many lines starts with what did parse. The first loose token is nearer to its cause.
fn stumbling_block(error: Node) -> Node {
    let is_long = error.end_position().row > error.start_position().row + 2;
    let loose = error.children(&mut error.walk()).find(|child| !child.is_named() || child.has_error());
    loose.filter(|_| is_long).unwrap_or(error)
}

/// Python's grammar lets these pass.
fn misindented(node: Node) -> Option<(Node, &'static str)> {
    if !matches!(node.kind(), "block" | "module") {
        return None;
    }
    let statements: Vec<_> =
        node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect();
    let Some(first) = statements.first() else {
        return (node.kind() == "block").then_some((node, "an indented block must follow"));
    };
    let is_off = |pair: &&[Node]| {
        pair[1].start_position().row > pair[0].end_position().row
            && pair[1].start_position().column != first.start_position().column
    };
    statements.windows(2).find(is_off).map(|pair| (pair[1], "its indentation differs from that of its block"))
}
