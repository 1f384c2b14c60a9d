//! All of a request but its tools and messages: the least that each host needs.

use serde_json::{Map, Value, json};

use crate::Request;
use crate::hosts::EffortField;
use crate::wire::{Adaptation, Target};

pub(super) fn options(target: &Target, request: &Request<'_>) -> Map<String, Value> {
    let quirks = &target.quirks;
    let has_tools = !request.tools.is_empty();
    let mut options = Map::new();
    let mut set = |key: &str, value: Value| options.insert(key.into(), value);
    set("model", json!(target.info.id));
    set("stream", json!(true));
    if !quirks.no_stream_options {
        set("stream_options", json!({"include_usage": true}));
    }
    // A guess could exceed what a server has room for; left out, the server picks what fits.
    if let Some(limit) = target.max_tokens(request) {
        let has_new_name = quirks.gpt_options != target.has(&Adaptation::OtherLimitName);
        set(if has_new_name { "max_completion_tokens" } else { "max_tokens" }, json!(limit));
    }
    let can_stop_thinking = !target.always_thinks();
    let stops_thinking = can_stop_thinking && quirks.thinking.is_some() && target.thinking_budget == Some(0);
    if quirks.gpt_options && has_tools && can_stop_thinking && refuses_reasoning_with_tools(&target.info.id) {
        set("reasoning_effort", json!("none"));
    } else if let Some(effort) = target.effort(request).filter(|_| !stops_thinking) {
        match quirks.effort {
            EffortField::Flat => set("reasoning_effort", json!(effort)),
            EffortField::Nested => set("reasoning", json!({"effort": effort})),
            EffortField::Omitted => None,
        };
    }
    if let Some(on) = &quirks.thinking {
        set("thinking", if stops_thinking { json!({"type": "disabled"}) } else { on.clone() });
    }
    if quirks.tool_stream && has_tools {
        set("tool_stream", json!(true));
    }
    target.accepted(options)
}

/// GPT-5.4 and later.
fn refuses_reasoning_with_tools(id: &str) -> bool {
    let version = id.strip_prefix("gpt-").and_then(|rest| rest.split('-').next()).unwrap_or_default();
    let mut numbers = version.split('.').map(|number| number.parse::<u8>().unwrap_or(0));
    let (major, minor) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    // Azure spells GPT-3.5 as `gpt-35`.
    (major, minor) >= (5, 4) && major != 35
}
