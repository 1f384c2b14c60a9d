//! Markdown that is laid out as it streams, highlighted code, and diffs.
//!
//! Blocks are read one source line at a time, because a row that has gone to the scrollback can never be
//! taken back: nothing later in the text may change it. Only inline markup goes through a full parser.

mod blocks;
mod diff;
mod highlight;
mod inline;
mod page;
mod syntax;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use diff::digits_of;
pub use diff::{DiffLine, diff, hunk_lines};
pub use highlight::{grammar_licences, highlight};

use crate::text::{Line, Theme, clean};
use blocks::Blocks;

/// A line of prose starts to settle once this much of it has come, at a point outside any markup.
const PIECE_BYTES: usize = 200;
/// Markup that is still open after this much text is taken to be literal.
const MAX_MARKUP_BYTES: usize = 1024;
/// Any line is laid out in pieces of at most this size, which bounds the work for one frame.
const MAX_PIECE_BYTES: usize = 4096;

/// Lays out a whole text.
pub fn render(text: &str, width: usize, theme: &Theme) -> Vec<Line> {
    let mut stream = Stream::new(width, *theme);
    stream.push(text);
    stream.finish()
}

/// Lays out a text as it arrives. The result does not depend on how the text was cut into deltas.
pub struct Stream {
    blocks: Blocks,
    /// What has come of the current source line and is not yet in `blocks`.
    partial: String,
    /// The length of `partial` at which to look again for a place to cut it.
    next_cut: usize,
}

impl Stream {
    pub fn new(width: usize, theme: Theme) -> Self {
        Self { blocks: Blocks::new(width, theme), partial: String::new(), next_cut: PIECE_BYTES }
    }

    /// For the scrollback: a long line of code stays whole, so that the terminal folds it and can copy it in one piece.
    pub fn with_whole_code(mut self) -> Self {
        self.blocks.page.keeps_code_whole = true;
        self
    }

    pub fn push(&mut self, delta: &str) {
        for c in delta.chars() {
            if c == '\n' {
                self.hand_over(Blocks::line);
                continue;
            }
            if self.partial.len() >= self.next_cut && self.can_cut_before(c) {
                self.hand_over(Blocks::piece);
            }
            self.partial.push(c);
        }
    }

    /// The rows that are final and have not been taken yet.
    pub fn take_settled(&mut self) -> Vec<Line> {
        std::mem::take(&mut self.blocks.page.rows)
    }

    /// The rows after those taken, as they stand. They are laid out afresh on each call.
    pub fn tail(&self) -> Vec<Line> {
        self.blocks.clone().preview(&clean(&self.partial))
    }

    /// Applies to every row that is not yet settled.
    pub fn set_width(&mut self, width: usize) {
        self.blocks.page.width = width;
    }

    /// Ends the text, and returns all rows that have not been taken.
    pub fn finish(mut self) -> Vec<Line> {
        if !self.partial.is_empty() {
            self.hand_over(Blocks::line);
        }
        self.blocks.finish()
    }

    fn hand_over(&mut self, to: fn(&mut Blocks, &str)) {
        to(&mut self.blocks, &clean(self.partial.trim_start_matches('\u{feff}')));
        self.partial.clear();
        self.next_cut = PIECE_BYTES;
    }

    fn can_cut_before(&mut self, next: char) -> bool {
        let text = &self.partial;
        if text.len() >= MAX_PIECE_BYTES {
            return true;
        }
        if text.len() < MAX_MARKUP_BYTES && next != ' ' && !text.ends_with(['。', '，', '、']) {
            return false;
        }
        self.next_cut = (text.len() + PIECE_BYTES / 4).min(MAX_PIECE_BYTES);
        let may_be_table_header = !self.blocks.is_mid_line() && text.contains('|');
        self.blocks.reads_as_prose(text)
            && (text.len() >= MAX_MARKUP_BYTES
                || (!may_be_table_header && inline::open_marks(text).is_empty()))
    }
}
