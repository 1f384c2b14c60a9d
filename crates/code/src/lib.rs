//! What nibiru knows about code: syntax errors and outlines by tree-sitter, and all else from language servers.

mod grammar;
pub mod lsp;
mod mentions;
mod outline;
mod syntax;

use std::fmt;
use std::path::PathBuf;

pub use mentions::files_mentioning;
pub use outline::{Heading, changed_names, outline};
pub use syntax::new_syntax_errors;

/// A larger file is neither parsed nor given to a server.
pub const MAX_SOURCE_BYTES: u64 = 2 << 20;

/// A file before and after some changes. `None` is no file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revision {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// An error in a source file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    /// From 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.line, self.message)
    }
}

/// The first line of `text`, trimmed, in at most `bytes`.
fn excerpt(text: &str, bytes: usize) -> String {
    let line = text.trim_start().lines().next().unwrap_or_default().trim_end();
    match line.floor_char_boundary(bytes) {
        end if end == line.len() => line.into(),
        end => format!("{}…", &line[..end]),
    }
}
