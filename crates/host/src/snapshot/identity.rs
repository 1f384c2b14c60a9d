//! Recognises a file or a folder without reading it, wherever it is moved on its disk.

use std::fmt;

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::leaf::Stamp;
use super::micros;
use crate::platform::Kind;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// One version of a file. `modified` is in nanoseconds.
    File { inode: u64, size: u64, modified: i64 },
    /// Inodes are used again, so it takes the time of birth, in microseconds, to tell folders apart.
    Folder { inode: u64, born: u64 },
}

impl Identity {
    /// `None` for other kinds of thing, and for a folder on a file system that records no births.
    pub(super) fn at(path: &Path) -> Option<Self> {
        let stamp = Stamp::at(path).ok()?;
        match stamp.kind() {
            Kind::File => Some(stamp.id()),
            Kind::Folder => {
                let folder = path.symlink_metadata().ok()?;
                Some(Self::Folder { inode: stamp.inode, born: micros(folder.created().ok()?) })
            }
            _ => None,
        }
    }

    /// Whether one could be a copy of the other: a copy keeps all but the inode.
    pub(super) fn resembles(self, other: Self) -> bool {
        match (self, other) {
            (
                Self::File { size, modified, .. },
                Self::File { size: other_size, modified: other_time, .. },
            ) => (size, modified) == (other_size, other_time),
            _ => self == other,
        }
    }

    pub(super) fn size(self) -> u64 {
        if let Self::File { size, .. } = self { size } else { 0 }
    }
}

/// As a file name.
impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { inode, size, modified } => write!(f, "{inode}-{size}-{modified}"),
            Self::Folder { inode, born } => write!(f, "{inode}-{born}"),
        }
    }
}
