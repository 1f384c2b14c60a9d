//! Which version of each file the model knows, so that it never overwrites what it has not seen.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use nibiru_host::file;
use nibiru_host::lock;
use nibiru_host::platform::Canonical;

use super::Unsaved;

/// Files up to this size are told apart by content, larger ones by size and time.
pub(super) const MAX_HASHED_BYTES: u64 = 8 << 20;
const FINGERPRINT_VERSION: &str = "1";
/// Ends the fingerprint of a file that the model has seen all of.
const WHOLE: &str = ":whole";

/// The files that one conversation has read or written. Its methods block briefly.
#[derive(Debug, Default)]
pub struct SeenFiles {
    files: Mutex<BTreeMap<PathBuf, Seen>>,
    pub unsaved: Unsaved,
}

#[derive(Debug)]
struct Seen {
    known: Version,
    /// The model has seen all of that version, and not only a page or the lines that it edited.
    is_whole: bool,
    /// The state on disk at the last look. `None` is no file.
    noticed: Option<Stamp>,
    paging: Option<Pages>,
}

/// What has been read of a version that is being read page by page, in any order.
#[derive(Debug)]
struct Pages {
    version: Version,
    lines: Vec<Range<usize>>,
    /// The line after the last, once a page has reached it.
    end: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Version {
    Content(blake3::Hash),
    Large(Stamp),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Stamp {
    size: u64,
    changed_ns: i128,
}

impl SeenFiles {
    /// Records that the model has just seen all of `path` by other means, such as `cat`.
    pub fn note_read(&self, path: &Path) {
        if let Some(version) = Version::on_disk(path) {
            self.files().insert(key(path), Seen::new(version, true, path));
        }
    }

    /// The seen files that were changed or deleted since, each change reported once. Costs one `stat` a file.
    ///
    /// Write still refuses these files until they are read again.
    pub fn changed_outside(&self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        for (path, seen) in self.files().iter_mut() {
            let now = Stamp::of(path);
            if std::mem::replace(&mut seen.noticed, now) != now && Version::on_disk(path) != Some(seen.known)
            {
                changed.push(path.clone());
            }
        }
        changed
    }

    /// The version of `path` that the model knows, to be stored and later given to [`Self::restore`].
    pub fn fingerprint(&self, path: &Path) -> Option<String> {
        let files = self.files();
        let seen = files.get(&key(path))?;
        let whole = if seen.is_whole { WHOLE } else { "" };
        Some(match seen.known {
            Version::Content(hash) => format!("{FINGERPRINT_VERSION}:{hash}{whole}"),
            Version::Large(stamp) => {
                format!("{FINGERPRINT_VERSION}:{}:{}{whole}", stamp.size, stamp.changed_ns)
            }
        })
    }

    /// Takes back a stored fingerprint, without reading the file. One that cannot be understood is ignored.
    pub fn restore(&self, path: &Path, fingerprint: &str) {
        let is_whole = fingerprint.ends_with(WHOLE);
        let parse = || match fingerprint.trim_end_matches(WHOLE).split(':').collect::<Vec<_>>()[..] {
            [FINGERPRINT_VERSION, hash] => Some(Version::Content(hash.parse().ok()?)),
            [FINGERPRINT_VERSION, size, time] => {
                Some(Version::Large(Stamp { size: size.parse().ok()?, changed_ns: time.parse().ok()? }))
            }
            _ => None,
        };
        if let Some(known) = parse() {
            self.files().insert(key(path), Seen { known, is_whole, noticed: None, paging: None });
        }
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.files().keys().cloned().collect()
    }

    /// Forgets every file, for a conversation that goes back to before it saw them.
    pub fn clear(&self) {
        self.files().clear();
    }

    /// Records that the model's own change has left `bytes` in `path`, and whether it knows all of them. The file
    /// then counts as work in the worktree around it.
    pub(super) fn wrote(&self, path: &Path, bytes: &[u8], is_whole: bool) {
        // It matters only inside a worktree's dependency folders, and is no reason to fail a finished write.
        let _ = nibiru_host::worktree::note_written(path);
        if let Some(version) = Version::of(path, bytes) {
            self.files().insert(key(path), Seen::new(version, is_whole, path));
        }
    }

    /// Records a read of some lines. `bytes` are all that `path` holds, or `None` if it is too large to load.
    pub(super) fn saw_lines(
        &self,
        path: &Path,
        bytes: Option<&[u8]>,
        lines: Range<usize>,
        is_last_page: bool,
    ) {
        let version = bytes.map_or_else(|| Version::on_disk(path), |bytes| Version::of(path, bytes));
        let Some(version) = version else { return };
        let mut files = self.files();
        let seen = files.entry(key(path)).or_insert_with(|| Seen::new(version, false, path));
        seen.paging.take_if(|pages| pages.version != version);
        let pages = seen.paging.get_or_insert(Pages { version, lines: Vec::new(), end: None });
        if pages.add(lines, is_last_page) {
            *seen = Seen::new(version, true, path);
        }
    }

    /// Records the model's own edit of a stale file, the rest of which it still has not seen.
    pub(super) fn edited_stale(&self, path: &Path) {
        if let Some(seen) = self.files().get_mut(&key(path)) {
            seen.noticed = Stamp::of(path);
        }
    }

    /// Whether the model knows some other version of `path` than `bytes`.
    pub(super) fn is_stale(&self, path: &Path, bytes: &[u8]) -> bool {
        self.files().get(&key(path)).is_some_and(|seen| Version::of(path, bytes) != Some(seen.known))
    }

    /// Whether the model has seen all of the version of `path` that it knows.
    pub(super) fn is_whole(&self, path: &Path) -> bool {
        self.files().get(&key(path)).is_some_and(|seen| seen.is_whole)
    }

    fn files(&self) -> MutexGuard<'_, BTreeMap<PathBuf, Seen>> {
        lock(&self.files)
    }
}

fn key(path: &Path) -> PathBuf {
    path.canonical().unwrap_or_else(|_| path.to_owned())
}

impl Seen {
    fn new(known: Version, is_whole: bool, path: &Path) -> Self {
        Self { known, is_whole, noticed: Stamp::of(path), paging: None }
    }
}

impl Pages {
    /// Returns whether every line has now been read.
    fn add(&mut self, lines: Range<usize>, is_last_page: bool) -> bool {
        if is_last_page {
            self.end = Some(lines.end.min(self.end.unwrap_or(usize::MAX)));
        }
        let at = self.lines.partition_point(|page| page.start < lines.start);
        self.lines.insert(at, lines);
        let mut unread = 1;
        for page in &self.lines {
            if page.start <= unread {
                unread = unread.max(page.end);
            }
        }
        self.end.is_some_and(|end| end <= unread)
    }
}

impl Version {
    fn of(path: &Path, bytes: &[u8]) -> Option<Self> {
        if bytes.len() as u64 > MAX_HASHED_BYTES {
            return Stamp::of(path).map(Self::Large);
        }
        Some(Self::Content(blake3::hash(bytes)))
    }

    fn on_disk(path: &Path) -> Option<Self> {
        match Stamp::of(path)? {
            stamp if stamp.size > MAX_HASHED_BYTES => Some(Self::Large(stamp)),
            _ => Self::of(path, &file::read(path, MAX_HASHED_BYTES).ok()?),
        }
    }
}

impl Stamp {
    /// The change time, unlike the modification time, cannot be set back.
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let changed_ns = nibiru_host::platform::stat(path).map_or(0, |it| it.changed_ns.into());
        Some(Self { size: metadata.len(), changed_ns })
    }
}
