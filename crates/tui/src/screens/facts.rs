//! What the screens that list things say about one of them.

use crate::text::{Line, Style, width};
use crate::view::Area;

const EXCERPT_CHARS: usize = 400;

/// A row for each fact that has a value, with the values aligned. Hidden characters are shown by name.
pub(super) fn facts(facts: &[(impl AsRef<str>, impl AsRef<str>)], area: &Area) -> Vec<Line> {
    let facts: Vec<(&str, &str)> =
        facts.iter().map(|(name, value)| (name.as_ref(), value.as_ref())).collect();
    let column = facts.iter().map(|(name, _)| width(name)).max().unwrap_or(0) + 4;
    let row = |(name, value): &(&str, &str)| {
        let name = Line::spaces(2).with(name, area.theme.dim).pad(column, Style::PLAIN);
        Line::reveal(value, Style::PLAIN, &area.theme).wrap_indented(area.width, &name, &Line::spaces(column))
    };
    facts.iter().filter(|(_, value)| !value.is_empty()).flat_map(row).collect()
}

/// The start of `text`, on one line.
pub(super) fn excerpt(text: &str) -> String {
    nibiru_protocol::words::start_of(text, EXCERPT_CHARS)
}
