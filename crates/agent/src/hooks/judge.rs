//! `prompt` and `agent` hooks, where a model decides.

use std::sync::Arc;

use nibiru_config::{AgentDefinition, Handler, Hook, HookEvent, Layer, Source};
use nibiru_policy::{Mode, Rule};
use serde_json::{Value, json};

use super::Hooks;
use super::handlers::Exit;
use crate::assignment::Assignment;
use crate::role::JUDGE;
use crate::side::Aside;
use crate::text::clip;

const JUDGES_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];
const MAX_JUDGE_TURNS: u32 = 50;

pub(crate) fn is_judged(hook: &Hook) -> bool {
    matches!(hook.handler, Handler::Prompt { .. } | Handler::Agent { .. })
}

impl Hooks {
    pub(super) async fn ask_judge(
        self: &Arc<Self>,
        hook: &Hook,
        prompt: &str,
        model: Option<&str>,
        payload: &Value,
    ) -> Result<Exit, String> {
        if !can_be_judged(hook.event) {
            return Err(format!("{} takes no `{}` hook; use a command", hook.event, hook.handler.kind()));
        }
        let loaded = self.config.loaded();
        let named = model.map(|name| loaded.open_model_near(name, self.model.current().info()));
        let model =
            named.transpose().map_err(|error| error.to_string())?.unwrap_or_else(|| self.model.small());
        let prompt = match prompt.contains("$ARGUMENTS") {
            true => prompt.replace("$ARGUMENTS", &payload.to_string()),
            false => format!("{prompt}\n\n{payload}"),
        };
        let (prompt, system) = (loaded.without_keys(&prompt).into_owned(), loaded.prompts.get("hook"));
        let answer = if let Handler::Agent { .. } = hook.handler {
            let model = Some(model.info().qualified_id())
                .filter(|id| *id != self.model.current().info().qualified_id());
            let assignment =
                Assignment::new(definition(&system, model), format!("{} hook", hook.event), prompt, "");
            self.handlers()?.investigate(assignment).await?
        } else {
            let aside = Aside { purpose: "prompt hook", system: &system, prompt, max_output_tokens: 2048 };
            self.side.ask(&*model, aside).await.map_err(|error| error.message)?
        };
        let verdict =
            verdict_in(&answer).ok_or_else(|| format!("the model gave no `ok`: {}", clip(&answer, 300)))?;
        Ok(Exit::success(as_output(hook, &verdict).to_string()))
    }
}

fn can_be_judged(event: HookEvent) -> bool {
    use HookEvent::*;
    event.is_about_a_call()
        || matches!(event, PostToolBatch | UserPromptSubmit | UserPromptExpansion | Stop | SubagentStop)
}

fn definition(system: &str, model: Option<String>) -> AgentDefinition {
    AgentDefinition {
        name: JUDGE.into(),
        description: String::new(),
        prompt: system.into(),
        tools: Some(JUDGES_TOOLS.into_iter().filter_map(|tool| Rule::parse(tool).ok()).collect()),
        disallowed_tools: Vec::new(),
        model,
        effort: None,
        permission_mode: Some(Mode::DontAsk),
        skills: Vec::new(),
        mcp_server_names: Vec::new(),
        mcp_servers: Vec::new(),
        memory: None,
        hooks: Vec::new(),
        max_turns: Some(MAX_JUDGE_TURNS),
        background: None,
        worktree: false,
        color: None,
        omit_claude_md: true,
        initial_prompt: None,
        source: Source { layer: Layer::BuiltIn, path: JUDGE.into(), trusted: true },
    }
}

/// The last `{"ok": …}`, which may stand in prose or a code fence.
pub(crate) fn verdict_in(answer: &str) -> Option<Value> {
    let object_at =
        |at: usize| serde_json::Deserializer::from_str(&answer[at..]).into_iter::<Value>().next()?.ok();
    answer.rmatch_indices('{').filter_map(|(at, _)| object_at(at)).find(|object| object["ok"].is_boolean())
}

/// What a command would have printed to the same end.
fn as_output(hook: &Hook, verdict: &Value) -> Value {
    use HookEvent::{PermissionDenied, PermissionRequest, PostToolUse, PreToolUse, Stop, SubagentStop};
    let reason = verdict["reason"].as_str();
    match (hook.event, &hook.handler) {
        _ if verdict["ok"] == true => json!({}),
        (PermissionRequest | PermissionDenied, _) => json!({}),
        (Stop | SubagentStop, _) if verdict["impossible"] == true => {
            json!({"systemMessage": format!("A {} hook's condition cannot be met. {}", hook.event, reason.unwrap_or_default())})
        }
        (PreToolUse | PostToolUse, Handler::Prompt { continue_on_block: false, .. }) => {
            json!({"decision": "block", "reason": reason, "continue": false, "stopReason": reason})
        }
        _ => json!({"decision": "block", "reason": reason}),
    }
}
