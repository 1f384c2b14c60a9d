//! The messages about subagents and background commands.

use std::collections::HashMap;
use std::time::Instant;

use nibiru_protocol::{Event, Subagent, TaskInfo, TaskState};
use serde_json::{Value, json};

use super::blocks;

#[derive(Default)]
pub(super) struct Tasks {
    /// The subagents at work, by id.
    working: HashMap<String, Work>,
    pub has_any_ended: bool,
}

struct Work {
    started: Instant,
    tokens: u64,
    calls: usize,
    answer: String,
}

impl Work {
    fn usage(&self) -> Value {
        let duration = self.started.elapsed().as_millis() as u64;
        json!({"total_tokens": self.tokens, "tool_uses": self.calls, "duration_ms": duration})
    }
}

impl Tasks {
    pub(super) fn change(&mut self, task: &TaskInfo) -> Vec<Value> {
        let mut message = json!({"type": "system", "task_id": task.id, "tool_use_id": task.call_id});
        let (status, patch) = match task.state {
            TaskState::Running => {
                message["subtype"] = "task_started".into();
                message["description"] = task.description.as_str().into();
                message["task_type"] =
                    task.agent_type.as_ref().map_or("local_bash", |_| "local_agent").into();
                if let Some(agent_type) = &task.agent_type {
                    message["subagent_type"] = agent_type.as_str().into();
                    let work = Work { started: Instant::now(), tokens: 0, calls: 0, answer: String::new() };
                    self.working.insert(task.id.clone(), work);
                }
                return vec![message];
            }
            TaskState::Completed => ("completed", "completed"),
            TaskState::Failed => ("failed", "failed"),
            TaskState::Stopped => ("stopped", "killed"),
        };
        self.has_any_ended = true;
        message["subtype"] = "task_notification".into();
        message["status"] = status.into();
        message["output_file"] = task.output_file.to_string_lossy().into();
        message["summary"] = task.description.as_str().into();
        if let Some(work) = self.working.remove(&task.id) {
            message["usage"] = work.usage();
            if !work.answer.is_empty() {
                message["summary"] = work.answer.into();
            }
        }
        let update = json!({"type": "system", "subtype": "task_updated", "task_id": task.id, "patch": {"status": patch}});
        vec![update, message]
    }

    pub(super) fn step(&mut self, subagent: &Subagent, event: &Event, with_text: bool) -> Vec<Value> {
        let work = self.working.get_mut(&subagent.id);
        let mut progress = None;
        let steps: Vec<_> = match (event, work) {
            (Event::Prompted { text, .. }, _) => vec![blocks::user(json!({"type": "text", "text": text}))],
            (Event::CallEnded(finished), _) => vec![blocks::tool_result(finished)],
            (Event::Replied(reply), Some(work)) => {
                work.tokens = reply.usage.prompt() + reply.usage.output;
                work.calls += reply.calls().count();
                work.answer = reply.text();
                progress = reply.calls().last().map(|call| {
                    json!({
                        "type": "system",
                        "subtype": "task_progress",
                        "task_id": subagent.id,
                        "tool_use_id": subagent.call_id,
                        "description": subagent.description,
                        "subagent_type": subagent.agent_type,
                        "usage": work.usage(),
                        "last_tool_name": call.name,
                    })
                });
                let is_call = |message: &Value| message["message"]["content"][0]["type"] == "tool_use";
                blocks::assistant(reply).filter(|message| with_text || is_call(message)).collect()
            }
            _ => Vec::new(),
        };
        let of_subagent = |mut message: Value| {
            message["parent_tool_use_id"] = subagent.call_id.as_str().into();
            message["agent_id"] = subagent.id.as_str().into();
            message["subagent_type"] = subagent.agent_type.as_str().into();
            message
        };
        progress.into_iter().chain(steps.into_iter().map(of_subagent)).collect()
    }
}
