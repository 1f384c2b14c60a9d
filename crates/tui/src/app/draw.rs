//! One frame: what has settled, and below it the live rows.

use std::io;
use std::time::{Duration, Instant};

use nibiru_protocol::TaskState;

use super::{App, footer};
use crate::text::{Line, Palette, Theme};
use crate::transcript::{Detail, checklist};
use crate::view::{Area, View, last};
use crate::{screens, status_line};

const QUESTION_WAITS: &str = "  The agent is waiting for your answer.";
const WATCH_INTERVAL: Duration = Duration::from_millis(500);
const COMPLETION_ROWS: usize = 8;
const TODO_ROWS: usize = 7;
const QUEUED_ROWS: usize = 4;

impl App {
    pub(super) fn draw(&mut self) -> io::Result<()> {
        let area = self.area();
        self.last_frame = Instant::now();
        self.next_frame = None;
        self.close_finished();
        self.terminal.set_title(super::title::of(&self.ui))?;
        self.again.take_if(|again| again.until <= self.last_frame);
        if let Some(screen) = self.screens.last_mut().filter(|screen| screen.is_full_screen()) {
            let mut view = screen.view(&self.ui, &area);
            if let (Some(title), 1..) = (view.lines.first_mut(), self.asks.len()) {
                title.push(QUESTION_WAITS, area.theme.warning);
            }
            // A background command writes to a file, and sends no events.
            let runs = self.ui.session.tasks.iter().any(|task| task.state == TaskState::Running);
            self.wake_at(runs.then(|| self.last_frame + WATCH_INTERVAL));
            return self.terminal.draw_full_screen(view);
        }
        let settled = self.take_settled(&area);
        // One row less than the screen, so that the live rows never scroll out of reach.
        let live = self.live(&Area { height: area.height.saturating_sub(1).max(1), ..area });
        self.terminal.draw(settled, live)
    }

    pub(super) fn area(&mut self) -> Area {
        let size = self.terminal.measure();
        self.ui.columns = size.columns;
        let palette = match self.ui.session.preferences.theme.as_deref().unwrap_or_default() {
            name if name.starts_with("light") => Some(Palette::Light),
            name if name.starts_with("dark") => Some(Palette::Dark),
            _ => self.palette,
        };
        let theme = if self.plain { Theme::plain() } else { Theme::from_env(&self.ui.env, palette) };
        Area { width: size.columns, height: size.rows, theme, focused: true }
    }

    pub(super) fn take_settled(&mut self, area: &Area) -> Vec<Line> {
        let detail = if self.ui.session.preferences.verbose { Detail::Full } else { Detail::Brief };
        self.printer.take_settled(self.ui.chat(), area, detail)
    }

    pub(super) fn close_finished(&mut self) {
        self.asks.drop_settled(&self.ui);
        self.screens.retain(|screen| !screen.is_over(&self.ui));
    }

    /// What takes keys comes first. The agent's work gets the rows that are left, and loses its top.
    fn live(&mut self, area: &Area) -> View {
        let below_gap = Area { height: area.height.saturating_sub(1), ..*area };
        let (mut work, controls) = if let Some(screen) = self.screens.last_mut() {
            let waits = (self.asks.len() > 0).then(|| Line::new(QUESTION_WAITS, area.theme.warning));
            (Vec::from_iter(waits), screen.view(&self.ui, &below_gap))
        } else if self.asks.len() > 0 {
            (Vec::new(), self.question(&below_gap))
        } else {
            (self.progress(area), self.prompt(&below_gap))
        };
        // A screen reader would speak each half-written line, and then the whole of it again.
        if !area.theme.plain {
            work.splice(
                ..0,
                self.printer
                    .unsettled(self.ui.chat(), area)
                    .into_iter()
                    .chain(self.ui.chat().running_calls(area)),
            );
        }
        self.wake_at(self.again.as_ref().map(|again| again.until));
        let mut view =
            View { lines: last(below_gap.height.saturating_sub(controls.lines.len()), work), caret: None };
        view.gap();
        view.append(controls);
        view
    }

    fn progress(&mut self, area: &Area) -> Vec<Line> {
        self.wake_at(self.ui.chat().next_tick().filter(|_| !area.theme.plain));
        let (ui, theme) = (&self.ui, &area.theme);
        let mut rows = ui.chat().spinner(area);
        let todos = checklist(&ui.session.chat.todos, TODO_ROWS, area);
        if self.shows_todos && !todos.is_empty() {
            rows.extend(rows.is_empty().then(Line::default));
            rows.extend(todos);
        }
        let is_waiting =
            |command: &&String| ui.session.chat.running().iter().all(|call| call.subject != **command);
        let commands =
            ui.session.own_commands.iter().skip(usize::from(!ui.session.chat.is_busy())).filter(is_waiting);
        rows.extend(
            commands.map(|command| Line::new(format!("  !{command} is waiting its turn"), theme.dim)),
        );
        if !ui.session.chat.is_busy() {
            rows.extend(
                ui.session
                    .own_commands
                    .first()
                    .map(|command| Line::new(format!("  !{command} is running"), theme.dim)),
            );
        }
        rows.extend((ui.side_questions > 0).then(|| Line::new("  Answering your side question…", theme.dim)));
        if !ui.session.queue.is_empty() {
            rows.push(Line::default());
            let row = |text: &str| {
                Line::new(area.glyph("❯ ", "queued: "), theme.dim).with(text.replace('\n', " "), theme.dim)
            };
            rows.extend(last(
                QUEUED_ROWS,
                ui.session.queue.iter().map(|queued| row(&queued.shown)).collect(),
            ));
            if ui.session.chat.is_busy() {
                let waits = ui.session.queue.last().is_some_and(|queued| queued.is_after_turn);
                rows.extend(area.hints(&[
                    if waits { "waits until the turn ends" } else { "joins at the next step" },
                    "up to edit",
                    "esc to send now",
                ]));
            }
        }
        rows
    }

    fn question(&mut self, area: &Area) -> View {
        let has_draft = !self.ui.editor.is_empty();
        let due = self.asks.show(!has_draft);
        self.wake_at(due);
        let (focused, waiting) = (self.asks.focused().is_some(), self.asks.len() - 1);
        let mut below = View::default();
        if waiting > 0 {
            below.extend(area.hints(&[&format!("{waiting} more after this one")]));
        }
        if has_draft && !focused {
            below.gap();
            self.draft(&mut below, 3, area);
            below.extend(area.paragraph(
                2,
                "Keys go to your draft. Tab answers the question.",
                area.theme.warning,
            ));
        }
        let room = Area { height: area.height.saturating_sub(below.lines.len()), focused, ..*area };
        let mut view = self.asks.first().map(|ask| ask.view(&self.ui, &room)).unwrap_or_default();
        view.append(below);
        view
    }

    fn prompt(&mut self, area: &Area) -> View {
        let mut view = View::default();
        self.draft(&mut view, (area.height / 2).max(1), area);
        let room = area.height.saturating_sub(view.lines.len() + 1);
        let mut below = self.ui.completer.view(area.width, room.min(COMPLETION_ROWS), &area.theme);
        if self.shows_keys {
            below = screens::help::keys(&self.ui.keymap, area);
        } else if below.is_empty() {
            below = status_line::lines(&self.ui, area);
            let hint = self.again.as_ref().map(|again| again.hint.as_str());
            below.push(footer::line(&self.ui, hint, area));
        }
        view.gap();
        view.extend(Area { height: room, ..*area }.clip(below, ""));
        view
    }

    fn draft(&mut self, view: &mut View, rows: usize, area: &Area) {
        let mark = Line::new(area.glyph("❯ ", "> "), area.theme.accent.patch(area.theme.strong));
        view.input(&mark, self.ui.editor.view(area.inside(mark.width()), rows, &area.theme));
    }

    fn wake_at(&mut self, time: Option<Instant>) {
        self.next_frame = self.next_frame.into_iter().chain(time).min();
    }
}
