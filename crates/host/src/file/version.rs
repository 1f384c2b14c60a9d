//! A file as it is or was, whole, for comparing two versions of it.

use std::io;
use std::path::{Path, PathBuf};

use crate::platform;

const MAX_BYTES: u64 = 10 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Version {
    Absent,
    File {
        bytes: Vec<u8>,
        is_executable: bool,
    },
    Link(PathBuf),
    /// It is too large, or was not saved.
    Unknown,
}

/// What became of one file.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Versions {
    pub path: PathBuf,
    pub before: Version,
    pub after: Version,
    /// `after` is the file as it is now.
    pub is_current: bool,
}

impl Version {
    /// It takes what it reads from `room`.
    pub fn read(path: &Path, room: &mut u64) -> Self {
        match path.symlink_metadata() {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Self::Absent
            }
            Ok(it) if it.is_symlink() => path.read_link().map_or(Self::Unknown, Self::Link),
            Ok(it) if it.is_file() => {
                Self::file(super::read(path, MAX_BYTES.min(*room)).ok(), platform::mode(&it), room)
            }
            _ => Self::Unknown,
        }
    }

    pub(crate) fn file(bytes: Option<Vec<u8>>, mode: u32, room: &mut u64) -> Self {
        let Some(bytes) = bytes else { return Self::Unknown };
        *room = room.saturating_sub(bytes.len() as u64);
        Self::File { bytes, is_executable: mode & 0o100 != 0 }
    }

    /// A link's are its target. `None` if there is no file.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Absent => None,
            Self::File { bytes, .. } => Some(bytes),
            Self::Link(target) => Some(target.as_os_str().as_encoded_bytes()),
            Self::Unknown => Some(b""),
        }
    }

    /// Puts it in the place of whatever file or link is at `path`.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        if *self == Self::Unknown {
            return Err(io::Error::other("that version was not kept"));
        }
        if path.is_symlink() || !matches!(self, Self::File { .. }) {
            super::unless_missing(std::fs::remove_file(path))?;
        }
        match self {
            Self::File { bytes, is_executable } => {
                super::write(path, bytes)?;
                let mode = platform::mode(&path.metadata()?);
                match (mode & 0o100 != 0, is_executable) {
                    (false, true) => platform::set_mode(path, mode | (mode & 0o444) >> 2),
                    (true, false) => platform::set_mode(path, mode & !0o111),
                    _ => Ok(()),
                }
            }
            Self::Link(target) => platform::symlink(target, path),
            Self::Absent | Self::Unknown => Ok(()),
        }
    }
}
