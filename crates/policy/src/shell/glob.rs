//! Glob expansion against the files that exist now.

use std::path::Path;

use crate::wildcard::NamePattern;

/// The most folder entries that the globs of one command line may look at.
pub(super) const MAX_GLOB_ENTRIES: usize = 20_000;

/// Every path that bash or zsh might put in the pattern's place, or `None` if that cannot be told.
pub(super) fn expand_glob(
    pattern: &str,
    directory: Option<&Path>,
    budget: &mut usize,
) -> Option<Vec<String>> {
    if ["[:", "[=", "[."]
        .iter()
        .any(|class| pattern.split_once('[').is_some_and(|(_, set)| set.contains(class)))
    {
        return None;
    }
    if nibiru_host::platform::hazard(pattern.as_ref()).is_some() {
        return None;
    }
    let directory = if pattern.starts_with('/') { Path::new("/") } else { directory? };
    let mut found = vec![String::new()];
    let mut segments = pattern.split('/').peekable();
    while let Some(segment) = segments.next() {
        let separator = if segments.peek().is_some() { "/" } else { "" };
        let name = NamePattern::new(segment);
        if let Some(literal) = name.literal() {
            found.iter_mut().for_each(|path| path.extend([literal.as_str(), separator]));
            continue;
        }
        let descends = segment == "**" && !separator.is_empty();
        let mut open = std::mem::take(&mut found);
        if descends {
            found.clone_from(&open);
        }
        while let Some(parent) = open.pop() {
            for (entry, is_directory) in entries(&directory.join(&parent), budget)? {
                if name.matches(&entry, false) && (name.starts_with_dot() || !entry.starts_with('.')) {
                    let path = format!("{parent}{entry}{separator}");
                    open.extend((descends && is_directory).then(|| path.clone()));
                    found.push(path);
                }
            }
        }
    }
    found.retain(|path| directory.join(path).symlink_metadata().is_ok() && !path.is_empty());
    found.sort();
    Some(found)
}

fn entries(directory: &Path, budget: &mut usize) -> Option<Vec<(String, bool)>> {
    let Ok(listing) = directory.read_dir() else { return Some(Vec::new()) };
    // Before 5.2, bash lets `.*` match the parent.
    let mut entries = vec![("..".to_owned(), false)];
    for entry in listing.flatten() {
        *budget = budget.checked_sub(1)?;
        entries
            .push((entry.file_name().into_string().ok()?, entry.file_type().is_ok_and(|kind| kind.is_dir())));
    }
    Some(entries)
}
