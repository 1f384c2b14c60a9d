//! The Monitor tool: a background command whose lines wake the model.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::call::{Language, brief, named_timeout, require_runnable};
use super::capture::{Capture, tail};
use super::running::{Running, outcome};
use super::{NewTask, Shell, TaskHandle, TaskStatus};
use crate::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_TIMEOUT: Duration = Duration::from_secs(1800);
/// Lines are gathered for this long. Each message costs a request, so the pause doubles while lines keep coming.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MESSAGE_BYTES: usize = 4000;

pub(super) struct Monitor(pub(super) Shell);

#[derive(Deserialize, JsonSchema)]
struct Input {
    command: String,
    /// What it watches, in a few plain words
    description: Option<String>,
    /// Default 300000, 1800000 at most
    timeout_ms: Option<f64>,
}

#[async_trait]
impl Tool for Monitor {
    fn name(&self) -> &str {
        "Monitor"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Command
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn is_available(&self) -> bool {
        !self.0.env().is_on("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS") && self.0.bash().is_available()
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/Monitor.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, cwd: &Path) -> Result<Intent, Failure> {
        let Input { command, .. } = parse_input(input)?;
        require_runnable(&command)?;
        let effects =
            vec![Effect::Command { text: command.clone(), cwd: cwd.to_owned(), leave_sandbox: false }];
        Ok(Intent { subject: command, effects })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let Input { command, description, timeout_ms } = parse_input(&input)?;
        self.0.require_directory(&context.cwd)?;
        let launch = self.0.launch(Language::Posix, &command, &context.cwd).await?;
        let running = Running::start(&launch, &context)
            .map_err(|error| format!("The command cannot start: {error}."))?;
        let description = brief(description.as_deref().unwrap_or(&command));
        let about = NewTask {
            agent_type: None,
            description: description.clone(),
            command: Some(command),
            call_id: context.call_id.clone(),
            owner: self.0.owner.clone(),
            is_awaited: true,
            takes_keys: false,
        };
        let task = self.0.tasks.start(about, &context.output_dir);
        let (id, limit) =
            (task.id.clone(), named_timeout(timeout_ms).unwrap_or(DEFAULT_TIMEOUT).min(MAX_TIMEOUT));
        tokio::spawn(watch(running, task, description, limit));
        let text =
            format!("Monitoring for up to {limit:?}, with ID: {id}. Its lines will come to you as messages.");
        let output = Output::text(text, json!({"taskId": id, "timeoutMs": limit.as_millis()}));
        Ok(Output { task: Some(id.clone()), ..output.summarised(format!("monitoring as {id}")) })
    }
}

async fn watch(mut running: Running, task: TaskHandle, description: String, limit: Duration) {
    running.serve(&task);
    let (mut told, mut pause, mut last_message) = (0, SHORTEST_PAUSE, Instant::now());
    let exit = async {
        loop {
            if let Ok(code) = tokio::time::timeout(SHORTEST_PAUSE, running.follow(Capture::save)).await {
                return code;
            }
            running.capture.save();
            let (lines, end) = running.capture.lines_since(told, false);
            let waited = last_message.elapsed();
            if waited >= pause && !lines.trim().is_empty() {
                task.report(format!("The monitor \"{description}\" has new lines"), fitted(&lines));
                pause = if waited < 4 * pause { LONGEST_PAUSE.min(2 * pause) } else { SHORTEST_PAUSE };
                (told, last_message) = (end, Instant::now());
            }
        }
    };
    let (status, how) = outcome(exit, &task, Some(limit)).await;
    if status == TaskStatus::Killed {
        running.end().await;
    }
    let mut capture = running.finish().capture;
    capture.save();
    // The model must hear of a timeout, or it would wait for ever.
    let status =
        if status == TaskStatus::Killed && !task.stop.is_cancelled() { TaskStatus::Failed } else { status };
    task.finish_with_output(
        status,
        format!("The monitor \"{description}\" {how}"),
        fitted(&capture.lines_since(told, true).0),
    );
}

fn fitted(lines: &str) -> String {
    match lines.trim_end() {
        lines if lines.len() > MESSAGE_BYTES => {
            format!("[Earlier lines are in the output file.]\n{}", tail(lines, MESSAGE_BYTES))
        }
        lines => lines.into(),
    }
}
