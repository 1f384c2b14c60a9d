//! The TaskStop tool.

use std::path::Path;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{TaskStatus, Tasks};
use crate::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};

pub(super) struct TaskStop(pub(super) Tasks);

#[derive(Deserialize, JsonSchema)]
struct Input {
    #[serde(alias = "shell_id")]
    task_id: String,
}

#[async_trait]
impl Tool for TaskStop {
    fn name(&self) -> &str {
        "TaskStop"
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/TaskStop.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, _cwd: &Path) -> Result<Intent, Failure> {
        Ok(Intent { subject: parse_input::<Input>(input)?.task_id, effects: Vec::new() })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let id = parse_input::<Input>(&input)?.task_id;
        let task = self.0.get(&id).ok_or_else(|| self.0.unknown(&id))?;
        if task.status != TaskStatus::Running {
            return Err(format!("Task {id} has already ended. {}.", task.summary).into());
        }
        context.cancel.run_until_cancelled(self.0.stop(&id)).await;
        let message = format!("Stopped task {id} ({}).", task.about.description);
        let task_type = if task.about.agent_type.is_some() { "local_agent" } else { "local_bash" };
        let mut structured = json!({"message": message, "task_id": id, "task_type": task_type});
        if let Some(command) = task.about.command {
            structured["command"] = command.into();
        }
        Ok(Output::text(message, structured).summarised("stopped"))
    }
}
