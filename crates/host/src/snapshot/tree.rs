//! A working directory as the last scan found it. Stored between runs, it is the stat cache.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::leaf::{Leaf, Stamp};
use super::store::write_unsynced;
use super::watch::Watch;
use super::{Blob, State};

/// The store's folder of cached trees.
pub(super) const CACHES: &str = "trees";
/// Part of a cache's checksum, so that one in another layout is rebuilt.
const LAYOUT: &[u8] = b"2";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Contents {
    pub(super) top: Folder,
    /// The files that git tracks inside left-out folders, by path from the root.
    pub(super) tracked: Vec<(OsString, Leaf)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Folder {
    /// Only a `Directory` has contents.
    pub(super) state: State,
    pub(super) stamp: Stamp,
    /// The same stamp means the same names.
    pub(super) is_settled: bool,
    pub(super) is_ignored: bool,
    /// Both are sorted by name.
    pub(super) leaves: Vec<(OsString, Leaf)>,
    pub(super) folders: Vec<(OsString, Folder)>,
    /// How many files and folders it holds, at any depth.
    pub(super) entries: usize,
    #[serde(skip)]
    pub(super) watch: Option<Watch>,
}

impl Contents {
    /// `None` if the cache is missing or damaged, which only costs a slower scan.
    pub(super) fn load(cache: &Path) -> Option<Self> {
        let bytes = fs::read(cache).ok()?;
        let (body, checksum) = bytes.split_last_chunk::<{ blake3::OUT_LEN }>()?;
        (checksum_of(body) == *checksum).then(|| postcard::from_bytes(body).ok())?
    }

    pub(super) fn save(&self, cache: &Path) -> io::Result<()> {
        let mut bytes = postcard::to_stdvec(self).map_err(io::Error::other)?;
        bytes.extend(*checksum_of(&bytes).as_bytes());
        write_unsynced(cache, &bytes)
    }

    pub(super) fn blobs(&self) -> Vec<Blob> {
        let mut blobs: Vec<_> = self.tracked.iter().filter_map(|(_, leaf)| leaf.state.blob()).collect();
        self.top.walk(&PathBuf::new(), &mut |_, _, state| blobs.extend(state.blob()));
        blobs
    }
}

fn checksum_of(body: &[u8]) -> blake3::Hash {
    blake3::Hasher::new().update(LAYOUT).update(body).finalize()
}

impl Folder {
    /// The deepest known folder on the way to `relative`, and the rest of the way.
    pub(super) fn descend<'a>(&self, relative: &'a Path) -> (&Self, &'a Path) {
        let mut names = relative.iter();
        match names.next().and_then(|name| find(&self.folders, name)) {
            Some(inner) => inner.descend(names.as_path()),
            None => (self, relative),
        }
    }

    pub(super) fn leaf(&self, relative: &Path) -> Option<&Leaf> {
        let (folder, name) = self.descend(relative);
        find(&folder.leaves, name.as_os_str())
    }

    /// Visits all that the folder at `path` holds, each with its own folder and its name.
    pub(super) fn walk(&self, path: &Path, visit: &mut impl FnMut(&Path, &OsStr, &State)) {
        for (name, leaf) in &self.leaves {
            visit(path, name, &leaf.state);
        }
        for (name, folder) in &self.folders {
            visit(path, name, &folder.state);
            folder.walk(&path.join(name), visit);
        }
    }
}

fn find<'a, T>(sorted: &'a [(OsString, T)], wanted: &OsStr) -> Option<&'a T> {
    Some(&sorted[sorted.binary_search_by(|(name, _)| name.as_os_str().cmp(wanted)).ok()?].1)
}
