//! Claude Code's transcripts of a project, offered beside nibiru's own sessions. They are only ever read.

mod convert;
mod line;

use std::cmp::Reverse;
use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use nibiru_host::file;
use unicode_normalization::UnicodeNormalization;

use self::line::Line;
use crate::store::logs_in;
use crate::summary::TAIL_BYTES;
use crate::{Error, Log, SessionPaths, Store, Summary};

const MAX_TRANSCRIPT_BYTES: u64 = 512 << 20;
/// Claude Code shortens a longer folder name, and adds a hash.
const LONGEST_KEY: usize = 200;

/// The transcripts of the sessions that Claude Code started in one folder.
#[derive(Debug, Clone)]
pub struct Transcripts {
    folder: PathBuf,
    start: PathBuf,
    store: Store,
}

impl Transcripts {
    /// Copies go to `store`.
    pub fn new(claude_dir: &Path, start_dir: &Path, store: &Store) -> Self {
        Self {
            folder: claude_dir.join("projects").join(key(start_dir)),
            start: start_dir.into(),
            store: store.clone(),
        }
    }

    /// Those that hold a prompt and have no copy yet, most recently used first. Each is read when it is reached.
    pub fn list(&self) -> impl Iterator<Item = Summary> + use<> {
        let is_new = |paths: &SessionPaths| {
            uuid::Uuid::try_parse(paths.id()).is_ok() && !self.store.paths(paths.id()).log().exists()
        };
        let mut logs: Vec<_> = logs_in(&self.folder).filter(is_new).collect();
        logs.sort_by_cached_key(|paths| Reverse(paths.log().metadata().and_then(|log| log.modified()).ok()));
        let start = self.start.clone();
        // The key is lossy: `a-b` and `a/b` share a folder.
        logs.into_iter().filter_map(summarise).filter(move |summary| summary.cwd.starts_with(&start))
    }

    /// As [`Store::find`], here and then in the repository's worktrees. Failing that, the copy that it makes of
    /// the transcript with this id or title.
    pub fn find_or_import(&self, name: &str) -> Result<SessionPaths, Error> {
        match self.store.find(name) {
            Err(missing @ Error::NotFound(_)) => {
                let worktrees = self.store.of_worktrees(&self.start);
                if let Some(found) = worktrees.iter().find_map(|store| store.find(name).ok()) {
                    return Ok(found);
                }
                self.import(&self.list().find(|found| found.is_named(name)).ok_or(missing)?)
            }
            other => other,
        }
    }

    /// The copy keeps the transcript's id. It is built aside, so that half of one is never taken for a session.
    fn import(&self, transcript: &Summary) -> Result<SessionPaths, Error> {
        let source = transcript.paths.log();
        let text = file::read_text(source, MAX_TRANSCRIPT_BYTES).map_err(Error::io("import", source))?;
        let lines: Vec<_> = text.lines().filter_map(|line| Line::parse(line.as_bytes())).collect();
        drop(text);

        let copy = self.store.paths(transcript.paths.id());
        let aside = copy.folder().join(format!("importing-{}", std::process::id()));
        let staged = SessionPaths::of_log(aside.join(format!("{}.jsonl", copy.id())));
        let _ = fs::remove_dir_all(&aside);
        let built = Log::create(staged.clone(), &self.start, transcript.git_branch.clone())
            .and_then(|mut log| convert::write(&lines, &mut log))
            .and_then(|()| publish(&staged, &copy).map_err(Error::io("create", copy.log())));
        let _ = fs::remove_dir_all(&aside);
        built.map(|()| copy)
    }
}

fn publish(staged: &SessionPaths, copy: &SessionPaths) -> std::io::Result<()> {
    if staged.blobs().exists() && !copy.blobs().exists() {
        fs::rename(staged.blobs(), copy.blobs())?;
    }
    // Unlike a rename, a link never replaces a copy that another process has made and begun to use.
    match fs::hard_link(staged.log(), copy.log()) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => fs::rename(staged.log(), copy.log()),
        _ => Ok(()),
    }
}

/// Claude Code's name for a project's folder. It counts and hashes UTF-16 units, as JavaScript does.
fn key(start: &Path) -> String {
    let units: Vec<_> = start.to_string_lossy().nfc().collect::<String>().encode_utf16().collect();
    let plain =
        |&unit: &u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    let stem: String = units.iter().take(LONGEST_KEY).map(plain).collect();
    if units.len() <= LONGEST_KEY {
        return stem;
    }
    let hash = units.iter().fold(0_i32, |hash, &unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let remainders =
        std::iter::successors(Some(hash.unsigned_abs()), |rest| Some(rest / 36).filter(|&rest| rest > 0));
    let digits: Vec<_> = remainders.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{stem}-{}", digits.iter().rev().collect::<String>())
}

/// Reads as far as the first prompt, and then only the end.
fn summarise(paths: SessionPaths) -> Option<Summary> {
    let mut input = BufReader::new(file::open(paths.log()).ok()?);
    let metadata = input.get_ref().metadata().ok()?;
    let parse = |bytes: std::io::Result<Vec<u8>>| bytes.ok().map(|bytes| Line::parse(&bytes));
    let mut title = None;
    let mut head = (&mut input).split(b'\n').map_while(parse).flatten();
    let (first_prompt, first) = head.find_map(|line| {
        title = line.custom_title.clone().or(title.take());
        Some((line.typed().filter(|_| !line.is_local_command())?, line))
    })?;
    let mut last_prompt = first_prompt.clone();
    let tail = metadata.len().saturating_sub(TAIL_BYTES).max(input.stream_position().ok()?);
    input.seek(SeekFrom::Start(tail)).ok()?;
    for line in input.split(b'\n').map_while(parse).flatten() {
        last_prompt = line.typed().filter(|_| !line.is_local_command()).unwrap_or(last_prompt);
        title = line.custom_title.or(title);
    }
    let (cwd, git_branch, modified) = (first.cwd?, first.git_branch, metadata.modified().ok()?);
    Some(Summary {
        paths,
        cwd,
        git_branch,
        worktree: None,
        title,
        first_prompt,
        last_prompt,
        files: Vec::new(),
        modified,
    })
}
