//! Collects finished rows, each behind the marks of the quotes and list items around it.

use super::syntax;
use crate::text::{Line, Style, Theme};

/// Marks of deeper quotes and lists are shown as text.
const MAX_NESTING: usize = 16;

#[derive(Clone)]
pub(super) struct Page {
    pub(super) rows: Vec<Line>,
    pub(super) width: usize,
    pub(super) theme: Theme,
    pub(super) keeps_code_whole: bool,
    containers: Vec<Container>,
    /// The empty row to put before the next one.
    gap: Option<Line>,
    started: bool,
}

#[derive(Clone)]
struct Container {
    /// Drawn before its first row.
    marker: Option<Line>,
    /// Drawn before the others.
    margin: Line,
    item: Option<Item>,
}

#[derive(Clone, Copy)]
struct Item {
    marker_column: usize,
    text_column: usize,
    /// The number as written and as shown, which differ in a list written as 1. 1. 1.
    number: Option<(u32, u32)>,
}

impl Page {
    pub(super) fn new(width: usize, theme: Theme) -> Self {
        Self {
            rows: Vec::new(),
            width,
            theme,
            keeps_code_whole: false,
            containers: Vec::new(),
            gap: None,
            started: false,
        }
    }

    pub(super) fn depth(&self) -> usize {
        self.containers.len()
    }

    /// How many of the open containers `line` stays in, and what is left of it without their marks.
    /// Models indent loosely, so two spaces are enough to stay in an item, and fenced code needs none.
    pub(super) fn continued_by<'a>(&self, mut line: &'a str, fenced: bool) -> (usize, &'a str) {
        for (depth, container) in self.containers.iter().enumerate() {
            let indent = syntax::indent(line);
            let inside = match container.item {
                None => syntax::quote(&line[indent..]),
                Some(item) => (fenced || indent == line.len() || indent >= item.marker_column + 2)
                    .then(|| syntax::outdent(line, item.text_column)),
            };
            let Some(rest) = inside else { return (depth, line) };
            line = rest;
        }
        (self.depth(), line)
    }

    /// Whether `line` opens a quote or a list item.
    pub(super) fn is_opened_by(&self, line: &str) -> bool {
        let text = line.trim_start_matches(' ');
        let is_code = syntax::indent(line) >= 4 && self.containers.is_empty();
        !is_code && (syntax::quote(text).is_some() || syntax::item(text).is_some())
    }

    /// Closes the containers past `depth`, opens those that `line` starts, and returns the rest of it.
    pub(super) fn enter<'a>(&mut self, depth: usize, mut line: &'a str) -> &'a str {
        if self.containers.iter().skip(depth).any(|container| container.marker.is_some()) {
            self.put(Line::default());
        }
        let mut sibling = self.containers.get(depth).and_then(|container| container.item?.number);
        self.containers.truncate(depth);
        if self.gap.is_some() {
            self.leave_gap();
        }
        while self.depth() < MAX_NESTING && self.is_opened_by(line) {
            let text = line.trim_start_matches(' ');
            if let Some(rest) = syntax::quote(text) {
                let margin = Line::new(if self.theme.plain { "> " } else { "│ " }, self.theme.dim);
                self.containers.push(Container { marker: None, margin, item: None });
                line = rest;
            } else if let Some((written, rest)) = syntax::item(text) {
                let number = written.map(|written| match sibling {
                    Some((before, shown)) if before == written => (written, shown.saturating_add(1)),
                    _ => (written, written),
                });
                let (marker_column, text_column) = (line.len() - text.len(), line.len() - rest.len());
                line = self.open_item(Item { marker_column, text_column, number }, rest);
            }
            sibling = None;
        }
        line
    }

    fn open_item<'a>(&mut self, item: Item, text: &'a str) -> &'a str {
        let (theme, task) = (&self.theme, syntax::task(text));
        let nested = self.containers.iter().filter(|container| container.item.is_some()).count() % 2 == 1;
        let mut marker = match item.number {
            Some((_, shown)) => Line::plain(format!("{shown}. ")),
            None if task.is_some() => Line::default(),
            None if theme.plain => Line::plain("- "),
            None => Line::plain(if nested { "◦ " } else { "• " }),
        };
        match task {
            Some((true, _)) => marker.push("[x] ", theme.success),
            Some((false, _)) => marker.push("[ ] ", Style::PLAIN),
            None => {}
        }
        let margin = Line::spaces(marker.width());
        self.containers.push(Container { marker: Some(marker), margin, item: Some(item) });
        task.map_or(text, |(_, rest)| rest)
    }

    /// The columns left for text.
    pub(super) fn room(&self) -> usize {
        let margins: usize = self.containers.iter().map(|container| container.margin.width()).sum();
        (self.width - margins.min(self.max_margin())).max(1)
    }

    fn max_margin(&self) -> usize {
        self.width * 2 / 3
    }

    /// Asks for one empty row before the next, unless that is the first.
    pub(super) fn leave_gap(&mut self) {
        let drawn = self.containers.iter().take_while(|container| container.marker.is_none());
        let margin = drawn.fold(Line::default(), |line, container| line.then(&container.margin));
        self.gap = self.started.then(|| margin.truncate(self.max_margin()).trim_end());
    }

    pub(super) fn put(&mut self, row: Line) {
        let mut margin = Line::default();
        for container in &mut self.containers {
            margin.append(container.marker.take().as_ref().unwrap_or(&container.margin));
        }
        self.rows.extend(self.gap.take());
        self.rows.push(margin.truncate(self.max_margin()).then(&row).trim_end());
        self.started = true;
    }

    pub(super) fn put_all(&mut self, rows: Vec<Line>) {
        rows.into_iter().for_each(|row| self.put(row));
    }
}
