//! The output of the user's `statusLine` command, and when the server should run that again.

use std::time::{Duration, Instant};

use nibiru_protocol::RequestError;
use nibiru_protocol::request::RunStatusLine;

use crate::terminal::Size;
use crate::text::{Line, parse_ansi};
use crate::ui::Ui;
use crate::view::{Area, indent};

const DEBOUNCE: Duration = Duration::from_millis(300);
const MAX_ROWS: usize = 5;

#[derive(Default)]
pub(crate) struct StatusLine {
    pub(crate) due: Option<Instant>,
    /// The output, or why there is none.
    shown: Option<Result<String, RequestError>>,
}

/// The status has changed.
pub(crate) fn schedule(ui: &mut Ui) {
    let wait = if ui.status_line.shown.is_some() { DEBOUNCE } else { Duration::ZERO };
    ui.status_line.due = ui.session.preferences.status_line.is_some().then(|| Instant::now() + wait);
}

pub(crate) fn run(ui: &mut Ui, size: Size) {
    ui.status_line.due = None;
    let request = RunStatusLine {
        columns: size.columns,
        rows: size.rows,
        vim_mode: ui.editor.vim_mode().map(String::from),
    };
    ui.request_in_background(request, |ui, outcome| {
        if outcome != Err(RequestError::Cancelled) {
            let interval = ui.session.preferences.status_line.as_ref().and_then(|setting| setting.interval);
            ui.status_line.shown = Some(outcome);
            ui.status_line.due = ui.status_line.due.or(interval.map(|interval| Instant::now() + interval));
        }
    });
}

pub(crate) fn lines(ui: &Ui, area: &Area) -> Vec<Line> {
    let (Some(setting), Some(shown)) = (&ui.session.preferences.status_line, &ui.status_line.shown) else {
        return Vec::new();
    };
    let mut lines = match shown {
        Ok(output) => parse_ansi(output, &area.theme),
        Err(problem) => vec![Line::new(format!("statusLine failed: {problem}"), area.theme.warning)],
    };
    lines.truncate(MAX_ROWS);
    indent(2 + setting.padding.min(area.width), lines)
}
