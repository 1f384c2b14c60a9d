//! What the other crates need of files that differs from one system to the next.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
pub mod windows_path;

use std::borrow::Cow;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use system::*;
pub use system::{
    MANAGED_DIR, lstat, mode, open_to_lock, open_to_touch, os_str, private_options, read_exact_at, set_mode,
    stat, symlink, write_all_at,
};

pub const IS_WINDOWS: bool = cfg!(windows);
/// Whether two spellings of a name are one file, as on these systems' usual disks.
pub const IGNORES_CASE: bool = cfg!(any(target_os = "macos", windows));

/// It differs once a file has been changed or replaced, even where its time of writing has been put back.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stat {
    pub id: FileId,
    pub size: u64,
    pub modified_ns: i64,
    pub changed_ns: i64,
    /// The kind and the permissions, as Unix counts them.
    pub mode: u32,
    pub links: u64,
}

/// The same for every name of one file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

/// A junction counts as a link.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File = 0o100_000,
    Folder = 0o040_000,
    Link = 0o120_000,
    Other,
}

impl Kind {
    pub(crate) fn of(mode: u32) -> Self {
        let kinds = [Self::File, Self::Folder, Self::Link];
        kinds.into_iter().find(|kind| *kind as u32 == mode & 0o170_000).unwrap_or(Self::Other)
    }
}

pub trait Canonical {
    /// As `canonicalize`, but without the `\\?\` of Windows, which git and shells do not take.
    fn canonical(&self) -> io::Result<PathBuf>;
}

impl Canonical for Path {
    fn canonical(&self) -> io::Result<PathBuf> {
        Ok(native(&self.canonicalize()?).into_owned())
    }
}

/// A path as somebody has written it, in the one form that this system's rules and tools use.
pub fn native(path: &Path) -> Cow<'_, Path> {
    match path.to_str().filter(|_| cfg!(windows)) {
        Some(text) => PathBuf::from(windows_path::canonical(text)).into(),
        None => path.into(),
    }
}

/// Why even a look at this path can have effects, if it can.
pub fn hazard(path: &Path) -> Option<&'static str> {
    cfg!(windows).then(|| windows_path::hazard(&path.to_string_lossy()))?
}

/// Locks that keep only other lockers out. Those of `File` would stop readers too on Windows.
pub trait Advisory {
    fn hold(&self) -> io::Result<()>;
    fn try_hold(&self) -> Result<(), TryLockError>;
    fn try_hold_shared(&self) -> Result<(), TryLockError>;
    fn let_go(&self) -> io::Result<()>;
}

/// What is left for this user on the disk that holds `path`, if the disk says.
pub fn free_bytes(path: &Path) -> Option<u64> {
    disk_space(path).map(|(free, _)| free)
}

/// Where temporary files go, unless `TMPDIR` says otherwise.
pub fn temp_dir(env: &crate::Env) -> PathBuf {
    env.path("TMPDIR").unwrap_or_else(|| if cfg!(windows) { std::env::temp_dir() } else { "/tmp".into() })
}

/// Opens a file for reading and appending. It may be a stranger's: no link is followed, and no FIFO blocks.
pub(crate) fn open_unfollowed(path: &Path, create: bool) -> io::Result<File> {
    wary_options(false).read(true).append(true).create(create).open(path)
}
