//! Paths as models write them and as they are shown back.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub(super) use nibiru_host::file::shown;
use nibiru_host::platform::Canonical;
use nibiru_policy::Effect;
use unicode_normalization::UnicodeNormalization;

use crate::{Context, Failure, Intent};

/// How many of a folder's entries are compared with a name that was not found.
const MAX_NEIGHBOURS: usize = 10_000;

pub(super) fn resolve(path: &str, cwd: &Path) -> Result<PathBuf, Failure> {
    if path.trim().is_empty() || path.contains('\0') {
        return Err("The path is empty or holds a zero byte. Give an absolute or a relative path.".into());
    }
    // Taken literally, it would make a folder named `~`, which is dangerous to clean up.
    if path == "~" || path.starts_with("~/") {
        return Err(format!("`~` is not expanded in {path}. Give the absolute path.").into());
    }
    Ok(cwd.join(nibiru_host::platform::native(path.as_ref())).components().collect())
}

pub(super) fn intent(path: &str, cwd: &Path, effect: fn(PathBuf) -> Effect) -> Result<Intent, Failure> {
    let path = resolve(path, cwd)?;
    Ok(Intent { subject: shown(&path, cwd), effects: vec![effect(path)] })
}

/// Whether `path`, or the file that it leads to, is denied to the model.
pub(super) fn is_hidden(path: &Path, context: &Context) -> bool {
    (context.is_hidden)(path) || path.canonical().is_ok_and(|real| (context.is_hidden)(&real))
}

pub(super) fn require_visible(path: &Path, context: &Context) -> Result<(), Failure> {
    if is_hidden(path, context) {
        return Err(format!("Access to {} is denied by the user's permission rules.", path.display()).into());
    }
    Ok(())
}

/// `path` if it exists, else the one file beside it whose name only looks the same, as a screenshot's does.
pub(super) fn or_lookalike(path: PathBuf) -> PathBuf {
    if path.symlink_metadata().is_ok() {
        return path;
    }
    let plain = |name: &str| -> String {
        let plain = |character: char| match character {
            '‘' | '’' => '\'',
            _ if character.is_whitespace() => ' ',
            _ => character,
        };
        name.nfc().map(plain).collect()
    };
    // A symlink could lead somewhere that the call was not allowed to read.
    let mut found = neighbours(&path, plain).filter(|candidate| !candidate.is_symlink());
    match (found.next(), found.next()) {
        (Some(only), None) => only,
        _ => path,
    }
}

pub(super) fn unreadable(path: &Path, error: &io::Error, context: &Context) -> Failure {
    let name = path.display();
    match error.kind() {
        ErrorKind::NotFound => {
            let stem =
                |name: &str| Path::new(name).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
            let hint = match neighbours(path, stem).find(|near| near != path && !is_hidden(near, context)) {
                Some(near) => format!("Did you mean {}?", near.display()),
                None => format!("The working directory is {}.", context.cwd.display()),
            };
            format!("{name} does not exist. {hint}")
        }
        ErrorKind::IsADirectory => format!("{name} is a directory. List it with Glob, or with ls in Bash."),
        _ => format!("Cannot read {name}: {error}."),
    }
    .into()
}

/// The entries beside `path` whose names have the same `key` as its own.
fn neighbours<K: Fn(&str) -> String>(path: &Path, key: K) -> impl Iterator<Item = PathBuf> + use<K> {
    let wanted = key(&path.file_name().unwrap_or_default().to_string_lossy());
    let entries = path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let entries = entries.take(MAX_NEIGHBOURS);
    entries.filter(move |entry| key(&entry.file_name().to_string_lossy()) == wanted).map(|entry| entry.path())
}
