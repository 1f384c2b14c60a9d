//! A request's body. The provider's own items go back as they came.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{ITEM, PATCH_TOOL};
use crate::hosts::EffortField;
use crate::wire::history::{Item, Part, Turn, is_blank};
use crate::wire::names::tag;
use crate::wire::tools::{Declared, declare};
use crate::wire::{Target, data_url, join, long_text, string};
use crate::{Media, Request};

const MIN_OUTPUT: u32 = 16;
const FUNCTION: &str = "function_call";
const FREEFORM: &str = "custom_tool_call";

/// The history comes last, so that the next request differs only at its end.
#[derive(Serialize)]
pub(super) struct Body<'a> {
    #[serde(flatten)]
    options: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<&'a str>,
    input: Vec<Input<'a>>,
    /// For each of `input`, the messages that caused it.
    #[serde(skip)]
    pub(super) sources: Vec<Vec<usize>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tool<'a> {
    Function { name: Cow<'a, str>, description: Cow<'a, str>, parameters: Cow<'a, Value>, strict: bool },
    Custom { name: Cow<'a, str>, description: Cow<'a, str> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Input<'a> {
    Message {
        role: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
        content: Content<'a>,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Content<'a>,
    },
    CustomToolCallOutput {
        call_id: &'a str,
        output: Content<'a>,
    },
    ApplyPatchCallOutput {
        call_id: &'a str,
        status: &'static str,
        output: Content<'a>,
    },
    AdditionalTools {
        role: &'static str,
        tools: Vec<Tool<'a>>,
    },
    #[serde(untagged)]
    Item(Cow<'a, Value>),
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Plain(#[serde(serialize_with = "long_text")] Cow<'a, str>),
    Parts(Vec<Piece<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum Piece<'a> {
    #[serde(rename = "input_text")]
    Text {
        #[serde(serialize_with = "long_text")]
        text: &'a str,
    },
    #[serde(rename = "input_image")]
    Image {
        #[serde(serialize_with = "data_url")]
        image_url: &'a Media,
        detail: &'static str,
    },
    #[serde(rename = "input_file")]
    File {
        filename: &'static str,
        #[serde(serialize_with = "data_url")]
        file_data: &'a Media,
    },
}

pub(super) fn body<'a>(target: &Target, request: &Request<'a>, turns: &'a [Turn<'a>]) -> Body<'a> {
    let mut body = Body {
        options: target.accepted(options(target, request, turns)),
        tools: declare(target, request.tools).into_iter().map(|declared| tool(declared, target)).collect(),
        instructions: Some(request.system).filter(|system| !is_blank(system)),
        input: Vec::new(),
        sources: Vec::new(),
    };
    let mut call_kinds = HashMap::new();
    for turn in turns {
        if turn.from_user {
            body.add_user_turn(turn, &call_kinds);
        } else {
            call_kinds = body.add_reply(turn);
        }
    }
    if target.quirks.chatgpt_plan && !body.tools.is_empty() {
        let tools = std::mem::take(&mut body.tools);
        body.input.insert(0, Input::AdditionalTools { role: "developer", tools });
        body.sources.insert(0, Vec::new());
    }
    body
}

fn options(target: &Target, request: &Request<'_>, turns: &[Turn<'_>]) -> Map<String, Value> {
    let mut options = Map::new();
    let mut set = |key: &str, value: Value| options.insert(key.into(), value);
    set("model", json!(target.info.id));
    set("stream", json!(true));
    set("store", json!(false));
    if let Some(limit) = target.max_tokens(request).filter(|_| !target.quirks.chatgpt_plan) {
        set("max_output_tokens", json!(limit.max(MIN_OUTPUT)));
    }
    let takes_effort = target.quirks.effort != EffortField::Omitted;
    if !takes_effort || !target.efforts().is_empty() {
        set("include", json!(["reasoning.encrypted_content"]));
    }
    if takes_effort && let Some(effort) = target.effort(request) {
        set("reasoning", json!({"effort": effort, "summary": "auto"}));
    } else if takes_effort && target.entry.is_some() && !target.efforts().is_empty() {
        set("reasoning", json!({"summary": "auto"}));
    }
    // The opening stays the same for as long as the cached prefix does.
    if target.quirks.gpt_options
        && let Some(Item::Given(Part::Text(opening))) = turns.first().and_then(|turn| turn.items.first())
    {
        set("prompt_cache_key", json!(tag(opening, request.system.len())));
    }
    options
}

/// GPT models write a patch best as plain text, with no JSON escapes.
fn tool<'a>(declared: Declared<'a>, target: &Target) -> Tool<'a> {
    let Declared { name, description, schema, .. } = declared;
    if target.quirks.gpt_options && name == PATCH_TOOL && schema["properties"]["input"]["type"] == "string" {
        return Tool::Custom { name, description };
    }
    Tool::Function { name, description, parameters: schema, strict: false }
}

impl<'a> Body<'a> {
    fn add_user_turn(&mut self, turn: &'a Turn<'a>, call_kinds: &HashMap<&str, &str>) {
        let mut given = Vec::new();
        for (item, &source) in turn.items.iter().zip(&turn.sources) {
            match item {
                Item::Result { id: call_id, parts, is_error } => {
                    let output = result(parts);
                    self.input.push(match call_kinds.get(&**call_id).copied() {
                        Some(FREEFORM) => Input::CustomToolCallOutput { call_id, output },
                        Some("apply_patch_call") => {
                            let status = if *is_error { "failed" } else { "completed" };
                            Input::ApplyPatchCallOutput { call_id, status, output }
                        }
                        _ => Input::FunctionCallOutput { call_id, output },
                    });
                    self.sources.push(vec![source]);
                }
                Item::Given(part) => given.push((piece(part), source)),
                _ => {}
            }
        }
        if !given.is_empty() {
            let (pieces, sources) = given.into_iter().unzip();
            self.input.push(Input::Message { role: "user", phase: None, content: Content::Parts(pieces) });
            self.sources.push(sources);
        }
    }

    /// Returns the item type of each call, which its result must match.
    fn add_reply(&mut self, turn: &'a Turn<'a>) -> HashMap<&'a str, &'a str> {
        let mut call_kinds = HashMap::new();
        // An item's id binds it to the reasoning before it, so without that it must go without an id.
        let mut reasoned_in = None;
        for (item, &source) in turn.items.iter().zip(&turn.sources) {
            let reasoned = reasoned_in == Some(source);
            let input = match item {
                Item::Thought { native, .. } => {
                    reasoned_in = Some(source);
                    Input::Item(Cow::Borrowed(&native[ITEM]))
                }
                Item::Said { native: Some(native), .. } | Item::Opaque(native) if reasoned => {
                    Input::Item(Cow::Borrowed(&native[ITEM]))
                }
                Item::Said { text, native } => Input::Message {
                    role: "assistant",
                    phase: native.and_then(|native| native[ITEM]["phase"].as_str()),
                    content: Content::Plain(Cow::Borrowed(text)),
                },
                Item::Call { id, name, arguments, native } => {
                    let own = native.map(|native| &native[ITEM]);
                    let kind = own.map_or_else(|| self.kind_of(name), |item| string(&item["type"]));
                    call_kinds.insert(&**id, kind);
                    let mut call = match own.filter(|_| arguments.is_some()) {
                        Some(item) => item.clone(),
                        None => new_call(kind, name, *arguments, own),
                    };
                    call["call_id"] = json!(id);
                    // A freeform call comes with a status, but takes none.
                    if let Some(fields) = call.as_object_mut() {
                        fields.retain(|key, _| {
                            (reasoned || key != "id") && (kind != FREEFORM || key != "status")
                        });
                    }
                    Input::Item(Cow::Owned(call))
                }
                _ => continue,
            };
            self.input.push(input);
            self.sources.push(vec![source]);
        }
        call_kinds
    }

    fn kind_of(&self, tool: &str) -> &'static str {
        let is_it = |declared: &Tool<'_>| matches!(declared, Tool::Custom { name, .. } if name == tool);
        if self.tools.iter().any(is_it) { FREEFORM } else { FUNCTION }
    }
}

/// Another provider's call, or a broken one, which goes back with no input.
fn new_call(kind: &str, name: &str, arguments: Option<&Value>, own: Option<&Value>) -> Value {
    let mut call = own.cloned().unwrap_or_else(|| json!({"type": kind, "name": name}));
    match kind {
        FREEFORM => call["input"] = json!(arguments.map_or("", |arguments| string(&arguments["input"]))),
        FUNCTION => call["arguments"] = json!(arguments.map_or("{}".into(), Value::to_string)),
        _ => {}
    }
    if own.is_some() {
        call["status"] = json!("completed");
    }
    call
}

fn result<'a>(parts: &'a [Part<'a>]) -> Content<'a> {
    match parts.iter().map(Part::text).collect::<Option<Vec<_>>>() {
        Some(texts) => Content::Plain(join(texts.into_iter(), "\n")),
        None => Content::Parts(parts.iter().map(piece).collect()),
    }
}

fn piece<'a>(part: &'a Part<'a>) -> Piece<'a> {
    match part {
        Part::Text(text) => Piece::Text { text },
        Part::Image(image_url) => Piece::Image { image_url, detail: "auto" },
        Part::Pdf(file_data) => Piece::File { filename: "document.pdf", file_data },
    }
}
