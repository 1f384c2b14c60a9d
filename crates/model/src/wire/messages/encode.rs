//! A request's body. It borrows all of its text from the conversation.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::{betas, thinking};
use crate::catalogue::Thinking;
use crate::hosts::Cloud;
use crate::wire::history::{Item, Part, Turn, cache_points, is_blank};
use crate::wire::tools::declare;
use crate::wire::{Marked, Target, long_text};
use crate::{Media, Request};

/// The history comes last, so that the next request differs only at its end.
#[derive(Serialize)]
pub(super) struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    anthropic_version: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    anthropic_beta: Vec<&'a str>,
    max_tokens: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Marked<Tool<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[Marked<Block<'a>>; 1]>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: Cow<'a, str>,
    description: Cow<'a, str>,
    input_schema: Cow<'a, Value>,
    /// Without it, a long input comes in one burst after minutes of silence.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    eager_input_streaming: bool,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Marked<Block<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        #[serde(serialize_with = "long_text")]
        text: &'a str,
        #[serde(flatten)]
        extra: Option<&'a Value>,
    },
    Image {
        source: Source<'a>,
    },
    Document {
        source: Source<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: Cow<'a, Value>,
        #[serde(flatten)]
        extra: Option<&'a Value>,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Vec<Block<'a>>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    #[serde(flatten)]
    media: &'a Media,
}

pub(super) fn body<'a>(target: &'a Target, request: &Request<'a>, turns: &'a [Turn<'a>]) -> Body<'a> {
    let max_tokens = target.max_tokens(request).unwrap_or(target.info.max_output_tokens);
    let tools = declare(target, request.tools).into_iter().map(|tool| Tool {
        name: tool.name,
        description: tool.description,
        input_schema: tool.schema,
        eager_input_streaming: target.direct && target.experiments,
    });
    let system = Block::Text { text: request.system, extra: None };
    let points = cache_points(turns);
    let messages = turns.iter().enumerate().map(|(index, turn)| Message {
        role: if turn.from_user { "user" } else { "assistant" },
        content: mark_last(turn.items.iter().map(block), target.caching && points.contains(&index)),
    });
    let effort = target.effort(request).map(|effort| json!({"effort": effort}));
    let (version, is_bedrock) = (version(target), target.cloud == Some(Cloud::Bedrock));
    Body {
        model: version.is_none().then_some(&target.info.id),
        anthropic_version: version,
        anthropic_beta: betas(target).filter(|_| is_bedrock).collect(),
        max_tokens,
        stream: !is_bedrock,
        thinking: target.accepted_option("thinking", thinking::option(target, request.effort, max_tokens)),
        output_config: target.accepted_option("output_config", effort),
        tools: mark_last(tools, target.caching),
        system: (!is_blank(request.system)).then(|| [Marked::new(system, target.caching)]),
        messages: messages.collect(),
    }
}

/// For the clouds that take the version in the body, and the model in the path.
pub(super) fn version(target: &Target) -> Option<&'static str> {
    // Claude 4.7 and later.
    let is_recent = matches!(
        target.entry.as_ref().and_then(|entry| entry.thinking),
        Some(Thinking::Adaptive | Thinking::Always)
    );
    match target.cloud? {
        Cloud::Bedrock if !is_recent => Some("bedrock-2023-05-31"),
        Cloud::Bedrock | Cloud::Vertex => Some("2026-10-21"),
        Cloud::Foundry => None,
    }
}

fn mark_last<T>(values: impl ExactSizeIterator<Item = T>, marked: bool) -> Vec<Marked<T>> {
    let count = values.len();
    values.enumerate().map(|(index, value)| Marked::new(value, marked && index + 1 == count)).collect()
}

fn block<'a>(item: &'a Item<'a>) -> Block<'a> {
    match item {
        Item::Given(given) => part(given),
        Item::Result { id, parts, is_error } => Block::ToolResult {
            tool_use_id: id,
            content: parts.iter().map(part).collect(),
            is_error: *is_error,
        },
        Item::Said { text, native } => Block::Text { text, extra: *native },
        Item::Thought { native, .. } | Item::Opaque(native) => Block::Native(native),
        Item::Call { id, name, arguments, native } => {
            let input = arguments.map_or_else(|| Cow::Owned(json!({})), Cow::Borrowed);
            Block::ToolUse { id, name, input, extra: *native }
        }
    }
}

fn part<'a>(part: &'a Part<'a>) -> Block<'a> {
    match part {
        Part::Text(text) => Block::Text { text, extra: None },
        Part::Image(media) => Block::Image { source: Source { media } },
        Part::Pdf(media) => Block::Document { source: Source { media } },
    }
}
