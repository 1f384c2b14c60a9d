//! What was wrong with a file, as a value.

use std::fmt;
use std::path::PathBuf;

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

/// Whether a reader would miss `c` or take it for a plain space, or it could steer a terminal.
#[doc(hidden)]
pub fn is_hidden(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
            | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}')
}

/// Spells out the characters that a reader would miss, or that could steer a terminal.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

pub(crate) fn shortened(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
