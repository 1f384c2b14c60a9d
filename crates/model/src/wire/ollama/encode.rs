//! A request's body.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::Request;
use crate::wire::history::{Item, Part, Turn, is_blank};
use crate::wire::tools::declare;
use crate::wire::{Target, join, long_text};

/// The history comes last, so that the next request differs only at its end.
#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    stream: bool,
    /// With these off, a request that does not fit gets an error instead of losing its oldest messages.
    truncate: bool,
    shift: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    think: Option<Value>,
    options: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    messages: Vec<Message<'a>>,
}

#[derive(Default, Serialize)]
struct Message<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<&'a str>,
    #[serde(serialize_with = "long_text")]
    content: Cow<'a, str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Value>,
}

pub(super) fn body<'a>(target: &'a Target, request: &Request<'a>, turns: &'a [Turn<'a>]) -> Body<'a> {
    let mut options = json!({"num_ctx": target.info.window});
    if let Some(limit) = target.max_tokens(request) {
        options["num_predict"] = json!(limit);
    }
    let tools = declare(target, request.tools).into_iter().map(|tool| {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
        json!({"type": "function", "function": function})
    });
    let system = Message { role: "system", content: request.system.into(), ..Message::default() };
    let mut messages = Vec::from_iter((!is_blank(request.system)).then_some(system));
    for (index, turn) in turns.iter().enumerate() {
        match turn.from_user {
            true => add_user_turn(&mut messages, turn, turns[..index].last()),
            false => messages.push(reply(turn)),
        }
    }
    Body {
        model: &target.info.id,
        stream: true,
        truncate: false,
        shift: false,
        think: target.accepted_option("think", (target.thinking_budget == Some(0)).then_some(false.into())),
        options,
        tools: tools.collect(),
        messages,
    }
}

/// Content is one string, so each part is a message: joining them would change what was already sent.
fn add_user_turn<'a>(messages: &mut Vec<Message<'a>>, turn: &'a Turn<'a>, before: Option<&'a Turn<'a>>) {
    let mut given = Vec::new();
    for item in &turn.items {
        match item {
            Item::Result { id, parts, .. } => {
                let tool_name = before.iter().flat_map(|reply| &reply.items).find_map(|call| match call {
                    Item::Call { id: made, name, .. } if made == id => Some(&**name),
                    _ => None,
                });
                let content = join(parts.iter().map(Part::text_or_pointer), "\n");
                messages.push(Message {
                    role: "tool",
                    tool_call_id: Some(id),
                    tool_name,
                    content,
                    ..Message::default()
                });
                given.extend(parts.iter().filter(|part| part.text().is_none()));
            }
            Item::Given(part) => given.push(part),
            _ => {}
        }
    }
    messages.extend(given.into_iter().map(|part| Message {
        role: "user",
        content: part.text().unwrap_or_default().into(),
        images: if let Part::Image(image) = part { vec![image.data.as_str()] } else { Vec::new() },
        ..Message::default()
    }));
}

fn reply<'a>(turn: &'a Turn<'a>) -> Message<'a> {
    let mut message = Message { role: "assistant", ..Message::default() };
    for item in &turn.items {
        match item {
            Item::Said { text, .. } => message.content += *text,
            Item::Thought { text, .. } => message.thinking = Some(text),
            Item::Call { id, name, arguments, .. } => {
                let arguments = arguments.cloned().unwrap_or_else(|| json!({}));
                message
                    .tool_calls
                    .push(json!({"id": id, "function": {"name": name, "arguments": arguments}}));
            }
            _ => {}
        }
    }
    message
}
