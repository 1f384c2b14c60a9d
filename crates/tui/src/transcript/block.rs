//! The pieces of a transcript, kept as their source so that they can be laid out at any width.

use nibiru_protocol::{Compacted, Ending, Level, Notice, Piece, TaskInfo, TaskState, TurnReport};
use serde_json::Value;

use super::{Chat, call};
use crate::text::{Line, Style, lines};
use crate::view::{Area, hang, indent};
use crate::{format, markdown};

/// The columns that hold a block's mark.
pub(super) const MARGIN: usize = 2;
const PROMPT_LINES: usize = 12;
const PROMPT_BYTES: usize = 2000;

/// Lays something out for the room that it is given.
pub(crate) type Drawing = Box<dyn Fn(&Area) -> Vec<Line>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Quiet,
    Warning,
    Error,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Brief,
    Full,
}

/// Whether it is folded in with its neighbours: a thought, or a call that only looked and went well.
pub(super) fn is_minor(piece: &Piece, detail: Detail) -> bool {
    detail == Detail::Brief
        && match piece {
            Piece::Thinking(_) => true,
            Piece::Call(result, kind) => call::is_quiet(result, *kind),
            _ => false,
        }
}

impl Chat<'_> {
    pub(super) fn lines(&self, piece: &Piece, area: &Area, detail: Detail) -> Vec<Line> {
        let (theme, roots) = (&area.theme, self.folders);
        match piece {
            Piece::Prompt { text, folded, attached } => {
                let shown = folded.as_ref().filter(|_| detail == Detail::Brief).unwrap_or(text);
                let mut rows = prompt(shown, area, detail);
                for path in attached {
                    rows.extend(area.paragraph(MARGIN, &format!("attached {}", roots.show(path)), theme.dim));
                }
                rows
            }
            Piece::Answer(text) => indent(MARGIN, markdown::render(text, area.inside(MARGIN), theme)),
            Piece::Thinking(text) => area.paragraph(MARGIN, text.trim(), theme.dim.patch(theme.emphasis)),
            Piece::Call(result, kind) => call::ended(result, *kind, area, detail, roots),
            Piece::Shell(result) => call::own_command(result, area, detail, roots),
            Piece::Check(run) => call::check(run, area, detail, roots),
            Piece::Compacted(compacted) => compaction(compacted, area, detail),
            Piece::Closing(report) => closing(report, area),
            Piece::TaskEnded(task) => task_ended(task, area),
            // The explanation comes last, so that a long body does not push it off the screen.
            Piece::Step { title, explanation, json } => {
                [area.heading(title), json_lines(json, area), area.paragraph(2, explanation, Style::PLAIN)]
                    .concat()
            }
            Piece::Notice(Notice { level: Level::Info, text }) => note(Tone::Quiet, text, area),
            Piece::Notice(Notice { level: Level::Warning, text }) => note(Tone::Warning, text, area),
            Piece::Local(index) => self.drawings.get(*index).map_or_else(Vec::new, |draw| draw(area)),
        }
    }
}

fn task_ended(task: &TaskInfo, area: &Area) -> Vec<Line> {
    let (tone, ending) = match task.state {
        TaskState::Running | TaskState::Completed => (Tone::Quiet, "has finished"),
        TaskState::Stopped => (Tone::Quiet, "was stopped"),
        TaskState::Failed => (Tone::Error, "has failed; /tasks shows its output"),
    };
    let kind =
        task.agent_type.as_ref().map_or("Background command".into(), |name| format!("Subagent {name}"));
    note(tone, &format!("{kind} \"{}\" {ending}.", task.description), area)
}

pub(crate) fn json_lines(json: &Value, area: &Area) -> Vec<Line> {
    let wrap = |line: &Line| {
        let depth = line.text().bytes().take_while(|byte| *byte == b' ').count();
        line.wrap_indented(area.width, &Line::spaces(2), &Line::spaces((depth + 4).min(area.width / 2)))
    };
    markdown::highlight(&format!("{json:#}"), "json", &area.theme).iter().flat_map(wrap).collect()
}

fn prompt(text: &str, area: &Area, detail: Detail) -> Vec<Line> {
    let mut shown = text;
    if detail == Detail::Brief {
        let end = text.match_indices('\n').nth(PROMPT_LINES - 1).map_or(text.len(), |(at, _)| at);
        shown = &text[..text.floor_char_boundary(end.min(PROMPT_BYTES))];
    }
    let mark = Line::new(area.glyph("❯ ", "you: "), area.theme.accent);
    let wrap = |line: &Line| line.wrap(area.inside(mark.width()));
    let mut rows: Vec<Line> = lines(shown, area.theme.user).iter().flat_map(wrap).collect();
    if let more @ 1.. = text[shown.len()..].trim().lines().count() {
        rows.extend(wrap(&Line::new(format!("… {}", format::count(more, "more line")), area.theme.dim)));
    }
    hang(&mark, rows)
}

pub(crate) fn note(tone: Tone, text: &str, area: &Area) -> Vec<Line> {
    let (mark, style) = match tone {
        Tone::Quiet => ("  ", area.theme.dim),
        Tone::Warning => (area.glyph("! ", "warning: "), area.theme.warning),
        Tone::Error => (area.glyph("✗ ", "error: "), area.theme.error),
    };
    let mark = Line::new(mark, style);
    hang(&mark, Area { width: area.inside(mark.width()), ..*area }.paragraph(0, text, style))
}

fn compaction(compacted: &Compacted, area: &Area, detail: Detail) -> Vec<Line> {
    let what = if compacted.summary.is_some() { "Compacted" } else { "Set old output aside" };
    let (before, after) = (format::tokens(compacted.tokens_before), format::tokens(compacted.tokens_after));
    let mut rows = area.heading(&format!("{what}: {before} {} {after} tokens", area.glyph("→", "to")));
    match (&compacted.summary, detail) {
        (Some(summary), Detail::Full) => {
            rows.extend(indent(MARGIN, markdown::render(summary, area.inside(MARGIN), &area.theme)));
        }
        (Some(_), Detail::Brief) => rows.extend(area.hints(&["ctrl+o shows the summary"])),
        (None, _) => {}
    }
    rows
}

/// How a turn ended, and its facts.
fn closing(report: &TurnReport, area: &Area) -> Vec<Line> {
    let theme = &area.theme;
    let tone = if report.ending == Ending::Interrupted { Tone::Warning } else { Tone::Error };
    let mut rows = report.ending.describe().map_or_else(Vec::new, |text| note(tone, &text, area));
    if report.steps == 0 {
        return rows;
    }
    let mut facts = Vec::new();
    if !report.changes.is_empty() {
        let files = Line::new(format!("{} ", format::count(report.changes.len(), "file")), theme.dim);
        facts.push(files.then(&call::change_counts(&report.changes, theme)));
    }
    if let Some(check) = &report.last_check {
        let (word, style) = if check.passed { (" passed", theme.success) } else { (" failed", theme.error) };
        facts.push(
            Line::new(check.command.lines().next().unwrap_or_default(), style).truncate(32).with(word, style),
        );
    }
    if report.unchecked {
        facts.push(Line::new("nothing run since the edit", theme.warning));
    }
    facts.push(Line::new(format::duration(report.duration), theme.dim));
    if report.cost_usd > 0.0 {
        facts.push(Line::new(format::cost(report.cost_usd), theme.dim));
    }
    let joined = facts.into_iter().reduce(|all, fact| all.with(area.separator(), theme.dim).then(&fact));
    let mark = Line::new(area.glyph("─ ", "turn: "), theme.dim);
    rows.extend(joined.unwrap_or_default().wrap_indented(area.width, &mark, &Line::new("  ", Style::PLAIN)));
    rows
}
