//! Calls that have ended. Only quiet successes are folded: a failure keeps its end, and a change its diff.

use std::time::Duration;

use nibiru_host::file;
use nibiru_host::file::{ChangeKind, FileChange};
use nibiru_protocol::{CheckRun, Content, Folders, Piece, ResultRecord, ToolKind};

use super::Detail;
use super::block::MARGIN;
use crate::text::{Line, Style, Theme, lines};
use crate::view::{Area, indent, last};
use crate::{format, markdown};

const SUCCESS_ROWS: usize = 4;
const FAILURE_ROWS: usize = 12;
const OWN_COMMAND_ROWS: usize = 100;
const SUBJECT_ROWS: usize = 3;
const DIFF_ROWS: usize = 60;
const NEW_FILE_ROWS: usize = 12;
/// How many of one call's changed files get a diff, and how many are named.
const DIFFS: usize = 5;
const NAMED_FILES: usize = 30;
/// A larger saved output is named, not shown.
const MAX_SAVED_BYTES: u64 = 4 << 20;

/// The screen shows a todo list in a place of its own.
pub(super) fn is_quiet(result: &ResultRecord, kind: ToolKind) -> bool {
    !result.is_error && !result.refused && matches!(kind, ToolKind::Read | ToolKind::Search | ToolKind::Todo)
}

/// A run of quiet calls, as "Read a, b · Grep c".
pub(super) fn lookups(pieces: &[Piece], area: &Area, roots: &Folders) -> Vec<Line> {
    let mut line = Line::default();
    let mut by_tool: Vec<(&str, Vec<String>)> = Vec::new();
    for piece in pieces {
        let Piece::Call(result, kind @ (ToolKind::Read | ToolKind::Search)) = piece else { continue };
        let subject = subject(*kind, &result.subject, roots);
        match by_tool.iter_mut().find(|(tool, _)| *tool == result.tool) {
            Some((_, subjects)) => subjects.push(subject),
            None => by_tool.push((&result.tool, vec![subject])),
        }
    }
    for (tool, mut subjects) in by_tool {
        subjects.dedup();
        let more = subjects.split_off(subjects.len().min(4)).len();
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        line.push(if line.is_empty() { "" } else { area.separator() }, area.theme.dim);
        line = line.with(tool, Style::PLAIN).with(format!(" {}{more}", subjects.join(", ")), area.theme.dim);
    }
    if line.is_empty() {
        return Vec::new();
    }
    line.wrap_indented(
        area.width,
        &Line::new(area.glyph("● ", "done: "), area.theme.dim),
        &Line::spaces(MARGIN),
    )
}

pub(super) fn ended(
    result: &ResultRecord,
    kind: ToolKind,
    area: &Area,
    detail: Detail,
    roots: &Folders,
) -> Vec<Line> {
    // Their output is for the model.
    let says_enough = kind.is_about_a_file()
        || matches!(kind, ToolKind::Load | ToolKind::StartPlan | ToolKind::Plan | ToolKind::Fetch);
    let rows = match (result.is_error || result.refused, says_enough) {
        (true, _) => FAILURE_ROWS,
        (false, true) => 0,
        (false, false) => SUCCESS_ROWS,
    };
    draw(result, &result.tool, kind, rows, area, detail, roots)
}

pub(super) fn own_command(result: &ResultRecord, area: &Area, detail: Detail, roots: &Folders) -> Vec<Line> {
    draw(result, "!", ToolKind::Command, OWN_COMMAND_ROWS, area, detail, roots)
}

pub(super) fn check(run: &CheckRun, area: &Area, detail: Detail, roots: &Folders) -> Vec<Line> {
    let result = ResultRecord {
        subject: run.command.clone(),
        content: vec![Content::text(&run.output)],
        is_error: !run.passed,
        summary: if run.passed { "passed" } else { "failed" }.to_owned(),
        duration_ms: u64::try_from(run.duration.as_millis()).unwrap_or(u64::MAX),
        ..ResultRecord::default()
    };
    draw(&result, "Check", ToolKind::Command, if run.passed { 0 } else { FAILURE_ROWS }, area, detail, roots)
}

fn draw(
    result: &ResultRecord,
    name: &str,
    kind: ToolKind,
    most: usize,
    area: &Area,
    detail: Detail,
    roots: &Folders,
) -> Vec<Line> {
    let theme = &area.theme;
    let (mark, style) = match result {
        ResultRecord { refused: true, .. } => (area.glyph("⊘ ", "refused: "), theme.warning),
        ResultRecord { is_error: true, .. } => (area.glyph("✗ ", "failed: "), theme.error),
        _ => (area.glyph("● ", "done: "), theme.success),
    };
    let text = output(result, kind, detail);
    let (exit, text) = match text.split_once('\n').unwrap_or((&text, "")) {
        (first, rest) if result.is_error && first.starts_with("Exit code ") => {
            (first.replace("Exit code", "exit"), rest)
        }
        // The summary of a failure is its first line, which follows.
        _ if result.is_error && !text.is_empty() => ("failed".into(), text.as_str()),
        _ => (result.summary.clone(), text.as_str()),
    };
    let own_change = matches!(result.changes.as_slice(), [_] if kind.is_about_a_file());
    let mut facts = match result {
        ResultRecord { refused: true, .. } => Line::new("not run", style),
        ResultRecord { is_error: true, .. } => Line::new(exit, style),
        _ if own_change => change_counts(&result.changes, theme),
        _ => Line::new(exit, theme.dim),
    };
    if result.duration_ms >= 100 && !result.refused {
        facts.push(if facts.is_empty() { "" } else { area.separator() }, theme.dim);
        facts.push(format::duration(Duration::from_millis(result.duration_ms)), theme.dim);
    }
    let subject = subject(kind, &result.subject, roots);
    let mut rows = title(&Line::new(mark, style), name, &subject, &facts, area, detail);
    let most = if detail == Detail::Full && !own_change { usize::MAX } else { most };
    rows.extend(ending(text, most, if result.is_error { Style::PLAIN } else { theme.dim }, area));
    if let Some(saved) = result.saved.as_ref().filter(|_| detail == Detail::Full) {
        rows.extend(area.paragraph(MARGIN, &format!("saved in {}", roots.show(saved)), theme.dim));
    }
    // A plan is printed whole when it is put to the user.
    let is_plan = own_change
        && result.changes[0].path.starts_with(&roots.nibiru_home)
        && result.changes[0].path.ends_with("plan.md");
    if !is_plan || detail == Detail::Full {
        rows.extend(changes(&result.changes, !own_change, area, detail, roots));
    }
    rows
}

/// The mark, the tool, its subject, and `facts` behind them.
pub(super) fn title(
    mark: &Line,
    name: &str,
    subject: &str,
    facts: &Line,
    area: &Area,
    detail: Detail,
) -> Vec<Line> {
    let margin = Line::spaces(MARGIN);
    let (mut rows, mut lead) = (Vec::new(), mark.clone());
    let mut subject = subject.lines().map(|line| Line::reveal(line, Style::PLAIN, &area.theme));
    let first =
        Line::new(name, area.theme.strong).with(" ", Style::PLAIN).then(&subject.next().unwrap_or_default());
    let most = if detail == Detail::Full { usize::MAX } else { SUBJECT_ROWS };
    for line in std::iter::once(first).chain(subject).take(most.saturating_add(1)) {
        rows.extend(line.trim_end().wrap_indented(
            area.width,
            &std::mem::replace(&mut lead, margin.clone()),
            &margin,
        ));
    }
    let cut = rows.len() > most;
    rows.truncate(most);
    let mut end = rows.pop().unwrap_or_default();
    if cut {
        end = end.with(" …", area.theme.dim).truncate(area.width);
    }
    if facts.is_empty() {
        rows.push(end);
    } else if end.width() + 2 + facts.width() <= area.width {
        rows.push(end.with("  ", Style::PLAIN).then(facts));
    } else {
        rows.push(end);
        rows.extend(facts.wrap_indented(area.width, &margin, &margin));
    }
    rows
}

/// The last `most` rows of some output, below a count of the lines left out.
pub(super) fn ending(text: &str, most: usize, style: Style, area: &Area) -> Vec<Line> {
    let all: Vec<&str> = text.trim_end().trim_start_matches('\n').lines().collect();
    let bar = Line::new(area.glyph("  │ ", "  "), area.theme.dim);
    let (mut rows, mut whole) = (Vec::new(), 0);
    for line in all.iter().rev().take(most) {
        let line = lines(line, style).pop().unwrap_or_default();
        let wrapped = line.wrap_code(area.width, &bar, &bar, &area.theme);
        let fits = rows.len() + wrapped.len() <= most;
        if fits || rows.is_empty() {
            rows.extend(last(most, wrapped).into_iter().rev());
        }
        if !fits {
            break;
        }
        whole += 1;
    }
    if whole < all.len() && most > 0 {
        let note = format!("… {} (ctrl+o)", format::count(all.len() - whole, "more line"));
        rows.push(bar.with(note, area.theme.dim).truncate(area.width));
    }
    rows.reverse();
    rows
}

fn output(result: &ResultRecord, kind: ToolKind, detail: Detail) -> String {
    let saved = result.saved.as_ref().filter(|_| detail == Detail::Full);
    saved
        .and_then(|path| file::read_text(path, MAX_SAVED_BYTES).ok())
        .unwrap_or_else(|| result.text_for_user(kind))
}

fn changes(changes: &[FileChange], named: bool, area: &Area, detail: Detail, roots: &Folders) -> Vec<Line> {
    let (mut rows, margin, brief) = (Vec::new(), Line::spaces(MARGIN), detail == Detail::Brief);
    let shown = if brief { changes.len().min(NAMED_FILES) } else { changes.len() };
    for (index, change) in changes[..shown].iter().enumerate() {
        let (verb, most) = match change.kind {
            ChangeKind::Created => ("created", NEW_FILE_ROWS),
            ChangeKind::Modified => ("changed", DIFF_ROWS),
            ChangeKind::Deleted => ("deleted", 0),
        };
        if named {
            let name = Line::plain(format!("{verb} {}  ", roots.show(&change.path)));
            let counts = change_counts(std::slice::from_ref(change), &area.theme);
            rows.extend(name.then(&counts).wrap_indented(area.width, &margin, &margin));
        }
        if !brief || (index < DIFFS && most > 0) {
            let most = if brief { most } else { usize::MAX };
            rows.extend(indent(MARGIN, markdown::diff(change, area.inside(MARGIN), &area.theme, most)));
        }
    }
    if shown < changes.len() {
        let note = format!("… {} (ctrl+o)", format::count(changes.len() - shown, "more file"));
        rows.extend(area.paragraph(MARGIN, &note, area.theme.dim));
    }
    rows
}

/// "+3 -1".
pub(crate) fn change_counts(changes: &[FileChange], theme: &Theme) -> Line {
    let sum = |count: fn(&FileChange) -> usize| changes.iter().map(count).sum::<usize>();
    Line::new(format!("+{}", sum(|change| change.added)), theme.success)
        .with(format!(" -{}", sum(|change| change.removed)), theme.error)
}

pub(super) fn subject(kind: ToolKind, subject: &str, roots: &Folders) -> String {
    if kind.is_about_a_file() { roots.show(subject) } else { subject.to_owned() }
}
