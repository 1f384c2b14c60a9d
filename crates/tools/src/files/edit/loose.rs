//! Finds text that differs only in white space, and fits the replacement to the file's own indentation.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// Bounds the work on a file that repeats itself.
const MAX_CANDIDATES: usize = 10_000;

pub(super) struct Search<'a> {
    text: &'a str,
    old: &'a str,
    squeezed_text: Squeezed,
    squeezed_old: Squeezed,
}

/// Text without white space, but for one space wherever it parts two words.
struct Squeezed {
    text: String,
    /// Where each byte came from. Edited files are far below 4 GB.
    origins: Vec<u32>,
}

/// A guess that suits most languages. A wrong one only has the model quote the text exactly.
#[derive(Default)]
struct LineSoFar {
    quote: Option<char>,
    has_comment: bool,
    previous: char,
}

impl<'a> Search<'a> {
    pub(super) fn new(text: &'a str, old: &'a str) -> Self {
        Self { text, old, squeezed_text: Squeezed::of(text), squeezed_old: Squeezed::of(old) }
    }

    /// Each match, from its first visible character to its last. None starts or ends inside a word.
    pub(super) fn places(&self) -> impl Iterator<Item = Range<usize>> {
        let Squeezed { text, origins } = &self.squeezed_text;
        let wanted = &self.squeezed_old.text;
        let candidates =
            super::occurrences(text, wanted).take(if wanted.is_empty() { 0 } else { MAX_CANDIDATES });
        let splits_word =
            |at: usize| self.text[..at].ends_with(is_word) && self.text[at..].starts_with(is_word);
        candidates
            .map(|found| origins[found.start] as usize..origins[found.end - 1] as usize + 1)
            .filter(move |place| !splits_word(place.start) && !splits_word(place.end))
    }

    /// What to replace at `place`, and with what. `None` if the edit is itself about white space,
    /// the white space that differs has a meaning, or a new line's depth would be a guess.
    pub(super) fn fit(&self, place: Range<usize>, new: &str) -> Option<(Range<usize>, String)> {
        if Squeezed::of(new).text == self.squeezed_old.text || self.differs_in_meaning(&place) {
            return None;
        }
        let before = &self.old[..self.old.len() - self.old.trim_start().len()];
        let after = &self.old[self.old.trim_end().len()..];
        let start = place.start - margin(self.text[..place.start].chars().rev(), before.chars().rev());
        let end = place.end + margin(self.text[place.end..].chars(), after.chars());
        let starts_line = start == 0 || self.text[..start].ends_with('\n');

        let mut kept = HashMap::new();
        let mut indents = BTreeMap::new();
        for (index, old_line, file_line) in self.paired_lines(place.start, start..end) {
            if index > 0 || starts_line {
                indents.entry(indent_of(old_line)).or_insert(indent_of(file_line));
                if Squeezed::of(old_line).text == Squeezed::of(file_line).text {
                    kept.entry(old_line).or_insert_with(Vec::new).push(file_line);
                }
            }
        }
        // A quote that starts at its line's first word may have had all of its lines moved left.
        let own = self.line_before(start);
        let is_moved_left = |(model, file): (&&str, &&str)| {
            file.strip_prefix(own).is_some_and(|rest| *model == rest || **model == rest.replace('\t', "    "))
        };
        if own.trim().is_empty() && !indents.is_empty() && indents.iter().all(is_moved_left) {
            indents.entry("").or_insert(own);
        }
        kept.values_mut().for_each(|lines| lines.reverse());
        let new = new.replace("\r\n", "\n");
        let mut whole_lines = new.split('\n').skip(usize::from(!starts_line));
        if whole_lines.any(|line| !line.trim().is_empty() && is_left_of_a_misquote(line, &indents)) {
            return None;
        }
        let lines = new.split('\n').enumerate().map(|(index, line)| {
            if (index == 0 && !starts_line) || line.trim().is_empty() {
                return line.to_owned();
            }
            kept.get_mut(line).and_then(Vec::pop).map_or_else(|| reindent(line, &indents), str::to_owned)
        });
        Some((start..end, lines.collect::<Vec<_>>().join("\n")))
    }

    fn line_before(&self, offset: usize) -> &'a str {
        self.text[..offset].rsplit('\n').next().unwrap_or_default()
    }

    /// White space counts inside a string, and a line's end counts after a comment.
    fn differs_in_meaning(&self, place: &Range<usize>) -> bool {
        let mut line = LineSoFar::default();
        self.line_before(place.start).chars().for_each(|character| line.add(character));
        let mut differs_in_quotes = false;
        for ((gap, character), (quoted, _)) in
            with_gaps(&self.text[place.clone()]).zip(with_gaps(self.old.trim()))
        {
            if line.has_comment && gap.contains('\n') != quoted.contains('\n') {
                return true;
            }
            gap.chars().for_each(|blank| line.add(blank));
            differs_in_quotes = line.quote.is_some() && (differs_in_quotes || gap != quoted);
            line.add(character);
            if differs_in_quotes && line.quote.is_none() {
                return true;
            }
        }
        let mut rest_of_line = self.text[place.end..].chars().take_while(|character| *character != '\n');
        differs_in_quotes && rest_of_line.any(|character| Some(character) == line.quote)
    }

    /// The lines of the old text that also start a line in `span`, each with its index and that line.
    fn paired_lines(&self, first: usize, span: Range<usize>) -> Vec<(usize, &'a str, &'a str)> {
        let index_of =
            |origins: &[u32], offset: usize| origins.partition_point(|&origin| (origin as usize) < offset);
        let base = index_of(&self.squeezed_text.origins, first);
        let in_file: HashMap<_, _> = visible_lines(&self.text[span.clone()])
            .map(|(_, offset, line)| {
                (index_of(&self.squeezed_text.origins, span.start + offset) - base, line)
            })
            .collect();
        let pair = |(index, offset, line)| {
            Some((index, line, *in_file.get(&index_of(&self.squeezed_old.origins, offset))?))
        };
        visible_lines(self.old).filter_map(pair).collect()
    }
}

impl Squeezed {
    fn of(source: &str) -> Self {
        let mut squeezed = Self { text: String::new(), origins: Vec::new() };
        let mut gap = None;
        for (offset, character) in source.char_indices() {
            let offset = offset as u32;
            if character.is_whitespace() {
                gap = Some(offset);
                continue;
            }
            if let Some(gap) = gap.take().filter(|_| is_word(character) && squeezed.text.ends_with(is_word)) {
                squeezed.text.push(' ');
                squeezed.origins.push(gap);
            }
            squeezed.text.push(character);
            squeezed.origins.extend(offset..offset + character.len_utf8() as u32);
        }
        squeezed
    }
}

impl LineSoFar {
    fn add(&mut self, character: char) {
        match (self.quote, self.previous, character) {
            (_, _, '\n') => *self = Self::default(),
            (Some(open), previous, _) if character == open && previous != '\\' => self.quote = None,
            (None, _, '"' | '\'' | '`') if !self.has_comment => self.quote = Some(character),
            (None, _, '#') | (None, '/', '/') | (None, '-', '-') => self.has_comment = true,
            _ => {}
        }
        self.previous = character;
    }
}

/// Each visible character, after the white space before it.
fn with_gaps(text: &str) -> impl Iterator<Item = (&str, char)> {
    let pieces = text.split_inclusive(|character: char| !character.is_whitespace());
    pieces.filter_map(|piece| Some((indent_of(piece), piece.trim_start().chars().next()?)))
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Each line that is not blank, after its index and the offset of its first visible character.
fn visible_lines(text: &str) -> impl Iterator<Item = (usize, usize, &str)> {
    let mut next = 0;
    text.split('\n').enumerate().filter_map(move |(index, line)| {
        let start = next + indent_of(line).len();
        next += line.len() + 1;
        (!line.trim().is_empty()).then_some((index, start, line))
    })
}

/// How many bytes of the file's white space stand for the `quoted` white space. Both run away from the match.
fn margin(file: impl Iterator<Item = char>, quoted: impl Iterator<Item = char> + Clone) -> usize {
    let mut breaks = quoted.clone().filter(|&character| character == '\n').count();
    let ends_in_blanks = quoted.last().is_some_and(|character| character != '\n');
    let belongs = |&character: &char| match character {
        '\n' if breaks == 0 => false,
        '\n' => {
            breaks -= 1;
            true
        }
        _ => character.is_whitespace() && (breaks > 0 || ends_in_blanks),
    };
    file.take_while(belongs).map(char::len_utf8).sum()
}

/// Where the model has miscounted the quote's spaces, a line further left may share that mistake or be meant as it is.
fn is_left_of_a_misquote(line: &str, indents: &BTreeMap<&str, &str>) -> bool {
    indents.first_key_value().is_some_and(|(quoted, actual)| {
        let is_other_kind = quoted.chars().next().zip(actual.chars().next()).is_some_and(|(a, b)| a != b);
        indent_of(line).len() < quoted.len() && quoted != actual && !is_other_kind
    })
}

/// `indents` maps the model's indentation to the file's. Other depths are scaled from the nearest known one.
fn reindent(line: &str, indents: &BTreeMap<&str, &str>) -> String {
    let (own, text) = (indent_of(line), line.trim_start());
    if let Some(known) = indents.get(own) {
        return format!("{known}{text}");
    }
    let (Some(shallowest), Some(deepest)) = (indents.first_key_value(), indents.last_key_value()) else {
        return line.to_owned();
    };
    let (from, to) = indents.range(..own).next_back().unwrap_or(shallowest);
    let unit = deepest.1.chars().chain(own.chars()).next().unwrap_or(' ');
    let width = |indent: &str| indent.chars().count() as isize;
    let (model_step, file_step) =
        match (width(deepest.0) - width(shallowest.0), width(deepest.1) - width(shallowest.1)) {
            steps @ (1.., 1..) => steps,
            _ if deepest.0.starts_with(unit) || from.is_empty() || to.is_empty() => (1, 1),
            _ => (width(from), width(to)),
        };
    let scaled = (width(own) - width(from)) * file_step;
    let depth = (width(to) + scaled.div_euclid(model_step)).max(0) as usize;
    // What is left over from whole tabs is alignment.
    let alignment = if unit == '\t' { (scaled.rem_euclid(model_step) / file_step) as usize } else { 0 };
    format!("{}{}{text}", unit.to_string().repeat(depth), " ".repeat(alignment))
}
