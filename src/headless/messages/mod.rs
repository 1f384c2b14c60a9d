//! Events as the messages of Claude Code's `json` and `stream-json` formats.

mod blocks;

mod partial;
mod result;
mod tasks;

use nibiru_agent::error_name;
use nibiru_config::HookEvent;
use nibiru_model::Delta;
use nibiru_protocol::{
    Ending, Event, HookCall, HookEnd, HookResult, Message, Status, TurnReport, Update, View,
};
use serde_json::{Value, json};

use self::partial::Partial;
use self::tasks::Tasks;
use crate::args::Args;

pub(crate) use self::blocks::usage;

pub(crate) use self::result::{bare_result, is_error, result_text};

/// The release of Claude Code whose formats these are. Programs check it to learn what they can use.
pub(crate) const COMPATIBLE_VERSION: &str = "2.1.358";

pub(crate) struct Messages {
    pub view: View,
    /// Otherwise only the hooks of the start are reported.
    with_hooks: bool,
    /// Otherwise only a subagent's calls and their results are passed on.
    pub with_subagent_text: bool,
    partial: Option<Partial>,
    tasks: Tasks,
}

impl Messages {
    pub(crate) fn new(args: &Args) -> Self {
        Self {
            view: View::default(),
            with_hooks: args.include_hook_events,
            with_subagent_text: args.sdk.forward_subagent_text,
            partial: args.sdk.include_partial_messages.then(Partial::default),
            tasks: Tasks::default(),
        }
    }

    pub(crate) fn of(&mut self, message: &Message) -> Vec<Value> {
        let earlier_mode = self.view.status.as_ref().map(|status| status.mode);
        self.view.follow(message);
        let Message::Update(Update { event, .. }) = message else { return Vec::new() };
        let model = self.view.status.as_ref().map_or("", |status| &status.model.id);
        let mut messages = self.partial.as_mut().map(|partial| partial.of(event, model)).unwrap_or_default();
        match event {
            Event::Status(Status { mode, .. }) if earlier_mode.is_some_and(|earlier| earlier != *mode) => {
                messages.push(json!({"type": "system", "subtype": "status", "status": null, "permissionMode": mode.name()}));
            }
            Event::TurnStarted => messages.extend(self.init()),
            Event::Replied(reply) if self.partial.is_none() => messages.extend(blocks::assistant(reply)),
            Event::CallEnded(finished) => messages.push(blocks::tool_result(finished)),
            Event::TurnEnded(report) => messages.extend(self.ending(report)),
            Event::Subagent(subagent, event) => {
                messages.extend(self.tasks.step(subagent, event, self.with_subagent_text))
            }
            Event::Task(task) => messages.extend(self.tasks.change(task)),
            Event::HookStarted(hook) | Event::HookEnded(hook, _)
                if !self.with_hooks && !matches!(hook.event, HookEvent::Setup | HookEvent::SessionStart) => {}
            Event::HookStarted(hook) => messages.push(hook_message(hook, "hook_started")),
            Event::HookEnded(hook, result) => messages.push(hook_response(hook, result)),
            Event::Compacting => messages.push(status("compacting".into())),
            Event::Compacted(compacted) => messages.extend([
                status(Value::Null),
                json!({
                    "type": "system",
                    "subtype": "compact_boundary",
                    "compact_metadata": {
                        "trigger": compacted.trigger,
                        "pre_tokens": compacted.tokens_before,
                        "post_tokens": compacted.tokens_after,
                    },
                }),
            ]),
            Event::Delta(Delta::Retry { attempt, max_attempts, delay, error }) => messages.push(json!({
                "type": "system",
                "subtype": "api_retry",
                "attempt": attempt,
                "max_retries": max_attempts,
                "retry_delay_ms": delay.as_millis() as u64,
                "error_status": error.status,
                "error": error_name(error),
            })),
            _ => {}
        }
        messages.into_iter().map(|message| self.stamp(message)).collect()
    }

    /// Adds the ids that every message has.
    pub(crate) fn stamp(&self, mut message: Value) -> Value {
        message["session_id"] = self.view.info.as_ref().map_or("", |session| &session.id).into();
        if message["uuid"].is_null() {
            message["uuid"] = uuid::Uuid::new_v4().to_string().into();
        }
        message
    }

    fn ending(&self, report: &TurnReport) -> Vec<Value> {
        let mut result = result::result(report);
        if report.prompts.is_empty() && self.tasks.has_any_ended {
            result["origin"] = json!({"kind": "task-notification"});
        }
        match &report.ending {
            Ending::ModelFailed(error) => vec![blocks::failure(error, &result_text(report)), result],
            _ => vec![result],
        }
    }

    fn init(&self) -> Option<Value> {
        let (session, status) = self.view.info.as_ref().zip(self.view.status.as_ref())?;
        let skills: Vec<_> = session.commands.iter().map(|command| &command.name).collect();
        let commands: Vec<_> = self.view.commands(false).map(|command| &command.name).collect();
        let plugins =
            session.plugins.iter().map(|(name, path)| json!({"name": name, "path": path.to_string_lossy()}));
        let tools = session.tools.iter().map(|tool| if tool == "Agent" { "Task" } else { tool });
        Some(json!({
            "type": "system",
            "subtype": "init",
            "cwd": status.cwd.to_string_lossy(),
            "tools": tools.collect::<Vec<_>>(),
            "mcp_servers": session.mcp_servers.iter().map(|server| json!({"name": server.name, "status": server.state.name()})).collect::<Vec<_>>(),
            "model": status.model.id,
            "permissionMode": status.mode.name(),
            "slash_commands": commands,
            "skills": skills,
            "agents": session.agents,
            "plugins": plugins.collect::<Vec<_>>(),
            "apiKeySource": "none",
            "claude_code_version": COMPATIBLE_VERSION,
            "nibiru_version": env!("CARGO_PKG_VERSION"),
            "output_style": session.output_style,
        }))
    }
}

fn status(status: Value) -> Value {
    json!({"type": "system", "subtype": "status", "status": status})
}

fn hook_message(hook: &HookCall, subtype: &str) -> Value {
    json!({"type": "system", "subtype": subtype, "hook_id": hook.id, "hook_name": hook.name, "hook_event": hook.event})
}

fn hook_response(hook: &HookCall, result: &HookResult) -> Value {
    let mut message = hook_message(hook, "hook_response");
    message["output"] = format!("{}{}", result.stdout, result.stderr).into();
    message["stdout"] = result.stdout.as_str().into();
    message["stderr"] = result.stderr.as_str().into();
    result.exit_code.into_iter().for_each(|code| message["exit_code"] = code.into());
    let outcome = match (result.end, result.exit_code) {
        (HookEnd::Cancelled, _) => "cancelled",
        (HookEnd::Passed | HookEnd::Blocked, Some(0)) => "success",
        _ => "error",
    };
    message["outcome"] = outcome.into();
    message
}
