//! `/context`: a picture of what fills the model's window.

use nibiru_protocol::{ContextReport, Query, Report};

use crate::format::{percent, tokens};
use crate::text::{Line, Style, width};
use crate::ui::Ui;
use crate::view::Area;

const MAX_BAR_COLUMNS: usize = 60;
/// Neighbours differ in texture too, for terminals without colour.
const TEXTURES: [&str; 3] = ["█", "▓", "▒"];

pub(crate) fn open(ui: &mut Ui, _: &str) {
    ui.query(Query::Context, |ui, report| {
        if let Report::Context(report) = report {
            ui.print(move |area| draw(&report, area));
        }
    });
}

struct Part<'a> {
    name: &'a str,
    tokens: u64,
    swatch: Line,
}

fn draw(report: &ContextReport, area: &Area) -> Vec<Line> {
    let (theme, window) = (&area.theme, report.window);
    let colours = [theme.function, theme.keyword, theme.accent, theme.constant, theme.string];
    let filled = report.categories.iter().filter(|category| category.tokens > 0).enumerate();
    let part = |name, tokens, swatch: &str, style| Part { name, tokens, swatch: Line::new(swatch, style) };
    let mut parts: Vec<Part> = filled
        .map(|(n, it)| part(&it.name, it.tokens, TEXTURES[n % TEXTURES.len()], colours[n % colours.len()]))
        .collect();
    parts.push(part("Free", report.compacts_at.min(window).saturating_sub(report.used), "░", theme.dim));
    parts.push(part(
        "Kept for compacting",
        window.saturating_sub(report.compacts_at.max(report.used)),
        "·",
        theme.dim,
    ));

    let (used, share) = (tokens(report.used), percent(report.used, window));
    let mut lines = area.heading(&format!("Context: {used} of {} tokens, {share}%", tokens(window)));
    lines.extend(area.paragraph(2, &report.model, theme.dim));
    lines.extend(
        (!theme.plain).then(|| Line::spaces(2).then(&bar(&parts, area.inside(2).min(MAX_BAR_COLUMNS)))),
    );
    let names =
        parts.iter().map(|part| part.name).chain(report.largest.iter().map(|item| item.name.as_str()));
    let column = names.map(width).max().unwrap_or(0).min(area.inside(16));
    let row = |swatch: &Line, name: &str, count: u64| {
        let lead = Line::spaces(2).then(swatch).pad(4, Style::PLAIN);
        let name = Line::plain(name).truncate(column).pad(column, Style::PLAIN);
        let line = lead.then(&name).with(format!("{:>7}", tokens(count)), Style::PLAIN);
        line.with(format!("{:>4}%", percent(count, window)), theme.dim).truncate(area.width)
    };
    let none = Line::default();
    lines.extend(
        parts.iter().map(|part| row(if theme.plain { &none } else { &part.swatch }, part.name, part.tokens)),
    );
    if !report.largest.is_empty() {
        lines.extend([none.clone(), Line::new("  Largest items", theme.strong).truncate(area.width)]);
        lines.extend(report.largest.iter().map(|item| row(&none, &item.name, item.tokens)));
    }
    if let Some(rate) = report.cache_hit_rate {
        lines.push(none);
        lines.extend(area.paragraph(
            2,
            &format!("{:.0}% of the input came from the cache.", rate * 100.0),
            theme.dim,
        ));
    }
    lines
}

/// Each part that holds anything gets at least one column.
fn bar(parts: &[Part], columns: usize) -> Line {
    let parts: Vec<&Part> = parts.iter().filter(|part| part.tokens > 0).collect();
    let total: u64 = parts.iter().map(|part| part.tokens).sum();
    let shared = columns.saturating_sub(parts.len()) as u64;
    let (mut bar, mut so_far) = (Line::default(), 0);
    for (index, part) in parts.iter().enumerate().take(columns) {
        so_far += part.tokens;
        let end = index + 1 + (so_far.saturating_mul(shared) / total) as usize;
        (bar.width()..end).for_each(|_| bar.append(&part.swatch));
    }
    bar
}
