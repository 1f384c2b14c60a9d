//! A scripted reply as the Responses API streams it.

use serde_json::{Value, json};

use super::{fresh_id, pieces, signature, stop_reason};
use crate::request::list;
use crate::step::Part;
use crate::{Request, Step, Tokens};

/// In the id of an item that is valid only after the reasoning that led to it.
pub(crate) const BOUND: &str = "_bound";

pub(super) fn events(step: &Step, request: &Request, tokens: Tokens) -> Vec<Value> {
    let id = fresh_id("resp");
    let mut events =
        vec![json!({"type": "response.created", "response": {"id": id, "status": "in_progress"}})];
    let reason = match stop_reason(step) {
        "max_tokens" => Some("max_output_tokens"),
        "refusal" => Some("content_filter"),
        _ => None,
    };
    let mut bound = "";
    for (index, part) in step.parts.iter().enumerate() {
        let (mut item, kind, text) = item(part, request, bound);
        if item["type"] == "reasoning" {
            bound = BOUND;
        } else {
            let is_cut = reason.is_some() && index + 1 == step.parts.len();
            item["status"] = json!(if is_cut { "incomplete" } else { "completed" });
        }
        let event = |kind: &str, key: &str, value: Value| json!({"type": format!("response.{kind}"), "output_index": index, key: value});
        let opening =
            json!({"type": item["type"], "id": item["id"], "name": item["name"], "call_id": item["call_id"]});
        events.push(event("output_item.added", "item", opening));
        let deltas = pieces(&text, step.chunk).into_iter();
        events.extend(deltas.map(|piece| event(&format!("{kind}.delta"), "delta", piece.into())));
        events.push(event("output_item.done", "item", item));
    }
    let status = if reason.is_some() { "incomplete" } else { "completed" };
    let usage = json!({
        "input_tokens": tokens.prompt(),
        "input_tokens_details": {"cached_tokens": tokens.cache_read, "cache_write_tokens": tokens.cache_write},
        "output_tokens": tokens.output,
    });
    let response =
        json!({"id": id, "status": status, "incomplete_details": {"reason": reason}, "usage": usage});
    events.push(json!({"type": format!("response.{status}"), "response": response}));
    events
}

/// The finished item, the kind of its deltas, and their text.
fn item(part: &Part, request: &Request, bound: &str) -> (Value, &'static str, String) {
    let id = |prefix| fresh_id(prefix) + bound;
    match part {
        Part::Text(text) => {
            let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
            let item = json!({"type": "message", "id": id("msg"), "role": "assistant", "content": content});
            (item, "output_text", text.clone())
        }
        Part::Thinking(text) => {
            let (id, summary) = (fresh_id("rs"), json!([{"type": "summary_text", "text": text}]));
            let mut item = json!({"type": "reasoning", "id": id, "summary": summary});
            if list(&request.body["include"]).contains(&"reasoning.encrypted_content".into()) {
                item["encrypted_content"] = signature(&id).into();
            }
            (item, "reasoning_summary_text", text.clone())
        }
        Part::Call { name, arguments } => {
            let is_freeform = |tool: &Value| tool["name"] == *name && tool["type"] == "custom";
            let (kind, prefix, key, deltas, text) = if request.declarations().into_iter().any(is_freeform) {
                let parsed: Value = serde_json::from_str(arguments).unwrap_or_default();
                let input = parsed["input"].as_str().unwrap_or(arguments).to_owned();
                ("custom_tool_call", "ctc", "input", "custom_tool_call_input", input)
            } else {
                ("function_call", "fc", "arguments", "function_call_arguments", arguments.clone())
            };
            (
                json!({"type": kind, "id": id(prefix), "call_id": fresh_id("call"), "name": name, key: text}),
                deltas,
                text,
            )
        }
    }
}
