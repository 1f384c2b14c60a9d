//! ReportFindings: a review's findings become comments that the user can go through.

use std::path::Path;

use async_trait::async_trait;
use nibiru_host::platform::Canonical;
use nibiru_policy::Effect;
use nibiru_protocol::Comment;
use nibiru_protocol::words::counted;
use nibiru_session::Comments;
use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::blocking::blocking;

pub(super) struct ReportFindings(pub nibiru_session::SessionPaths);

#[derive(Deserialize, JsonSchema)]
struct Input {
    findings: Vec<Finding>,
}

#[derive(Deserialize, JsonSchema)]
struct Finding {
    file: String,
    /// In the file as it is now
    line: Option<usize>,
    /// What goes wrong, what triggers it, and the fix
    summary: String,
}

#[async_trait]
impl Tool for ReportFindings {
    fn name(&self) -> &str {
        "ReportFindings"
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn description(&self) -> &str {
        "Pins each finding of a code review to its line, where the user can keep or drop it. Call it once, with all of them."
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, cwd: &Path) -> Result<Intent, Failure> {
        let Input { findings } = parse_input(input)?;
        // A comment quotes its line, and may go back to the model.
        let effects = findings.iter().map(|finding| Effect::Read(cwd.join(&finding.file))).collect();
        Ok(Intent { subject: counted(findings.len(), "finding"), effects })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let (Input { findings }, comments) = (parse_input(&input)?, Comments::of(&self.0));
        let add = move |Finding { file, line, summary }| {
            let path = context.cwd.join(file);
            let path = path.canonical().unwrap_or(path);
            comments.add(Comment {
                path,
                line: line.unwrap_or(1).max(1),
                text: summary,
                is_finding: true,
                ..Comment::default()
            })
        };
        blocking(move || findings.into_iter().try_for_each(add)).await.map_err(|error| error.to_string())?;
        Ok(Output::text("They are pinned to their lines.", json!({})).summarised("/diff shows them"))
    }
}
