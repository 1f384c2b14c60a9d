//! Sentences in a call's result that speak to the model alone. A screen leaves them out.

pub use nibiru_host::sandbox::HOW_TO_ASK as HOW_TO_LEAVE_SANDBOX;

use crate::{ResultRecord, ToolKind};

pub const MASKED: &str = "[Secret values above are masked for you only. Files and commands have the real ones, \
    so use them by name or path, and edit around them. Do not try to reveal them.]";
pub const FOR_LONG_WORK: &str = "For long work, raise `timeout` or set `run_in_background`.";
pub const MIND_THE_CHANGES: &str = "Take that into account before you repeat it.";
pub const NO_OUTPUT: &str = "(no output)";
/// Ends the last line of a subagent's report.
pub const HOW_TO_GO_ON: &str = "SendMessage goes on with it.]";

const SENTENCES: [&str; 6] =
    [HOW_TO_LEAVE_SANDBOX, MASKED, FOR_LONG_WORK, MIND_THE_CHANGES, "<tool_use_error>", "</tool_use_error>"];

impl ResultRecord {
    /// Its text, without what is only meant for the model.
    pub fn text_for_user(&self, kind: ToolKind) -> String {
        if self.refused {
            // The reason has one line, and the advice follows it.
            return self.text().lines().next().unwrap_or_default().into();
        }
        // The summary of a task says where it is.
        if self.task.is_some() && !self.is_error {
            return String::new();
        }
        let mut text = SENTENCES.iter().fold(self.text(), |text, sentence| text.replace(sentence, ""));
        if kind == ToolKind::Delegate && text.trim_end().ends_with(HOW_TO_GO_ON) {
            text.truncate(text.rfind("\n\n[").unwrap_or(text.len()));
        }
        text.strip_prefix(NO_OUTPUT).unwrap_or(&text).trim_end().into()
    }
}
