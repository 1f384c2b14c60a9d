//! What a list of sessions shows of each. It costs the same for a log of any size.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::SystemTime;

use memchr::memmem;
use nibiru_host::worktree::Worktree;

use crate::skim::type_of;
use crate::{Entry, Record, SessionPaths};

/// How much of a log's end is searched for its last prompt, title and changed files.
pub(crate) const TAIL_BYTES: u64 = 256 << 10;

#[derive(Debug, Clone)]
pub struct Summary {
    pub paths: SessionPaths,
    pub cwd: PathBuf,
    /// The one on which it last changed something, or else started.
    pub git_branch: Option<String>,
    pub worktree: Option<Worktree>,
    pub title: Option<String>,
    pub first_prompt: String,
    pub last_prompt: String,
    /// The files that changed near the end of the session.
    pub files: Vec<PathBuf>,
    pub modified: SystemTime,
}

impl Summary {
    /// `None` for a log that cannot be read or holds no prompt.
    pub fn read(paths: SessionPaths) -> Option<Self> {
        let file = File::open(paths.log()).ok()?;
        let metadata = file.metadata().ok()?;
        let mut summary = Self {
            paths,
            cwd: PathBuf::new(),
            git_branch: None,
            worktree: None,
            title: None,
            first_prompt: String::new(),
            last_prompt: String::new(),
            files: Vec::new(),
            modified: metadata.modified().ok()?,
        };
        let mut input = BufReader::new(file);
        (&mut input).split(b'\n').map_while(Result::ok).find(|line| summary.take(line))?;
        summary.first_prompt = summary.last_prompt.clone();
        let tail = metadata.len().saturating_sub(TAIL_BYTES).max(input.stream_position().ok()?);
        input.seek(SeekFrom::Start(tail)).ok()?;
        let mut last_checkpoint = Vec::new();
        for line in input.split(b'\n').map_while(Result::ok) {
            if type_of(&line) == "checkpoint" {
                last_checkpoint = line
            } else {
                summary.take(&line);
            }
        }
        if let Ok(Entry { record: Record::Checkpoint(checkpoint), .. }) =
            serde_json::from_slice(&last_checkpoint)
        {
            summary.git_branch =
                checkpoint.step.project.and_then(|project| project.branch).or(summary.git_branch);
        }
        summary.worktree = summary.worktree.or_else(|| Worktree::around(&summary.cwd));
        Some(summary)
    }

    /// By its title, or by the start of its id.
    pub(crate) fn is_named(&self, name: &str) -> bool {
        self.title.as_deref() == Some(name) || (name.len() >= 8 && self.paths.id().starts_with(name))
    }

    /// Returns whether the line was a prompt.
    fn take(&mut self, line: &[u8]) -> bool {
        let kind = type_of(line);
        let changed_files = || kind == "result" && memmem::find(line, br#""changes":["#).is_some();
        if !(matches!(kind, "start" | "prompt" | "title" | "worktree") || changed_files()) {
            return false;
        }
        match serde_json::from_slice::<Entry>(line).map(|entry| entry.record) {
            Ok(Record::Prompt(prompt)) => {
                self.last_prompt = prompt.typed_text();
                return true;
            }
            Ok(Record::Start(start)) => (self.cwd, self.git_branch) = (start.cwd, start.git_branch),
            Ok(Record::Worktree { worktree }) => self.worktree = Some(worktree),
            Ok(Record::Title { title }) => self.title = Some(title),
            Ok(Record::Result(result)) => {
                for change in result.changes {
                    if !self.files.contains(&change.path) {
                        self.files.push(change.path);
                    }
                }
            }
            _ => {}
        }
        false
    }
}
