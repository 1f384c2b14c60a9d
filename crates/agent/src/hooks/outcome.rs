//! What the hooks of an event have said, taken together.

use nibiru_config::HookEvent;
use nibiru_policy::HookDecision;
use nibiru_protocol::{Consent, Ending};
use serde_json::Value;

pub(crate) struct Outcome {
    pub event: HookEvent,
    /// Why the action should not go ahead. Each event says what that means.
    pub block: Option<String>,
    /// For the model.
    pub context: Vec<String>,
    pub permission: Option<HookDecision>,
    /// The call should wait for a later run. Where it cannot, `permission` asks.
    pub defers: bool,
    /// `continue: false`, with its reason.
    pub(super) stop: Option<String>,
    /// Each `hookSpecificOutput`, in the order of the configuration.
    pub(super) specific: Vec<Value>,
}

impl Outcome {
    pub(crate) fn new(event: HookEvent) -> Self {
        let (context, specific) = Default::default();
        Self { event, block: None, context, permission: None, defers: false, stop: None, specific }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.block =
            [self.block.take(), other.block].into_iter().flatten().reduce(|all, one| format!("{all}\n{one}"));
        self.stop = self.stop.take().or(other.stop);
        self.defers |= other.defers;
        self.context.extend(other.context);
        self.specific.extend(other.specific);
        let strictness = |decision: &Option<HookDecision>| match decision {
            None => 0,
            Some(HookDecision::Allow(_)) => 1,
            Some(HookDecision::HeldBack(_)) => 2,
            Some(HookDecision::Ask(_)) => 3,
        };
        if strictness(&other.permission) > strictness(&self.permission) {
            self.permission = other.permission;
        }
    }

    /// For a call that hooks saw in parts: an objection to any part holds, and an approval only of all.
    pub(super) fn of_parts(event: HookEvent, parts: Vec<Self>) -> Self {
        let is_allowed = parts.iter().all(|part| part.permission.is_some());
        let is_answered = parts.iter().all(|part| part.consent().is_some());
        let mut whole = Self::new(event);
        parts.into_iter().for_each(|part| whole.merge(part));
        whole.permission.take_if(|decision| !is_allowed && matches!(decision, HookDecision::Allow(_)));
        whole.specific.retain(|specific| is_answered || specific["decision"]["behavior"] != "allow");
        whole
    }

    /// Removes the inputs that hooks want in the place of the call's own.
    pub(super) fn take_inputs(&mut self) -> Vec<Value> {
        let mut inputs = Vec::new();
        for specific in &mut self.specific {
            for place in ["/updatedInput", "/decision/updatedInput"] {
                inputs.extend(specific.pointer_mut(place).map(Value::take).filter(Value::is_object));
            }
        }
        inputs
    }

    pub(super) fn refuse(&mut self, reason: String) {
        self.specific.push(serde_json::json!({"decision": {"behavior": "deny", "message": reason}}));
        self.block = Some(reason);
    }

    /// Of several hooks that set this field, the last in the configuration wins.
    pub(crate) fn last(&self, field: &str) -> Option<&Value> {
        self.specific.iter().rev().find_map(|specific| specific.get(field).filter(|value| !value.is_null()))
    }

    /// A PermissionRequest's answer. Any refusal wins.
    pub(crate) fn consent(&self) -> Option<Consent> {
        let answers = self.specific.iter().filter_map(|specific| Consent::from_json(&specific["decision"]));
        answers.max_by_key(|consent| matches!(consent, Consent::Refuse { .. }))
    }

    /// What a PostToolUse hook put in the place of a result: its content blocks, and its structured form.
    pub(crate) fn replaced_output(&self) -> Option<(Vec<Value>, Value)> {
        let output = self.last("updatedToolOutput").or_else(|| self.last("updatedMCPToolOutput"))?;
        let is_block = |block: &Value| block["type"].is_string() || block["text"].is_string();
        let mut lists = [output, &output["content"]].into_iter().filter_map(Value::as_array);
        if let Some(blocks) = lists.find(|blocks| blocks.iter().all(is_block)) {
            return Some((blocks.clone(), output.clone()));
        }
        let known = [output, &output["stdout"], &output["file"]["content"], &output["result"]];
        let text = known.into_iter().find_map(Value::as_str).map_or_else(|| output.to_string(), String::from);
        let texts = [text.as_str(), output["stderr"].as_str().unwrap_or_default()];
        let blocks = texts.into_iter().filter(|text| !text.is_empty());
        Some((blocks.map(|text| serde_json::json!({"type": "text", "text": text})).collect(), output.clone()))
    }

    pub(crate) fn end_if_stopped(&self) -> Result<(), Ending> {
        self.stop.clone().map_or(Ok(()), |reason| Err(Ending::Stopped(reason)))
    }

    pub(crate) fn end_if_blocked(&self) -> Result<(), Ending> {
        self.end_if_stopped()?;
        self.block.clone().map_or(Ok(()), |reason| Err(Ending::Stopped(reason)))
    }

    /// In words, for the user.
    pub(super) fn effects(&self) -> Vec<String> {
        let permission = self.permission.iter().map(|decision| match decision {
            _ if self.defers => "defers the call".to_owned(),
            HookDecision::Allow(_) => "allows the call".to_owned(),
            _ => "asks you about the call".to_owned(),
        });
        let is_told_above = |name: &str| {
            name.starts_with("permissionDecision") || matches!(name, "hookEventName" | "additionalContext")
        };
        let fields = self.specific.iter().filter_map(Value::as_object).flatten();
        let fields = fields.filter(|(name, _)| !is_told_above(name)).map(|(name, _)| format!("sets {name}"));
        (self.block.iter().map(|reason| format!("blocks: {reason}")))
            .chain(self.stop.iter().map(|reason| format!("ends the turn: {reason}")))
            .chain(permission)
            .chain(self.context.iter().map(|text| format!("tells the model: {text}")))
            .chain(fields)
            .collect()
    }
}
