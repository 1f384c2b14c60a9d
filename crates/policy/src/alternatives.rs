//! The rules that one deny or ask rule stands for.

use crate::Rule;
use crate::matcher::is_path_tool;

const MAX_ALTERNATIVES: usize = 1024;

impl Rule {
    /// This rule, and one for each choice in its braces: `Read(*.{pem,key})` gives `Read(*.pem)` and `Read(*.key)`.
    /// With too many choices, one rule covers all that starts as this one does.
    pub fn alternatives(&self) -> Vec<Self> {
        let mut rules = vec![self.clone()];
        let Some(text) = self.specifier() else { return rules };
        let Some((start, ..)) = first_group(text) else { return rules };
        let choices = match expand(text) {
            Some(choices) => choices,
            // An exception must not grow.
            None if text.starts_with('!') => Vec::new(),
            None => vec![format!("{start}*")],
        };
        let choices = choices.into_iter().filter(|choice| !choice.is_empty());
        rules.extend(choices.map(|choice| Self::with_specifier(self.tool(), choice)));
        rules
    }

    /// Rules that cover from their anchor what this deny or ask rule would cover if the session had started there.
    pub fn anchored(&self) -> Vec<Self> {
        let mut rules = Vec::new();
        for rule in self.alternatives() {
            let Some(text) = rule.specifier().filter(|_| is_path_tool(rule.tool())) else {
                rules.push(rule);
                continue;
            };
            let (not, pattern) = text.strip_prefix('!').map_or(("", text), |rest| ("!", rest));
            if pattern == "~" || pattern.starts_with("~/") || pattern.starts_with('/') {
                rules.push(rule);
                continue;
            }
            let parts: Vec<&str> = pattern.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
            let floats = matches!(parts[..], [name] | [name, "**"] if name != "..");
            let start = if floats { "/**/" } else { "/" };
            let anchored = Self::with_specifier(rule.tool(), format!("{not}{start}{}", parts.join("/")));
            // A pattern that matches at any depth also does so in the added directories.
            if floats || parts.first() == Some(&"**") {
                rules.push(rule);
            }
            rules.push(anchored);
        }
        rules
    }
}

fn expand(text: &str) -> Option<Vec<String>> {
    let (mut done, mut open) = (Vec::new(), vec![text.to_owned()]);
    while let Some(text) = open.pop() {
        match first_group(&text) {
            Some((_, choices, _)) if done.len() + open.len() + choices.len() > MAX_ALTERNATIVES => {
                return None;
            }
            Some((start, choices, end)) => {
                open.extend(choices.iter().rev().map(|choice| format!("{start}{}{end}", choice.trim())));
            }
            None => done.push(text),
        }
    }
    Some(done)
}

/// The outermost of the first braces that hold a comma: what precedes them, their choices, and what follows.
fn first_group(text: &str) -> Option<(&str, Vec<&str>, &str)> {
    // For each open brace, its place and those of its commas.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, open.last_mut()) {
            ('\\', _) => _ = chars.next(),
            ('{', _) => open.push(vec![at]),
            (',', Some(marks)) => marks.push(at),
            ('}', Some(marks)) => {
                marks.push(at);
                let marks = open.pop()?;
                if marks.len() > 2 && first.as_ref().is_none_or(|first| marks[0] < first[0]) {
                    first = Some(marks);
                }
            }
            _ => {}
        }
    }
    let marks = first?;
    let choices = marks.windows(2).map(|pair| &text[pair[0] + 1..pair[1]]).collect();
    Some((&text[..marks[0]], choices, &text[marks.last()? + 1..]))
}
