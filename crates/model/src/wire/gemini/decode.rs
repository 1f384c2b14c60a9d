//! A reply from its chunks. Text comes in pieces, and calls come whole.

use serde_json::{Value, json};

use super::{CALL_ID, SIGNATURE};
use crate::wire::{Decoded, Decoder, PartialCall, count, list, string};
use crate::{Block, Delta, Stop, Usage};

#[derive(Default)]
pub(super) struct Stream {
    id: String,
    blocks: Vec<Block>,
    grounding: Option<Value>,
    finish_reason: String,
    usage: Usage,
}

impl Decoder for Stream {
    fn event(&mut self, chunk: &Value, emit: &mut dyn FnMut(Delta)) {
        let candidate = &chunk["candidates"][0];
        if let Some(id) = chunk["responseId"].as_str() {
            self.id = id.into();
        }
        for part in list(&candidate["content"]["parts"]) {
            match part.get("functionCall") {
                Some(call) => self.call(call, part, emit),
                None => self.text(part, emit),
            }
        }
        if candidate["groundingMetadata"].as_object().is_some_and(|fields| !fields.is_empty()) {
            self.grounding = Some(json!({"groundingMetadata": candidate["groundingMetadata"]}));
        }
        if let Some(reason) =
            candidate["finishReason"].as_str().or(chunk["promptFeedback"]["blockReason"].as_str())
        {
            self.finish_reason = reason.into();
        }
        let usage = &chunk["usageMetadata"];
        if let Some(prompt) = usage["promptTokenCount"].as_u64() {
            let output =
                count(&usage["candidatesTokenCount"]).saturating_add(count(&usage["thoughtsTokenCount"]));
            self.usage = Usage::of_prompt(prompt, count(&usage["cachedContentTokenCount"]), 0, output);
        }
    }

    /// Usage can follow the finish reason, and nothing marks the last chunk.
    fn is_over(&self) -> bool {
        false
    }

    fn usage(&self) -> Usage {
        self.usage
    }

    fn finish(self: Box<Self>) -> Result<Decoded, &'static str> {
        let Self { id, mut blocks, grounding, finish_reason, usage } = *self;
        let stop = match finish_reason.as_str() {
            "" => return Err("the reply broke off"),
            "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" => {
                return Err("the model wrote something that Gemini could not read");
            }
            "STOP" => Stop::Done,
            "MAX_TOKENS" | "CONTINUATION" => Stop::OutputLimit,
            reason => Stop::Refused { explanation: format!("Gemini stopped the reply: {reason}.") },
        };
        blocks.extend(grounding.map(|native| Block::Opaque { native }));
        Ok(Decoded { id, blocks, stop, native_stop: finish_reason, usage, passes: Vec::new(), charge: None })
    }
}

impl Stream {
    fn call(&mut self, call: &Value, part: &Value, emit: &mut dyn FnMut(Delta)) {
        let name = string(&call["name"]).to_owned();
        emit(Delta::Call { name: name.clone() });
        let kept = [(SIGNATURE, &part[SIGNATURE]), (CALL_ID, &call["id"])].into_iter();
        let extra =
            kept.filter(|(_, value)| value.is_string()).map(|(key, value)| (key.into(), value.clone()));
        let arguments =
            call.get("args").filter(|args| !args.is_null()).map(Value::to_string).unwrap_or_default();
        let call = PartialCall { id: string(&call["id"]).into(), name, arguments, extra: extra.collect() };
        self.blocks.push(Block::Call(call.finish(false)));
    }

    /// Pieces join until a second signature comes: a block has room for one.
    fn text(&mut self, part: &Value, emit: &mut dyn FnMut(Delta)) {
        let (piece, is_thought) = (string(&part["text"]), part["thought"] == true);
        let signed = part[SIGNATURE].as_str().map(|signature| json!({SIGNATURE: signature}));
        emit(if is_thought { Delta::Thinking(piece.into()) } else { Delta::Text(piece.into()) });
        match (self.blocks.last_mut(), is_thought) {
            (Some(Block::Thinking { text, native }), true) | (Some(Block::Text { text, native }), false)
                if native.is_none() || signed.is_none() =>
            {
                text.push_str(piece);
                *native = native.take().or(signed);
            }
            _ if piece.is_empty() => self.blocks.extend(signed.map(|native| Block::Opaque { native })),
            (_, true) => self.blocks.push(Block::Thinking { text: piece.into(), native: signed }),
            (_, false) => self.blocks.push(Block::Text { text: piece.into(), native: signed }),
        }
    }
}
