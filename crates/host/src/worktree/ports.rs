//! Gives each worktree ports of its own, so that its servers do not meet another's.

use std::collections::HashSet;
use std::io;
use std::net::TcpListener;
use std::path::Path;

use super::Worktree;
use crate::file;
use crate::process::Repository;

/// In the worktree's own git folder.
const FILE: &str = "nibiru-ports";
const COUNT: u16 = 10;
/// Below the ports that the system gives out by itself.
const FIRST: u16 = 20_000;
const RANGES: u16 = 1200;

impl Worktree {
    /// The first of its ten ports.
    pub fn first_port(&self) -> Option<u16> {
        first_port(&self.path)
    }
}

fn first_port(root: &Path) -> Option<u16> {
    file::read_text(&Repository::at(root)?.git_dir.join(FILE), 16).ok()?.trim().parse().ok()
}

/// Call it in the repository's turn.
pub(super) fn assign(root: &Path) -> io::Result<()> {
    let Some(repository) = Repository::at(root) else { return Ok(()) };
    let taken: HashSet<_> =
        repository.linked_worktrees().iter().filter_map(|other| first_port(other)).collect();
    // Another repository's worktrees are not known, so each starts to look at another place.
    let start = fastrand::u16(..RANGES);
    let mut ranges = (0..RANGES).map(|step| FIRST + (start + step) % RANGES * COUNT);
    let is_free = |first: &u16| {
        !taken.contains(first)
            && (*first..first + COUNT).all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok())
    };
    ranges
        .find(is_free)
        .map_or(Ok(()), |first| std::fs::write(repository.git_dir.join(FILE), first.to_string()))
}
