//! The Edit tool.

mod loose;
mod nearest;
mod quotes;

use std::ops::Range;

use memchr::memmem;
use nibiru_host::file;
use nibiru_protocol::words::counted;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::guesses;
use super::rewrite::{Current, Draft, MAX_EDITED_BYTES, Rewrite, copy_of};
use super::splice::{Replacement, TextFile};
use super::{clipped, numbered};
use crate::Failure;

/// How many of an ambiguous match's places are named.
const MAX_PLACES_NAMED: usize = 10;
/// How much of the file a message quotes.
const MAX_QUOTED_BYTES: usize = 2000;

/// Characters that a model takes for plain ones, or does not see at all.
const LOOKALIKES: [(char, &str); 12] = [
    ('‘', "a left curly single quote"),
    ('’', "a curly apostrophe"),
    ('“', "a left curly double quote"),
    ('”', "a right curly double quote"),
    ('–', "an en dash"),
    ('—', "an em dash"),
    ('\u{a0}', "a no-break space"),
    ('\u{ad}', "a soft hyphen"),
    ('\u{2009}', "a thin space"),
    ('\u{200b}', "a zero-width space"),
    ('\u{202f}', "a narrow no-break space"),
    ('\u{3000}', "an ideographic space"),
];

#[derive(Deserialize, JsonSchema)]
pub(super) struct Edit {
    file_path: String,
    old_string: String,
    new_string: String,
    /// Replace every occurrence
    #[serde(default)]
    replace_all: bool,
}

impl Rewrite for Edit {
    const NAME: &str = "Edit";
    const DESCRIPTION: &str = include_str!("../../../prompts/Edit.md");

    fn check(&self) -> Result<(), Failure> {
        if self.old_string == self.new_string {
            return Err("`old_string` and `new_string` are the same, so there is nothing to change.".into());
        }
        Ok(())
    }

    fn path(&self) -> &str {
        &self.file_path
    }

    fn draft(&self, current: &Current) -> Result<Option<Draft>, Failure> {
        if current.bytes.is_none() && !self.old_string.is_empty() {
            return Ok(None);
        }
        let old = current.bytes.as_deref().unwrap_or_default();
        if file::is_binary(old) {
            return Err(format!("{} is a binary file, which Edit cannot change.", self.file_path).into());
        }
        let file = TextFile::new(old);
        let (bytes, outcome) = self.apply(&file, current)?;
        let structured = json!({
            "filePath": current.path.to_string_lossy(),
            "oldString": self.old_string,
            "newString": self.new_string,
            "originalFile": copy_of(&file.text),
            "structuredPatch": null,
            "userModified": false,
            "replaceAll": self.replace_all,
        });
        Ok(Some(Draft { bytes, message: format!("Edited {}{outcome}", self.file_path), structured }))
    }
}

impl Edit {
    /// The new bytes, and the end of the sentence that tells the model what was done.
    fn apply(&self, file: &TextFile, current: &Current) -> Result<(Vec<u8>, String), Failure> {
        if self.old_string.is_empty() {
            if current.small_model_task.is_some() && !file.text.trim().is_empty() {
                let gap = if file.text.ends_with('\n') { "" } else { "\n" };
                let (end, lines) =
                    (file.text.len(), format!("{gap}{}\n", self.new_string.trim_matches('\n')));
                return Ok((
                    file.splice_lines(&[(end..end, lines.into())])?,
                    ", by adding to its end.".into(),
                ));
            }
            if !file.text.trim().is_empty() {
                return Err("`old_string` is empty, but the file is not. Quote the text to replace.".into());
            }
            return Ok((file.splice_lines(&[(0..file.text.len(), (&self.new_string).into())])?, ".".into()));
        }
        // Read never shows a carriage return, so a model that matches one means to choose the line ends itself.
        if self.old_string.contains('\r') && file.text.contains(&self.old_string) {
            let (replacements, outcome) = self.replacements(&file.text, &self.old_string, current)?;
            return Ok((file.splice(&replacements)?, outcome));
        }
        let (text, old) = (file.text.replace("\r\n", "\n"), self.old_string.replace("\r\n", "\n"));
        let (mut replacements, outcome) = self.replacements(&text, &old, current)?;
        let dropped: Vec<_> =
            file.text.match_indices("\r\n").enumerate().map(|(count, (at, _))| at - count).collect();
        let in_file = |offset: usize| offset + dropped.partition_point(|&place| place < offset);
        for (range, _) in &mut replacements {
            *range = in_file(range.start)..in_file(range.end);
        }
        let only_adds_returns = self.new_string.replace("\r\n", "\n") == self.old_string;
        Ok((
            if only_adds_returns { file.splice(&replacements) } else { file.splice_lines(&replacements) }?,
            outcome,
        ))
    }

    fn replacements(
        &self,
        text: &str,
        old: &str,
        current: &Current,
    ) -> Result<(Vec<Replacement<'_>>, String), Failure> {
        let new = self.new_string.as_str();
        let places: Vec<_> = if self.replace_all {
            text.match_indices(old).map(|(start, _)| start..start + old.len()).collect()
        } else {
            occurrences(text, old).take(MAX_PLACES_NAMED + 1).collect()
        };
        let outcome = match &places[..] {
            [] if current.small_model_task.is_some()
                && let Some((place, new)) = guesses::without_braces(text, old, new) =>
            {
                guesses::require_whole(text, &place, new)?;
                let outcome = format!(" at line {}.", line_at(text, place.start));
                return Ok((vec![(place, new.into())], outcome));
            }
            [] => return self.loose_replacement(text, old),
            [only] => {
                if let Some(task) = &current.small_model_task {
                    guesses::require_whole(text, only, new)?;
                    if guesses::means_to_add(task, text, only, new) {
                        let end = only.start + old.trim_end_matches('\n').len();
                        let added = format!("\n{}", new.trim_matches('\n'));
                        return Ok((
                            vec![(end..end, added.into())],
                            ", by adding the new line after the old one.".into(),
                        ));
                    }
                }
                format!(" at line {}.", line_at(text, only.start))
            }
            _ if !self.replace_all => {
                let advice = "Add neighbouring text to pick one, or set `replace_all` to change them all";
                return Err(self.ambiguous(text, &places, advice));
            }
            _ if places.len().saturating_mul(new.len()) as u64 > MAX_EDITED_BYTES => {
                return Err(format!("The file would grow past the limit of {MAX_EDITED_BYTES} bytes.").into());
            }
            _ => {
                current.require_fresh("replacing every occurrence")?;
                format!(" in {}.", counted(places.len(), "place"))
            }
        };
        Ok((places.into_iter().map(|place| (place, new.into())).collect(), outcome))
    }

    fn loose_replacement(&self, text: &str, old: &str) -> Result<(Vec<Replacement<'_>>, String), Failure> {
        let search = loose::Search::new(text, old);
        let places: Vec<_> = search.places().take(MAX_PLACES_NAMED + 1).collect();
        if places.len() > 1 {
            let advice =
                "None has the same white space as yours: copy the one you mean exactly, with its neighbours";
            return Err(self.ambiguous(text, &places, advice));
        }
        let by_spaces = places.first().and_then(|place| search.fit(place.clone(), &self.new_string));
        let by_quotes = || quotes::fit(text, old, &self.new_string).filter(|_| !self.replace_all);
        let ((range, new), what) = (by_spaces.map(|fit| (fit, "white space")))
            .or_else(|| Some((by_quotes()?, "quotes")))
            .ok_or_else(|| self.not_found(text, old))?;
        let result = clipped(&numbered(new.lines(), line_at(text, range.start)), MAX_QUOTED_BYTES);
        let outcome = format!(", where the {what} differed from `old_string`. The new text is:\n{result}");
        Ok((vec![(range, new.into())], outcome))
    }

    fn ambiguous(&self, text: &str, places: &[Range<usize>], advice: &str) -> Failure {
        let named = places.iter().take(MAX_PLACES_NAMED);
        let lines: Vec<_> = named.map(|place| line_at(text, place.start).to_string()).collect();
        let more = if places.len() > MAX_PLACES_NAMED { " and more" } else { "" };
        let (name, lines) = (&self.file_path, lines.join(", "));
        format!("`old_string` occurs more than once in {name}: at lines {lines}{more}. {advice}.").into()
    }

    fn not_found(&self, text: &str, old: &str) -> Failure {
        format!("`old_string` was not found in {}. {}", self.file_path, hint_for_missing(text, old)).into()
    }
}

/// What helps a model that has quoted `old`, which is not in `text`.
pub(super) fn hint_for_missing(text: &str, old: &str) -> String {
    let Some(lines) = nearest::lines(text, old) else {
        return "Nothing in it is similar: Read it, and copy the text exactly.".into();
    };
    let quote = numbered(text.lines().skip(lines.start).take(lines.len()), lines.start + 1);
    let quote = clipped(&quote, MAX_QUOTED_BYTES);
    let only_in = |one: &str, other: &str, whose: &str| {
        let found = LOOKALIKES
            .iter()
            .filter(|(character, _)| one.contains(*character) && !other.contains(*character));
        let names: Vec<_> =
            found.map(|(character, name)| format!("{name} (U+{:04X})", u32::from(*character))).collect();
        if names.is_empty() { String::new() } else { format!("\nOnly {whose} has: {}.", names.join(", ")) }
    };
    format!(
        "The nearest text is:\n{quote}{}{}",
        only_in(&quote, old, "the file"),
        only_in(old, &quote, "your text")
    )
}

/// Overlapping ones too, as those are just as ambiguous.
fn occurrences(text: &str, wanted: &str) -> impl Iterator<Item = Range<usize>> {
    let finder = memmem::Finder::new(wanted);
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + finder.find(text.as_bytes().get(from..)?)?;
        from = start + 1;
        Some(start..start + wanted.len())
    })
}

fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}
