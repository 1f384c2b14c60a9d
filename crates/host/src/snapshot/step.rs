//! What one step changed. Sessions store these types, so their JSON form is stable.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{GitChange, Identity, now};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// When it ended, in microseconds since 1970. It orders the steps of agents that keep separate logs.
    pub at: u64,
    /// By path, and for one path oldest first.
    pub changes: Vec<Change>,
    /// What it did to each repository's refs, index and stash.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub git: Vec<GitChange>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<Project>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_rewind: bool,
}

/// The first working directory, as it was when a step ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Project {
    #[serde(with = "any_path")]
    pub root: PathBuf,
    /// Recognises the folder after a move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<Identity>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Absolute, with no symlink above it.
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub before: State,
    pub after: State,
    #[serde(default, skip_serializing_if = "Origin::is_agent")]
    #[serde(alias = "uncertain", deserialize_with = "origin_or_flag")]
    pub origin: Origin,
    /// It went through to the file's hard links, so undoing it must too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub linked: bool,
    /// It was made before the step with this `at` changed the path, though that step ended first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precedes: Option<u64>,
}

/// Who made a change, or why that is in doubt. A rewind asks about all but the first two.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Agent,
    /// The agent's git command wrote it, so it goes back only together with git's own state.
    Git,
    /// Git wrote it, and it held or gained uncommitted work in the same step.
    PartlyGit,
    /// The agent's, but deleting the file may destroy the only copy of something.
    OnlyCopy,
    /// It was made while a long command ran, so it may be the user's.
    LongCommand,
    /// It was made while a background command ran, so it may be the user's.
    Background,
    /// It was made while another session ran a command too.
    OtherSession,
    /// The agent made it on another branch than the present one.
    OtherBranch,
}

/// Version 1 of the log has only a flag for a change that may be the user's.
fn origin_or_flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Origin, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Origin(Origin),
        Uncertain(bool),
    }
    Ok(match Stored::deserialize(deserializer)? {
        Stored::Origin(origin) => origin,
        Stored::Uncertain(true) => Origin::Background,
        Stored::Uncertain(false) => Origin::Agent,
    })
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
    /// Likewise, but it can be recognised, so it can come back from wherever it still is.
    LeftOut(LeftOut),
}

#[derive(Debug, Clone, Copy, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub id: Identity,
    pub reason: Reason,
}

/// The reason depends on where the thing is, and it may have been moved.
impl PartialEq for LeftOut {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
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
    Worktree,
    Outside,
    Off,
}

impl Step {
    /// Sorts `changes`, and joins those that follow on from each other.
    pub(super) fn new(changes: Vec<Change>) -> Self {
        Self { at: now(), changes: joined(changes), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.git.is_empty()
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
        let follows = next.path == first.path
            && next.before == first.after
            && (next.origin, next.precedes) == (first.origin, first.precedes);
        if follows {
            first.after = std::mem::take(&mut next.after);
            first.linked &= next.linked;
        }
        follows
    });
    changes.retain(Change::is_real);
    changes
}

impl Change {
    /// Whether it only makes, removes or re-modes a folder.
    pub fn is_of_folder(&self) -> bool {
        [&self.before, &self.after].into_iter().all(|state| state.is_any_folder() || *state == State::Absent)
    }

    pub(super) fn new(path: PathBuf, before: State, after: State) -> Self {
        Self { path, before, after, origin: Origin::Agent, linked: false, precedes: None }
    }

    /// Two unsaved states look alike even when they are not.
    pub(super) fn is_real(&self) -> bool {
        self.before != self.after || matches!(self.before, State::Unsaved(_))
    }
}

impl Origin {
    /// Whether it is shown and counted among the agent's edits.
    pub fn is_edit(self) -> bool {
        matches!(self, Self::Agent | Self::OnlyCopy | Self::LongCommand)
    }

    fn is_agent(&self) -> bool {
        *self == Self::Agent
    }

    pub(super) fn is_of_git(self) -> bool {
        matches!(self, Self::Git | Self::PartlyGit)
    }
}

/// Why a rewind asks.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Agent => "the agent changed it",
            Self::Git => "git changed it",
            Self::PartlyGit => "git changed it too",
            Self::OnlyCopy => "it may be the only copy",
            Self::LongCommand | Self::Background => "the change may be your own",
            Self::OtherSession => "the change may be another session's",
            Self::OtherBranch => "it was changed on another branch",
        })
    }
}

impl State {
    pub(super) fn blob(&self) -> Option<Blob> {
        if let Self::File { blob, .. } = self { Some(*blob) } else { None }
    }

    pub(super) fn unsaved(&self) -> Option<Reason> {
        match self {
            Self::Unsaved(reason) | Self::LeftOut(LeftOut { reason, .. }) => Some(*reason),
            _ => None,
        }
    }

    pub(super) fn left_out(id: Option<Identity>, reason: Reason) -> Self {
        id.map_or(Self::Unsaved(reason), |id| Self::LeftOut(LeftOut { id, reason }))
    }

    pub(super) fn id(&self) -> Option<Identity> {
        if let Self::LeftOut(left_out) = self { Some(left_out.id) } else { None }
    }

    /// Whether they are the same, or one is a left-out file and the other a copy that a rewind made of it.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self == other || self.id().zip(other.id()).is_some_and(|(own, other)| own.resembles(other))
    }

    pub(super) fn file_id(&self) -> Option<Identity> {
        self.id().filter(|id| matches!(id, Identity::File { .. }))
    }

    pub(super) fn folder_id(&self) -> Option<Identity> {
        self.id().filter(|id| matches!(id, Identity::Folder { .. }))
    }

    /// A folder whose contents are recorded on their own.
    pub(super) fn is_directory(&self) -> bool {
        matches!(self, Self::Directory { .. })
    }

    pub(super) fn is_any_folder(&self) -> bool {
        self.is_directory() || self.folder_id().is_some()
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
            Self::Worktree => "another worktree",
            Self::Off => "checkpoints are off",
            Self::Outside => "outside the working directories",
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
pub(super) mod any_path {

    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Spelling {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub(in crate::snapshot) fn serialize<S: Serializer>(
        path: &Path,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) if serializer.is_human_readable() => serializer.serialize_str(text),
            _ => path.as_os_str().as_encoded_bytes().serialize(serializer),
        }
    }

    pub(in crate::snapshot) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<PathBuf, D::Error> {
        let spelling = match deserializer.is_human_readable() {
            true => Spelling::deserialize(deserializer)?,
            false => Spelling::Bytes(Vec::deserialize(deserializer)?),
        };
        Ok(match spelling {
            Spelling::Text(text) => text.into(),
            Spelling::Bytes(bytes) => crate::listing::as_path(&bytes).into(),
        })
    }
}
