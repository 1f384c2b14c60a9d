//! Which pieces are ready for the scrollback, and how the others look until they are.

use nibiru_protocol::{Piece, TurnReport};

use super::block::{MARGIN, is_minor};
use super::{Chat, Detail, call};
use crate::markdown::Stream;
use crate::text::Line;
use crate::view::{Area, last};

/// Of a resumed conversation, at most this many prompts and this many pieces are printed.
const REPLAYED_PROMPTS: usize = 3;
const REPLAYED_BLOCKS: usize = 40;
const THINKING_ROWS: usize = 3;
/// The end of a long thought that is laid out, in bytes.
const THINKING_BYTES: usize = 1000;

#[derive(Default)]
pub(crate) struct Printer {
    /// The first piece that is not wholly printed.
    next: usize,
    /// That piece, when it is an answer that has been begun.
    answer: Option<Answer>,
    /// What was still unprinted of earlier conversations.
    retired: Vec<(Option<Answer>, Vec<Piece>)>,
    /// How many pieces are left out before `next`, until the user is told.
    skipped: usize,
}

struct Answer {
    stream: Stream,
    /// How many bytes the stream has been given.
    fed: usize,
    has_lines: bool,
}

impl Printer {
    pub(crate) fn retire(&mut self, mut pieces: Vec<Piece>) {
        self.retired.push((self.answer.take(), pieces.split_off(std::mem::take(&mut self.next))));
    }

    pub(crate) fn skip_to_end(&mut self, pieces: &[Piece]) {
        let mut prompts = (0..pieces.len()).rev().filter(|at| matches!(pieces[*at], Piece::Prompt { .. }));
        self.next =
            prompts.nth(REPLAYED_PROMPTS - 1).unwrap_or(0).max(pieces.len().saturating_sub(REPLAYED_BLOCKS));
        self.skipped = self.next;
    }
}

impl Answer {
    fn new(area: &Area) -> Self {
        Self {
            stream: Stream::new(area.inside(MARGIN), area.theme).with_whole_code(),
            fed: 0,
            has_lines: false,
        }
    }

    fn advance(&mut self, text: &str, area: &Area) -> Vec<Line> {
        self.stream.set_width(area.inside(MARGIN));
        self.stream.push(&text[std::mem::replace(&mut self.fed, text.len())..]);
        let lines = placed(self.stream.take_settled(), self.has_lines);
        self.has_lines |= !lines.is_empty();
        lines
    }

    fn finish(mut self, text: &str, area: &Area) -> Vec<Line> {
        let mut lines = self.advance(text, area);
        lines.extend(placed(self.stream.finish(), self.has_lines));
        lines
    }
}

fn placed(lines: Vec<Line>, continues: bool) -> Vec<Line> {
    let gap = (!continues && !lines.is_empty()).then(Line::default);
    let margin = Line::spaces(MARGIN);
    let lines = lines.into_iter().map(|line| if line.is_empty() { line } else { margin.clone().then(&line) });
    gap.into_iter().chain(lines).collect()
}

impl Printer {
    /// The lines that will not change any more. Each is returned once.
    pub(crate) fn take_settled(&mut self, chat: Chat<'_>, area: &Area, detail: Detail) -> Vec<Line> {
        let mut lines = Vec::new();
        for (answer, pieces) in std::mem::take(&mut self.retired) {
            lines.extend(lay_out(answer, &pieces, area, detail, chat, true));
        }
        if std::mem::take(&mut self.skipped) > 0 {
            lines.push(Line::default());
            lines.extend(area.paragraph(
                MARGIN,
                "Earlier messages are in the transcript (ctrl+o).",
                area.theme.dim,
            ));
        }
        let end = match chat.transcript.open {
            Some(open) if matches!(chat.transcript.pieces[open], Piece::Answer(_)) => open,
            // More reads may follow, and they share a line.
            _ if chat.transcript.turn.is_some() => {
                let unprinted = &chat.transcript.pieces
                    [self.next..chat.transcript.open.unwrap_or(chat.transcript.pieces.len())];
                self.next
                    + unprinted.iter().rposition(|piece| !is_minor(piece, detail)).map_or(0, |at| at + 1)
            }
            _ => chat.transcript.pieces.len(),
        };
        if end > self.next {
            lines.extend(lay_out(
                self.answer.take(),
                &chat.transcript.pieces[self.next..end],
                area,
                detail,
                chat,
                true,
            ));
            self.next = end;
        }
        if let Some(Piece::Answer(text)) = chat.transcript.open.map(|open| &chat.transcript.pieces[open]) {
            lines.extend(self.answer.get_or_insert_with(|| Answer::new(area)).advance(text, area));
        }
        lines
    }

    /// What [`Self::take_settled`] has just left.
    pub(crate) fn unsettled(&mut self, chat: Chat<'_>, area: &Area) -> Vec<Line> {
        let (mut lines, mut rest) = (Vec::new(), &chat.transcript.pieces[self.next..]);
        if let Some(answer) = &mut self.answer {
            lines = placed(answer.stream.tail(), answer.has_lines);
            rest = &rest[1..];
        }
        lines.extend(lay_out(None, rest, area, Detail::Brief, chat, false));
        if let Some(Piece::Thinking(text)) = chat.transcript.open.map(|open| &chat.transcript.pieces[open]) {
            let end = &text[text.ceil_char_boundary(text.len().saturating_sub(THINKING_BYTES))..];
            let mut rows = area.paragraph(MARGIN, end, area.theme.dim.patch(area.theme.emphasis));
            rows.retain(|row| !row.text().trim().is_empty());
            lines.push(Line::default());
            lines.extend(last(THINKING_ROWS, rows));
        }
        lines
    }
}

impl<'a> Chat<'a> {
    /// One piece with nothing left out, dimmed if the model no longer has it.
    pub(crate) fn in_full(&self, index: usize, area: &Area) -> Vec<Line> {
        let lines = lay_out(
            None,
            self.transcript.pieces.get(index..=index).unwrap_or_default(),
            area,
            Detail::Full,
            *self,
            false,
        );
        if index >= self.transcript.forgotten {
            return lines;
        }
        lines.into_iter().map(|line| line.patch(area.theme.dim)).collect()
    }

    /// The model's answers, newest first.
    pub(crate) fn answers(self) -> impl Iterator<Item = &'a str> {
        self.transcript.pieces.iter().rev().filter_map(|piece| match piece {
            Piece::Answer(text) if !text.trim().is_empty() => Some(text.as_str()),
            _ => None,
        })
    }

    pub(crate) fn turns(self) -> impl Iterator<Item = &'a TurnReport> {
        self.transcript.pieces.iter().filter_map(|piece| match piece {
            Piece::Closing(report) => Some(&**report),
            _ => None,
        })
    }
}

/// Each piece with a blank line before it. `answer` is the first piece, if part of that is printed.
fn lay_out(
    answer: Option<Answer>,
    mut pieces: &[Piece],
    area: &Area,
    detail: Detail,
    chat: Chat<'_>,
    is_for_scrollback: bool,
) -> Vec<Line> {
    let mut lines = Vec::new();
    if let (Some(answer), [Piece::Answer(text), rest @ ..]) = (answer, pieces) {
        lines = answer.finish(text, area);
        pieces = rest;
    }
    for run in pieces.chunk_by(|first, second| is_minor(first, detail) && is_minor(second, detail)) {
        let drawn = match run {
            [Piece::Answer(text)] if is_for_scrollback => {
                lines.extend(Answer::new(area).finish(text, area));
                continue;
            }
            [piece] if !is_minor(piece, detail) => chat.lines(piece, area, detail),
            minor => call::lookups(minor, area, chat.folders),
        };
        lines.extend((!drawn.is_empty()).then(Line::default));
        lines.extend(drawn);
    }
    lines
}
