//! Draws the conversation: text, thinking, calls and the plan.

use std::collections::BTreeSet;
use std::path::Path;

use agent_client_protocol::v1::schema::{
    self as acp, SessionUpdate, ToolCall, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields as Fields,
};
use nibiru_model::{Block, Call, Delta};
use nibiru_protocol::{CallInfo, Event, Level, NetworkAccess, Subagent, View};
use nibiru_session::{Todo, TodoStatus};

use super::calls;
use super::editor::{Editor, chunk};

pub(super) struct Transcript {
    editor: Editor,

    /// The calls that the editor has been told of, and not of their end.
    open: BTreeSet<String>,
    /// Text has been sent, and no call since.
    is_speaking: bool,
}

impl Transcript {
    pub(super) fn new(editor: Editor) -> Self {
        Self { editor, open: BTreeSet::new(), is_speaking: false }
    }

    /// Of a subagent, only the calls are shown.
    pub(super) fn show(&mut self, event: Event, by: Option<&Subagent>, view: &View) {
        match event {
            Event::CallStarted { call, .. } => {
                let fields = proposed(&call, view).status(ToolCallStatus::InProgress);
                self.call(&call.id, by, fields);
            }
            Event::CallOutput { call_id, tail } if self.open.contains(&shown_id(&call_id, by)) => {
                self.call(&call_id, by, Fields::new().content(vec![calls::fenced(&tail)]));
            }
            Event::CallEnded(finished) => self.call(
                &finished.result.call_id,
                by,
                calls::ended(&finished.result, kind_of(&finished.result.tool, view)),
            ),
            Event::Replied(reply) => reply.calls().for_each(|call| self.announce(call, by, view)),
            _ if by.is_some() => {}
            Event::History(events) => self.replay(events, view),
            Event::Closed => self.editor.update(SessionUpdate::Plan(plan(Vec::new()))),
            Event::TurnStarted => self.is_speaking = false,
            // Two replies in a row would otherwise run together.
            Event::Requesting if std::mem::take(&mut self.is_speaking) => self.editor.say("\n\n"),
            Event::Delta(Delta::Text(text)) => {
                self.is_speaking = true;
                self.editor.say(text);
            }
            Event::Delta(Delta::Thinking(text)) => self.think(text),
            Event::Delta(Delta::Retry { attempt, max_attempts, error, .. }) => {
                let text =
                    format!("Starting the reply again ({attempt} of {max_attempts}), because: {error}");
                self.editor.notify(Level::Warning, &text);
            }
            Event::Todos(todos) => self.editor.update(SessionUpdate::Plan(plan(todos))),
            Event::CheckEnded(check) => {
                let status = if check.passed { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
                let fields = Fields::new().title(format!("Check: {}", check.command)).status(status);
                let fields = fields.kind(acp::ToolKind::Execute).content(vec![calls::fenced(&check.output)]);
                self.call(&uuid::Uuid::new_v4().to_string(), None, fields);
            }
            Event::Compacted(it) if it.trigger != nibiru_session::Trigger::Manual => {
                let text = format!("Compacted from {} to {} tokens.", it.tokens_before, it.tokens_after);
                self.editor.notify(Level::Info, &text);
            }
            _ => {}
        }
    }

    /// Shows a call that is waiting for consent, and returns it as a permission request names it.
    pub(super) fn propose(&mut self, call: &CallInfo, by: Option<&Subagent>, view: &View) -> ToolCallUpdate {
        let fields = proposed(call, view);
        self.call(&call.id, by, fields.clone());
        ToolCallUpdate::new(shown_id(&call.id, by), fields)
    }

    fn replay(&mut self, history: Vec<Event>, view: &View) {
        for event in history {
            match event {
                Event::Prompted { text, .. } => {
                    self.editor.update(SessionUpdate::UserMessageChunk(chunk(text)))
                }
                Event::Replied(reply) => reply.blocks.into_iter().for_each(|block| match block {
                    Block::Text { text, .. } => self.editor.say(text),
                    Block::Thinking { text, .. } => self.think(text),
                    Block::Call(call) => self.announce(&call, None, view),
                    Block::Opaque { .. } => {}
                }),
                other => self.show(other, None, view),
            }
        }
        // These were running when the session was killed.
        for id in self.open.clone() {
            self.call(&id, None, Fields::new().status(ToolCallStatus::Failed));
        }
    }

    fn think(&self, text: String) {
        self.editor.update(SessionUpdate::AgentThoughtChunk(chunk(text)));
    }

    fn announce(&mut self, call: &Call, by: Option<&Subagent>, view: &View) {
        let input = call.arguments.value().cloned().unwrap_or_default();
        let call = CallInfo { id: call.id.clone(), tool: call.name.clone(), input, subject: String::new() };
        self.propose(&call, by, view);
    }

    /// Introduces the call, or else updates it.
    fn call(&mut self, id: &str, by: Option<&Subagent>, fields: Fields) {
        let id = shown_id(id, by);
        let has_ended = matches!(fields.status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed));
        let is_known = if has_ended { self.open.remove(&id) } else { !self.open.insert(id.clone()) };
        self.is_speaking &= is_known;
        self.editor.update(if is_known {
            SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields))
        } else {
            let mut call = ToolCall::new(id, "");
            call.update(fields);
            SessionUpdate::ToolCall(call)
        });
    }
}

fn proposed(call: &CallInfo, view: &View) -> Fields {
    let cwd = view.status.as_ref().map_or(Path::new(""), |status| &status.cwd);
    calls::proposed(call, kind_of(&call.tool, view), cwd)
}

fn kind_of(tool: &str, view: &View) -> acp::ToolKind {
    if tool == NetworkAccess::TOOL {
        return acp::ToolKind::Fetch;
    }
    calls::kind(view.info.as_ref().map(|info| info.kind_of(tool)).unwrap_or_default())
}

/// A call's id is unique only within its own conversation.
fn shown_id(id: &str, by: Option<&Subagent>) -> String {
    by.map_or_else(|| id.to_owned(), |subagent| format!("{}/{id}", subagent.id))
}

fn plan(todos: Vec<Todo>) -> acp::Plan {
    let entry = |todo: Todo| {
        let status = match todo.status {
            TodoStatus::Pending => acp::PlanEntryStatus::Pending,
            TodoStatus::InProgress => acp::PlanEntryStatus::InProgress,
            TodoStatus::Completed => acp::PlanEntryStatus::Completed,
        };
        acp::PlanEntry::new(todo.content, acp::PlanEntryPriority::Medium, status)
    };
    acp::Plan::new(todos.into_iter().map(entry).collect())
}
