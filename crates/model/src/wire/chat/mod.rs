//! OpenAI's Chat Completions, and the many servers that copy it.

mod decode;
mod encode;
mod options;

use super::history::{Rules, Turn, turns};
use super::names::is_word;
use super::{Adaptation, Decoder, Target, Wire, to_json};
use crate::Request;

const MAX_ID: usize = 40;

/// In the `native` of thinking: the name of the field that it came in, or OpenRouter's records.
const FIELD: &str = "field";
const DETAILS: &str = "reasoning_details";
/// The value of [`FIELD`] for thinking that came as a part of the content, as Mistral's does.
const IN_CONTENT: &str = "content";

pub(super) struct Chat;

impl Wire for Chat {
    fn encoder(&self) -> &'static str {
        "chat/2"
    }

    fn route(&self) -> &'static str {
        "/chat/completions"
    }

    fn encode(&self, target: &Target, request: &Request<'_>) -> Vec<u8> {
        to_json(&encode::body(target, request, &history(target, request)))
    }

    fn sources(&self, target: &Target, request: &Request<'_>) -> Vec<Vec<usize>> {
        let turns = history(target, request);
        encode::messages(target, request.system, &turns).into_iter().map(|message| message.sources).collect()
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::Stream>::default()
    }
}

fn history<'a>(target: &Target, request: &Request<'a>) -> Vec<Turn<'a>> {
    let takes_id: fn(&str, bool) -> bool = if target.quirks.short_ids {
        |id, _| id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
    } else {
        // Kimi reads meaning into its own ids, such as `functions.Read:0`.
        |id, own| is_word(id, MAX_ID) || own && (1..=MAX_ID).contains(&id.len())
    };
    let replays: fn(&serde_json::Value) -> bool = if target.has(&Adaptation::NoReasoningReplay) {
        |_| false
    } else {
        |native| native[FIELD].is_string() || native[DETAILS].is_array()
    };
    let rules =
        Rules { takes_id, replays, keeps: |native| native["extra_content"].is_object(), resumes: false };
    turns(request.messages, &target.info, &rules)
}
