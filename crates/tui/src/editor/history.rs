//! Past prompts: one JSON object a line, in a file that all sessions share.

use std::fs::File;
use std::io;
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use nibiru_host::platform::Advisory;
use nibiru_host::{file, platform};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
/// A larger prompt is remembered until the session ends, but not saved.
const MAX_RECORD_BYTES: usize = 256 << 10;
/// A file of twice this size is cut back to it, oldest prompts first.
const KEPT_BYTES: usize = 2 << 20;

/// By default it is kept in memory only.
#[derive(Default)]
pub struct History {
    store: Option<Store>,
    /// The oldest first.
    entries: Vec<Entry>,
    problem: Option<String>,
}

struct Store {
    file: PathBuf,
    project: String,
    loaded: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) pastes: Vec<Range<usize>>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u32,
    project: String,
    #[serde(flatten)]
    entry: Entry,
}

impl History {
    /// The prompts that were given in `project`. The file is not read until they are asked for.
    pub fn open(file: impl Into<PathBuf>, project: impl AsRef<Path>) -> Self {
        let project = project.as_ref().to_string_lossy().into_owned();
        Self { store: Some(Store { file: file.into(), project, loaded: false }), ..Self::default() }
    }

    /// The oldest first. A prompt that was given several times is there once, at its last place.
    pub(super) fn entries(&mut self) -> &[Entry] {
        if let Some(store) = self.store.as_mut().filter(|store| !store.loaded) {
            store.loaded = true;
            match store.read() {
                Ok(saved) => drop(self.entries.splice(0..0, saved)),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => self.problem = Some(format!("Cannot read {}: {error}", store.file.display())),
            }
            let mut seen = std::collections::HashSet::new();
            self.entries.reverse();
            self.entries.retain(|entry| seen.insert(entry.text.clone()));
            self.entries.reverse();
        }
        &self.entries
    }

    pub(super) fn add(&mut self, entry: Entry) {
        if entry.text.trim().is_empty() || self.entries.last() == Some(&entry) {
            return;
        }
        if let Some(store) = &self.store
            && let Err(error) = store.append(entry.clone())
        {
            let file = store.file.display();
            self.problem =
                Some(format!("Cannot write {file}: {error}. Prompts are remembered until you exit."));
            self.entries();
            self.store = None;
        }
        self.entries.retain(|old| old.text != entry.text);
        self.entries.push(entry);
    }

    pub(super) fn take_problem(&mut self) -> Option<String> {
        self.problem.take()
    }
}

impl Store {
    /// Passes over lines that are damaged or of another version.
    fn read(&self) -> io::Result<Vec<Entry>> {
        let mut file = File::open(&self.file)?;
        let limit = 2 * KEPT_BYTES as u64;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
        let mut bytes = Vec::new();
        file.take(limit).read_to_end(&mut bytes)?;
        let lines = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).split(|byte| *byte == b'\n');
        let records = lines.filter_map(|line| serde_json::from_slice::<Record>(line).ok());
        Ok(records.filter(|r| r.version == VERSION && r.project == self.project).map(|r| r.entry).collect())
    }

    fn append(&self, entry: Entry) -> io::Result<()> {
        let line = serde_json::to_string(&Record { version: VERSION, project: self.project.clone(), entry })?;
        if line.len() > MAX_RECORD_BYTES || self.append_line(&line)? <= 2 * KEPT_BYTES as u64 {
            return Ok(());
        }
        file::update_private(&self.file, |old| {
            let old = old.unwrap_or_default();
            let cut = old.len().saturating_sub(KEPT_BYTES);
            Ok(old[old[..cut].iter().rposition(|byte| *byte == b'\n').map_or(cut, |at| at + 1)..].to_vec())
        })
    }

    /// Returns the size of the file.
    fn append_line(&self, line: &str) -> io::Result<u64> {
        let folder = self.file.parent().unwrap_or(Path::new("."));
        file::create_private_dir(folder)?;
        // The lock that `update_private` takes, so that no line goes to a file that is being replaced.
        // Where folders cannot be locked, the line is still added in one write.
        let lock = nibiru_host::platform::open_to_lock(folder)?;
        lock.hold().ok();
        let mut file = platform::private_options().read(true).append(true).create(true).open(&self.file)?;
        let (size, mut last) = (file.metadata()?.len(), [b'\n']);
        if size > 0 {
            platform::read_exact_at(&file, &mut last, size - 1)?;
        }
        // A line that a crash left unfinished must not spoil this one.
        let line = format!("{}{line}\n", if last == [b'\n'] { "" } else { "\n" });
        file.write_all(line.as_bytes())?;
        Ok(size + line.len() as u64)
    }
}
