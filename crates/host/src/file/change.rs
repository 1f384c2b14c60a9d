//! A change to one file, as people are shown it. Sessions store it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{decode, is_binary};
use crate::diff::{DiffOp, DiffTag, diff, group_diff_ops};

const CONTEXT_LINES: usize = 3;
/// After this long the diff is finished coarsely: still right, but no longer the shortest.
const DIFF_TIME: Duration = Duration::from_millis(200);
/// How much of a change its hunks hold. The counts cover all of it.
const MAX_HUNK_BYTES: usize = 128 * 1024;
const MAX_LINE_BYTES: usize = 2000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// Absolute.
    pub path: PathBuf,
    pub kind: ChangeKind,
    pub added: usize,
    pub removed: usize,
    /// Empty for a binary file, and cut short for a very large change.
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Created,
    Modified,
    Deleted,
}

/// The shape of Claude Code's `structuredPatch`: each line starts with `-`, `+` or a space.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Hunk {
    pub old_start: usize,
    pub old_lines: usize,
    pub new_start: usize,
    pub new_lines: usize,
    pub lines: Vec<String>,
}

impl FileChange {
    /// The change from `old` to `new`, where `None` is no file. Its time and size are bounded.
    pub fn between(path: impl Into<PathBuf>, old: Option<&[u8]>, new: Option<&[u8]>) -> Self {
        let kind = match (old, new) {
            (None, _) => ChangeKind::Created,
            (Some(_), None) => ChangeKind::Deleted,
            (Some(_), Some(_)) => ChangeKind::Modified,
        };
        let mut change = Self { path: path.into(), kind, added: 0, removed: 0, hunks: Vec::new() };
        let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
        if old != new && !is_binary(old) && !is_binary(new) {
            change.compare(&decode(old), &decode(new));
        }
        change
    }

    fn compare(&mut self, old: &str, new: &str) {
        let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let deadline = Some(Instant::now() + DIFF_TIME);
        let operations = diff(&old, &new, deadline);
        for operation in operations.iter().filter(|operation| operation.tag() != DiffTag::Equal) {
            self.removed += operation.old_range().len();
            self.added += operation.new_range().len();
        }
        let mut room = MAX_HUNK_BYTES;
        let groups = group_diff_ops(operations, CONTEXT_LINES);
        self.hunks = groups.iter().map_while(|group| Hunk::of(group, &old, &new, &mut room)).collect();
    }
}

impl Hunk {
    /// As much of `group` as fits in `room`, which it uses up.
    fn of(group: &[DiffOp], old: &[&str], new: &[&str], room: &mut usize) -> Option<Self> {
        let first = group.first().filter(|_| *room > 0)?;
        let (old_start, new_start) = (first.old_range().start + 1, first.new_range().start + 1);
        let mut hunk = Self { old_start, old_lines: 0, new_start, new_lines: 0, lines: Vec::new() };
        let signed = group.iter().flat_map(|operation| {
            let (sign, added) = match operation.tag() {
                DiffTag::Equal => (' ', 0..0),
                _ => ('-', operation.new_range()),
            };
            let before = old[operation.old_range()].iter().map(move |line| (sign, line));
            before.chain(new[added].iter().map(|line| ('+', line)))
        });
        for (sign, line) in signed {
            if *room == 0 {
                break;
            }
            let line = line.trim_end_matches(['\n', '\r']);
            let shown = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
            hunk.lines.push(format!("{sign}{shown}{}", if shown.len() < line.len() { "…" } else { "" }));
            hunk.old_lines += usize::from(sign != '+');
            hunk.new_lines += usize::from(sign != '-');
            // A stored line also costs its sign, quotes and comma.
            *room = room.saturating_sub(shown.len() + 4);
        }
        Some(hunk)
    }
}

/// As in a unified diff.
impl std::fmt::Display for Hunk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "@@ -{},{} +{},{} @@", self.old_start, self.old_lines, self.new_start, self.new_lines)?;
        self.lines.iter().try_for_each(|line| write!(f, "\n{line}"))
    }
}
