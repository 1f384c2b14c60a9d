//! Google's Gemini API.

mod decode;
mod encode;

use serde_json::{Value, json};

use super::history::{Rules, Turn, turns};
use super::{Decoder, Target, Wire, push, to_json};
use crate::{Block, Request};

/// In a block's `native`: the signature that came on its part.
const SIGNATURE: &str = "thoughtSignature";
/// In a call's `native`: the id, where Gemini gave one.
const CALL_ID: &str = "functionCallId";

/// Google's own stand-in for the signature of a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

const RULES: Rules = Rules {
    takes_id: |id, _| !id.is_empty(),
    replays: |native| native[SIGNATURE].is_string(),
    keeps: |native| native[SIGNATURE].is_string() || native[CALL_ID].is_string(),
    resumes: false,
};

pub(super) struct Gemini;

impl Wire for Gemini {
    fn encoder(&self) -> &'static str {
        "gemini/2"
    }

    fn route(&self) -> &'static str {
        "/models/{model}:streamGenerateContent?alt=sse"
    }

    fn encode(&self, target: &Target, request: &Request<'_>) -> Vec<u8> {
        to_json(&encode::body(target, request, &history(target, request)))
    }

    /// Gemini cannot be held to a list of domains.
    fn add_search(&self, body: &mut Value, _: &[String]) -> Option<()> {
        push(&mut body["tools"], json!({"googleSearch": {}}));
        Some(())
    }

    fn sources(&self, target: &Target, request: &Request<'_>) -> Vec<Vec<usize>> {
        let turns = history(target, request);
        encode::contents(target, &turns).into_iter().map(|message| message.sources).collect()
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::Stream>::default()
    }
}

/// Gemini's reasoning rides on text and calls, on its own wire and on Chat.
pub fn forget_signature(block: &mut Block) {
    let native = match block {
        Block::Text { native, .. } | Block::Thinking { native, .. } => native.as_mut(),
        Block::Call(call) => call.native.as_mut(),
        Block::Opaque { native } => Some(native),
    };
    let Some(native) = native else { return };
    if let Some(signature) = native.pointer_mut("/extra_content/google/thought_signature") {
        *signature = UNSIGNED.into();
    }
    if let Some(fields) = native.as_object_mut() {
        fields.shift_remove(SIGNATURE);
    }
}

fn history<'a>(target: &Target, request: &Request<'a>) -> Vec<Turn<'a>> {
    turns(request.messages, &target.info, &RULES)
}
