//! Changes to look over, with the comments on them. The terminal and the app draw the same model.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{FileChange, Hunk};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// The last one that changed files.
    LastTurn,
    /// By its prompt's id.
    Turn(String),
    Session,
    Uncommitted,
    /// The working files against the commit at which the branch left its base.
    Branch,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub scope: Scope,
    pub title: String,
    /// By path. Those that only have comments come last.
    pub files: Vec<ReviewFile>,
    /// Each at the line where its text is now.
    pub comments: Vec<Comment>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReviewFile {
    pub change: FileChange,
    /// Stands for both sides as they are shown, so that an action never applies to text that nobody has seen.
    pub version: String,
    /// For each hunk, whether git's index has it and the last commit does not.
    pub staged: Vec<bool>,
    /// Why its lines are missing, or cannot be reverted.
    pub remark: Option<String>,
}

/// Sessions store it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comment {
    pub id: String,
    pub path: PathBuf,
    /// From 1. On a removed line, its number before the change.
    pub line: usize,
    pub is_on_removed_line: bool,
    /// The line's text.
    pub quote: String,
    /// The lines above and below it, which tell equal lines apart.
    pub neighbours: [String; 2],
    pub text: String,
    /// A model wrote it.
    pub is_finding: bool,
    /// The file no longer has that line.
    pub is_outdated: bool,
}

/// A file as it was shown, or one of its hunks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    pub path: PathBuf,
    pub version: String,
    pub hunk: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReviewAction {
    Revert(Selection),
    Stage(Selection),
    /// Takes back the last revert or staging.
    Undo,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum CommentAction {
    /// Takes its path, line, quote and text.
    Add(Comment),
    Remove(String),
}

/// One line of a hunk, with its number on each side that has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NumberedLine<'a> {
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub text: &'a str,
}

pub fn numbered_lines(hunk: &Hunk) -> impl Iterator<Item = NumberedLine<'_>> {
    let (mut old, mut new) = (hunk.old_start.., hunk.new_start..);
    hunk.lines.iter().map(move |line| NumberedLine {
        old: if line.starts_with('+') { None } else { old.next() },
        new: if line.starts_with('-') { None } else { new.next() },
        text: line.get(1..).unwrap_or_default(),
    })
}

/// The indices of a hunk's lines for two columns: each removed line stands beside the one that took its place.
pub fn side_by_side(hunk: &Hunk) -> Vec<[Option<usize>; 2]> {
    let signs: Vec<_> = hunk.lines.iter().map(|line| line.chars().next()).enumerate().collect();
    let mut rows = Vec::new();
    for run in
        signs.chunk_by(|a, b| matches!((a.1, b.1), (Some('-'), Some('-' | '+')) | (Some('+'), Some('+'))))
    {
        let side = |other| {
            run.iter().filter(|(_, sign)| *sign != Some(other)).map(|(at, _)| *at).collect::<Vec<_>>()
        };
        let (left, right) = (side('+'), side('-'));
        rows.extend(
            (0..left.len().max(right.len())).map(|row| [left.get(row).copied(), right.get(row).copied()]),
        );
    }
    rows
}

impl ReviewFile {
    pub fn select(&self, hunk: Option<usize>) -> Selection {
        Selection { path: self.change.path.clone(), version: self.version.clone(), hunk }
    }
}

impl Comment {
    /// An empty one.
    pub fn on(path: PathBuf, line: NumberedLine) -> Self {
        let (number, is_on_removed_line) = (line.new.or(line.old).unwrap_or(1), line.new.is_none());
        Self { path, line: number, is_on_removed_line, quote: line.text.into(), ..Self::default() }
    }

    pub fn is_on(&self, line: NumberedLine) -> bool {
        match self.is_on_removed_line {
            true => line.new.is_none() && line.old == Some(self.line) && line.text == self.quote,
            false => line.new == Some(self.line) && !self.is_outdated,
        }
    }

    /// For one that cannot stand below its line.
    pub fn place(&self) -> String {
        let state = match self {
            Self { is_on_removed_line: true, .. } => " (removed)",
            Self { is_outdated: true, .. } => " (changed since)",
            _ => "",
        };
        format!("line {}{state}", self.line)
    }
}
