//! Mentions in a draft, where a chip ends a word and a shell command has none.

use nibiru_protocol::mention;
pub(crate) use nibiru_protocol::mention::{Mention, spell};

use super::chips::is_chip;

pub(crate) fn find_all(draft: &str) -> impl Iterator<Item = Mention<'_>> {
    mention::find_all(prompt_in(draft), ends_word)
}

pub(crate) fn being_typed(draft: &str) -> Option<(usize, &str)> {
    mention::being_typed(prompt_in(draft), ends_word)
}

pub(crate) fn ends_word(c: char) -> bool {
    c.is_whitespace() || is_chip(c)
}

fn prompt_in(draft: &str) -> &str {
    if draft.starts_with('!') { "" } else { draft }
}
