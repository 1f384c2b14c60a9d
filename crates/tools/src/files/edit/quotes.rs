//! Finds text that differs only in the style of its quotes, and keeps the file's style in the replacement.

use std::ops::Range;

use regex::Regex;

/// Bounds the work. A longer text has to match exactly.
const MAX_QUOTE_BYTES: usize = 16 << 10;

/// The one place where `old` occurs with quotes of either style, and `new` fitted to it. `None` also if the edit
/// is itself about quotes.
pub(super) fn fit(text: &str, old: &str, new: &str) -> Option<(Range<usize>, String)> {
    if old.len() > MAX_QUOTE_BYTES
        || !old.contains(is_quote)
        || old.chars().map(straight).eq(new.chars().map(straight))
    {
        return None;
    }
    let either = |character: char| match straight(character) {
        '\'' => "['‘’]".into(),
        '"' => "[\"“”]".into(),
        other => regex::escape(other.encode_utf8(&mut [0; 4])),
    };
    let pattern = Regex::new(&old.chars().map(either).collect::<String>()).ok()?;
    let found = pattern.find(text)?;
    let is_unique = pattern.find_at(text, text.ceil_char_boundary(found.start() + 1)).is_none();
    is_unique.then(|| (found.range(), restyle(found.as_str(), new)))
}

/// What the edit leaves at either end stays as it is. Between those, quotes keep their style if they are the same ones.
fn restyle(actual: &str, new: &str) -> String {
    let (actual, new): (Vec<_>, Vec<_>) = (actual.chars().collect(), new.chars().collect());
    let is_same = |(one, other): &(&char, &char)| straight(**one) == straight(**other);
    let head = actual.iter().zip(&new).take_while(is_same).count();
    let tail = actual[head..].iter().rev().zip(new[head..].iter().rev()).take_while(is_same).count();
    let (gone, added) = (&actual[head..actual.len() - tail], &new[head..new.len() - tail]);
    let quotes_in = |part: &[char]| part.iter().copied().filter(|it| is_quote(*it)).collect::<Vec<_>>();
    let are_the_same =
        quotes_in(gone).into_iter().map(straight).eq(quotes_in(added).into_iter().map(straight));
    let mut kept = quotes_in(gone).into_iter();
    let middle =
        added.iter().map(|it| if are_the_same && is_quote(*it) { kept.next().unwrap_or(*it) } else { *it });
    actual[..head]
        .iter()
        .copied()
        .chain(middle)
        .chain(actual[actual.len() - tail..].iter().copied())
        .collect()
}

fn straight(character: char) -> char {
    match character {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        other => other,
    }
}

fn is_quote(character: char) -> bool {
    matches!(straight(character), '\'' | '"')
}
