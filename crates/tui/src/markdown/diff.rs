//! A change to a file, with line numbers, syntax colour and the changed words marked.

use std::ops::Range;

use nibiru_host::diff::{self, DiffTag};
use nibiru_host::file::{FileChange, Hunk};
use unicode_segmentation::UnicodeSegmentation;

use super::highlight::Highlighter;
use crate::text::{Color, Line, Style, Theme};

/// Longer lines are not compared word by word.
const MAX_WORDS: usize = 400;

/// The rows for the first `max_lines` lines of `change`, and a count of the rest. Hidden characters are
/// shown by name, since people approve what they see here.
pub fn diff(change: &FileChange, width: usize, theme: &Theme, max_lines: usize) -> Vec<Line> {
    let digits = digits_of(change);
    let mut rows = Vec::new();
    let mut budget = max_lines;
    for hunk in &change.hunks {
        if budget == 0 {
            break;
        }
        if !rows.is_empty() {
            rows.push(Line::new(format!("{:>digits$}", if theme.plain { "..." } else { "⋮" }), theme.dim));
        }
        let lines = hunk_lines(change, hunk, budget, theme);
        budget -= lines.len();
        rows.extend(lines.iter().flat_map(|line| line.draw(digits, width, theme)));
    }
    let stored = || change.hunks.iter().flat_map(|hunk| &hunk.lines);
    let unstored = (change.added + change.removed)
        .saturating_sub(stored().filter(|l| l.starts_with(['+', '-'])).count());
    match stored().count().saturating_sub(max_lines) + unstored {
        0 => {}
        1 => rows.push(Line::new("… 1 more line", theme.dim).truncate(width)),
        more => rows.push(Line::new(format!("… {more} more lines"), theme.dim).truncate(width)),
    }
    rows
}

/// How wide its line numbers are.
pub(crate) fn digits_of(change: &FileChange) -> usize {
    let end =
        |hunk: &Hunk| hunk.old_start.max(hunk.new_start).saturating_add(hunk.old_lines.max(hunk.new_lines));
    change.hunks.last().map_or(0, end).saturating_sub(1).to_string().len()
}

/// The first `limit` lines, with syntax colour and the changed words marked.
pub fn hunk_lines(change: &FileChange, hunk: &Hunk, limit: usize, theme: &Theme) -> Vec<DiffLine> {
    let mut lines = read(hunk, limit, Highlighter::for_path(&change.path, theme), theme);
    mark_words(&mut lines, theme);
    lines
}

pub struct DiffLine {
    sign: char,
    number: Option<usize>,
    code: Line,
}

fn read(hunk: &Hunk, limit: usize, highlighter: Highlighter, theme: &Theme) -> Vec<DiffLine> {
    // A carriage return is worth showing only where some lines have one and some do not.
    let is_crlf = hunk.lines.iter().all(|line| line.ends_with('\r') || line.starts_with('\\'));
    let (mut old, mut new) = (highlighter.clone(), highlighter);
    let (mut old_numbers, mut new_numbers) = (hunk.old_start..usize::MAX, hunk.new_start..usize::MAX);
    let read_line = |line: &String| {
        let mut chars = line.strip_suffix('\r').filter(|_| is_crlf).unwrap_or(line).chars();
        let (sign, text) = (chars.next().unwrap_or(' '), chars.as_str());
        let (number, code) = match sign {
            '-' => (old_numbers.next(), old.revealed(text, theme)),
            '+' => (new_numbers.next(), new.revealed(text, theme)),
            '\\' => (None, Line::new(text.trim(), theme.dim)),
            _ => {
                old_numbers.next();
                old.revealed(text, theme);
                (new_numbers.next(), new.revealed(text, theme))
            }
        };
        DiffLine { sign, number, code }
    };
    hunk.lines.iter().take(limit).map(read_line).collect()
}

/// Pairs each run of removed lines with the added lines after it, and colours both.
fn mark_words(lines: &mut [DiffLine], theme: &Theme) {
    for line in lines.iter_mut().filter(|line| matches!(line.sign, '+' | '-')) {
        let wash = if line.sign == '+' { theme.added } else { theme.removed };
        line.code = std::mem::take(&mut line.code).patch(wash);
    }
    for run in lines.chunk_by_mut(|a, b| matches!((a.sign, b.sign), ('-', '-' | '+') | ('+', '+'))) {
        let (removed, added) = run.split_at_mut(run.partition_point(|line| line.sign == '-'));
        for (old, new) in removed.iter_mut().zip(added) {
            if let Some([gone, come]) = changed_words(&old.code.text(), &new.code.text()) {
                old.code = old.code.mark(&gone, theme.removed_word);
                new.code = new.code.mark(&come, theme.added_word);
            }
        }
    }
}

/// The byte ranges that differ on each side, unless the lines have too little in common for that to help.
fn changed_words(old: &str, new: &str) -> Option<[Vec<Range<usize>>; 2]> {
    let sides = [old, new].map(words);
    if sides.iter().any(|words| words.len() > MAX_WORDS) {
        return None;
    }
    let mut changed = [Vec::new(), Vec::new()];
    let mut shared = 0;
    for op in diff::diff(&sides[0], &sides[1], None) {
        if op.tag() == DiffTag::Equal {
            shared += sides[0][op.old_range()].iter().map(|word| word.trim().len()).sum::<usize>();
            continue;
        }
        for (side, range) in [op.old_range(), op.new_range()].into_iter().enumerate() {
            let offset = |index: usize| sides[side][..index].iter().map(|word| word.len()).sum::<usize>();
            changed[side].extend((!range.is_empty()).then(|| offset(range.start)..offset(range.end)));
        }
    }
    (shared * 3 >= old.trim().len().min(new.trim().len())).then_some(changed)
}

/// Names and numbers, and every other character by itself.
fn words(text: &str) -> Vec<&str> {
    text.split_word_bounds().flat_map(split_at_punctuation).take(MAX_WORDS + 1).collect()
}

/// Unicode keeps `self.name` as one word.
fn split_at_punctuation(word: &str) -> impl Iterator<Item = &str> {
    const MARKS: [char; 5] = ['.', ':', ',', ';', '\''];
    let halves = word.split_inclusive(MARKS).map(|part| part.split_at(part.trim_end_matches(MARKS).len()));
    halves.flat_map(<[&str; 2]>::from).filter(|part| !part.is_empty())
}

impl DiffLine {
    /// Without its sign and its number.
    pub fn code(&self) -> &Line {
        &self.code
    }

    pub(crate) fn draw(&self, digits: usize, width: usize, theme: &Theme) -> Vec<Line> {
        self.draw_as(self.number, digits, width, theme)
    }

    pub(crate) fn draw_as(
        &self,
        number: Option<usize>,
        digits: usize,
        width: usize,
        theme: &Theme,
    ) -> Vec<Line> {
        let (sign, style) = match self.sign {
            '+' => ("+ ", theme.added.patch(theme.success)),
            '-' => ("- ", theme.removed.patch(theme.error)),
            _ => ("  ", Style::PLAIN),
        };
        let number = number.map(|number| number.to_string()).unwrap_or_default();
        let first = Line::new(format!("{number:>digits$} "), theme.dim).with(sign, style);
        let rows = self.code.wrap_code(width, &first, &Line::spaces(digits + 1), theme);
        // Spaces at the end of a changed line stay, where their colour shows them.
        rows.into_iter().map(|row| if style.bg == Color::Default { row.trim_end() } else { row }).collect()
    }
}
