//! What a folder holds, in one line for the model.

use std::path::Path;

use nibiru_policy::Policy;

/// A folder with more entries than this is not listed to its end.
const MAX_ENTRIES_READ: usize = 2000;

pub(crate) fn of(root: &Path, policy: &Policy, most: usize) -> String {
    let entries = std::fs::read_dir(root).into_iter().flatten().flatten().take(MAX_ENTRIES_READ);
    let mut entries: Vec<_> = entries.filter(|entry| entry.file_name() != ".git").collect();
    entries.sort_by_cached_key(|entry| {
        (entry.file_name().as_encoded_bytes().starts_with(b"."), entry.file_name())
    });
    let mut names: Vec<_> = (entries.iter().filter(|entry| !policy.hides(&entry.path())).take(most))
        .map(|entry| {
            let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
            format!("{}{slash}", entry.file_name().to_string_lossy().replace(char::is_control, "?"))
        })
        .collect();
    if entries.len() > most {
        names.push("and more".into());
    }
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
