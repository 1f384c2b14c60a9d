//! Keeps a small model's guesses from damaging a file. Such a model does not heed advice, so its calls are refused or corrected.

use std::collections::HashSet;
use std::ops::Range;

use nibiru_host::file;

use super::SeenFiles;
use super::rewrite::Current;
use crate::Failure;

/// Shows a file that the model is about to change unread, in place of the change.
pub(super) fn require_read(
    current: &Current,
    name: &str,
    seen: &SeenFiles,
    room: usize,
) -> Result<(), Failure> {
    let unread = current.bytes.as_deref().filter(|bytes| !current.is_known && !file::is_binary(bytes));
    match unread.map(file::decode) {
        Some(text) if text.len() <= room => {
            seen.note_read(&current.path);
            Err(format!("Nothing was changed, because you had not read {name}. It holds:\n\n{text}\nNow call Edit with text copied from it.").into())
        }
        Some(_) if seen.fingerprint(&current.path).is_none() => {
            Err(format!("Nothing was changed. Read {name} first, and then copy the text to change.").into())
        }
        _ => Ok(()),
    }
}

/// Refuses a new text that no longer parses, has lost most of the file, or pins a package to a version that the model made up.
pub(super) fn require_sound(current: &Current, name: &str, new: &[u8]) -> Result<(), Failure> {
    let Some(old) = current.bytes.as_deref().map(file::decode) else { return Ok(()) };
    let new = file::decode(new);
    let [old_lines, new_lines] = [&old, &new]
        .map(|text| text.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<HashSet<_>>());
    let lost = old_lines.difference(&new_lines).count();
    if lost > 1 && 2 * lost > old_lines.len() && new_lines.len() < old_lines.len() {
        return Err(format!(
            "Nothing was changed, because that would delete most of {name}. To change a line, call Edit with that one \
             line as old_string. To add a line at the end, call Edit with an empty old_string."
        )
        .into());
    }
    let task = current.small_model_task.as_deref().unwrap_or_default();
    let mut pins = new_lines
        .difference(&old_lines)
        .filter_map(|line| ["==", ">=", "~="].iter().find_map(|sign| Some(line.split_once(sign)?.1)));
    let is_version = |text: &str| text.contains('.') && text.chars().all(|c| c.is_ascii_digit() || c == '.');
    if let Some(version) =
        pins.find(|it| lost == 0 && is_version(it) && !task.contains(it) && !old.contains(it))
    {
        return Err(format!("Nothing was changed, because the user did not name the version {version}. Call Edit again with only the name.").into());
    }
    let Some(fault) = nibiru_code::new_syntax_errors(&current.path, Some(&old), &new).into_iter().next()
    else {
        return Ok(());
    };
    let line = new.lines().nth(fault.line - 1).unwrap_or_default();
    Err(format!(
        "Nothing was changed, because that would break the syntax of {name} at:\n{line}\nCall Edit with one whole line \
         as old_string, and the whole new line as new_string."
    )
    .into())
}

/// Refuses to put `new` at a `place` that is only a piece of what the model means: `11` of `110`, or a key without its value.
pub(super) fn require_whole(text: &str, place: &Range<usize>, new: &str) -> Result<(), Failure> {
    let (before, old, after) = (&text[..place.start], &text[place.clone()], &text[place.end..]);
    let rest = after.lines().next().filter(|_| !old.ends_with('\n')).unwrap_or_default();
    let is_in_word = |left: &str, right: &str| {
        left.ends_with(char::is_alphanumeric) && right.starts_with(char::is_alphanumeric)
    };
    let doubles =
        |sign: char| !old.contains(sign) && new.contains(sign) && rest.trim_start().starts_with(sign);
    let strands_value = old.trim_end().ends_with(['=', ':'])
        && !new.trim_end().ends_with(['=', ':'])
        && !rest.trim().is_empty();
    if !is_in_word(before, old) && !is_in_word(old, after) && !doubles('=') && !doubles(':') && !strands_value
    {
        return Ok(());
    }
    let start = before.rsplit('\n').next().unwrap_or_default();
    Err(format!("Nothing was changed, because old_string is only a piece of this line. Copy all of it:\n{start}{old}{rest}").into())
}

/// Whether the task is to add something, and the edit would put it in place of whole lines that have nothing in common with it.
pub(super) fn means_to_add(task: &str, text: &str, place: &Range<usize>, new: &str) -> bool {
    let words = |text: &str| -> HashSet<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let (before, old, after) = (&text[..place.start], &text[place.clone()], &text[place.end..]);
    let is_whole = before.rsplit('\n').next().is_some_and(|start| start.trim().is_empty())
        && (old.ends_with('\n') || after.lines().next().is_none_or(|rest| rest.trim().is_empty()));
    let (asked, old_words) = (words(task), words(old));
    let says = |verbs: &[&str]| verbs.iter().any(|verb| asked.contains(*verb));
    says(&["add", "append", "insert"])
        && !says(&["replace", "instead", "remove", "delete", "change", "fix", "should"])
        && is_whole
        && !old_words.is_empty()
        && !new.trim().is_empty()
        && old_words.is_disjoint(&words(new))
}

/// To quote one field of a JSON file, a small model puts braces around it. Gives the field's place, and its new text.
pub(super) fn without_braces<'a>(text: &str, old: &str, new: &'a str) -> Option<(Range<usize>, &'a str)> {
    fn inside(text: &str) -> Option<&str> {
        Some(text.trim().strip_prefix('{')?.strip_suffix('}')?.trim()).filter(|it| !it.is_empty())
    }
    let (old, new) = (inside(old)?, inside(new)?);
    let start = text.find(old).filter(|start| text.rfind(old) == Some(*start))?;
    Some((start..start + old.len(), new))
}
