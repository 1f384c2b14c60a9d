//! A reply from its chunks, in each of the ways that servers write them.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Map, Value, json};

use super::{DETAILS, FIELD, IN_CONTENT};
use crate::wire::{Decoded, Decoder, FILTERED, PartialCall, append, count, list, string};
use crate::{Block, Delta, Stop, Usage};

#[derive(Default)]
pub(super) struct Stream {
    id: String,
    text: String,
    refusal: String,
    thinking: String,
    thinking_field: Option<&'static str>,
    details: Vec<Map<String, Value>>,
    calls: Vec<PartialCall>,
    /// From the wire's index to the place in `calls` of the latest call that had it.
    places: BTreeMap<u64, usize>,
    finish_reason: String,
    usage: Usage,
    charge: Option<f64>,
}

impl Decoder for Stream {
    fn event(&mut self, chunk: &Value, emit: &mut dyn FnMut(Delta)) {
        keep_first(&mut self.id, &chunk["id"]);
        let choice = &chunk["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        self.reasoning(delta, emit);
        self.content(&delta["content"], emit);
        self.refusal.push_str(string(&delta["refusal"]));
        list(&delta["tool_calls"]).iter().for_each(|piece| self.call(piece, emit));
        if delta["function_call"].is_object() {
            self.call(&json!({"index": 0, "function": delta["function_call"]}), emit);
        }
        // A later `stop` must not hide that the reply was cut.
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty())
            && self.finish_reason != "length"
        {
            self.finish_reason = reason.into();
        }
        let usage = [&chunk["usage"], &choice["usage"], &chunk["x_groq"]["usage"]];
        if let Some(usage) = usage.into_iter().find(|usage| usage["prompt_tokens"].is_u64()) {
            self.usage = counts(usage);
            let ticks = || Some(usage["cost_in_usd_ticks"].as_f64()? / 1e10);
            self.charge = usage["cost"].as_f64().or_else(ticks).filter(|charge| *charge >= 0.0);
        }
    }

    /// Usage, or an error, can follow the finish reason: only `[DONE]` ends the stream.
    fn is_over(&self) -> bool {
        false
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn finish(self: Box<Self>) -> Result<Decoded, &'static str> {
        let silent = self.text.is_empty()
            && self.thinking.is_empty()
            && self.calls.is_empty()
            && self.usage.output == 0;
        let stop = match self.finish_reason.as_str() {
            "" => return Err("the reply broke off"),
            "error" | "abort" | "network_error" | "insufficient_system_resource" => {
                return Err("the server gave up during the reply");
            }
            _ if !self.refusal.is_empty() => Stop::Refused { explanation: self.refusal },
            "content_filter" | "sensitive" => Stop::Refused { explanation: FILTERED.into() },
            "length" if silent => Stop::WindowFull,
            "length" | "max_tokens" => Stop::OutputLimit,
            "model_length" | "model_context_window_exceeded" => Stop::WindowFull,
            _ => Stop::Done,
        };
        let mut blocks = Vec::new();
        if !self.details.is_empty() {
            blocks
                .push(Block::Thinking { text: self.thinking, native: Some(json!({DETAILS: self.details})) });
        } else if !self.thinking.is_empty() {
            let native = self.thinking_field.map(|field| json!({FIELD: field}));
            blocks.push(Block::Thinking { text: self.thinking, native });
        }
        if !self.text.is_empty() {
            blocks.push(Block::text(self.text));
        }
        let (count, mut ids) = (self.calls.len(), HashSet::new());
        for (place, mut call) in self.calls.into_iter().enumerate() {
            if !ids.insert(call.id.clone()) {
                call.id.clear();
            }
            blocks.push(Block::Call(call.finish(stop != Stop::Done && place + 1 == count)));
        }
        let (usage, charge) = (self.usage, self.charge);
        Ok(Decoded {
            id: self.id,
            blocks,
            stop,
            native_stop: self.finish_reason,
            usage,
            passes: Vec::new(),
            charge,
        })
    }
}

impl Stream {
    fn reasoning(&mut self, delta: &Value, emit: &mut dyn FnMut(Delta)) {
        let field =
            ["reasoning_content", "reasoning"].into_iter().find(|field| !string(&delta[field]).is_empty());
        if let Some(field) = field {
            self.thinking_field.get_or_insert(field);
            self.think(string(&delta[field]), emit);
        }
        for piece in list(&delta[DETAILS]) {
            if field.is_none() {
                self.think(piece["text"].as_str().unwrap_or(string(&piece["summary"])), emit);
            }
            if let Some(piece) = piece.as_object() {
                self.merge_detail(piece);
            }
        }
    }

    /// Text comes in pieces and its signature late, all under one index. Encrypted records come whole.
    fn merge_detail(&mut self, piece: &Map<String, Value>) {
        let continued = |known: &&mut Map<String, Value>| {
            !piece.contains_key("data")
                && ["index", "type"].iter().all(|key| known.get(*key) == piece.get(*key))
        };
        let Some(known) = self.details.last_mut().filter(continued) else {
            return self.details.push(piece.clone());
        };
        for (key, value) in piece.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match key.as_str() {
                "text" | "summary" => append(known, key, string(value)),
                _ => drop(known.insert(key.clone(), value.clone())),
            }
        }
    }

    fn content(&mut self, content: &Value, emit: &mut dyn FnMut(Delta)) {
        self.say(string(content), emit);
        for part in list(content) {
            if part["thinking"].is_array() {
                self.thinking_field.get_or_insert(IN_CONTENT);
            }
            self.think(string(&part["thinking"]), emit);
            list(&part["thinking"]).iter().for_each(|inner| self.think(string(&inner["text"]), emit));
            self.say(string(&part["text"]), emit);
        }
    }

    fn say(&mut self, text: &str, emit: &mut dyn FnMut(Delta)) {
        self.text.push_str(text);
        emit(Delta::Text(text.into()));
    }

    fn think(&mut self, text: &str, emit: &mut dyn FnMut(Delta)) {
        self.thinking.push_str(text);
        emit(Delta::Thinking(text.into()));
    }

    fn call(&mut self, piece: &Value, emit: &mut dyn FnMut(Delta)) {
        let place = self.continued_call(piece).unwrap_or_else(|| {
            self.calls.push(PartialCall::default());
            self.calls.len() - 1
        });
        if let Some(index) = piece["index"].as_u64() {
            self.places.insert(index, place);
        }
        let (call, function) = (&mut self.calls[place], &piece["function"]);
        keep_first(&mut call.id, &piece["id"]);
        if keep_first(&mut call.name, &function["name"]) {
            emit(Delta::Call { name: call.name.clone() });
        }
        match &function["arguments"] {
            Value::Null => {}
            Value::String(text) => call.arguments.push_str(text),
            whole => call.arguments.push_str(&whole.to_string()),
        }
        // Where Gemini keeps a call's thought signature.
        if let Some(extra) = piece.get("extra_content").filter(|extra| extra.is_object()) {
            call.extra.insert("extra_content".into(), extra.clone());
        }
    }

    /// Servers leave out the index, give every call the same one, or repeat the id and the name.
    fn continued_call(&self, piece: &Value) -> Option<usize> {
        let (id, function) = (string(&piece["id"]), &piece["function"]);
        let place = match piece["index"].as_u64() {
            Some(index) => *self.places.get(&index)?,
            None => {
                let with_id = self.calls.iter().rposition(|call| !id.is_empty() && call.id == id);
                with_id.or(self.calls.len().checked_sub(1))?
            }
        };
        let call = &self.calls[place];
        if string(&function["name"]).is_empty() || call.name.is_empty() {
            return Some(place);
        }
        let new_id = !id.is_empty() && id != call.id;
        let opens = function["arguments"].is_object() || string(&function["arguments"]).starts_with('{');
        let after_whole_call =
            opens && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
        (!new_id && !after_whole_call && function["name"] == call.name).then_some(place)
    }
}

/// Whether `slot` was empty and is now filled.
fn keep_first(slot: &mut String, value: &Value) -> bool {
    let fills = slot.is_empty() && !string(value).is_empty();
    if fills {
        *slot = string(value).into();
    }
    fills
}

fn counts(usage: &Value) -> Usage {
    let (prompt, details) = (count(&usage["prompt_tokens"]), &usage["prompt_tokens_details"]);
    let cached = [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    let cache_read = cached.into_iter().map(count).max().unwrap_or(0);
    // xAI counts reasoning in the total alone.
    let output = count(&usage["completion_tokens"]).max(count(&usage["total_tokens"]).saturating_sub(prompt));
    Usage::of_prompt(prompt, cache_read, count(&details["cache_write_tokens"]), output)
}
