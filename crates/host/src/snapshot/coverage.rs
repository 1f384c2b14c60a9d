//! Decides which folders are worth saving. Ignore files are parsed only when a decision needs them.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Limits, Reason};
use crate::file;
use crate::process::Repository;

/// Names that only tools give to a folder.
const GENERATED: &[&str] =
    &["node_modules", "__pycache__", ".venv", ".tox", ".gradle", ".next", ".nuxt", ".terraform"];
/// Names that people use too, so they count only when ignored.
const GENERATED_IF_IGNORED: &[&str] = &[
    "target", "build", "_build", ".build", "dist", "out", "obj", "vendor", "deps", "Pods", "coverage",
    ".cache",
];
/// Files with which caches and Python environments declare themselves.
const MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];
/// What tools make again, beyond build folders. These too count only when ignored.
const DISPOSABLE_NAMES: &[&str] = &["tmp", "htmlcov", ".turbo", ".coverage", ".DS_Store"];
const DISPOSABLE_ENDINGS: &[&str] =
    &["cache", ".egg-info", ".pyc", ".o", ".a", ".so", ".class", ".log", ".tmp", ".tsbuildinfo"];
const WORKTREE_FOLDERS: &[&str] = &[".nibiru/worktrees", ".claude/worktrees"];
/// Bounds the recursion.
const MAX_DEPTH: usize = 100;
const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;

pub(super) fn is_repository_data(name: &OsStr) -> bool {
    file::REPOSITORY_FOLDERS.iter().any(|known| name == *known)
}

pub(super) fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// Whether it is a build or dependency folder, which a tool can make again.
pub fn is_generated(folder: &Path, is_ignored: bool) -> bool {
    let is_named = |names: &[&str]| names.iter().any(|name| folder.ends_with(name));
    is_named(GENERATED)
        || is_ignored && is_named(GENERATED_IF_IGNORED)
        || MARKERS.iter().any(|marker| folder.join(marker).exists())
}

/// Whether it is a log, a cache or the like by its name.
pub(super) fn is_disposable(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    DISPOSABLE_NAMES.contains(&&*name) || DISPOSABLE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub(super) fn is_worktree(folder: &Path) -> bool {
    WORKTREE_FOLDERS.iter().any(|known| folder.ends_with(known))
        || Repository::at(folder).is_some_and(|repository| repository.is_linked())
}

/// The one test of a folder at `depth` below a root: whether it counts as ignored, or why it is left out.
pub(super) fn admit(folder: &Path, is_ignored: bool, depth: usize, limits: &Limits) -> Result<bool, Reason> {
    if folder.file_name().is_some_and(is_repository_data) {
        return Err(Reason::Repository);
    }
    if is_worktree(folder) {
        return Err(Reason::Worktree);
    }
    if is_generated(folder, is_ignored) {
        return Err(Reason::BuildFolder);
    }
    // Repositories that are kept inside another are usually ignored by it, yet they are the user's work.
    let is_ignored = is_ignored && !is_repository(folder);
    if depth > MAX_DEPTH || is_ignored && holds_more_than(folder, limits.ignored_entries) {
        return Err(Reason::TooManyFiles);
    }
    Ok(is_ignored)
}

/// The one test of a file: the most that is saved of one with this size.
pub(super) fn size_limit(size: u64, is_ignored: impl FnOnce() -> bool, limits: &Limits) -> u64 {
    if size > limits.ignored_file_bytes && is_ignored() {
        limits.ignored_file_bytes
    } else {
        limits.file_bytes
    }
}

/// Whether an ignored folder holds more than `limit` entries. A repository inside it is judged on its own.
fn holds_more_than(folder: &Path, limit: usize) -> bool {
    let (mut waiting, mut count) = (vec![folder.to_owned()], 0);
    while let Some(folder) = waiting.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            count += 1;
            if count > limit {
                return true;
            }
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && !is_repository(&entry.path()) && !is_generated(&entry.path(), true) {
                waiting.push(entry.path());
            }
        }
    }
    false
}

/// The ignore rules that apply inside one folder.
pub(super) struct Rules<'a> {
    folder: &'a Path,
    outer: Option<&'a Rules<'a>>,
    /// The folder's own rules, the strongest first, and whether a repository starts here.
    own: OnceLock<(Vec<Gitignore>, bool)>,
}

impl<'a> Rules<'a> {
    pub(super) fn new(folder: &'a Path, outer: Option<&'a Rules<'a>>) -> Self {
        Self { folder, outer, own: OnceLock::new() }
    }

    pub(super) fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let (own, is_top) = self.own.get_or_init(|| self.load());
        match own.iter().map(|rules| rules.matched(path, is_folder)).find(|found| !found.is_none()) {
            Some(found) => found.is_ignore(),
            None => !is_top && self.outer.is_some_and(|outer| outer.ignores(path, is_folder)),
        }
    }

    /// A root also takes the rules between it and the top of its repository.
    fn load(&self) -> (Vec<Gitignore>, bool) {
        let reach = if self.outer.is_some() { 1 } else { usize::MAX };
        let top = self.folder.ancestors().take(reach).enumerate().find(|(_, folder)| is_repository(folder));
        let folders = self.folder.ancestors().take(top.map_or(1, |(height, _)| height + 1));
        let files = folders
            .map(|folder| (folder, ".gitignore"))
            .chain(top.map(|(_, top)| (top, ".git/info/exclude")));
        (files.filter_map(|(folder, name)| parse(folder, name)).collect(), top.is_some())
    }
}

fn parse(folder: &Path, name: &str) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    for line in file::read_text(&folder.join(name), MAX_IGNORE_FILE_BYTES).ok()?.lines() {
        // Git passes over a bad pattern too.
        let _ = builder.add_line(None, line);
    }
    builder.build().ok()
}
