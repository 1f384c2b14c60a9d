//! Expands a skill's body. Inline commands and mentions are found before any argument is put in,
//! so an argument can never make one.

use crate::variables::{CommandText, lookup};
use crate::{Shell, markdown};

const MAX_EXPANDED_BYTES: usize = 32 * 1024 * 1024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Segment {
    Text(String),
    /// To be run through the gate. Its output stands here, and is not expanded again.
    Command(String),
    /// The path of an `@` mention, to attach if it is a file. These come last; the mention stays in the text.
    File(String),
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Template<'a> {
    pub body: &'a str,
    /// Names for the positions, from the `arguments` field.
    pub argument_names: &'a [String],
    /// Names and values for `${NAME}`.
    pub variables: &'a [(String, String)],
    pub shell: Shell,
}

/// A run of the author's text, or what a placeholder stands for.
enum Piece<'a> {
    Literal(&'a str),
    Value { whole: &'a str, words: Option<&'a [String]> },
}

struct Filler<'a> {
    template: Template<'a>,
    raw: &'a str,
    words: &'a [String],
    used_arguments: bool,
    size: usize,
}

impl Template<'_> {
    /// `arguments` is all that was typed after the name. Fails where a command could not hold one safely.
    pub fn expand(&self, arguments: &str) -> Result<Vec<Segment>, String> {
        let (raw, words) = (arguments.trim(), split_words(arguments));
        let mut filler = Filler { template: *self, raw, words: &words, used_arguments: false, size: 0 };
        let mut segments = Vec::new();
        let mut rest = self.body;
        while let Some((before, command, after)) = next_command(rest) {
            segments.push(Segment::Text(filler.text(before)?));
            segments.push(Segment::Command(filler.command(command)?));
            rest = after;
        }
        let mut last = filler.text(rest)?;
        if !filler.used_arguments && !raw.is_empty() {
            last.extend(["\n\nARGUMENTS: ", raw]);
        }
        segments.push(Segment::Text(last));
        let mut seen = std::collections::HashSet::new();
        for mention in markdown::mentions(self.body) {
            segments.extend(
                Some(filler.text(&mention)?).filter(|path| seen.insert(path.clone())).map(Segment::File),
            );
        }
        segments.retain(
            |segment| !matches!(segment, Segment::Text(text) | Segment::File(text) if text.is_empty()),
        );
        Ok(segments)
    }
}

impl<'a> Filler<'a> {
    fn text(&mut self, text: &str) -> Result<String, String> {
        let pieces = self.pieces(text)?;
        Ok(pieces.iter().map(|(Piece::Literal(text) | Piece::Value { whole: text, .. })| *text).collect())
    }

    fn command(&mut self, template: &str) -> Result<String, String> {
        let mut command = CommandText::new(template, self.template.shell);
        for piece in self.pieces(template)? {
            match piece {
                Piece::Literal(text) => command.push_syntax(text),
                Piece::Value { whole, words }
                    if command.push_value(whole, words.unwrap_or(&[whole.to_owned()])) => {}
                Piece::Value { whole, .. } => {
                    return Err(format!(
                        "`{whole}` cannot be quoted safely in `{template}`; use letters, digits and spaces"
                    ));
                }
            }
        }
        Ok(command.text)
    }

    fn pieces<'t>(&mut self, text: &'t str) -> Result<Vec<Piece<'t>>, String>
    where
        'a: 't,
    {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for (at, _) in text.match_indices('$') {
            let Some((length, value, is_argument)) = self.placeholder(&text[at + 1..]).filter(|_| at >= done)
            else {
                continue;
            };
            if let Some(before) = text[done..at].strip_suffix('\\') {
                pieces.push(Piece::Literal(before));
                done = at;
            } else if let Some(value) = value {
                self.size += if let Piece::Value { whole, .. } = value { whole.len() } else { 0 };
                pieces.extend([Piece::Literal(&text[done..at]), value]);
                self.used_arguments |= is_argument;
                done = at + 1 + length;
            }
        }
        pieces.push(Piece::Literal(&text[done..]));
        if self.size > MAX_EXPANDED_BYTES {
            return Err(format!(
                "the arguments would fill over {MAX_EXPANDED_BYTES} bytes; put them in a file"
            ));
        }
        Ok(pieces)
    }

    /// Reads what follows a `$`: its length, its value (none for a position out of range), and whether it is an argument.
    fn placeholder(&self, text: &str) -> Option<(usize, Option<Piece<'a>>, bool)> {
        let word = |text: &'a str| Piece::Value { whole: text, words: None };
        let at = |index: &str| {
            index.parse().ok().and_then(|index: usize| self.words.get(index)).map(|it| word(it))
        };
        let leading = |text: &str, test: fn(char) -> bool| text.find(|c| !test(c)).unwrap_or(text.len());
        if let Some(inside) = text.strip_prefix('{') {
            let length = leading(inside, |c| c.is_ascii_alphanumeric() || "_.-".contains(c));
            let value = lookup(self.template.variables, &inside[..length])
                .filter(|_| inside[length..].starts_with('}'))?;
            return Some((length + 2, Some(word(value)), false));
        }
        let (name, rest) = text.split_at(leading(text, |c| c.is_alphanumeric() || c == '_'));
        if name == "ARGUMENTS" {
            let index =
                rest.strip_prefix('[').map(|inside| inside.split_at(leading(inside, |c| c.is_ascii_digit())));
            return Some(
                match index.filter(|(digits, after)| !digits.is_empty() && after.starts_with(']')) {
                    Some((digits, _)) => (name.len() + digits.len() + 2, at(digits), true),
                    None => {
                        (name.len(), Some(Piece::Value { whole: self.raw, words: Some(self.words) }), true)
                    }
                },
            );
        }
        if !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some((name.len(), at(name), true));
        }
        // A name may hold a dash, so the longest one that fits wins.
        let fits = |known: &str| {
            known.len() >= name.len()
                && text.strip_prefix(known).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        let names = self.template.argument_names.iter().enumerate();
        let (index, known) = names.filter(|(_, known)| fits(known)).max_by_key(|(_, known)| known.len())?;
        Some((known.len(), Some(word(self.words.get(index).map_or("", String::as_str))), true))
    }
}

/// Splits at the first `` !`command` `` that starts a word outside a code span, or the first fence tagged `!`.
pub(super) fn next_command(text: &str) -> Option<(&str, &str, &str)> {
    let mut code_end = 0;
    for (at, mark) in text.match_indices(['!', '`']) {
        let (before, after) = (&text[..at], &text[at + 1..]);
        if at < code_end || before.ends_with('\\') {
            continue;
        }
        if mark == "`" {
            code_end = at + code_span_length(&text[at..]);
            continue;
        }
        if let Some(before) = before.strip_suffix("```")
            && before.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|c| c == '\n')
        {
            let (command, after) = after.split_once("```")?;
            return Some((before, command.trim(), after));
        }
        if before.chars().next_back().is_none_or(char::is_whitespace)
            && let Some((command, after)) = after.strip_prefix('`').and_then(|rest| rest.split_once('`'))
            && !command.trim().is_empty()
            && !command.contains("\n\n")
        {
            return Some((before, command.trim(), after));
        }
    }
    None
}

/// `text` starts with backticks. If they open a fence, or nothing in the paragraph closes them, only they count.
fn code_span_length(text: &str) -> usize {
    let ticks_at = |at: usize| text[at..].bytes().take_while(|byte| *byte == b'`').count();
    let opening = ticks_at(0);
    let mut end = opening;
    while opening < 3
        && let Some(gap) = text[end..].find('`')
        && !text[end..end + gap].contains("\n\n")
    {
        let closing = ticks_at(end + gap);
        end += gap + closing;
        if closing == opening {
            return end;
        }
    }
    opening
}

/// Splits as a shell would, except that `#` is text, as is the `'` in "don't", and every quote if one is left open.
fn split_words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let is_apostrophe = c == '\''
            && word.as_ref().is_some_and(|word| word.ends_with(char::is_alphabetic))
            && chars.peek().is_some_and(|next| next.is_alphabetic());
        match (quote, c) {
            _ if is_apostrophe => word.get_or_insert_default().push(c),
            (None, _) if c.is_whitespace() => words.extend(word.take()),
            (None, '"' | '\'') => (quote, word) = (Some(c), word.or(Some(String::new()))),
            (Some(open), _) if c == open => quote = None,
            _ => {
                let escapes = |next: &char| c == '\\' && quote != Some('\'') && " \"'\\".contains(*next);
                word.get_or_insert_default().push(chars.next_if(escapes).unwrap_or(c));
            }
        }
    }
    words.extend(word);
    if quote.is_some() { text.split_whitespace().map(str::to_owned).collect() } else { words }
}
