//! Replies and results in the shapes of the Messages API.

use nibiru_agent::{error_name, message_uuid};
use nibiru_model::{Block, Content, Error, Reply, Usage};
use nibiru_protocol::Finished;
use serde_json::{Value, json};

/// One message for each block.
pub(super) fn assistant(reply: &Reply) -> impl Iterator<Item = Value> {
    reply.blocks.iter().enumerate().map(|(index, block)| {
        let message = api_message(&reply.id, &reply.author.model, vec![reply_block(block)], reply.usage);
        let uuid = message_uuid(&reply.id, index);
        json!({"type": "assistant", "message": message, "parent_tool_use_id": null, "uuid": uuid})
    })
}

/// Programs look for a provider's error in a reply that no model wrote.
pub(super) fn failure(error: &Error, text: &str) -> Value {
    let block = json!({"type": "text", "text": text});
    let message =
        api_message(&uuid::Uuid::new_v4().to_string(), "<synthetic>", vec![block], Usage::default());
    json!({"type": "assistant", "message": message, "parent_tool_use_id": null, "error": error_name(error)})
}

pub(super) fn tool_result(Finished { result, structured }: &Finished) -> Value {
    let content = match result.content.as_slice() {
        [Content::Text { text }] => text.as_str().into(),
        parts => parts.iter().map(content_block).collect::<Value>(),
    };
    let mut message = user(json!({
        "type": "tool_result",
        "tool_use_id": result.call_id,
        "content": content,
        "is_error": result.is_error,
    }));
    message["tool_use_result"] = structured.clone();
    message["uuid"] = message_uuid(&result.call_id, 0).into();
    message
}

pub(super) fn user(block: Value) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": [block]}, "parent_tool_use_id": null})
}

pub(super) fn api_message(id: &str, model: &str, content: Vec<Value>, tokens: Usage) -> Value {
    json!({
        "id": id,
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": null,
        "stop_sequence": null,
        "usage": usage(tokens),
    })
}

pub(crate) fn usage(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.input,
        "cache_creation_input_tokens": usage.cache_write,
        "cache_read_input_tokens": usage.cache_read,
        "output_tokens": usage.output,
    })
}

fn reply_block(block: &Block) -> Value {
    match block {
        Block::Text { text, .. } => json!({"type": "text", "text": text}),
        Block::Thinking { text, native } => {
            let signature =
                native.as_ref().and_then(|native| native["signature"].as_str()).unwrap_or_default();
            json!({"type": "thinking", "thinking": text, "signature": signature})
        }
        Block::Call(call) => {
            let input = call.arguments.value().cloned().unwrap_or_else(|| json!({}));
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
        }
        Block::Opaque { native } => native.clone(),
    }
}

fn content_block(content: &Content) -> Value {
    let (kind, media) = match content {
        Content::Text { text } => return json!({"type": "text", "text": text}),
        Content::Image(media) => ("image", media),
        Content::Document(media) => ("document", media),
    };
    json!({"type": kind, "source": {"type": "base64", "media_type": media.media_type, "data": media.data}})
}
