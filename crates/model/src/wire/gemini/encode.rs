//! A request's body. Each signature goes back on the part that it came on.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::{CALL_ID, SIGNATURE, UNSIGNED};
use crate::wire::history::{Item, Part, Turn, is_blank};
use crate::wire::tools::declare;
use crate::wire::{Adaptation, RESULTS_NOTED, Target, join, long_text};
use crate::{Effort, Request};

const NESTED: &str = "(The attachment is part of this result.)";

/// The history comes last, so that the next request differs only at its end.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    generation_config: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_instruction: Option<Message<'a>>,
    contents: Vec<Message<'a>>,
}

#[derive(Serialize)]
pub(super) struct Message<'a> {
    role: &'static str,
    parts: Vec<Piece<'a>>,
    #[serde(skip)]
    pub(super) sources: Vec<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Piece<'a> {
    #[serde(flatten)]
    data: Kind<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    thought: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Kind<'a> {
    Text(#[serde(serialize_with = "long_text")] &'a str),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        args: Cow<'a, Value>,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: Outcome<'a>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        parts: Vec<Kind<'a>>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Outcome<'a> {
    Output(#[serde(serialize_with = "long_text")] Cow<'a, str>),
    Error(#[serde(serialize_with = "long_text")] Cow<'a, str>),
}

pub(super) fn body<'a>(target: &Target, request: &Request<'a>, turns: &'a [Turn<'a>]) -> Body<'a> {
    let declarations = declare(target, request.tools).into_iter().map(|tool| {
        let mut schema = tool.schema.into_owned();
        spell_out_constants(&mut schema);
        json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": schema})
    });
    let declarations: Vec<_> = declarations.collect();
    let mut contents = contents(target, turns);
    let mut system = (!is_blank(request.system)).then(|| Piece::new(Kind::Text(request.system), None));
    if let Some(first) = contents.first_mut().filter(|_| target.has(&Adaptation::SystemAsUser)) {
        first.parts.splice(..0, system.take());
    }
    Body {
        generation_config: target.accepted_option("generationConfig", Some(options(target, request))),
        tools: (!declarations.is_empty()).then(|| json!([{"functionDeclarations": declarations}])),
        system_instruction: system.map(|text| Message {
            role: "user",
            parts: vec![text],
            sources: Vec::new(),
        }),
        contents,
    }
}

fn options(target: &Target, request: &Request<'_>) -> Value {
    let mut options = json!({});
    if let Some(limit) = target.max_tokens(request) {
        options["maxOutputTokens"] = json!(limit);
    }
    let id = &target.info.id;
    if !id.contains("gemini-") || id.contains("gemini-2.0") {
        return options;
    }
    let mut thinking = json!({"includeThoughts": true});
    let effort = target.effort(request);
    if id.contains("gemini-2.5") {
        let for_effort = effort.map(|effort| match effort {
            Effort::Low => 1_024,
            Effort::Medium => 8_192,
            _ => 24_576,
        });
        if let Some(budget) = target.thinking_budget.or(for_effort) {
            thinking = json!({"includeThoughts": budget > 0, "thinkingBudget": budget});
        }
    } else if let Some(effort) = effort {
        thinking["thinkingLevel"] = json!(effort.name().to_ascii_uppercase());
    }
    options["thinkingConfig"] = thinking;
    options
}

/// Gemini knows `enum` but not `const`.
fn spell_out_constants(schema: &mut Value) {
    let Some(fields) = schema.as_object_mut() else {
        return schema.as_array_mut().into_iter().flatten().for_each(spell_out_constants);
    };
    if let Some(constant) = fields.shift_remove("const") {
        fields.insert("enum".into(), json!([constant]));
    }
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(spell_out_constants);
            }
            ("items" | "additionalProperties" | "anyOf" | "oneOf" | "allOf", inner) => {
                spell_out_constants(inner)
            }
            _ => {}
        }
    }
}

pub(super) fn contents<'a>(target: &Target, turns: &'a [Turn<'a>]) -> Vec<Message<'a>> {
    // Before Gemini 3, a result holds only JSON.
    let nests_media = !target.info.id.contains("gemini-2.") && !target.has(&Adaptation::MediaAfterResults);
    let mut contents = Vec::new();
    for (index, turn) in turns.iter().enumerate() {
        if !turn.from_user {
            contents.push(reply(turn));
            continue;
        }
        let mut messages = user_turn(turn, turns[..index].last(), nests_media);
        if target.quirks.reply_after_results && messages.len() == 2 {
            let parts = vec![Piece::new(Kind::Text(RESULTS_NOTED), None)];
            messages.insert(1, Message { role: "model", parts, sources: Vec::new() });
        }
        contents.extend(messages);
    }
    contents
}

/// One message with the results, and one with all else: Gemini refuses any other part after a result.
/// Results are matched to calls by their order, and bear the call's name.
fn user_turn<'a>(turn: &'a Turn<'a>, before: Option<&'a Turn<'a>>, nests_media: bool) -> Vec<Message<'a>> {
    let (mut results, mut given) = (Vec::new(), Vec::new());
    let items = || turn.items.iter().zip(turn.sources.iter().copied());
    for call in before.iter().flat_map(|reply| &reply.items) {
        let Item::Call { id: wanted, name, native, .. } = call else { continue };
        let result = items().find(|(item, _)| matches!(item, Item::Result { id, .. } if id == wanted));
        let Some((Item::Result { parts, is_error, .. }, source)) = result else { continue };
        let mut media: Vec<_> = parts.iter().filter(|part| part.text().is_none()).map(data).collect();
        let text = if nests_media {
            join(parts.iter().map(|part| part.text().unwrap_or(NESTED)), "\n")
        } else {
            given.extend(media.drain(..).map(|data| (data, source)));
            join(parts.iter().map(Part::text_or_pointer), "\n")
        };
        let response = if *is_error { Outcome::Error(text) } else { Outcome::Output(text) };
        results.push((
            Kind::FunctionResponse { id: field(*native, CALL_ID), name, response, parts: media },
            source,
        ));
    }
    for (item, source) in items() {
        if let Item::Given(part) = item {
            given.push((data(part), source));
        }
    }
    let message = |all: Vec<(Kind<'a>, usize)>| {
        let (parts, sources) = all.into_iter().map(|(data, source)| (Piece::new(data, None), source)).unzip();
        Message { role: "user", parts, sources }
    };
    [results, given].into_iter().filter(|all| !all.is_empty()).map(message).collect()
}

fn data<'a>(part: &'a Part<'a>) -> Kind<'a> {
    match part {
        Part::Text(text) => Kind::Text(text),
        Part::Image(media) | Part::Pdf(media) => {
            Kind::InlineData { mime_type: &media.media_type, data: &media.data }
        }
    }
}

fn reply<'a>(turn: &'a Turn<'a>) -> Message<'a> {
    let mut stand_in = Some(UNSIGNED);
    let parts = turn.items.iter().filter_map(|item| {
        Some(match item {
            Item::Said { text, native } => Piece::new(Kind::Text(text), *native),
            Item::Thought { text, native } => {
                Piece { thought: true, ..Piece::new(Kind::Text(text), Some(native)) }
            }
            Item::Opaque(native) => Piece::new(Kind::Text(""), Some(native)),
            Item::Call { name, arguments, native, .. } => {
                let args = arguments.map_or_else(|| Cow::Owned(json!({})), Cow::Borrowed);
                let piece =
                    Piece::new(Kind::FunctionCall { id: field(*native, CALL_ID), name, args }, *native);
                // Of parallel calls only the first is signed.
                Piece { thought_signature: piece.thought_signature.or(stand_in.take()), ..piece }
            }
            Item::Given(_) | Item::Result { .. } => return None,
        })
    });
    Message { role: "model", parts: parts.collect(), sources: turn.sources.clone() }
}

fn field<'a>(native: Option<&'a Value>, key: &str) -> Option<&'a str> {
    native?[key].as_str()
}

impl<'a> Piece<'a> {
    fn new(data: Kind<'a>, native: Option<&'a Value>) -> Self {
        Self { data, thought: false, thought_signature: field(native, SIGNATURE) }
    }
}
