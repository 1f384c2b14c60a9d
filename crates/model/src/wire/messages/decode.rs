//! A reply from its events.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::wire::{Decoded, Decoder, PartialCall, append, list, string};
use crate::{Block, Delta, Stop, Usage};

#[derive(Default)]
pub(super) struct Stream {
    id: String,
    blocks: Vec<Partial>,
    /// From the wire's index to a place in `blocks`.
    places: BTreeMap<Option<u64>, usize>,
    stop_reason: String,
    explanation: String,
    usage: Usage,
    passes: Vec<Usage>,
    over: bool,
}

struct Partial {
    fields: Map<String, Value>,
    input: String,
    closed: bool,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) {
        let index = event["index"].as_u64();
        match string(&event["type"]) {
            "message_start" => self.message(&event["message"], emit),
            "content_block_start" => self.start(index, &event["content_block"], emit),
            "content_block_delta" => self.delta(index, &event["delta"], emit),
            "content_block_stop" => {
                if let Some(&place) = self.places.get(&index) {
                    self.blocks[place].closed = true;
                }
            }
            "message_delta" => self.progress(&event["delta"], &event["usage"]),
            "message_stop" => self.over = true,
            "message" => {
                self.message(event, emit);
                self.over = true;
            }
            _ => {}
        }
    }

    fn is_over(&self) -> bool {
        self.over
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn finish(self: Box<Self>) -> Result<Decoded, &'static str> {
        let stop = match self.stop_reason.as_str() {
            reason if reason.is_empty() || !self.over => return Err("the reply broke off"),
            "schema_enforcement_failed" => return Err("the reply did not match a tool's schema"),
            "server_timeout" => return Err("the server ran out of time"),
            "max_tokens" => Stop::OutputLimit,
            "model_context_window_exceeded" => Stop::WindowFull,
            "pause_turn" | "compaction" => Stop::Paused,
            "refusal" => Stop::Refused { explanation: self.explanation },
            _ => Stop::Done,
        };
        let count = self.blocks.len();
        let blocks = self.blocks.into_iter().enumerate().filter_map(|(place, block)| {
            let cut = stop != Stop::Done && (place + 1 == count || !block.closed);
            block.finish(cut)
        });
        let blocks = blocks.collect();
        let (usage, passes) = (self.usage, self.passes);
        Ok(Decoded { id: self.id, blocks, stop, native_stop: self.stop_reason, usage, passes, charge: None })
    }
}

impl Stream {
    fn message(&mut self, message: &Value, emit: &mut dyn FnMut(Delta)) {
        self.id = string(&message["id"]).into();
        for (index, block) in (0..).zip(list(&message["content"])) {
            self.start(Some(index), block, emit);
        }
        self.progress(message, &message["usage"]);
    }

    fn start(&mut self, index: Option<u64>, block: &Value, emit: &mut dyn FnMut(Delta)) {
        match string(&block["type"]) {
            "text" => emit(Delta::Text(string(&block["text"]).into())),
            "thinking" => emit(Delta::Thinking(string(&block["thinking"]).into())),
            "tool_use" => emit(Delta::Call { name: string(&block["name"]).into() }),
            _ => {}
        }
        self.places.insert(index, self.blocks.len());
        let fields = block.as_object().cloned().unwrap_or_default();
        self.blocks.push(Partial { fields, input: String::new(), closed: false });
    }

    fn delta(&mut self, index: Option<u64>, delta: &Value, emit: &mut dyn FnMut(Delta)) {
        let kind = string(&delta["type"]);
        // Some look-alike servers never announce their text block.
        if kind == "text_delta" && !self.places.contains_key(&index) {
            self.start(index, &json!({"type": "text"}), emit);
        }
        let Some(&place) = self.places.get(&index) else { return };
        let Partial { fields, input, .. } = &mut self.blocks[place];
        let mut grow = |key| {
            append(fields, key, string(&delta[key]));
            string(&delta[key]).to_owned()
        };
        match kind {
            "text_delta" => emit(Delta::Text(grow("text"))),
            "thinking_delta" => emit(Delta::Thinking(grow("thinking"))),
            "signature_delta" => drop(grow("signature")),
            "compaction_delta" => {
                ["content", "encrypted_content"]
                    .into_iter()
                    .filter(|key| delta[key].is_string())
                    .for_each(|key| drop(grow(key)));
            }
            "input_json_delta" => input.push_str(string(&delta["partial_json"])),
            "citations_delta" => {
                crate::wire::push(fields.entry("citations").or_insert(Value::Null), delta["citation"].clone())
            }
            _ => {}
        }
    }

    fn progress(&mut self, state: &Value, usage: &Value) {
        if let Some(reason) = state["stop_reason"].as_str() {
            let details = &state["stop_details"];
            let explanation = details["explanation"].as_str().or(details["category"].as_str());
            self.explanation = explanation.unwrap_or("The provider declined to answer.").into();
            self.stop_reason = reason.into();
        }
        self.usage = counts(usage, self.usage);
        if let Some(passes) = usage["iterations"].as_array() {
            self.passes = passes.iter().map(|pass| counts(pass, Usage::default())).collect();
        }
    }
}

/// Counts are running totals, and a missing one has not changed.
fn counts(usage: &Value, before: Usage) -> Usage {
    let count = |key, before| usage[key].as_u64().unwrap_or(before);
    Usage {
        input: count("input_tokens", before.input),
        cache_read: count("cache_read_input_tokens", before.cache_read),
        cache_write: count("cache_creation_input_tokens", before.cache_write),
        output: count("output_tokens", before.output),
    }
}

impl Partial {
    fn finish(self, cut: bool) -> Option<Block> {
        let Self { mut fields, mut input, .. } = self;
        let kind = fields.get("type")?.as_str()?.to_owned();
        let mut take = |key| match fields.shift_remove(key) {
            Some(Value::String(text)) => text,
            _ => String::new(),
        };
        match kind.as_str() {
            "text" => {
                let text = take("text");
                let citations =
                    fields.shift_remove("citations").filter(|citations| !list(citations).is_empty());
                let native = citations.map(|citations| json!({"citations": citations}));
                (!text.is_empty()).then_some(Block::Text { text, native })
            }
            "thinking" | "redacted_thinking" => {
                let native = Value::from(fields);
                let signed = kind != "thinking" || !string(&native["signature"]).is_empty();
                Some(Block::Thinking {
                    text: string(&native["thinking"]).into(),
                    native: signed.then_some(native),
                })
            }
            "tool_use" => {
                let (id, name) = (take("id"), take("name"));
                // The opening `input` is a placeholder, unless the server sent the call whole.
                if let Some(whole) = fields
                    .shift_remove("input")
                    .filter(|whole| input.is_empty() && !whole.is_null() && *whole != json!({}))
                {
                    input = whole.to_string();
                }
                fields.retain(|key, value| key != "type" && !value.is_null());
                Some(Block::Call(PartialCall { id, name, arguments: input, extra: fields }.finish(cut)))
            }
            _ => {
                if !input.is_empty() {
                    fields.insert("input".into(), serde_json::from_str(&input).ok()?);
                }
                Some(Block::Opaque { native: fields.into() })
            }
        }
    }
}
