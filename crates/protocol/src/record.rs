//! What both the log and a client hold of a session. The log stores these types, so their JSON form is stable.

use std::path::PathBuf;

use nibiru_host::file::FileChange;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::reply::Content;

/// Rises by one with each line of a log.
pub type EntryId = u64;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ResultRecord {
    pub call_id: String,
    pub tool: String,
    /// What the call was about: a path, a command, a pattern.
    pub subject: String,
    pub content: Vec<Content>,
    pub is_error: bool,
    /// The gate did not let it run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub refused: bool,
    pub summary: String,
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FileChange>,
    /// The file with the whole output, when `content` holds only part of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub saved: Option<PathBuf>,
    /// The id of the command or subagent that the call left running in the background.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// The fingerprints of the files whose contents the model now knows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<(PathBuf, String)>,
}

impl ResultRecord {
    /// Starts the id of a command that the user ran with `!`.
    pub const OWN_COMMAND: &str = "own-";

    /// Keeps only that there was an image or a document, which a screen can then fetch from the log.
    pub fn drop_media(&mut self) {
        for content in &mut self.content {
            if let Content::Image(media) | Content::Document(media) = content {
                media.data = String::new();
            }
        }
    }

    pub fn text(&self) -> String {
        Content::text_of(&self.content)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HookRun {
    pub event: String,
    /// The command, URL or prompt.
    pub handler: String,
    /// The file that it came from.
    pub origin: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// In a few words: "ok", "blocked", "timed out".
    pub outcome: String,
    pub duration_ms: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Manual,
    Auto,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Todo {
    pub content: String,
    pub status: TodoStatus,
    /// As in "Running the tests"
    #[serde(default)]
    pub active_form: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}
