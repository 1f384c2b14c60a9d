//! What was wrong with a file, as a value.

use std::fmt;
use std::path::PathBuf;

use nibiru_protocol::words::visible;

const MAX_MESSAGE_CHARS: usize = 600;

/// Displays as `path:line: message`, on one line and free of control characters.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Problem {
    /// The file, or the flag that stood in for one.
    pub path: PathBuf,
    /// Counts from 1.
    pub line: Option<usize>,
    pub message: String,
    pub level: Level,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Level {
    /// Something that the user wrote has no effect. Shown at the start.
    Warning,
    /// A misplaced, unknown or unsupported entry. Shown only by `doctor`.
    Note,
}

impl Problem {
    pub fn new(path: impl Into<PathBuf>, message: impl fmt::Display) -> Self {
        let message = shortened(&message.to_string(), MAX_MESSAGE_CHARS);
        Self { path: path.into(), line: None, message, level: Level::Warning }
    }

    pub fn is_warning(&self) -> bool {
        self.level == Level::Warning
    }

    pub(crate) fn at(self, line: impl Into<Option<usize>>) -> Self {
        Self { line: line.into(), ..self }
    }

    pub(crate) fn into_note(self) -> Self {
        Self { level: Level::Note, ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        f.write_str(&visible(&format!("{}{line}: {}", self.path.display(), self.message)))
    }
}

impl std::error::Error for Problem {}

pub(crate) fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
