//! What came of a call.

use nibiru_model::Content;
use nibiru_protocol::{CallInfo, Ending, Refusal, ToolKind};
use nibiru_session::ResultRecord;
use nibiru_tools::Exit;
use serde_json::Value;

/// What came of a call, whether it ran or not.
pub(crate) struct Passed {
    pub input: Value,
    pub result: ResultRecord,
    pub structured: Value,
    pub kind: ToolKind,
    pub exit: Option<Exit>,
    pub refusal: Option<Refusal>,
    /// A command that was more than a look at files ran to its end.
    pub ran_a_program: bool,
    /// The user or a hook wants the turn to end here.
    pub ending: Option<Ending>,
}

impl Passed {
    pub(crate) fn failed(call: CallInfo, message: &str) -> Self {
        let summary = message.lines().next().unwrap_or_default().chars().take(200).collect();
        let result = ResultRecord {
            call_id: call.id,
            tool: call.tool,
            subject: call.subject,
            content: vec![Content::text(message)],
            is_error: true,
            summary,
            ..ResultRecord::default()
        };
        let structured = format!("Error: {message}").into();
        Self {
            input: call.input,
            result,
            structured,
            kind: ToolKind::Other,
            exit: None,
            refusal: None,
            ran_a_program: false,
            ending: None,
        }
    }

    /// A call that the model has to fix.
    pub(crate) fn invalid(call: CallInfo, message: &str) -> Self {
        let mut passed = Self::failed(call, message);
        passed.result.content = vec![Content::text(format!("<tool_use_error>{message}</tool_use_error>"))];
        passed
    }

    pub(crate) fn refused(call: CallInfo, reason: String, advice: &str) -> Self {
        let mut passed = Self::failed(call.clone(), format!("{reason}\n{advice}").trim_end());
        passed.result.refused = true;
        passed.refusal = Some(Refusal { call, reason });
        passed
    }
}
