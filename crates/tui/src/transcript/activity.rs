//! What the agent is doing now: its running calls, a spinner, and its todo list.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use nibiru_protocol::{Activity, Todo, TodoStatus, ToolKind};

use super::block::MARGIN;
use super::{Chat, Detail, call};
use crate::format;
use crate::text::{Line, Style};
use crate::view::{Area, last};

const SPINNER: [&str; 10] = ["⠋ ", "⠙ ", "⠹ ", "⠸ ", "⠼ ", "⠴ ", "⠦ ", "⠧ ", "⠇ ", "⠏ "];
const TICK: Duration = Duration::from_millis(120);
const OUTPUT_ROWS: usize = 5;
const SHOWN_CALLS: usize = 6;

impl Chat<'_> {
    pub(crate) fn running_calls(&self, area: &Area) -> Vec<Line> {
        let running = self.transcript.running();
        let mut rows = Vec::new();
        for call in running.iter().take(SHOWN_CALLS) {
            let seconds = format::since(call.started).as_secs();
            let time = if seconds == 0 { String::new() } else { format::whole_seconds(seconds) };
            let subagent = self.session.subagents.iter().find(|(who, _)| who.call_id == call.id);
            let mut facts = subagent.map(|(who, _)| self.session.subagent_facts(&who.id)).unwrap_or_default();
            facts.extend(Some(time).filter(|time| !time.is_empty()));
            let mark = Line::new(area.glyph("○ ", "running: "), area.theme.accent);
            let subject = call::subject(call.kind, &call.subject, self.folders);
            rows.push(Line::default());
            rows.extend(call::title(
                &mark,
                if call.id.starts_with(nibiru_protocol::ResultRecord::OWN_COMMAND) {
                    "!"
                } else {
                    &call.tool
                },
                &subject,
                &Line::new(facts.join(area.separator()), area.theme.dim),
                area,
                Detail::Brief,
            ));
            let most = (OUTPUT_ROWS / running.len()).max(1);
            let tail = subagent.map_or_else(
                || call.tail.clone(),
                |(_, transcript)| Self { transcript, ..*self }.latest_step(),
            );
            rows.extend(last(most, call::ending(&tail, most, area.theme.dim, area)));
        }
        if running.len() > SHOWN_CALLS {
            rows.extend(area.hints(&[&format!("and {} more", running.len() - SHOWN_CALLS)]));
        }
        rows
    }

    /// Empty between turns.
    pub(crate) fn spinner(&self, area: &Area) -> Vec<Line> {
        let Some(turn) = &self.transcript.turn else { return Vec::new() };
        let (theme, elapsed) = (&area.theme, format::since(turn.started));
        let mut rows = vec![Line::default()];
        if let Activity::Retrying { error, .. } = &turn.activity {
            rows.extend(area.paragraph(MARGIN, error, theme.warning).into_iter().take(3));
        }
        if theme.plain {
            rows.push(Line::plain("working; escape interrupts"));
            return rows;
        }
        let has_command = turn
            .running
            .iter()
            .any(|call| call.kind == ToolKind::Command && format::since(call.started).as_secs() > 1);
        let background = if has_command { " · ctrl+b to background" } else { "" };
        let frame = (elapsed.as_millis() / TICK.as_millis()) as usize % SPINNER.len();
        let label = Line::plain(self.doing()).truncate(area.inside(12));
        let time = format!("  {} · esc to interrupt{background}", format::whole_seconds(elapsed.as_secs()));
        rows.push(Line::new(SPINNER[frame], theme.accent).then(&label).with(time, theme.dim));
        rows
    }

    /// When the spinner moves next.
    pub(crate) fn next_tick(&self) -> Option<Instant> {
        let into_tick = format::since(self.transcript.turn.as_ref()?.started).as_micros() % TICK.as_micros();
        Some(Instant::now() + TICK - Duration::from_micros(into_tick as u64))
    }

    /// The newest running call, or else [`Self::doing`].
    fn latest_step(&self) -> String {
        match self.transcript.turn.as_ref().and_then(|turn| turn.running.last()) {
            Some(call) => format!("{} {}", call.tool, call::subject(call.kind, &call.subject, self.folders)),
            None => self.doing(),
        }
    }

    fn doing(&self) -> String {
        match self.transcript.turn.as_ref().map_or(&Activity::Working, |turn| &turn.activity) {
            Activity::Working => {
                let current = self.transcript.todos.iter().find(|todo| todo.status == TodoStatus::InProgress);
                current
                    .map(|todo| todo.active_form.as_str())
                    .filter(|form| !form.is_empty())
                    .unwrap_or("Working")
                    .into()
            }
            Activity::Thinking => "Thinking".into(),
            Activity::Calling(tool) => format!("Preparing {tool}"),
            Activity::Checking(command) => format!("Checking with {command}"),
            Activity::Hook(message) => message.clone(),
            Activity::Compacting => "Compacting".into(),
            Activity::Preparing { what, done, total } => {
                format!("{what} {}%", format::percent(*done, *total))
            }
            Activity::Retrying { attempt, max_attempts, until, .. } => {
                match until.duration_since(Timestamp::now()).as_secs_f64().ceil() as u64 {
                    0 => format!("Retry {attempt} of {max_attempts}"),
                    wait => format!("Retry {attempt} of {max_attempts} in {}", format::whole_seconds(wait)),
                }
            }
        }
    }
}

/// At most `most` items, from just before the first that is open. Empty once all are done.
pub(crate) fn checklist(todos: &[Todo], most: usize, area: &Area) -> Vec<Line> {
    let theme = &area.theme;
    let Some(open) = todos.iter().position(|todo| todo.status != TodoStatus::Completed) else {
        return Vec::new();
    };
    let first = open.saturating_sub(1).min(todos.len().saturating_sub(most));
    let row = |todo: &Todo| {
        let (mark, mark_style, style) = match todo.status {
            TodoStatus::Completed => (area.glyph("✓ ", "done: "), theme.success, theme.dim),
            TodoStatus::InProgress => (area.glyph("▸ ", "now: "), theme.accent, theme.strong),
            TodoStatus::Pending => (area.glyph("○ ", "to do: "), theme.dim, Style::PLAIN),
        };
        Line::spaces(MARGIN).with(mark, mark_style).with(&todo.content, style)
    };
    let mut rows: Vec<Line> = todos[first..].iter().take(most).map(row).collect();
    if todos.len() > most {
        let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
        rows.extend(area.hints(&[&format!("{done} of {} done", todos.len())]));
    }
    rows
}
