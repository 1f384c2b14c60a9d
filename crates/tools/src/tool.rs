//! What every tool offers to the gate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use nibiru_host::file::FileChange;
use nibiru_host::sandbox::Confinement;
use nibiru_model::Content;
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub use nibiru_host::sandbox::PathTest;

#[async_trait]
pub trait Tool: Send + Sync {
    fn name(&self) -> &str;

    fn kind(&self) -> ToolKind {
        ToolKind::Other
    }

    /// Whether most sessions never call it, so that the model can be left to search for it.
    fn is_rarely_used(&self) -> bool {
        false
    }

    /// While it is not, the model is not offered the tool.
    fn is_available(&self) -> bool {
        true
    }

    /// The fields of the input that are paths. A leading `~` in them is expanded before hooks and rules see the call.
    fn path_fields(&self) -> &[&str] {
        &[]
    }

    /// Markdown, for the model.
    fn description(&self) -> &str;

    /// The JSON Schema of the input.
    fn schema(&self) -> Value;

    /// Checks the input and says what the call would do. It reads no file and has no effect.
    fn intent(&self, input: &Value, cwd: &Path) -> Result<Intent, Failure>;

    /// The change that the call would make, for an approval to show.
    fn preview(&self, _input: &Value, _cwd: &Path) -> Option<FileChange> {
        None
    }

    /// Must return soon after `context.cancel` fires, with all that it started ended.
    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Intent {
    /// What the call is about, for people: a path, a command, a pattern.
    pub subject: String,
    pub effects: Vec<Effect>,
}

/// What one call runs with.
#[derive(Clone)]
pub struct Context {
    pub call_id: String,
    /// Where relative paths start.
    pub cwd: PathBuf,
    /// Where output goes that is too large for the model. It may not exist yet.
    pub output_dir: PathBuf,
    pub cancel: CancellationToken,
    /// Fires when the user sends a running command to the background.
    pub background: CancellationToken,
    /// Takes the last few lines of a running call's output, each time in place of the time before.
    pub progress: Arc<dyn Fn(String) + Send + Sync>,
    /// Whether a path is denied to the model. Searches leave such files out.
    pub is_hidden: PathTest,
    pub confinement: Option<Confinement>,
    pub sees_images: bool,
    pub reads_pdfs: bool,
    /// The most text that one result should hold, in bytes. Small windows lower it.
    pub output_limit: usize,
    /// What the user last asked, if the model is one that guesses where it should read. The file tools then take more care.
    pub small_model_task: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Output {
    /// For the model.
    pub content: Vec<Content>,
    /// For hooks and programs, in Claude Code's shape.
    pub structured: Value,
    /// For people, in a few words: "120 lines", "exit 0".
    pub summary: String,
    pub changes: Vec<FileChange>,
    /// The file with the whole output, when `content` holds only part of it.
    pub saved: Option<PathBuf>,
    /// The id of the command or subagent that the call has left running in the background.
    pub task: Option<String>,
    pub exit: Option<Exit>,
}

/// How a command has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Exit {
    /// A 1 from `diff` or `test` is an answer, and so is no failure of the call.
    pub code: i32,
    pub has_printed: bool,
}

impl Output {
    pub fn text(text: impl Into<String>, structured: Value) -> Self {
        Self { content: vec![Content::text(text)], structured, ..Self::default() }
    }

    pub fn summarised(self, summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..self }
    }
}

/// Why a call failed, in words that tell the model what to fix.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Failure {
    pub message: String,
    /// As [`Output::saved`].
    pub saved: Option<PathBuf>,
}

impl<T: Into<String>> From<T> for Failure {
    fn from(message: T) -> Self {
        Self { message: message.into(), saved: None }
    }
}
