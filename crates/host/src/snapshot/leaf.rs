//! Looks at one path and saves what is there, reading a file only if its stat has changed.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::store::{Purpose, Store};
use super::{Blob, Change, Identity, Reason, State, coverage};
use crate::file;
use crate::platform::Canonical;
use crate::platform::{self, Kind, Stat};

const SECOND_NS: i64 = 1_000_000_000;
/// Longer than a tick of the clock that the kernel stamps files with.
const TICK_NS: i64 = 50_000_000;

/// The parts of a stat that change whenever a file does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub(super) inode: u64,
    pub(super) size: u64,
    modified_ns: i64,
    changed_ns: i64,
    mode: u32,
    has_hard_links: bool,
}

impl Stamp {
    pub(super) fn of(stat: std::io::Result<Stat>) -> Result<Self, ErrorKind> {
        let Stat { id, size, modified_ns, changed_ns, mode, links } = stat.map_err(|error| error.kind())?;
        Ok(Self { inode: id.inode, size, modified_ns, changed_ns, mode, has_hard_links: links > 1 })
    }

    pub(super) fn at(path: &Path) -> Result<Self, ErrorKind> {
        Self::of(platform::lstat(path))
    }

    /// Of a file.
    pub(super) fn id(&self) -> Identity {
        Identity::File { inode: self.inode, size: self.size, modified: self.modified_ns }
    }

    /// When anything about it last changed, in microseconds since 1970.
    pub(super) fn changed(&self) -> u64 {
        self.changed_ns.max(0) as u64 / 1000
    }

    pub(super) fn permissions(&self) -> u32 {
        self.mode & 0o7777
    }

    pub(super) fn kind(&self) -> Kind {
        Kind::of(self.mode)
    }

    /// Whether a later write is sure to give another stamp. One within the same tick would not.
    pub(super) fn is_settled(&self) -> bool {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as i64;
        let is_apart = |time: i64| {
            // Whole seconds mean a coarse file system, such as FAT.
            let tick = if time % SECOND_NS == 0 { 2 * SECOND_NS + TICK_NS } else { TICK_NS };
            now.abs_diff(time) > tick.unsigned_abs()
        };
        is_apart(self.changed_ns) && is_apart(self.modified_ns)
    }
}

/// What was last found at a path.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Leaf {
    pub(super) state: State,
    stamp: Stamp,
    /// The same stamp means the same content.
    is_settled: bool,
}

/// Where, and within which limits, files are saved.
#[derive(Clone, Copy)]
pub(super) struct Saver<'a> {
    pub(super) store: &'a Store,
    pub(super) file_bytes: u64,
    pub(super) purpose: Purpose,
}

impl Leaf {
    pub(super) fn is_current(&self, stamp: Stamp) -> bool {
        // An unsaved file has no content to be wrong about.
        self.stamp == stamp && (self.is_settled || self.state.unsaved().is_some())
    }

    pub(super) fn is_same_file_as(&self, other: &Self) -> bool {
        self.stamp.inode == other.stamp.inode
    }

    pub(super) fn saved_inode(&self) -> Option<u64> {
        self.state.blob().map(|_| self.stamp.inode)
    }

    /// Whether the store holds what this very file held when it was last looked at.
    pub(super) fn is_saved_as(&self, stamp: Stamp) -> bool {
        self.stamp.inode == stamp.inode && self.state.unsaved().is_none()
    }

    /// Its state, in the form of one of `known` if that names this file or folder, or a copy of it.
    pub(super) fn into_one_of<'a>(self, path: &Path, known: impl IntoIterator<Item = &'a State>) -> State {
        let in_form_of = |known: &State| {
            let id = if known.folder_id().is_some() { Identity::at(path)? } else { self.stamp.id() };
            let is_it = self.state != State::Absent && known.id()?.resembles(id);
            is_it.then_some(State::left_out(Some(id), known.unsaved()?))
        };
        known.into_iter().find_map(in_form_of).unwrap_or(self.state)
    }

    /// Looks at an absolute path, following no symlink: what lies behind one counts as absent.
    pub(super) fn observe(path: &Path, saver: Saver) -> Self {
        let is_direct =
            path.parent().is_none_or(|parent| parent.canonical().map_or(true, |real| real == parent));
        let stamp = if is_direct { Stamp::at(path) } else { Err(ErrorKind::NotFound) };
        Self::default().renewed(path, stamp, saver)
    }

    pub(super) fn renewed(&self, path: &Path, stamp: Result<Stamp, ErrorKind>, saver: Saver) -> Self {
        let stamp = match stamp {
            Ok(stamp) => stamp,
            Err(ErrorKind::NotFound) => return Self::default(),
            Err(_) => return Self { state: State::Unsaved(Reason::Unreadable), ..Self::default() },
        };
        // Judged before the read, so that a write during it is caught next time.
        let is_settled = stamp.is_settled();
        // A submodule's `.git` is a file that only points at the data.
        let folder = if stamp.kind() == Kind::Folder { path } else { path.parent().unwrap_or(path) };
        let state = match stamp.kind() {
            _ if folder.iter().any(coverage::is_repository_data) => Ok(State::Unsaved(Reason::Repository)),
            Kind::Folder => Ok(State::Directory { mode: stamp.permissions() }),
            Kind::Link => fs::read_link(path).map(State::Symlink),
            Kind::File => file::read(path, saver.file_bytes).map(|bytes| self.saved(&bytes, stamp, saver)),
            _ => Ok(State::Unsaved(Reason::Special)),
        };
        let state = state.unwrap_or_else(|error| match error.kind() {
            ErrorKind::NotFound => State::Absent,
            ErrorKind::FileTooLarge => State::left_out(Some(stamp.id()), Reason::TooLarge),
            _ => State::Unsaved(Reason::Unreadable),
        });
        Self { state, stamp, is_settled }
    }

    fn saved(&self, bytes: &[u8], stamp: Stamp, saver: Saver) -> State {
        let blob = Blob(blake3::hash(bytes));
        let saved = if self.state.blob() == Some(blob) {
            Ok(blob)
        } else {
            saver.store.put(blob, bytes, saver.purpose)
        };
        match saved {
            Ok(blob) => State::File { blob, mode: stamp.permissions() },
            Err(reason) => State::left_out(Some(stamp.id()), reason),
        }
    }

    pub(super) fn change_to(&self, new: &Self, path: PathBuf) -> Option<Change> {
        let is_changed = match self.state.unsaved().or(new.state.unsaved()) {
            None => self.state != new.state,
            Some(Reason::Special) if self.state == new.state => false,
            // Without a copy to compare, the stat decides. A new hard link is no change.
            Some(_) if self.state.id().or(new.state.id()).is_some() => self.stamp.id() != new.stamp.id(),
            Some(_) => self.stamp != new.stamp,
        };
        let linked =
            self.stamp.inode == new.stamp.inode && self.stamp.has_hard_links && new.stamp.has_hard_links;
        is_changed.then(|| Change { linked, ..Change::new(path, self.state.clone(), new.state.clone()) })
    }
}
