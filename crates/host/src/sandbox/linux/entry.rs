//! The name that a stopped call is about.

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags};

use super::trap::{Call, path_of};

/// A name in a folder that is held open, so that the folder which was judged is the one that is changed.
pub(super) struct Entry {
    pub(super) folder: OwnedFd,
    /// With the caller's final slash, if any.
    pub(super) name: OsString,
    pub(super) path: PathBuf,
}

impl Entry {
    pub(super) fn of(call: &Call, (dir, address): Argument) -> Option<Self> {
        let text = call.text(address).ok().filter(|text| !text.as_os_str().is_empty())?;
        Self::at(&call.locate(dir as i32, &text))
    }

    pub(super) fn at(path: &Path) -> Option<Self> {
        let bytes = path.as_os_str().as_bytes();
        let end = bytes.iter().rposition(|byte| *byte != b'/')? + 1;
        let start = memchr::memrchr(b'/', &bytes[..end])? + 1;
        let name =
            Some(OsStr::from_bytes(&bytes[start..end])).filter(|name| *name != "." && *name != "..")?;
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = fs::open(OsStr::from_bytes(&bytes[..start]), flags, Mode::empty()).ok()?;
        // The helper may open its own memory there, which the command may not.
        if fs::fstatfs(&folder).ok()?.f_type == fs::PROC_SUPER_MAGIC {
            return None;
        }
        let path = path_of(&folder).read_link().ok()?.join(name);
        Some(Self { folder, name: OsStr::from_bytes(&bytes[start..]).to_owned(), path })
    }

    pub(super) fn kind(&self) -> Option<FileType> {
        let about = fs::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some(FileType::from_raw_mode(about.st_mode))
    }
}

/// A path argument: the descriptor that it is relative to, and the address of its text.
pub(super) type Argument = (u64, u64);
