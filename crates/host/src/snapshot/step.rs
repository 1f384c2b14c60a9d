//! What one step changed. Sessions store these types, so their JSON form is stable.

use std::fmt;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// When it ended, in microseconds since 1970. It orders the steps of agents that keep separate logs.
    pub at: u64,
    /// By path, and for one path oldest first.
    pub changes: Vec<Change>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Absolute, with no symlink above it.
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: State,
    pub after: State,
    /// It may have been the user's, or it brought in a file of theirs that has no other copy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncertain: bool,
    /// It went through to the file's hard links, so undoing it must too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub linked: bool,
}

/// What is at a path.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Absent,
    File {
        blob: Blob,
        mode: u32,
    },
    Symlink(#[serde(with = "any_path")] PathBuf),
    Directory {
        mode: u32,
    },
    /// Something that the store has no copy of.
    Unsaved(Reason),
}

/// The BLAKE3 hash that names a file's content in the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Blob(pub(super) blake3::Hash);

/// A file or folder that checkpoints leave out, or that a rewind cannot restore.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skipped {
    pub path: PathBuf,
    pub reason: Reason,
}

/// Displays as a few words for people. The stat cache stores these by position: add new ones last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    HomeFolder,
    Repository,
    BuildFolder,
    TooLarge,
    TooManyFiles,
    Special,
    Unreadable,
    NoRoom,
    Expired,
    Blocked,
}

impl Step {
    /// Sorts `changes`, and joins those that follow on from each other.
    pub(super) fn new(changes: Vec<Change>) -> Self {
        let at = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        Self { at, changes: joined(changes) }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// For a step that ran so long that the user may have been at work too.
    pub fn mark_uncertain(&mut self) {
        self.changes.iter_mut().for_each(|change| change.uncertain = true);
    }

    /// What the step changed without a saved copy.
    pub fn skipped(&self) -> impl Iterator<Item = Skipped> {
        self.changes.iter().filter_map(|change| {
            Some(Skipped {
                reason: change.before.unsaved().or(change.after.unsaved())?,
                path: change.path.clone(),
            })
        })
    }
}

pub(super) fn joined(mut changes: Vec<Change>) -> Vec<Change> {
    changes.sort_by(|left, right| left.path.cmp(&right.path));
    changes.dedup_by(|next, first| {
        let follows = next.path == first.path && next.before == first.after;
        if follows {
            first.after = std::mem::take(&mut next.after);
            first.uncertain |= next.uncertain;
            first.linked &= next.linked;
        }
        follows
    });
    // Two unsaved states look alike even when they are not.
    changes.retain(|change| change.before != change.after || change.before.unsaved().is_some());
    changes
}

impl Change {
    /// Whether it only makes, removes or re-modes a folder.
    pub fn is_of_folder(&self) -> bool {
        [&self.before, &self.after].into_iter().all(|state| state.is_directory() || *state == State::Absent)
    }

    pub(super) fn new(path: PathBuf, before: State, after: State) -> Self {
        Self { path, before, after, uncertain: false, linked: false }
    }
}

impl State {
    pub(super) fn blob(&self) -> Option<Blob> {
        if let Self::File { blob, .. } = self { Some(*blob) } else { None }
    }

    pub(super) fn unsaved(&self) -> Option<Reason> {
        if let Self::Unsaved(reason) = self { Some(*reason) } else { None }
    }

    pub(super) fn is_directory(&self) -> bool {
        matches!(self, Self::Directory { .. })
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::HomeFolder => "the home folder is not scanned",
            Self::Repository => "version control data",
            Self::BuildFolder => "a build or dependency folder",
            Self::TooLarge => "too large to save",
            Self::TooManyFiles => "too many files to save",
            Self::Special => "a pipe, socket or device",
            Self::Unreadable => "it could not be read",
            Self::NoRoom => "the checkpoint store was full or could not be written",
            Self::Expired => "its saved copy has expired or is damaged",
            Self::Blocked => "something else is in its way",
        })
    }
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.serialize_str(&self.0.to_hex())
        } else {
            self.0.as_bytes().serialize(serializer)
        }
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map(Self).map_err(serde::de::Error::custom)
        } else {
            <[u8; 32]>::deserialize(deserializer).map(|bytes| Self(bytes.into()))
        }
    }
}

/// A path as a string, or as a list of bytes if it is not UTF-8.
mod any_path {
    use std::ffi::OsString;
    use std::os::unix::ffi::{OsStrExt, OsStringExt};
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Spelling {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub(super) fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) if serializer.is_human_readable() => serializer.serialize_str(text),
            _ => path.as_os_str().as_bytes().serialize(serializer),
        }
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        let spelling = match deserializer.is_human_readable() {
            true => Spelling::deserialize(deserializer)?,
            false => Spelling::Bytes(Vec::deserialize(deserializer)?),
        };
        Ok(match spelling {
            Spelling::Text(text) => text.into(),
            Spelling::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}
