//! What a step did to a repository, which files git wrote in it, and how to take that back by running git.

mod activity;
mod change;
mod state;
mod undo;
mod written;

use std::io;
use std::path::{Path, PathBuf};

pub(super) use activity::Activity;
pub use change::GitChange;
pub(super) use state::{Repositories, RepositoryState};
pub use undo::GitPlan;

use crate::Env;
use crate::listing::{as_path, fields};
use crate::process::{self, Spec};

/// With more paths, it is cheaper to list all than to name each.
const MAX_PATHSPECS: usize = 500;

/// Runs git in one repository, and blocks.
#[derive(Clone)]
pub(super) struct Git {
    root: PathBuf,
    env: Env,
}

impl Git {
    pub(super) fn new(root: &Path, env: &Env) -> Self {
        let mut env = process::without_repository(env.clone());
        env.set("GIT_LITERAL_PATHSPECS", "1");
        Self { root: root.to_owned(), env }
    }

    fn run(&self, args: &[&str]) -> io::Result<Vec<u8>> {
        self.feed(args, Vec::new())
    }

    fn text(&self, args: &[&str]) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args)?).trim_end().to_owned())
    }

    fn feed(&self, args: &[&str], stdin: Vec<u8>) -> io::Result<Vec<u8>> {
        let finished = process::git_blocking(&self.root, &self.env, args, |spec| Spec { stdin, ..spec })?;
        if !finished.succeeded() || finished.cut {
            return Err(io::Error::other(format!("git {} failed: {}", args[0], finished.stderr_text())));
        }
        Ok(finished.stdout)
    }

    /// The tracked files at or under `places`.
    pub(super) fn tracked_under(&self, places: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
        let named: Option<Vec<_>> = places.iter().map(|place| place.to_str()).collect();
        let named = named.filter(|named| named.len() <= MAX_PATHSPECS).unwrap_or_default();
        let listing = self.run(&[&["ls-files", "-z", "--"], &named[..]].concat())?;
        let places: std::collections::HashSet<_> = places.iter().map(PathBuf::as_path).collect();
        let mut files: Vec<_> = fields(&listing).map(|name| self.root.join(as_path(name))).collect();
        files.retain(|file| file.ancestors().any(|above| places.contains(above)));
        files.dedup();
        Ok(files)
    }
}

/// Git writes zeros for "no object".
fn is_null(id: &str) -> bool {
    id.bytes().all(|digit| digit == b'0')
}
