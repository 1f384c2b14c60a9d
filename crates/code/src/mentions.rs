//! Finds the files that may use a name.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nibiru_host::file;
use regex::bytes::Regex;

use crate::MAX_SOURCE_BYTES;

const MAX_FILES: usize = 20;
const MAX_NAMES: usize = 50;
/// An edit waits for this search.
const TIME_LIMIT: Duration = Duration::from_millis(300);

/// The first few files under `root` that pass `is_wanted` and have one of `names` as a word. It blocks.
pub fn files_mentioning(names: &[String], root: &Path, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let words: Vec<_> = names.iter().take(MAX_NAMES).map(|name| regex::escape(name)).collect();
    let pattern =
        Regex::new(&format!(r"(?-u:\b)(?:{})(?-u:\b)", words.join("|"))).ok().filter(|_| !names.is_empty());
    let Some(pattern) = pattern else { return Vec::new() };
    let deadline = Instant::now() + TIME_LIMIT;
    let entries = ignore::WalkBuilder::new(root)
        .require_git(false)
        .build()
        .flatten()
        .take_while(|_| Instant::now() < deadline);
    let mentions =
        |path: &PathBuf| file::read(path, MAX_SOURCE_BYTES).is_ok_and(|bytes| pattern.is_match(&bytes));
    entries
        .map(|entry| entry.into_path())
        .filter(|path| is_wanted(path) && mentions(path))
        .take(MAX_FILES)
        .collect()
}
