//! The bytes that turn one frame into the next. It does no I/O.
//!
//! Settled lines go into the terminal's own scrollback by plain newlines and are then forgotten.
//! Only the live rows below them are remembered and compared. Every move is relative, and nothing
//! above the first live row is ever touched: no scroll region, no clearing, no cursor home.

use std::fmt::Write;

use crate::text::{Line, Span, cells};
use crate::view::View;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) columns: usize,
    pub(crate) rows: usize,
}

#[derive(Default)]
pub(super) struct Renderer {
    /// The live rows on the screen. None before the first frame and after an erase.
    rows: Vec<Line>,
    /// The cursor's place among them.
    row: usize,
    /// `None` where terminals differ, as after the last column.
    column: Option<usize>,
    cursor_shown: Option<bool>,
    out: String,
}

impl Renderer {
    /// A settled line that is too wide is left to the terminal to fold. `live` is cut to the size.
    pub(super) fn draw(&mut self, mut settled: Vec<Line>, live: View, size: Size) -> String {
        if let Some(last) = settled.iter().rposition(|line| line.width() > size.columns) {
            self.out = self.erase(None);
            for line in settled.drain(..=last) {
                line.encode(&mut self.out);
                self.out.push_str("\r\n");
            }
        }
        let (live, caret) = fit(live, size);
        let first_live = settled.len();
        let mut target = settled;
        target.extend(live);
        let rest = caret.unwrap_or((target.len() - first_live - 1, 0));
        let is_echo = first_live == 0
            && !self.rows.is_empty()
            && rest.0 == self.row
            && target.len() == self.rows.len()
            && target
                .iter()
                .zip(&self.rows)
                .enumerate()
                .all(|(row, (new, old))| row == self.row || new == old);

        if self.rows.is_empty() {
            self.erase_from_here();
            self.rows.push(Line::default());
        }
        if target.len() <= size.rows {
            self.push_down_unchanged_end(&target);
        }
        self.write_rows(&target, size.columns);
        self.move_to(first_live + rest.0, rest.1);
        self.row -= first_live;
        self.rows = target.split_off(first_live);
        self.frame(is_echo, caret.is_some())
    }

    /// Erases the live rows and leaves the cursor where they began. `rewrapped_to` is the new width
    /// when the terminal has just folded the rows to it.
    pub(super) fn erase(&mut self, rewrapped_to: Option<usize>) -> String {
        if let (Some(columns), Some(current)) = (rewrapped_to, self.rows.get(self.row)) {
            let above = self.rows[..self.row].iter().map(|line| fold(line, usize::MAX, columns) + 1);
            self.row = above.sum::<usize>() + fold(current, self.column.unwrap_or(0), columns);
        }
        self.column = None;
        self.move_to(0, 0);
        self.erase_from_here();
        self.rows.clear();
        std::mem::take(&mut self.out)
    }

    /// Something else has shown or hidden the cursor.
    pub(super) fn forget_cursor(&mut self) {
        self.cursor_shown = None;
    }

    /// Erasing below starts in the second column: from the top left corner, tmux and others take it
    /// for a clear and copy the screen into the scrollback.
    fn erase_from_here(&mut self) {
        self.out.push_str("\r\x1b[2K\x1b[C\x1b[J\r");
        self.column = Some(0);
    }

    /// When rows are added above an unchanged prompt and footer, moves those down without resending them.
    fn push_down_unchanged_end(&mut self, target: &[Line]) {
        let added = target.len().saturating_sub(self.rows.len());
        let pairs = self.rows.iter().rev().zip(target.iter().rev());
        let kept = pairs.take_while(|(old, new)| old == new).count();
        if added == 0 || kept < 2 {
            return;
        }
        let at = self.rows.len() - kept;
        self.move_to(target.len() - 1, 0);
        self.move_to(at, 0);
        let _ = write!(self.out, "\x1b[{added}L");
        self.rows.splice(at..at, vec![Line::default(); added]);
    }

    fn write_rows(&mut self, target: &[Line], columns: usize) {
        let (shown, blank) = (std::mem::take(&mut self.rows), Line::default());
        for (row, new) in target.iter().enumerate() {
            let old = shown.get(row).unwrap_or(&blank);
            if new != old {
                self.write_row(row, old, new, columns);
            }
        }
        if shown.len() > target.len() {
            self.move_to(target.len(), 0);
            self.out.push_str("\x1b[J");
        } else if shown.len() < target.len() {
            // Blank rows at the end must exist too.
            self.move_to(target.len() - 1, self.column.unwrap_or(0));
        }
    }

    fn write_row(&mut self, row: usize, old: &Line, new: &Line, columns: usize) {
        let (width, steady) = (new.width(), is_steady(new));
        if steady && is_steady(old) && width >= old.width() {
            let changed = changed_end(old, new);
            self.move_to(row, width - changed.width());
            changed.encode(&mut self.out);
        } else {
            // The whole row, since tmux rewraps a partly erased row at its former length.
            self.move_to(row, 0);
            self.out.push_str(if steady { "\x1b[2K" } else { "\x1b[2K\x1b[?7l" });
            new.encode(&mut self.out);
            self.out.push_str(if steady { "" } else { "\x1b[?7h" });
        }
        self.column = (steady && width < columns).then_some(width);
    }

    /// Moves down by line feeds, which scroll when they must.
    fn move_to(&mut self, row: usize, column: usize) {
        if self.column != Some(column) && (column == 0 || self.column.is_none()) {
            self.out.push('\r');
            self.column = Some(0);
        }
        if row < self.row {
            let _ = write!(self.out, "\x1b[{}A", self.row - row);
        }
        self.out.extend(std::iter::repeat_n('\n', row.saturating_sub(self.row)));
        if self.column != Some(column) {
            let _ = write!(self.out, "\x1b[{}G", column + 1);
        }
        (self.row, self.column) = (row, Some(column));
    }

    /// A change within the caret's row goes out bare. Any other is one synchronized update, with the
    /// cursor hidden for terminals that have no such thing.
    fn frame(&mut self, is_echo: bool, show_cursor: bool) -> String {
        let body = std::mem::take(&mut self.out);
        let was_shown = self.cursor_shown.replace(show_cursor);
        if was_shown == Some(show_cursor) && is_echo {
            return body;
        }
        let hide = if was_shown == Some(false) { "" } else { "\x1b[?25l" };
        let show = if show_cursor { "\x1b[?25h" } else { "" };
        format!("\x1b[?2026h{hide}{body}{show}\x1b[?2026l")
    }
}

/// At least one row, and no more than fit. Rows are dropped from the top, but never the caret's.
fn fit(view: View, size: Size) -> (Vec<Line>, Option<(usize, usize)>) {
    let excess = view.lines.len().saturating_sub(size.rows);
    let skip = view.caret.map_or(excess, |(row, _)| excess.min(row));
    let rows = view.lines.into_iter().skip(skip).take(size.rows);
    let mut rows: Vec<Line> = rows.map(|line| line.truncate(size.columns)).collect();
    rows.resize(rows.len().max(1), Line::default());
    let inside =
        |(row, column): (usize, usize)| ((row - skip).min(rows.len() - 1), column.min(size.columns - 1));
    let caret = view.caret.map(inside);
    (rows, caret)
}

/// The row that holds `column` of `line`, once a terminal has folded the line to `columns`.
fn fold(line: &Line, column: usize, columns: usize) -> usize {
    let (mut row, mut used, mut passed) = (0, 0, 0);
    for (_, width) in line.spans().iter().flat_map(|span| cells(span.text())) {
        if passed > column {
            break;
        }
        if used + width > columns {
            (row, used) = (row + 1, 0);
        }
        used += width;
        passed += width;
    }
    row
}

/// Whether all terminals agree on the line's width. They differ over emoji and joined characters.
fn is_steady(line: &Line) -> bool {
    let steady = |cell: &str| cell.chars().count() == 1 && cell.len() < 4;
    line.spans().iter().all(|span| span.text().is_ascii() || cells(span.text()).all(|(cell, _)| steady(cell)))
}

/// `new` from the first cell in which it differs from `old`.
fn changed_end(old: &Line, new: &Line) -> Line {
    let same = old.spans().iter().zip(new.spans()).take_while(|(old, new)| old == new).count();
    let mut spans = new.spans()[same..].iter().peekable();
    let mut changed = Line::default();
    if let (Some(old), Some(&new)) = (old.spans().get(same), spans.peek())
        && [old, new].into_iter().all(|span| *span == Span::new(span.text(), new.style))
    {
        let pairs = old.text().chars().zip(new.text().chars());
        let shared: usize = pairs.take_while(|(old, new)| old == new).map(|(old, _)| old.len_utf8()).sum();
        changed.push(&new.text()[shared..], new.style);
        spans.next();
    }
    spans.for_each(|span| changed.push_span(span));
    changed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Style;

    const SIZE: Size = Size { columns: 12, rows: 8 };

    fn view(rows: &[&str], caret: Option<(usize, usize)>) -> View {
        View { lines: rows.iter().map(Line::plain).collect(), caret }
    }

    /// The scrollback and the screen.
    fn everything(terminal: &mut vt100::Parser) -> Vec<String> {
        let screen = terminal.screen_mut();
        screen.set_scrollback(usize::MAX);
        let mut rows = Vec::new();
        for back in (1..=screen.scrollback()).rev() {
            screen.set_scrollback(back);
            rows.extend(screen.rows(0, 100).take(1));
        }
        screen.set_scrollback(0);
        rows.extend(screen.rows(0, 100));
        rows
    }

    fn joined(rows: impl IntoIterator<Item = String>) -> String {
        rows.into_iter().map(|row| format!("{}\n", row.trim_end())).collect::<String>().trim_end().to_owned()
    }

    #[test]
    fn any_frames_leave_the_history_once_and_then_the_last_tail() {
        let mut random = fastrand::Rng::with_seed(18);
        let words = ["", "", "a", "ab", "abc 漢字", "twelve cells", "ab 漢", "x 🙂"];
        for _ in 0..300 {
            let mut terminal = vt100::Parser::new(8.try_into().unwrap(), 12.try_into().unwrap(), 1000);
            terminal.process(b"$ nibiru\r\n");
            let (mut renderer, mut history) = (Renderer::default(), vec!["$ nibiru".to_owned()]);
            for _ in 0..12 {
                let mut some = |most: usize| -> Vec<Line> {
                    let style = if random.bool() { Style::PLAIN } else { Style::PLAIN.bold() };
                    let count = random.usize(..=most) / random.usize(1..4);
                    (0..count).map(|_| Line::new(words[random.usize(..words.len())], style)).collect()
                };
                let (settled, mut live) = (some(10), some(5));
                live.extend([Line::plain("> draft"), Line::plain("footer"), Line::default()]);
                history.extend(settled.iter().map(Line::text));
                let expected = joined(history.iter().cloned().chain(live.iter().map(Line::text)));
                let caret = Some((live.len() - 3, 7));
                terminal.process(renderer.draw(settled, View { lines: live, caret }, SIZE).as_bytes());
                assert_eq!(joined(everything(&mut terminal)), expected);
                let (row, column) = terminal.screen().cursor_position();
                assert_eq!(terminal.screen().contents_between(row, 0, row, column), "> draft");
            }
        }
    }

    #[test]
    fn a_typed_key_costs_itself_and_an_unchanged_frame_nothing() {
        let mut renderer = Renderer::default();
        renderer.draw(Vec::new(), view(&["> a", "footer"], Some((0, 3))), SIZE);
        assert_eq!(renderer.draw(Vec::new(), view(&["> ab", "footer"], Some((0, 4))), SIZE), "b");
        assert_eq!(renderer.draw(Vec::new(), view(&["> ab", "footer"], Some((0, 4))), SIZE), "");
        let frame = renderer.draw(vec![Line::plain("said")], view(&["> ab", "footer"], Some((0, 4))), SIZE);
        assert!(frame.contains("said") && !frame.contains("footer"), "{frame:?}");
    }

    #[test]
    fn an_erase_climbs_over_the_rows_that_the_terminal_folded() {
        for (rewrapped_to, up) in [(None, "\x1b[2A"), (Some(5), "\x1b[5A")] {
            let mut renderer = Renderer::default();
            renderer.draw(Vec::new(), view(&["twelve cells", "", "> a draft", "footer"], Some((2, 9))), SIZE);
            assert!(renderer.erase(rewrapped_to).contains(up));
        }
    }
}
