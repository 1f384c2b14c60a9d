//! Small operations on text that is bound for a model.

use std::borrow::Cow;

/// Only nibiru may open or close these.
const OWN_TAGS: [&str; 2] = ["system-reminder", "system_reminder"];

pub(crate) fn as_reminder(text: &str) -> String {
    format!("<system-reminder>\n{}\n</system-reminder>", defuse(text.trim_end()))
}

/// Escapes the `<` of any reminder tag, so that the text can neither pass for a reminder nor end one.
pub(crate) fn defuse(text: &str) -> Cow<'_, str> {
    let (mut safe, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices('<') {
        let name = text[at + 1..].trim_start_matches(|c: char| c == '/' || c.is_whitespace()).as_bytes();
        if OWN_TAGS
            .iter()
            .any(|tag| name.get(..tag.len()).is_some_and(|head| head.eq_ignore_ascii_case(tag.as_bytes())))
        {
            safe.extend([&text[copied..at], "&lt;"]);
            copied = at + 1;
        }
    }
    if copied == 0 { text.into() } else { (safe + &text[copied..]).into() }
}

/// The start and the end of a text, in about `limit` bytes.
pub(crate) fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    // The mark itself takes room.
    if text.len() <= limit + 40 {
        return text.into();
    }
    let (head, tail) = (text.floor_char_boundary(limit / 2), text.ceil_char_boundary(text.len() - limit / 2));
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..]).into()
}

/// About how many bytes of text fit in so many tokens.
pub(crate) fn bytes_in(tokens: u64) -> usize {
    (tokens.saturating_mul(7) / 2) as usize
}

pub(crate) fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..16].to_owned()
}
