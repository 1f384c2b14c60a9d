//! The fields of payloads, under Claude Code's names.

use nibiru_config::{HookEvent, InstructionFile, Layer, LoadReason};
use nibiru_host::lock;
use nibiru_model::ModelInfo;
use nibiru_policy::Effect;
use nibiru_session::Record;
use serde_json::{Value, json};

use super::Hooks;
use crate::proposal::Proposal;

/// How long providers keep a prompt's prefix.
const CACHE_SECONDS: i64 = 300;

impl Hooks {
    pub(crate) fn common_fields(&self, event: HookEvent) -> Value {
        let own_type = self.role.definition.as_ref().map(|definition| &definition.name);
        without_nulls(json!({
            "session_id": self.config.paths.id(),
            "transcript_path": self.config.paths.log().to_string_lossy(),
            "cwd": self.shell.cwd().to_string_lossy(),
            "prompt_id": *lock(&self.state.prompt_id),
            "permission_mode": self.access.mode().name(),
            "agent_id": self.role.id(),
            "agent_type": own_type,
            "effort": self.model.effort().map(|effort| json!({"level": effort.name()})),
            "model": self.model.current().info().id,
            "context_window": {"context_window_size": self.model.window()},
            "hook_event_name": event.name(),
        }))
    }

    pub(super) fn call_fields(&self, event: HookEvent, proposal: &Proposal) -> Value {
        let call = &proposal.call;
        let mut input = call.input.clone();
        if let Some(written) = input["file_path"].as_str() {
            // A guard must see the file that the tool will open, however the model has spelt it.
            let opened = proposal.effects.iter().find_map(|effect| match effect {
                Effect::Read(path) | Effect::Write(path) => Some(path.to_string_lossy()),
                _ => None,
            });
            input["file_path"] = opened.unwrap_or(written.to_owned().into()).into();
        }
        without_nulls(json!({
            "tool_name": call.tool,
            "tool_input": input,
            "mcp_server": proposal.server,
            "tool_use_id": Some(&call.id).filter(|_| event != HookEvent::PermissionRequest),
        }))
    }

    /// For an inline command of a skill that the prompt or call `invoker` has invoked.
    pub(crate) fn skill_fields(&self, name: &str, invoker: &str) -> Value {
        let was_typed = lock(&self.state.prompt_id).as_deref() == Some(invoker);
        json!({
            "command_name": name,
            "command_source": self.config.find_skill(name).map(|skill| command_source(skill.source.layer)),
            "invoked_by": if was_typed { "user" } else { "claude" },
        })
    }

    pub(super) fn session_start_fields(&self, source: &str) -> Value {
        let conversation = self.journal.view();
        let fields = json!({"source": source, "session_title": conversation.title});
        let age = matches!(source, "resume" | "fork").then(|| self.seconds_since_reply()).flatten();
        let resumed = age.map(|age| {
            json!({
                "seconds_since_last_response": age,
                "context_tokens": conversation.tokens(),
                "prompt_cache_likely_expired": age > CACHE_SECONDS,
                "estimated_cache_write_usd": self.cache_write_usd(self.model.current().info()),
            })
        });
        without_nulls(merged(fields, resumed.unwrap_or_default()))
    }

    pub(crate) fn model_switch_fields(&self, from: &ModelInfo, to: &ModelInfo, requested: &str) -> Value {
        json!({
            "from_model": from.id,
            "to_model": to.id,
            "requested_model": requested,
            "source": "command",
            "context_tokens": self.journal.view().tokens(),
            "prompt_cache_warm": self.seconds_since_reply().is_some_and(|age| age <= CACHE_SECONDS),
            "cache_ttl": "5m",
            "estimated_cache_write_usd": self.cache_write_usd(to),
            "pricing": if to.prices.is_some() { "catalog" } else { "unknown" },
        })
    }

    pub(super) fn instruction_fields(&self, file: &InstructionFile) -> Value {
        let (globs, trigger, parent) = match &file.reason {
            LoadReason::Start => (None, None, None),
            LoadReason::Nested { trigger } => (None, Some(trigger), None),
            LoadReason::Glob { trigger, globs } => (Some(globs), Some(trigger), None),
            LoadReason::Import { parent } => (None, None, Some(parent)),
        };
        let is_retold = file.reason == LoadReason::Start && self.journal.view().summary.is_some();
        without_nulls(json!({
            "file_path": file.source.path.to_string_lossy(),
            "memory_type": match file.source.layer {
                Layer::Managed => "Managed",
                Layer::User => "User",
                Layer::Local => "Local",
                _ => "Project",
            },
            "load_reason": if is_retold { "compact" } else { file.reason.name() },
            "globs": globs,
            "trigger_file_path": trigger.map(|path| path.to_string_lossy()),
            "parent_file_path": parent.map(|path| path.to_string_lossy()),
        }))
    }

    fn seconds_since_reply(&self) -> Option<i64> {
        let reader = self.journal.reader().ok()?;
        let reply = reader.path().rfind(|entry| matches!(entry.record, Record::Reply { .. }))?;
        Some(jiff::Timestamp::now().duration_since(reply.time).as_secs())
    }

    fn cache_write_usd(&self, model: &ModelInfo) -> f64 {
        model.prices.map_or(0.0, |prices| prices.cache_write * self.journal.view().tokens() as f64 / 1e6)
    }
}

/// Where a skill or command comes from.
pub(crate) fn command_source(layer: Layer) -> &'static str {
    match layer {
        Layer::BuiltIn => "builtin",
        Layer::Plugin => "plugin",
        Layer::User => "userSettings",
        Layer::Project => "projectSettings",
        Layer::Local => "localSettings",
        Layer::Flag => "flagSettings",
        Layer::Managed => "policySettings",
    }
}

/// What matchers are held against.
pub(super) fn subject_of(event: HookEvent, payload: &Value) -> Option<&str> {
    let subject = payload[event.match_field()?].as_str()?;
    if event == HookEvent::FileChanged { subject.rsplit('/').next() } else { Some(subject) }
}

pub(super) fn merged(mut base: Value, more: Value) -> Value {
    if let (Some(base), Value::Object(more)) = (base.as_object_mut(), more) {
        base.extend(more);
    }
    base
}

fn without_nulls(mut fields: Value) -> Value {
    fields.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    fields
}
