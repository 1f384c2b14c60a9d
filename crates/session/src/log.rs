//! Appends to a log. One process at a time holds it.

use nibiru_host::platform;
use nibiru_host::platform::Advisory;
use std::fs::{File, OpenOptions, TryLockError};
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::path::Path;

use jiff::Timestamp;
use nibiru_host::file;

use crate::{Entry, EntryId, Error, FORMAT_VERSION, Reader, Record, SessionPaths, Start, blobs};

pub struct Log {
    paths: SessionPaths,
    file: File,
    leaf: Option<EntryId>,
    next_id: EntryId,
    /// The last write may have stopped in the middle of its line.
    torn: bool,
    released: bool,
}

impl Log {
    pub fn create(paths: SessionPaths, cwd: &Path, git_branch: Option<String>) -> Result<Self, Error> {
        let (session, nibiru) = (paths.id().to_owned(), env!("CARGO_PKG_VERSION").to_owned());
        let start = Start { version: FORMAT_VERSION, session, cwd: cwd.into(), nibiru, git_branch };
        Self::begin(paths, |log| log.append(Record::Start(start)).map(drop))
    }

    /// Takes an existing log, to go on from its newest entry.
    pub fn resume(paths: SessionPaths) -> Result<(Self, Reader), Error> {
        let path = paths.log();
        let file = OpenOptions::new().read(true).append(true).open(path).map_err(Error::io("open", path))?;
        lock(&file, &paths)?;
        let reader = Reader::open(&paths)?;
        let length = file.metadata().map_err(Error::io("read", path))?.len();
        let mut last = [b'\n'];
        if let Some(offset) = length.checked_sub(1) {
            platform::read_exact_at(&file, &mut last, offset).map_err(Error::io("read", path))?;
        }
        let leaf = reader.leaf();
        let log = Self {
            paths,
            file,
            leaf,
            next_id: leaf.unwrap_or(0) + 1,
            torn: last != [b'\n'],
            released: false,
        };
        Ok((log, reader))
    }

    /// Begins a new session as a copy of `source`, with all its branches.
    pub fn fork(source: &Reader, paths: SessionPaths) -> Result<Self, Error> {
        Self::begin(paths, |log| log.copy(source, None))
    }

    /// As [`Self::fork`], for a session that goes on in another folder.
    pub fn fork_into(source: &Reader, paths: SessionPaths, folder: &Path) -> Result<Self, Error> {
        Self::begin(paths, |log| log.copy(source, Some(folder)))
    }

    pub fn paths(&self) -> &SessionPaths {
        &self.paths
    }

    pub fn leaf(&self) -> Option<EntryId> {
        self.leaf
    }

    /// The entry is with the operating system when this returns, so it outlives a kill.
    pub fn append(&mut self, record: Record) -> Result<Entry, Error> {
        self.append_at(Timestamp::now(), record)
    }

    pub(crate) fn append_at(&mut self, time: Timestamp, record: Record) -> Result<Entry, Error> {
        let mut entry = Entry { id: self.next_id, parent: self.leaf, time, record };
        self.write(&mut entry)?;
        Ok(entry)
    }

    /// Goes on from an earlier entry. What followed it stays in the log, as a branch.
    pub fn branch(&mut self, from: EntryId, cause: &str) -> Result<Entry, Error> {
        let record = Record::Branch { cause: cause.to_owned() };
        let mut entry = Entry { id: self.next_id, parent: Some(from), time: Timestamp::now(), record };
        self.write(&mut entry)?;
        Ok(entry)
    }

    /// Gives up the log. Any later write fails, because another process may hold it by then.
    pub fn release(&mut self) {
        self.released = true;
        // A child between fork and exec shares the descriptor, so closing it would not be enough.
        let _ = self.file.let_go();
    }

    fn copy(&mut self, source: &Reader, folder: Option<&Path>) -> Result<(), Error> {
        for mut entry in source.all() {
            if let Record::Start(start) = &mut entry.record {
                start.session = self.paths.id().to_owned();
                start.cwd = folder.unwrap_or(&start.cwd).to_owned();
            }
            self.write(&mut entry)?;
        }
        let (from, to) = (source.paths(), &self.paths);
        let mut files = vec![(from.plan(), to.plan())];
        for original in from.subagents() {
            let copy = to.subagent(original.agent_id());
            let blobs = original.blobs().read_dir().into_iter().flatten().flatten();
            files.extend(blobs.map(|blob| (blob.path(), copy.blobs().join(blob.file_name()))));
            files.push((original.log().to_owned(), copy.log().to_owned()));
        }
        for (original, copy) in files {
            if let Ok(bytes) = std::fs::read(original) {
                file::write_private(&copy, &bytes).map_err(Error::io("write", &copy))?;
            }
        }
        Ok(())
    }

    /// A log that `fill` fails on is removed, or `-c` would take half a copy for the newest session.
    fn begin(paths: SessionPaths, fill: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<Self, Error> {
        let path = paths.log();
        if let Some(folder) = path.parent() {
            file::create_private_dir(folder).map_err(Error::io("create", folder))?;
        }
        let file = match platform::private_options().append(true).create_new(true).open(path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return Err(Error::Exists(paths.id().into()));
            }
            opened => opened.map_err(Error::io("create", path))?,
        };
        lock(&file, &paths)?;
        let mut log = Self { paths, file, leaf: None, next_id: 1, torn: false, released: false };
        fill(&mut log).inspect_err(|_| drop(log.paths.delete()))?;
        Ok(log)
    }

    fn write(&mut self, entry: &mut Entry) -> Result<(), Error> {
        let path = self.paths.log();
        if self.released {
            return Err(Error::InUse(self.paths.id().to_owned()));
        }
        let mut line = if self.torn { vec![b'\n'] } else { Vec::new() };
        let encoded = if blobs::has_media(&mut entry.record) {
            let mut stored = entry.clone();
            blobs::store(&mut stored.record, &self.paths.blobs())?;
            serde_json::to_writer(&mut line, &stored)
        } else {
            serde_json::to_writer(&mut line, entry)
        };
        encoded.map_err(|error| Error::io("write", path)(error.into()))?;
        line.push(b'\n');
        let start = self.file.seek(SeekFrom::End(0)).map_err(Error::io("write", path))?;
        if let Err(error) = self.file.write_all(&line) {
            // A full disk takes part of a line. Left there, it would be reported as damage for ever.
            self.torn |= self.file.set_len(start).is_err();
            return Err(Error::io("write", path)(error));
        }
        (self.torn, self.leaf, self.next_id) = (false, Some(entry.id), entry.id + 1);
        Ok(())
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.release();
    }
}

/// The kernel drops the lock with its process, so a kill leaves nothing stale.
fn lock(file: &File, paths: &SessionPaths) -> Result<(), Error> {
    match file.try_hold() {
        Ok(()) => Ok(()),
        Err(TryLockError::WouldBlock) => Err(Error::InUse(paths.id().to_owned())),
        Err(TryLockError::Error(error)) => Err(Error::io("lock", paths.log())(error)),
    }
}
