//! Reads a log, whatever state it is in, without holding it in memory.

use nibiru_host::platform;
use std::fs::File;
use std::io::{BufRead, BufReader};

use serde::Deserialize;

use crate::skim::without_junk;
use crate::{Conversation, Entry, EntryId, Error, FORMAT_VERSION, SessionPaths, blobs};

/// A longer leap between two ids is damage to the second.
const MAX_LOST_ENTRIES: EntryId = 1 << 24;

/// An index of a log's lines as they were when it was opened.
pub struct Reader {
    file: File,
    paths: SessionPaths,
    /// In file order, with rising ids.
    lines: Vec<Line>,
    damaged: Vec<usize>,
}

struct Line {
    id: EntryId,
    parent: Option<EntryId>,
    offset: u64,
    length: usize,
}

#[derive(Deserialize)]
struct Link {
    id: EntryId,
    parent: Option<EntryId>,
    version: Option<u32>,
}

impl Reader {
    pub fn open(paths: &SessionPaths) -> Result<Self, Error> {
        let path = paths.log();
        let file = File::open(path).map_err(Error::io("open", path))?;
        let (mut lines, mut damaged) = (Vec::<Line>::new(), Vec::new());
        let (mut input, mut bytes, mut offset) = (BufReader::with_capacity(1 << 16, &file), Vec::new(), 0);
        for number in 1.. {
            bytes.clear();
            let length = input.read_until(b'\n', &mut bytes).map_err(Error::io("read", path))?;
            if length == 0 {
                break;
            }
            let junk = length - without_junk(&bytes).len();
            match serde_json::from_slice::<Link>(&bytes[junk..]).ok() {
                Some(Link { version: Some(version), parent: None, .. }) if version > FORMAT_VERSION => {
                    return Err(Error::TooNew { path: path.to_owned(), version });
                }
                Some(Link { id, parent, .. }) if follows(id, parent, lines.last()) => {
                    lines.push(Line { id, parent, offset: offset + junk as u64, length: length - junk });
                }
                None if bytes.trim_ascii().is_empty() => {}
                _ => damaged.push(number),
            }
            offset += length as u64;
        }
        Ok(Self { file, paths: paths.clone(), lines, damaged })
    }

    pub fn paths(&self) -> &SessionPaths {
        &self.paths
    }

    /// The numbers of the lines that could not be read.
    pub fn damaged_lines(&self) -> &[usize] {
        &self.damaged
    }

    /// The newest entry, which is where the conversation stands.
    pub fn leaf(&self) -> Option<EntryId> {
        self.lines.last().map(|line| line.id)
    }

    /// The ends of all branches, oldest first.
    pub fn leaves(&self) -> Vec<EntryId> {
        let mut is_parent = vec![false; self.lines.len()];
        for parent in (0..self.lines.len()).filter_map(|index| self.parent_of(index)) {
            is_parent[parent] = true;
        }
        self.lines
            .iter()
            .zip(is_parent)
            .filter(|(_, is_parent)| !is_parent)
            .map(|(line, _)| line.id)
            .collect()
    }

    /// Every entry of every branch, in the order written.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Entry> {
        (0..self.lines.len()).filter_map(|index| self.read(index))
    }

    /// The entries from the root to the newest one.
    pub fn path(&self) -> impl DoubleEndedIterator<Item = Entry> {
        self.path_to(self.leaf().unwrap_or_default())
    }

    pub fn path_to(&self, leaf: EntryId) -> impl DoubleEndedIterator<Item = Entry> {
        let path: Vec<_> =
            std::iter::successors(self.index_of(leaf), |&index| self.parent_of(index)).collect();
        path.into_iter().rev().filter_map(|index| self.read(index))
    }

    pub fn conversation_at(&self, leaf: EntryId) -> Conversation {
        let mut conversation = Conversation::default();
        self.path_to(leaf).for_each(|entry| conversation.apply(entry));
        conversation
    }

    fn index_of(&self, id: EntryId) -> Option<usize> {
        self.lines.binary_search_by_key(&id, |line| line.id).ok()
    }

    /// An entry whose parent is damaged attaches to the one before that parent.
    fn parent_of(&self, index: usize) -> Option<usize> {
        let earlier = &self.lines[..index];
        let parent = self.lines[index].parent.unwrap_or(EntryId::MAX);
        earlier.partition_point(|line| line.id <= parent).checked_sub(1)
    }

    fn read(&self, index: usize) -> Option<Entry> {
        let line = &self.lines[index];
        let mut bytes = vec![0; line.length];
        platform::read_exact_at(&self.file, &mut bytes, line.offset).ok()?;
        let mut entry: Entry = serde_json::from_slice(&bytes).ok()?;
        blobs::restore(&mut entry.record, &self.paths.blobs());
        Some(entry)
    }
}

/// Ids rise. One that leaps while its parent is the line before has had a digit damaged, and trusting it
/// would put every later line out of order.
fn follows(id: EntryId, parent: Option<EntryId>, previous: Option<&Line>) -> bool {
    if id.saturating_sub(previous.map_or(0, |line| line.id)) > MAX_LOST_ENTRIES {
        return false;
    }
    let Some(previous) = previous else { return id <= parent.unwrap_or(0).saturating_add(1) };
    let leaps = parent == Some(previous.id) && id - previous.id.min(id) > 1;
    id > previous.id && !leaps
}
