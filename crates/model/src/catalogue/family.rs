//! Which known model a newer one follows.

use super::{Entry, bare};

/// A version further ahead than this is some other number, such as Azure's `gpt-35`.
const MAX_GENERATIONS_AHEAD: u32 = 2;

/// `gpt-6.2-sol` is the words `gpt` and `sol`, at version 6.2.
struct Name {
    words: Vec<String>,
    version: Vec<u32>,
}

impl Name {
    /// `None` for an id without a version.
    fn of(id: &str) -> Option<Self> {
        let mut name = Self { words: Vec::new(), version: Vec::new() };
        let id = id.split(['@', ':']).next()?;
        for part in id.split('-').take_while(|part| *part != "v1") {
            // As in `deepseek-v4` and `kimi-k3`.
            let digits = part.strip_prefix(['v', 'k']).unwrap_or(part);
            match digits.parse() {
                // A date, and so the end of the name.
                Ok(_) if digits.len() > 2 => break,
                Ok(number) => name.version.push(number),
                Err(_) if matches!(part, "latest" | "preview") => {}
                Err(_) => name.words.push(part.into()),
            }
        }
        (!name.version.is_empty() && !name.words.is_empty()).then_some(name)
    }
}

/// The newest model up to `id`'s version with the same words, or for a new line of the maker's
/// current generation, with the same first word.
pub(super) fn predecessor<'a>(id: &str, entries: &'a [Entry]) -> Option<&'a Entry> {
    let wanted = Name::of(id)?;
    let mut relatives = Vec::new();
    for entry in entries.iter().filter(|entry| entry.name().starts_with(&wanted.words[0])) {
        relatives.extend(Name::of(&bare(entry.name())).map(|name| (name, entry)));
    }
    let generation = relatives.iter().map(|(name, _)| name.version[0]).max()?;
    if wanted.version[0] > generation + MAX_GENERATIONS_AHEAD {
        return None;
    }
    let is_current = wanted.version[0] >= generation;
    // A missing model of a past generation may be nothing like the generation before it.
    let is_same_line = |name: &Name| name.words == wanted.words && name.version[0] == wanted.version[0];
    relatives.retain(|(name, _)| name.version <= wanted.version && (is_current || is_same_line(name)));
    // Of equals the last is taken, and the catalogue lists the plainest first.
    let closest = relatives.iter().rev().max_by_key(|(name, _)| (name.words == wanted.words, &name.version));
    closest.map(|(_, entry)| *entry)
}
