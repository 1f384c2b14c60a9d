//! Code and diffs, with the terminal's highlighting.

use maud::{Markup, html};
use nibiru_protocol::{FileChange, Hunk, NumberedLine, numbered_lines, side_by_side};
use nibiru_tui::markdown::{highlight, hunk_lines};
use nibiru_tui::text::{Depth, Line, Palette, Span, Style, Theme};

/// What a diff has beside its lines.
pub(crate) struct DiffLayout<'a> {
    pub has_columns: bool,
    /// The cell of a line's number.
    pub number: &'a dyn Fn(NumberedLine, usize) -> Markup,
    /// What stands below a line.
    pub below: &'a dyn Fn(NumberedLine) -> Option<Markup>,
}

/// Only its styles' differences matter: each becomes a class.
fn theme() -> Theme {
    Theme::new(Palette::Dark, Depth::True)
}

pub(super) fn block(source: &str, language: &str) -> Markup {
    html! {
        div.code {
            pre tabindex="0" { code { @for line in highlight(source, language, &theme()) { (spans(&line)) "\n" } } }
            button.quiet type="button" data-copy=(source.trim_end()) { "Copy" }
        }
    }
}

/// With the characters spelled out that a reader would miss.
pub(crate) fn revealed(text: &str) -> Markup {
    html! { @for (at, line) in text.split('\n').enumerate() { @if at > 0 { "\n" } (spans(&Line::reveal(line, Style::PLAIN, &theme()))) } }
}

pub(crate) fn counts(added: usize, removed: usize) -> Markup {
    html! { span.counts { span.good { "+" (added) } " " span.bad { "−" (removed) } } }
}

/// The first `most` lines of a change.
pub(crate) fn diff(change: &FileChange, mut most: usize) -> Markup {
    let layout = DiffLayout { has_columns: false, number: &|_, number| html! { (number) }, below: &|_| None };
    let (mut parts, mut shown) = (Vec::new(), 0);
    for whole in &change.hunks {
        let part = Hunk { lines: whole.lines.iter().take(most).cloned().collect(), ..*whole };
        most -= part.lines.len();
        shown += part.lines.iter().filter(|line| !line.starts_with(' ')).count();
        parts.extend((!part.lines.is_empty()).then(|| hunk(change, &part, &layout)));
    }
    html! {
        @for part in parts { (part) }
        @if let more @ 1.. = (change.added + change.removed).saturating_sub(shown) { p.more { "Changed lines that are not shown here: " (more) } }
    }
}

pub(crate) fn hunk(change: &FileChange, hunk: &Hunk, layout: &DiffLayout) -> Markup {
    let (drawn, lines) =
        (hunk_lines(change, hunk, usize::MAX, &theme()), numbered_lines(hunk).collect::<Vec<_>>());
    let rows = if layout.has_columns {
        side_by_side(hunk)
    } else {
        (0..lines.len()).map(|at| [None, Some(at)]).collect()
    };
    let cells = |at: Option<usize>, is_left: bool| {
        let Some((at, line)) = at.map(|at| (at, lines[at])) else {
            return html! { span.number {} code.none {} };
        };
        let number = if is_left { line.old } else { line.new.or(line.old) }.unwrap_or_default();
        html! {
            span.number { ((layout.number)(line, number)) }
            @match (line.old, line.new) {
                (None, _) => ins { (spans(drawn[at].code())) },
                (_, None) => del { (spans(drawn[at].code())) },
                _ => code { (spans(drawn[at].code())) },
            }
        }
    };
    html! {
        div.diff.columns[layout.has_columns] {
            @for [left, right] in rows {
                @if layout.has_columns { (cells(left, true)) }
                (cells(right, false))
                @for at in left.filter(|_| left != right).into_iter().chain(right) {
                    @if let Some(below) = (layout.below)(lines[at]) { div.below { (below) } }
                }
            }
        }
    }
}

fn spans(line: &Line) -> Markup {
    html! {
        @for span in line.spans() {
            @match classes(span).as_str() {
                "" => (span.text()),
                classes => span class=(classes) { (span.text()) },
            }
        }
    }
}

fn classes(span: &Span) -> String {
    let (theme, style) = (theme(), span.style);
    let has = |wanted: Style| style.patch(wanted) == style;
    let kinds = [
        (theme.hidden, "unseen"),
        (theme.keyword, "keyword"),
        (theme.string, "string"),
        (theme.constant, "constant"),
        (theme.function, "function"),
        (theme.type_name, "type"),
        (theme.comment, "dim"),
    ];
    let kind = kinds.into_iter().find(|(style, _)| has(*style)).map(|(_, class)| class);
    kind.into_iter()
        .chain((has(theme.added_word) || has(theme.removed_word)).then_some("word"))
        .collect::<Vec<_>>()
        .join(" ")
}
