//! Reading, changing and watching files, with failures as problems.

use nibiru_host::platform::{self, Stat};
use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use nibiru_host::file::{self, Encoding};

use crate::Problem;

const MAX_WALKED_ENTRIES: usize = 20_000;

/// A file's text, whatever its encoding. `None` if there is no such file.
pub(crate) fn read(path: &Path, max_bytes: u64) -> Result<Option<String>, Problem> {
    match file::read_text(path, max_bytes) {
        Ok(text) => Ok(Some(text)),
        Err(error) if is_absent(&error) => Ok(None),
        Err(error) => Err(unreadable(path, &error)),
    }
}

pub(crate) fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename)
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Problem {
    Problem::new(path, format!("cannot be read: {error}"))
}

#[derive(Clone, Copy)]
pub(crate) enum Readers {
    Owner,
    Anyone,
}

/// Replaces a file's text, under a lock and in the encoding that it has. A missing file reads as empty.
pub(crate) fn update<R>(
    path: &Path,
    readers: Readers,
    change: impl FnOnce(&str) -> Result<(String, R), Problem>,
) -> Result<R, Problem> {
    let mut outcome = None;
    let rewrite = |old: Option<&[u8]>| -> io::Result<Vec<u8>> {
        let old = old.unwrap_or_default();
        let encoding = Encoding::detect(old);
        let (text, result) = change(&encoding.decode(old)).map_err(io::Error::other)?;
        let lacks = |c| io::Error::other(format!("{} has no `{c}`; save the file as UTF-8", encoding.name()));
        outcome = Some(result);
        Ok([encoding.bom(), &encoding.encode(&text).map_err(lacks)?].concat())
    };
    let written = match readers {
        Readers::Owner => file::update_private(path, rewrite),
        Readers::Anyone => file::update(path, rewrite),
    };
    written.and_then(|()| outcome.ok_or(ErrorKind::Interrupted.into())).map_err(|error| {
        error.downcast().unwrap_or_else(|error| Problem::new(path, format!("cannot be written: {error}")))
    })
}

/// Files and folders as they were just before they were read. One that was missing is watched too.
#[derive(Debug, Clone, Default)]
pub(crate) struct Watch(HashMap<PathBuf, Option<Stat>>);

impl Watch {
    /// Returns whether the path exists.
    pub(crate) fn add(&mut self, path: &Path) -> bool {
        self.0.entry(path.into()).or_insert_with(|| stamp(path)).is_some()
    }

    pub(crate) fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// A folder's entries by name, without the hidden ones.
    pub(crate) fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        if !self.add(folder) {
            return Vec::new();
        }
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let mut paths: Vec<PathBuf> = visible.map(|entry| entry.path()).collect();
        paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        paths
    }

    /// The Markdown files under a folder, by name and through symlinks, or the file itself.
    pub(crate) fn markdown_files(&mut self, root: &Path, problems: &mut Vec<Problem>) -> Vec<PathBuf> {
        let (mut files, mut folders, mut pending) = (Vec::new(), HashSet::new(), vec![root.to_owned()]);
        for _ in 0..MAX_WALKED_ENTRIES {
            let Some(path) = pending.pop() else { return files };
            match path.metadata() {
                Ok(folder)
                    if folder.is_dir() && platform::stat(&path).is_ok_and(|it| !folders.insert(it.id)) => {}
                Ok(folder) if folder.is_dir() => pending.extend(self.list(&path).into_iter().rev()),
                _ if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md")) && self.add(&path) => {
                    files.push(path)
                }
                _ if path == root => _ = self.add(root),
                _ => {}
            }
        }
        problems.push(Problem::new(
            root,
            format!("only its first {MAX_WALKED_ENTRIES} files and folders are looked at"),
        ));
        files
    }

    pub(crate) fn changed(&self) -> bool {
        self.changed_paths().next().is_some()
    }

    pub(crate) fn changed_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter(|(path, then)| stamp(path) != **then).map(|(path, _)| path.clone())
    }
}

/// Whether the file was last written, moved or made before this second. No program can set that time back.
pub(crate) fn changed_before(path: &Path, second: i64) -> bool {
    stamp(path).is_some_and(|stamp| stamp.changed_ns < second.saturating_mul(1_000_000_000))
}

fn stamp(path: &Path) -> Option<Stat> {
    platform::stat(path).ok()
}
