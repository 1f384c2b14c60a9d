//! A session's review comments that have not been sent yet.

use std::io;
use std::path::{Path, PathBuf};

use nibiru_host::file::{self, Lock};
use nibiru_protocol::{Comment, random_id};
use serde::{Deserialize, Serialize};

use crate::{Error, SessionPaths};

const VERSION: u32 = 1;
const MAX_COMMENTS: usize = 1000;
const MAX_TEXT_BYTES: usize = 20_000;
/// A longer line is known by its start.
const QUOTE_BYTES: usize = 2000;
const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    comments: Vec<Comment>,
}

pub struct Comments(PathBuf);

impl Comments {
    pub fn of(session: &SessionPaths) -> Self {
        Self(session.folder().join("comments.json"))
    }

    /// By file and line, each at the line where its text is now.
    pub fn list(&self) -> Result<Vec<Comment>, Error> {
        let mut comments = self.read()?;
        comments.sort_by(|one, other| one.path.cmp(&other.path));
        for of_file in comments.chunk_by_mut(|one, other| one.path == other.path) {
            let lines = lines_of(&of_file[0].path);
            of_file
                .iter_mut()
                .filter(|it| !it.is_on_removed_line)
                .for_each(|comment| follow(comment, &lines));
            of_file.sort_by_key(|comment| comment.line);
        }
        Ok(comments)
    }

    /// A finding takes its quote from the file.
    pub fn add(&self, mut comment: Comment) -> Result<(), Error> {
        let lines = lines_of(&comment.path);
        let here =
            comment.line.checked_sub(1).and_then(|at| lines.get(at)).filter(|_| !comment.is_on_removed_line);
        // A diff cuts a long line short.
        let is_cut =
            |line: &String| comment.quote.strip_suffix('…').is_some_and(|start| line.starts_with(start));
        if let Some(line) = here.filter(|line| comment.is_finding || **line == comment.quote || is_cut(line))
        {
            (comment.quote, comment.neighbours) = (line.clone(), neighbours(&lines, comment.line - 1));
        }
        comment.id = random_id("comment");
        self.change(|comments| {
            if comments.len() >= MAX_COMMENTS || comment.text.len() > MAX_TEXT_BYTES {
                let limit = format!(
                    "a review holds {MAX_COMMENTS} comments of {MAX_TEXT_BYTES} bytes; send or shorten some"
                );
                return Err(io::Error::other(limit));
            }
            comments.push(comment);
            Ok(())
        })
    }

    pub fn remove(&self, ids: &[String]) -> Result<(), Error> {
        self.change(|comments| {
            comments.retain(|comment| !ids.contains(&comment.id));
            Ok(())
        })
    }

    fn change(&self, change: impl FnOnce(&mut Vec<Comment>) -> io::Result<()>) -> Result<(), Error> {
        let _turn = Lock::for_editing([&*self.0]);
        let mut stored = Stored { version: VERSION, comments: self.read()? };
        let changed = change(&mut stored.comments);
        changed
            .and_then(|()| file::write_private(&self.0, &serde_json::to_vec(&stored)?))
            .map_err(Error::io("write", &self.0))
    }

    fn read(&self) -> Result<Vec<Comment>, Error> {
        let read = || {
            let Some(bytes) = file::unless_missing(file::read(&self.0, MAX_FILE_BYTES))? else {
                return Ok(Vec::new());
            };
            match serde_json::from_slice(&bytes)? {
                Stored { version: ..=VERSION, comments } => Ok(comments),
                _ => Err(io::Error::other("a newer release of nibiru wrote it; upgrade this one")),
            }
        };
        read().map_err(Error::io("read", &self.0))
    }
}

fn lines_of(path: &Path) -> Vec<String> {
    let text = file::read_text(path, MAX_FILE_BYTES).unwrap_or_default();
    text.lines().map(|line| line[..line.floor_char_boundary(QUOTE_BYTES)].into()).collect()
}

fn neighbours(lines: &[String], at: usize) -> [String; 2] {
    [at.wrapping_sub(1), at + 1].map(|at| lines.get(at).cloned().unwrap_or_default())
}

/// Moves it to the equal line with the most of its old neighbours, and among those to the nearest.
fn follow(comment: &mut Comment, lines: &[String]) {
    let is_same = |one: &str, other: &str| one.trim() == other.trim();
    let equal: Vec<_> = (0..lines.len()).filter(|at| is_same(&lines[*at], &comment.quote)).collect();
    let lost = |at: usize| {
        neighbours(lines, at)
            .iter()
            .zip(&comment.neighbours)
            .filter(|(now, then)| !is_same(now, then))
            .count()
    };
    let best = equal.iter().copied().min_by_key(|at| (lost(*at), (at + 1).abs_diff(comment.line)));
    // One of several closing braces, in other company, is another line.
    match best.filter(|at| equal.len() == 1 || lost(*at) < 2) {
        Some(at) => (comment.line, comment.is_outdated) = (at + 1, false),
        None => comment.is_outdated = true,
    }
}
