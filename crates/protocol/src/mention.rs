//! The grammar of `@path`, `@"a path"` and `@path#L3-9` in a prompt. The editor marks mentions by it and
//! the agent attaches them by it, so a mark promises no more than is attached.

use std::ops::Range;

use crate::words::{is_cjk, is_cjk_punctuation};

/// Later ones are only text, which bounds the work for one key and for one prompt.
const MAX_MENTIONS: usize = 100;
const MAX_PATH_BYTES: usize = 1024;
/// At the end of a mention, these may belong to the sentence.
const STOPS: [char; 8] = ['.', ',', ';', ':', '!', '?', ')', '\''];

pub struct Mention<'a> {
    /// From the `@`, without the sentence's punctuation.
    pub range: Range<usize>,
    /// Without quotes, punctuation or lines.
    pub path: &'a str,
    /// With its punctuation and lines, which may after all be part of a file's name.
    pub written: &'a str,
}

/// `ends_word` says where a mention without quotes ends.
pub fn find_all(text: &str, ends_word: fn(char) -> bool) -> impl Iterator<Item = Mention<'_>> {
    let mut done = 0;
    let mention = move |start: usize| {
        let rest = &text[start + 1..];
        let rest = &rest[..rest.floor_char_boundary(MAX_PATH_BYTES)];
        let (written, name, quotes) = match rest.strip_prefix('"') {
            _ if start < done => return None,
            Some(quoted) => quoted.lines().next()?.split_once('"').map(|(name, _)| (name, name, 2))?,
            None => rest.split(ends_word).next().map(|word| (word, without_stops(word), 0))?,
        };
        done = start + 1 + name.len() + quotes;
        let (path, _) = split_lines(name);
        (!path.is_empty()).then_some(Mention { range: start..done, path, written })
    };
    starts(text).take(MAX_MENTIONS).filter_map(mention)
}

/// Where the mention at the end of `text` starts, and its path so far.
pub fn being_typed(text: &str, ends_word: fn(char) -> bool) -> Option<(usize, &str)> {
    let start = starts(text).next_back()?;
    let rest = &text[start + 1..];
    let path = match rest.strip_prefix('"') {
        Some(quoted) => (!quoted.contains(['"', '\n'])).then_some(quoted),
        None => (!rest.contains(ends_word)).then_some(rest),
    };
    Some((start, path.filter(|path| path.len() <= MAX_PATH_BYTES)?))
}

/// The mention of `path`, up to where more of it could be typed, and what closes it.
pub fn spell(path: &str) -> (String, &'static str) {
    if path.contains(|c: char| c.is_whitespace() || is_cjk_punctuation(c)) || path.ends_with(STOPS) {
        (format!("@\"{path}"), "\"")
    } else {
        (format!("@{path}"), "")
    }
}

fn without_stops(written: &str) -> &str {
    written.split(is_cjk_punctuation).next().unwrap_or_default().trim_end_matches(STOPS)
}

/// Each name that `written` may stand for, the longest first, with the lines that go with it.
pub fn readings(written: &str) -> impl Iterator<Item = (&str, &str)> {
    let shorter = written.rmatch_indices(is_cjk_punctuation).map(|(at, _)| &written[..at]);
    let names = [written].into_iter().chain(shorter).flat_map(|name| {
        let bare = name.trim_end_matches(STOPS);
        [(name, ""), (bare, ""), split_lines(bare)]
    });
    names.filter(|(name, lines)| !name.is_empty() && !lines.contains(is_cjk_punctuation))
}

/// The path, and what follows `#L`.
fn split_lines(name: &str) -> (&str, &str) {
    name.rsplit_once("#L").unwrap_or((name, ""))
}

fn starts(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    let begins_word = move |at: &usize| {
        text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(' || is_cjk(c))
    };
    text.match_indices('@').map(|(at, _)| at).filter(begins_word)
}
