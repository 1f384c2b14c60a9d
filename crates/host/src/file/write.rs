//! Writing that leaves either the old file or the new one.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};

use std::path::{Component, Path, PathBuf};

use super::read::{read, require_regular};
use super::staged::{put_in_place, stage};
use crate::platform;
use crate::platform::Advisory;

const MAX_SYMLINK_HOPS: usize = 40;
/// The largest file that [`update`] rewrites.
const MAX_UPDATE_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Audience {
    /// An existing file keeps its mode; a new one gets what the umask leaves.
    Unchanged,
    Owner,
}

/// Replaces or creates a file, and the folders above it.
///
/// Symlinks, mode, owner, extended attributes and hard links survive. A file with hard links, or one that cannot
/// be replaced, is overwritten in place: a full disk still leaves it whole, but a power cut may not.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_target(&prepare(path, Audience::Unchanged)?, bytes, Audience::Unchanged)
}

/// As [`write()`], but the file gets mode 0600 and any new folder 0700.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_target(&prepare(path, Audience::Owner)?, bytes, Audience::Owner)
}

/// Creates whatever is missing of `path`, with mode 0700.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    let missing: Vec<_> =
        path.ancestors().take_while(|it| !it.as_os_str().is_empty() && !it.is_dir()).collect();
    // Another process may be making it too.
    missing.into_iter().rev().try_for_each(|it| match platform::create_private_folder(it) {
        Err(_) if it.is_dir() => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Err(io::ErrorKind::NotADirectory.into())
        }
        made => made,
    })
}

/// Reads a file (`None` if it is missing), changes it and writes it back, in turn with all other updates.
///
/// The lock is on the file's folder, so it leaves nothing behind; `change` must not update a file there itself.
pub fn update<E: From<io::Error>>(
    path: &Path,
    change: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>, E>,
) -> Result<(), E> {
    update_for(path, Audience::Unchanged, change)
}

/// As [`update`], with the modes of [`write_private`].
pub fn update_private<E: From<io::Error>>(
    path: &Path,
    change: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>, E>,
) -> Result<(), E> {
    update_for(path, Audience::Owner, change)
}

fn update_for<E: From<io::Error>>(
    path: &Path,
    audience: Audience,
    change: impl FnOnce(Option<&[u8]>) -> Result<Vec<u8>, E>,
) -> Result<(), E> {
    let target = prepare(path, audience)?;
    let folder = platform::open_to_lock(folder_of(&target))?;
    // Some network file systems cannot lock a folder. The write is atomic there all the same.
    while folder.hold().is_err_and(|error| error.kind() == ErrorKind::Interrupted) {}
    let old = unless_missing(read(&target, MAX_UPDATE_BYTES))?;
    let new = change(old.as_deref())?;
    if old.as_ref() != Some(&new) {
        write_target(&target, &new, audience)?;
    }
    Ok(())
}

/// Finds the file that a write to `path` changes, and makes the folder that it belongs in.
fn prepare(path: &Path, audience: Audience) -> io::Result<PathBuf> {
    let target = real_path(path)?;
    match audience {
        Audience::Unchanged => fs::create_dir_all(folder_of(&target))?,
        Audience::Owner => create_private_dir(folder_of(&target))?,
    }
    Ok(target)
}

/// As `canonicalize`, but also through dangling symlinks and folders that do not exist yet.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    let mut rest = std::path::absolute(platform::native(path))?;
    let mut hops = 0..MAX_SYMLINK_HOPS;
    loop {
        let mut components = rest.components();
        match components.next() {
            None => return Ok(real),
            Some(Component::ParentDir) => drop(real.pop()),
            Some(Component::CurDir) => {}
            Some(component) => real.push(component),
        }
        rest = match fs::read_link(&real) {
            Ok(target) => {
                hops.next().ok_or_else(|| io::Error::other("too many levels of symbolic links"))?;
                real.pop();
                platform::native(&target).join(components)
            }
            Err(_) => components.as_path().to_owned(),
        };
    }
}

fn write_target(target: &Path, bytes: &[u8], audience: Audience) -> io::Result<()> {
    let Some(old) = unless_missing(fs::metadata(target))? else {
        let staged =
            stage(target, bytes, if audience == Audience::Owner { 0o600 } else { 0o666 })?.into_temp_path();
        if audience == Audience::Owner {
            platform::make_private(&staged)?;
        }
        return put_in_place(&staged, target);
    };
    require_regular(old.file_type())?;
    // A rename would get past a read-only mode.
    platform::require_writable(target)?;
    if audience == Audience::Owner {
        platform::make_private(target)?;
    }
    let old = platform::stat(target)?;

    // The staged copy outlives an overwrite, so that a crash during one leaves the whole text somewhere.
    let _staged = match stage(target, bytes, 0o600) {
        Ok(staged) => {
            let is_like_it = old.links == 1
                && platform::imitate(staged.as_file(), staged.path(), target).is_ok()
                && platform::set_mode_of(staged.as_file(), old.mode & 0o7777).is_ok();
            // A file that is a mount point, as in containers, cannot be replaced.
            if is_like_it && put_in_place(staged.path(), target).is_ok() {
                return Ok(());
            }
            Some(staged)
        }
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
            None
        }
        Err(error) => return Err(error),
    };

    overwrite(target, bytes)
}

/// Writes the part that needs new space first, so that a full disk fails before any old byte is touched.
fn overwrite(target: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().read(true).write(true).open(target)?;
    let mut old = Vec::new();
    file.read_to_end(&mut old)?;
    let (head, growth) = bytes.split_at(bytes.len().min(old.len()));
    let written = platform::write_all_at(&file, growth, head.len() as u64)
        .and_then(|()| platform::write_all_at(&file, head, 0))
        .and_then(|()| file.set_len(bytes.len() as u64))
        .and_then(|()| file.sync_data());
    if written.is_err() {
        // The first error is the one to report.
        let _ = file.set_len(old.len() as u64).and_then(|()| platform::write_all_at(&file, &old, 0));
    }
    written
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
