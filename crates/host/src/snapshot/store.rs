//! Saved file contents, named by their hash. Writes are atomic, so processes share the store without a lock.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use super::{Blob, Reason};
use crate::platform::Advisory;
use crate::{file, platform};

const VERSION: &str = "v1";
/// Disks hand out space in blocks of this size.
const BLOCK_BYTES: u64 = 4096;
/// What the store leaves free on its disk, or a quarter of a smaller one.
const RESERVE_BYTES: u64 = 1 << 30;
/// A baseline stops saving larger files early, so that photos cannot crowd out source code.
const SMALL_FILE_BYTES: usize = 1 << 20;
/// Marks an object that some step needs, as against one that is only part of a baseline.
pub(super) const HISTORY_MODE: u32 = 0o400;

/// What a file is saved for, which decides how full the store and the disk may get.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Baseline,
    Step,
    /// A rewind saves what it replaces however full they are, so that it can be undone.
    Rewind,
}

pub(super) struct Store {
    folder: PathBuf,
    capacity: u64,
    /// The disk's free bytes when last settled, and how many of them to leave.
    free: AtomicU64,
    reserve: AtomicU64,
    /// The size of all objects when last settled, and what this process has added since.
    settled: AtomicU64,
    added: AtomicU64,
}

impl Store {
    pub(super) fn new(folder: &Path, capacity: u64) -> Self {
        let (reserve, settled, added) = Default::default();
        Self {
            folder: folder.join(VERSION),
            capacity,
            free: AtomicU64::new(u64::MAX),
            reserve,
            settled,
            added,
        }
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The file in `section` that belongs to the working directory `root`.
    pub(super) fn path_for(&self, section: &str, root: &Path) -> PathBuf {
        self.path(section).join(&blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex()[..32])
    }

    pub(super) fn object(&self, blob: Blob) -> PathBuf {
        let hex = blob.0.to_hex();
        self.path("objects").join(&hex[..2]).join(&hex[2..])
    }

    /// Saves `bytes`, whose hash is `blob`, if there is room.
    pub(super) fn put(&self, blob: Blob, bytes: &[u8], purpose: Purpose) -> Result<Blob, Reason> {
        let path = self.object(blob);
        // Objects are not synced, so a power cut can leave a damaged one.
        if fs::read(&path).is_ok_and(|found| found == bytes) && touch(&path).is_ok() {
            return Ok(blob);
        }
        let cost = cost(bytes.len() as u64);
        let added = self.added.fetch_add(cost, Relaxed) + cost;
        let (free, reserve) = (self.free.load(Relaxed), self.reserve.load(Relaxed));
        // The last quarter of the store, and half of the reserve, are kept for steps.
        let (ceiling, room) = match purpose {
            Purpose::Baseline if bytes.len() > SMALL_FILE_BYTES => {
                (self.capacity / 8 * 5, free.saturating_sub(reserve))
            }
            Purpose::Baseline => (self.capacity / 4 * 3, free.saturating_sub(reserve)),
            Purpose::Step => (self.capacity, free.saturating_sub(reserve / 2)),
            Purpose::Rewind => (u64::MAX, u64::MAX),
        };
        if self.settled.load(Relaxed) + added > ceiling
            || added > room
            || write_unsynced(&path, bytes).is_err()
        {
            let _ = self.added.fetch_update(Relaxed, Relaxed, |added| Some(added.saturating_sub(cost)));
            return Err(Reason::NoRoom);
        }
        Ok(blob)
    }

    pub(super) fn get(&self, blob: Blob) -> Result<Vec<u8>, Reason> {
        fs::read(self.object(blob)).ok().filter(|bytes| blake3::hash(bytes) == blob.0).ok_or(Reason::Expired)
    }

    /// Starts the object's age afresh, and marks it as one that a step needs.
    pub(super) fn renew(&self, blob: Blob) -> Result<(), Reason> {
        let object = platform::open_to_touch(&self.object(blob)).map_err(|_| Reason::Expired)?;
        // Some file systems have no modes.
        let _ = platform::set_mode_of(&object, HISTORY_MODE);
        object.set_modified(SystemTime::now()).map_err(|_| Reason::Expired)
    }

    pub(super) fn sync(&self, blob: Blob) -> io::Result<()> {
        platform::sync(&self.object(blob))
    }

    pub(super) fn size(&self) -> u64 {
        self.settled.load(Relaxed) + self.added.load(Relaxed)
    }

    /// Adds this process's writes to the shared tally, and learns of the others'.
    pub(super) fn settle(&self) {
        let added = self.added.swap(0, Relaxed);
        self.set_size(|size| size + added);
        let (free, reserve) = disk_of(&self.folder);
        self.free.store(free, Relaxed);
        self.reserve.store(reserve, Relaxed);
    }

    pub(super) fn settle_if_grown(&self) {
        if self.added.load(Relaxed) > 0 {
            self.settle();
        }
    }

    /// The tally is only a guide, as each clean-up counts afresh: a failure to share it is no error.
    pub(super) fn set_size(&self, change: impl Fn(u64) -> u64) {
        let share = || -> io::Result<u64> {
            let (mut tally, mut text) = (open_private(&self.path("size"))?, String::new());
            tally.hold()?;
            let _ = tally.read_to_string(&mut text);
            let size = change(text.trim().parse().unwrap_or(0));
            platform::write_all_at(&tally, format!("{size:20}\n").as_bytes(), 0)?;
            tally.let_go().map(|()| size)
        };
        self.settled.store(share().unwrap_or_else(|_| change(self.settled.load(Relaxed))), Relaxed);
    }
}

/// The free bytes on the disk that holds `folder`, and how many of them to leave.
pub(super) fn disk_of(folder: &Path) -> (u64, u64) {
    folder
        .ancestors()
        .find_map(platform::disk_space)
        .map_or((u64::MAX, 0), |(free, total)| (free, RESERVE_BYTES.min(total / 4)))
}

pub(super) fn cost(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(BLOCK_BYTES)
}

pub(super) fn touch(path: &Path) -> io::Result<()> {
    platform::open_to_touch(path)?.set_modified(SystemTime::now())
}

/// Opens or creates a file of the store's own, to be locked.
pub(super) fn open_private(path: &Path) -> io::Result<File> {
    in_folder_of(path, |_| {
        platform::private_options().read(true).write(true).create(true).truncate(false).open(path)
    })
}

pub(super) fn write_unsynced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut staged = in_folder_of(path, |folder| tempfile::NamedTempFile::new_in(folder))?;
    staged.write_all(bytes)?;
    Ok(staged.into_temp_path().persist(path)?)
}

/// Makes the folder only once it is found to be missing.
pub(super) fn in_folder_of<T>(path: &Path, create: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = path.parent().unwrap_or(path);
    match create(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            file::create_private_dir(folder).and_then(|()| create(folder))
        }
        other => other,
    }
}

pub(super) fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
