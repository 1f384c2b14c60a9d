//! Runs an event's hooks on a made-up payload, by the same code as a real one.

use std::sync::Arc;

use nibiru_config::{Hook, HookEvent};
use nibiru_protocol::{CallInfo, Ending};
use serde_json::{Value, json};

use super::payload::{merged, subject_of};
use super::{Hooks, origin};
use crate::api::HookTrial;
use crate::proposal::Proposal;

const SAMPLE_FILE: &str = "example.txt";

impl Hooks {
    /// `validate` has the sample call checked by its tool.
    pub(crate) async fn run_trial<F: Future<Output = Option<Proposal>>>(
        self: &Arc<Self>,
        trial: &HookTrial,
        validate: impl FnOnce(CallInfo) -> F,
    ) -> Result<(), Ending> {
        let event = trial.event;
        let all = self.hooks_where(|hook| hook.event == event);
        let mut fields =
            self.sample(event).ok_or_else(|| Ending::Failed(format!("nibiru never fires {event}")))?;
        let subject = trial.subject.as_deref().or_else(|| all.iter().find_map(first_name));
        if let Some((field, subject)) = event.match_field().zip(subject) {
            fields[field] = match event {
                HookEvent::FileChanged => self.shell.cwd().join(subject).to_string_lossy().into(),
                _ => subject.into(),
            };
        }
        let (mut fields, mut proposal) = (merged(fields, trial.fields.clone()), None);
        if event.is_about_a_call() {
            let tool = fields["tool_name"].as_str().unwrap_or("Bash").to_owned();
            let input = merged(sample_input(&tool), fields["tool_input"].take());
            let call = CallInfo { id: "toolu_sample".into(), tool, input, subject: String::new() };
            fields = merged(
                fields,
                json!({"tool_name": call.tool, "tool_input": call.input, "tool_use_id": call.id}),
            );
            proposal = validate(call).await;
        }
        let call_fields = proposal.as_ref().map(|proposal| self.call_fields(event, proposal));
        let payload = merged(merged(self.common_fields(event), fields), call_fields.unwrap_or_default());
        self.events.inform(format!("Payload: {payload}"));
        if all.is_empty() {
            let config = &self.config.loaded().config;
            let is_trusted = config.trust == nibiru_config::Trust::Trusted && config.gained().is_empty();
            let hint = if is_trusted { "" } else { "; this folder's hooks run only with --trust" };
            return Err(Ending::Failed(format!("no {event} hook is in force{hint}")));
        }

        let chosen = self.matching_hooks(event, &payload, proposal.as_ref());
        for hook in all.iter().filter(|hook| !chosen.contains(hook)) {
            let why = match subject_of(event, &payload) {
                Some(subject) if !hook.matcher.matches(subject) => {
                    format!("its matcher `{}` does not match `{subject}`", hook.matcher.as_str())
                }
                _ if hook.condition.is_some() => "its `if` does not match the call".into(),
                _ => "the same hook is written twice".into(),
            };
            self.events.inform(format!("Skipped `{}` from {}: {why}.", hook.handler.summary(), origin(hook)));
        }
        for hook in &chosen {
            self.run_hook(hook, &payload).await;
        }
        Ok(())
    }

    /// An event's own fields. `None` for one that has no counterpart here.
    fn sample(&self, event: HookEvent) -> Option<Value> {
        use HookEvent::*;
        let (cwd, model) = (self.shell.cwd(), self.model.current());
        let (folder, file) = (cwd.to_string_lossy(), |name| cwd.join(name).to_string_lossy().into_owned());
        let stop = json!({"stop_hook_active": false, "last_assistant_message": "Done.", "background_tasks": [], "session_crons": []});
        let subagent = json!({"agent_id": "a0123456789ab", "agent_type": "general-purpose"});
        let transcript = self.config.paths.log().to_string_lossy();
        Some(match event {
            PreToolUse => json!({}),
            PermissionRequest => json!({"permission_suggestions": []}),
            PermissionDenied => json!({"reason": "It may lose work."}),
            PostToolUse => json!({"tool_response": {}, "duration_ms": 1}),
            PostToolUseFailure => json!({"error": "Exit code 1", "is_interrupt": false, "duration_ms": 1}),
            PreSkillShellCommand => {
                json!({"command_name": "example", "command_source": "userSettings", "invoked_by": "user"})
            }
            PostToolBatch => json!({"tool_calls": [
                {"tool_name": "Bash", "tool_input": sample_input("Bash"), "tool_use_id": "toolu_sample", "tool_response": "hello"},
            ]}),
            UserPromptSubmit => json!({"prompt": "Say hello."}),
            UserPromptExpansion => json!({
                "expansion_type": "slash_command", "command_name": "example", "command_args": "",
                "command_source": "userSettings", "prompt": "/example",
            }),
            Stop => stop,
            SubagentStart => subagent,
            SubagentStop => merged(merged(stop, subagent), json!({"agent_transcript_path": transcript})),
            StopFailure => {
                json!({"error": "rate_limit", "error_details": "Too many requests.", "last_assistant_message": ""})
            }
            Interrupt => json!({"source": "user", "reason": "stop"}),
            SessionStart => self.session_start_fields("startup"),
            SessionEnd => json!({"reason": "other"}),
            Setup => json!({"trigger": "init"}),
            Notification => {
                json!({"message": "nibiru is waiting for your input", "notification_type": "idle_prompt"})
            }
            PreCompact => json!({"trigger": "manual", "custom_instructions": null}),
            PostCompact => json!({"trigger": "manual", "compact_summary": "Nothing has happened yet."}),
            InstructionsLoaded => {
                json!({"file_path": file("CLAUDE.md"), "memory_type": "Project", "load_reason": "session_start"})
            }
            ConfigChange => json!({"source": "project_settings", "file_path": file(".claude/settings.json")}),
            CwdChanged => json!({"old_cwd": folder, "new_cwd": folder}),
            FileChanged => json!({"file_path": file(SAMPLE_FILE), "event": "change"}),
            DirectoryAdded => json!({"directory": folder, "source": "slash_command"}),
            WorktreeCreate => json!({"name": "example"}),
            WorktreeRemove => json!({"worktree_path": file(".nibiru/worktrees/no-such-worktree")}),
            Elicitation => {
                json!({"mcp_server_name": "example", "message": "Go on?", "mode": "form", "requested_schema": {}})
            }
            ElicitationResult => {
                json!({"mcp_server_name": "example", "action": "accept", "content": {}, "mode": "form"})
            }
            MessageDisplay => {
                json!({"turn_id": "sample", "message_id": "sample", "index": 0, "final": true, "delta": "Done."})
            }
            PreModelSwitch | PostModelSwitch => {
                self.model_switch_fields(model.info(), model.info(), &model.info().id)
            }
            TaskCreated | TaskCompleted | TeammateIdle => return None,
        })
    }
}

/// The first name in a matcher that is a list of names.
fn first_name(hook: &Hook) -> Option<&str> {
    let name = hook.matcher.as_str().split(['|', ',']).next()?.trim();
    Some(name).filter(|name| !name.is_empty() && !name.contains(['*', '(', '[', '^', '$', '\\', '+', '?']))
}

fn sample_input(tool: &str) -> Value {
    match tool {
        "Bash" | "PowerShell" => json!({"command": "echo hello"}),
        "Read" => json!({"file_path": SAMPLE_FILE}),
        "Write" => json!({"file_path": SAMPLE_FILE, "content": "hello\n"}),
        "Edit" => json!({"file_path": SAMPLE_FILE, "old_string": "hello", "new_string": "goodbye"}),
        "Glob" | "Grep" => json!({"pattern": "hello"}),
        "WebFetch" => json!({"url": "https://example.com/", "prompt": "Summarise it."}),
        "Agent" => json!({"description": "Look around", "prompt": "Describe the project."}),
        _ => json!({}),
    }
}
