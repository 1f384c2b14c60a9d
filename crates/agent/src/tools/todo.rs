//! TodoWrite: the checklist.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use nibiru_protocol::ToolKind;
use nibiru_session::{Record, Todo, TodoStatus};
use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::Event;
use crate::base::Base;
use crate::events::Events;
use crate::journal::Journal;

pub(super) struct TodoWrite {
    events: Events,
    journal: Arc<Journal>,
}

impl TodoWrite {
    pub(super) fn new(base: &Base) -> Self {
        Self { events: base.events.clone(), journal: base.journal.clone() }
    }
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    todos: Vec<Todo>,
}

#[async_trait]
impl Tool for TodoWrite {
    fn name(&self) -> &str {
        "TodoWrite"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Todo
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/TodoWrite.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, _: &Path) -> Result<Intent, Failure> {
        let Input { todos } = parse_input(input)?;
        Ok(Intent { subject: format!("{} items", todos.len()), effects: Vec::new() })
    }

    async fn run(&self, input: Value, _: Context) -> Result<Output, Failure> {
        let Input { todos } = parse_input(&input)?;
        let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
        let summary = format!("{done} of {} done", todos.len());
        let structured = json!({"oldTodos": self.journal.view().todos, "newTodos": todos});
        self.journal.record(Record::Todos { todos: todos.clone() }).map_err(|error| error.to_string())?;
        self.events.emit(Event::Todos(todos));
        Ok(Output::text(format!("Saved: {summary}."), structured).summarised(summary))
    }
}
