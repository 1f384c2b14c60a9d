//! What a file declares, and where.

use std::collections::HashSet;
use std::path::Path;

use tree_sitter::Node;

use crate::excerpt;
use crate::grammar::{Grammar, source, walk};

const HEADING_BYTES: usize = 100;
/// A statement at the top of a file is listed if it has this many lines, as `app.get = function …` has.
const LONG_STATEMENT_LINES: usize = 4;
/// Words in the kinds of nodes that declare something, and in those whose members are listed too.
const DECLARATIONS: &[&str] =
    &["function", "method", "constructor", "enum", "struct", "type", "macro", "const", "record"];
const CONTAINERS: &[&str] = &["class", "impl", "trait", "interface", "mod", "module", "namespace"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Heading {
    /// From 1.
    pub line: usize,
    pub depth: usize,
    /// The declaration's first line.
    pub text: String,
}

/// Empty for a kind of file that has no outline.
pub fn outline(path: &Path, text: &str) -> Vec<Heading> {
    if path.extension().is_some_and(|extension| extension == "md" || extension == "mdx") {
        return markdown_headings(text);
    }
    let mut headings = Vec::new();
    each_declaration(path, text, |node, depth| {
        // Annotations stand before the line that has the name.
        let start = node.child_by_field_name("name").unwrap_or(node);
        let line =
            text.get(start.start_byte().saturating_sub(start.start_position().column)..).unwrap_or_default();
        headings.push(Heading {
            line: start.start_position().row + 1,
            depth,
            text: excerpt(line, HEADING_BYTES),
        });
    });
    headings.dedup_by_key(|heading| heading.line);
    headings
}

/// The names that `before` declared and `after` declares otherwise, or not at all. Their users may have broken.
pub fn changed_names(path: &Path, before: &str, after: &str) -> Vec<String> {
    let kept: HashSet<_> = signatures(path, after).into_iter().collect();
    signatures(path, before)
        .into_iter()
        .filter(|it| !kept.contains(it))
        .map(|(name, _)| name.to_owned())
        .collect()
}

/// The indexes of the lines that declare `name`.
pub(crate) fn declarations_of(path: &Path, text: &str, name: &str) -> Vec<usize> {
    let mut lines = Vec::new();
    each_declaration(path, text, |node, _| {
        let found = node.child_by_field_name("name").filter(|found| source(*found, text) == name);
        lines.extend(found.map(|found| found.start_position().row));
    });
    lines
}

/// Each name, with its declaration but for a function's body.
fn signatures<'a>(path: &Path, text: &'a str) -> Vec<(&'a str, &'a str)> {
    let mut found = Vec::new();
    each_declaration(path, text, |node, _| {
        let body = node.child_by_field_name("body").filter(|_| has_word(node, &["function", "method"]));
        let signature = text.get(node.start_byte()..body.map_or(node.end_byte(), |body| body.start_byte()));
        found.extend(name_of(node).map(|name| (source(name, text), signature.unwrap_or_default())));
    });
    found
}

fn name_of(mut node: Node) -> Option<Node> {
    loop {
        if let Some(name) = node.child_by_field_name("name") {
            return Some(name);
        }
        if node.kind().ends_with("identifier") {
            return Some(node);
        }
        let inner = ["declarator", "left"].iter().find_map(|field| node.child_by_field_name(field));
        node = inner.or_else(|| node.named_child(0))?;
    }
}

fn each_declaration(path: &Path, text: &str, mut visit: impl FnMut(Node, usize)) {
    let Some(tree) = Grammar::of(path).and_then(|grammar| grammar.parse(text)) else { return };
    // Where each of the open containers ends.
    let mut open: Vec<usize> = Vec::new();
    walk(&tree, |node| {
        open.retain(|end| *end > node.start_byte());
        if node == tree.root_node() || is_wrapper(node) {
            return true;
        }
        if !node.is_named()
            || node.is_extra()
            || has_word(node, &["import", "use", "include", "attribute", "decorator"])
        {
            return false;
        }
        let is_container = has_word(node, CONTAINERS) && node.child_by_field_name("body").is_some();
        let is_declaration = has_word(node, DECLARATIONS)
            && has_word(node, &["declaration", "definition", "item", "method", "specifier", "signature"])
            || open.is_empty() && has_word(node, &["declaration", "table"]);
        let is_long = open.is_empty()
            && node.end_position().row + 1 >= node.start_position().row + LONG_STATEMENT_LINES;
        if is_container || is_declaration || is_long {
            visit(node, open.len());
        }
        if is_container {
            open.push(node.end_byte());
        }
        is_container
    });
}

/// A node that only holds declarations.
fn is_wrapper(node: Node) -> bool {
    const KINDS: &str = "block body_statement class_body declaration_list decorated_definition export_statement \
        field_declaration_list interface_body statement_block template_declaration preproc_ifdef linkage_specification \
        stream document block_node block_mapping object";
    KINDS.split_whitespace().any(|kind| kind == node.kind())
}

fn has_word(node: Node, words: &[&str]) -> bool {
    node.kind().split('_').any(|word| words.contains(&word))
}

fn markdown_headings(text: &str) -> Vec<Heading> {
    let (mut headings, mut is_in_code) = (Vec::new(), false);
    for (text, line) in text.lines().zip(1..) {
        is_in_code ^= text.starts_with("```") || text.starts_with("~~~");
        let level = text.bytes().take_while(|byte| *byte == b'#').count();
        if !is_in_code && level > 0 && text[level..].starts_with(' ') {
            headings.push(Heading { line, depth: level - 1, text: excerpt(text, HEADING_BYTES) });
        }
    }
    headings
}
