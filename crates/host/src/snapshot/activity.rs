//! The record that sessions share, across processes, of who is changing what.
//!
//! Each open step has a file of JSON lines, which it keeps locked. It writes there what it knows of its own doings.
//! A step that ends adds its changes to the files of all steps that are still open, and only then deletes its own.
//! So whoever reads the others' files first and its own last misses nothing, and nobody waits for anybody.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::step::any_path;
use super::store::{entries, in_folder_of};
use super::{Change, now};
use crate::platform::Advisory;

/// A process with another layout uses another folder.
const FOLDER: &str = "steps-1";
const EXTENSION: &str = "jsonl";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct AnyPath(#[serde(with = "any_path")] pub(super) PathBuf);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Note {
    /// The first line: where the step may change things.
    Opened {
        session: String,
        reach: Vec<AnyPath>,
    },
    /// What changed before this time is not its doing.
    Began(u64),
    /// Whether `Touched` lists all that it changes.
    Traced(bool),
    Background,
    RunsGit,
    /// It is traced, and its git has written to a repository.
    WritesRepository,
    /// It changes the path, or all that is under it, at about this time.
    Touched {
        path: AnyPath,
        is_whole: bool,
        at: u64,
    },
    /// Its command has the path among its arguments.
    Mentioned(AnyPath),
    /// From a step that has ended.
    Claimed(Claim),
    /// From another session's step, which ran git and changed this repository.
    ChangedRepository(AnyPath),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Claim {
    pub(super) session: String,
    /// When the step began, and its `at`.
    pub(super) began: u64,
    pub(super) step: u64,
    pub(super) change: Change,
}

/// One session's view of the record.
pub(super) struct Board {
    folder: PathBuf,
    pub(super) session: String,
}

/// An open step's own file. Dropping it deletes it.
pub(super) struct Entry {
    path: PathBuf,
    file: File,
    pub(super) opened: u64,
    read_to: u64,
}

/// Another step that is open.
pub(super) struct Neighbour {
    file: File,
    pub(super) session: String,
    pub(super) reach: Vec<PathBuf>,
}

impl Board {
    pub(super) fn new(shared: &Path) -> Self {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let session = format!("{}-{}-{}", std::process::id(), now(), OPENED.fetch_add(1, Ordering::Relaxed));
        Self { folder: shared.join(FOLDER), session }
    }

    /// `notes` follow the first line.
    pub(super) fn open(&self, reach: &[PathBuf], notes: &[Note]) -> io::Result<Entry> {
        let create = |folder: &Path| tempfile::Builder::new().prefix("").append(true).tempfile_in(folder);
        let staged = in_folder_of(&self.folder.join(EXTENSION), create)?;
        // Locked before it has its name, so that nobody takes it for a dead step's.
        staged.as_file().hold()?;
        let reach = reach.iter().cloned().map(AnyPath).collect();
        let opened = Note::Opened { session: self.session.clone(), reach };
        append(staged.as_file(), std::iter::once(&opened).chain(notes))?;
        let path = staged.path().with_extension(EXTENSION);
        Ok(Entry { file: staged.persist(&path)?, path, opened: now(), read_to: 0 })
    }

    /// The open steps but `own` that can change something in `reach`. Those of dead processes are cleared away.
    pub(super) fn neighbours(&self, own: Option<&Entry>, reach: &[PathBuf]) -> Vec<Neighbour> {
        let is_other = |path: &PathBuf| {
            path.extension().is_some_and(|end| end == EXTENSION) && own.is_none_or(|own| own.path != *path)
        };
        let overlaps = |other: &Neighbour| {
            let meets = |theirs: &PathBuf| {
                reach.iter().any(|ours| ours.starts_with(theirs) || theirs.starts_with(ours))
            };
            other.reach.iter().any(meets)
        };
        let paths = entries(&self.folder).map(|entry| entry.path()).filter(is_other);
        paths.filter_map(|path| Neighbour::open(&path)).filter(overlaps).collect()
    }
}

impl Entry {
    /// A note that cannot be written costs other sessions some certainty, and this one nothing.
    pub(super) fn tell(&self, note: &Note) {
        let _ = append(&self.file, [note]);
    }

    /// The notes that were added since the last call.
    pub(super) fn news(&mut self) -> Vec<Note> {
        let (notes, length) = read(&self.file, self.read_to);
        self.read_to += length;
        notes
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Neighbour {
    fn open(path: &Path) -> Option<Self> {
        let file = File::options().read(true).append(true).open(path).ok()?;
        if !matches!(file.try_hold_shared(), Err(TryLockError::WouldBlock)) {
            let _ = fs::remove_file(path);
            return None;
        }
        let first = BufReader::new(&file).lines().next()?.ok()?;
        let Note::Opened { session, reach } = serde_json::from_str(&first).ok()? else { return None };
        Some(Self { file, session, reach: reach.into_iter().map(|path| path.0).collect() })
    }

    pub(super) fn notes(&self) -> Vec<Note> {
        read(&self.file, 0).0
    }

    pub(super) fn tell(&self, notes: &[Note]) {
        let _ = append(&self.file, notes);
    }
}

/// In one write, so that the lines of two processes do not mix.
fn append<'a>(mut file: &File, notes: impl IntoIterator<Item = &'a Note>) -> io::Result<()> {
    let mut bytes = Vec::new();
    for note in notes {
        serde_json::to_writer(&mut bytes, note)?;
        bytes.push(b'\n');
    }
    file.write_all(&bytes)
}

/// The whole lines from `offset` on, and their length.
fn read(mut file: &File, offset: u64) -> (Vec<Note>, u64) {
    let mut bytes = Vec::new();
    let _ = file.seek(io::SeekFrom::Start(offset)).and_then(|_| file.read_to_end(&mut bytes));
    bytes.truncate(memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1));
    let notes = bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    (notes.collect(), bytes.len() as u64)
}
