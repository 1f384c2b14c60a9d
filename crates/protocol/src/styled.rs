//! Rows of text, for the command line and the terminal to colour.

use serde::{Deserialize, Serialize};

use crate::words::visible;

/// Where the text after a field's name begins, at any indent.
const TEXT_COLUMN: usize = 17;

/// One line, with the characters that could steer a terminal spelled out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    /// How many subagents deep it is.
    pub depth: usize,
    /// Where a row that is too long should go on.
    pub hang: usize,
    pub spans: Vec<(Tone, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tone {
    Plain,
    Strong,
    Dim,
    Accent,
    Good,
    Warning,
    Bad,
}

impl Row {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().with(tone, text)
    }

    pub fn field(indent: usize, tone: Tone, name: &str) -> Self {
        let name = format!("{:indent$}{name} ", "");
        Self { hang: TEXT_COLUMN, ..Self::new(tone, format!("{name:TEXT_COLUMN$}")) }
    }

    pub fn with(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.spans.push((tone, visible(text.as_ref())));
        self
    }
}
