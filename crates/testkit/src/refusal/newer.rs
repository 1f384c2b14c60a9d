//! What Responses, Gemini and Ollama refuse.

use serde_json::Value;

use super::{Calls, Verdict, is_word, require};
use crate::Request;
use crate::events::{BOUND, signature};
use crate::request::{list, string};

pub(super) fn check_responses(request: &Request) -> Verdict {
    let limit = request.body["max_output_tokens"].as_u64();
    require(limit.is_none_or(|limit| limit >= 16), "max_output_tokens", "must be at least 16")?;
    let (items, mut calls, mut reasoned) = (request.history(), Calls::default(), false);
    for (index, item) in items.iter().enumerate() {
        let (place, kind, call_id) =
            (format!("input[{index}]"), string(&item["type"]), string(&item["call_id"]));
        let is_bound = string(&item["id"]).ends_with(BOUND);
        require(reasoned || !is_bound, &place, "was provided without its required 'reasoning' item")?;
        match kind {
            "reasoning" => {
                let intact = item["encrypted_content"] == signature(string(&item["id"]));
                require(intact, &place, "invalid_encrypted_content")?;
                let leads_on = items.get(index + 1).is_some_and(|next| next["role"] != "user");
                require(leads_on, &place, "an item of type 'reasoning' needs the item that follows it")?;
                reasoned = true;
            }
            "function_call" | "custom_tool_call" => {
                require(is_word(call_id, 64), &place, "the call_id does not match the allowed pattern")?;
                require(
                    is_word(string(&item["name"]), 64),
                    &place,
                    "the name does not match the allowed pattern",
                )?;
                let arguments = serde_json::from_str::<Value>(string(&item["arguments"]));
                let has_input = item["input"].is_string() || arguments.is_ok_and(|value| value.is_object());
                require(has_input, &place, "arguments must be a JSON object")?;
                calls.open(call_id, &place)?;
            }
            "function_call_output" | "custom_tool_call_output" => {
                calls.answer(call_id, &place)?;
                let is_its_call = |call: &Value| {
                    call["call_id"] == call_id && kind.strip_suffix("_output") == call["type"].as_str()
                };
                require(
                    items.iter().any(is_its_call),
                    &place,
                    "the output is of another type than its call",
                )?;
                reasoned = false;
            }
            "message" => {
                let is_users = item["role"] == "user";
                let fits = |part: &Value| {
                    string(&part["type"]).starts_with(if is_users { "input_" } else { "output_" })
                };
                require(list(&item["content"]).iter().all(fits), &place, "a part does not suit its role")?;
                if is_users {
                    calls.settled(&place)?;
                    reasoned = false;
                }
            }
            "additional_tools" => require(item["role"] == "developer", &place, "the role must be developer")?,
            _ => require(kind.ends_with("_call"), &place, "unknown type")?,
        }
    }
    calls.settled("input")
}

pub(super) fn check_gemini(request: &Request) -> Verdict {
    let (mut owed, mut next_roles): (_, &[&str]) = (Vec::new(), &["user"]);
    for (index, turn) in request.history().iter().enumerate() {
        let (place, parts) = (format!("contents[{index}]"), list(&turn["parts"]));
        require(next_roles.contains(&string(&turn["role"])), &place, "roles must alternate")?;
        require(!parts.is_empty(), &place, "parts must not be empty")?;
        let named = |key| -> Vec<_> {
            parts.iter().filter_map(|part| part.get(key)).map(|it: &Value| (&it["name"], &it["id"])).collect()
        };
        require(
            named("functionResponse") == owed,
            &place,
            "each call needs its response, in the same order",
        )?;
        require(owed.is_empty() || owed.len() == parts.len(), &place, "responses must stand alone")?;
        next_roles = match string(&turn["role"]) {
            "model" => &["user"],
            _ if owed.is_empty() => &["model"],
            _ => &["user", "model"],
        };
        owed = named("functionCall");
        if let Some(first) = parts.iter().find(|part| part.get("functionCall").is_some()) {
            let own = signature(string(&first["functionCall"]["name"]));
            let valid = [own.as_str(), "skip_thought_signature_validator"];
            let is_signed = valid.contains(&string(&first["thoughtSignature"]));
            require(is_signed, &place, "function call is missing a thought_signature")?;
        }
        for part in parts {
            let objects = [part.pointer("/functionCall/args"), part.pointer("/functionResponse/response")];
            require(objects.into_iter().flatten().all(Value::is_object), &place, "expected an object")?;
            require(part["text"] != "" || part["thoughtSignature"].is_string(), &place, "a text is empty")?;
        }
    }
    require(next_roles.contains(&"model"), "contents", "the last turn must be the user's")
}

pub(super) fn check_ollama(request: &Request) -> Verdict {
    let mut calls = Calls::default();
    for (index, message) in request.history().iter().enumerate() {
        let place = format!("messages.{index}");
        require(message["content"].is_string(), &place, "content must be a string")?;
        if message["role"] == "tool" {
            calls.answer(string(&message["tool_call_id"]), &place)?;
            continue;
        }
        calls.settled(&place)?;
        for call in list(&message["tool_calls"]) {
            require(call["function"]["arguments"].is_object(), &place, "arguments must be an object")?;
            calls.open(string(&call["id"]), &place)?;
        }
    }
    calls.settled("messages")
}
