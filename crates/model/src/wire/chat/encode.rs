//! A request's body. It borrows nearly all of its text from the conversation.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::options::options;
use super::{DETAILS, FIELD, IN_CONTENT};
use crate::wire::history::{Item, Part, Turn, cache_points, is_blank};
use crate::wire::tools::declare;
use crate::wire::{Adaptation, CacheMark, Marked, RESULTS_NOTED, Target, data_url, join, long_text, string};
use crate::{Media, Request};

/// Stands in for reasoning that there is none of. Some providers refuse an empty text, and all take this.
const NO_REASONING: &str = " ";

/// The history comes last, so that the next request differs only at its end.
#[derive(Serialize)]
pub(super) struct Body<'a> {
    #[serde(flatten)]
    options: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<Tool<'a>>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Function<T> {
    function: T,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: Cow<'a, str>,
    description: Cow<'a, str>,
    parameters: Cow<'a, Value>,
}

#[derive(Default, Serialize)]
pub(super) struct Message<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
    /// Null beside calls: some servers need the field, and others refuse an empty string.
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(skip)]
    pub(super) sources: Vec<usize>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Plain(#[serde(serialize_with = "long_text")] Cow<'a, str>),
    Parts(Vec<Marked<Piece<'a>>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Piece<'a> {
    Text {
        #[serde(serialize_with = "long_text")]
        text: Cow<'a, str>,
    },
    Thinking {
        thinking: Vec<Piece<'a>>,
    },
    ImageUrl {
        image_url: Image<'a>,
    },
    File {
        file: File<'a>,
    },
}

#[derive(Serialize)]
struct Image<'a> {
    #[serde(serialize_with = "data_url")]
    url: &'a Media,
}

#[derive(Serialize)]
struct File<'a> {
    filename: &'static str,
    #[serde(serialize_with = "data_url")]
    file_data: &'a Media,
}

#[derive(Serialize)]
struct ToolCall<'a> {
    id: &'a str,
    #[serde(flatten)]
    function: Function<Invocation<'a>>,
    #[serde(flatten)]
    extra: Option<&'a Value>,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    #[serde(serialize_with = "json_text")]
    arguments: Option<&'a Value>,
}

pub(super) fn body<'a>(target: &Target, request: &Request<'a>, turns: &'a [Turn<'a>]) -> Body<'a> {
    let tools = declare(target, request.tools).into_iter().map(|tool| Function {
        function: Tool { name: tool.name, description: tool.description, parameters: tool.schema },
    });
    Body {
        options: options(target, request),
        tools: tools.collect(),
        messages: messages(target, request.system, turns),
    }
}

pub(super) fn messages<'a>(target: &Target, system: &'a str, turns: &'a [Turn<'a>]) -> Vec<Message<'a>> {
    let marks = target.caching && target.quirks.cache_marks && target.is_claude();
    let mut messages = Vec::new();
    if !is_blank(system) && !target.has(&Adaptation::SystemAsUser) {
        messages.push(Message::text("system", system.into(), marks));
        mark_end(&mut messages);
    }
    let points = cache_points(turns);
    for (index, turn) in turns.iter().enumerate() {
        if turn.from_user {
            add_user_turn(&mut messages, turn, target, marks);
        } else {
            messages.push(reply(turn, target));
        }
        if marks && points.contains(&index) {
            mark_end(&mut messages);
        }
    }
    if target.has(&Adaptation::SystemAsUser)
        && !is_blank(system)
        && let Some(Message { content: Some(Content::Parts(pieces)), sources, .. }) = messages.first_mut()
    {
        pieces.insert(0, Marked::new(Piece::Text { text: system.into() }, false));
        sources.insert(0, 0);
    }
    if target.has(&Adaptation::StringContent) {
        messages.iter_mut().for_each(Message::join_texts);
    }
    messages
}

/// One message for each result, then one with their attachments and all that the user gave.
fn add_user_turn<'a>(messages: &mut Vec<Message<'a>>, turn: &'a Turn<'a>, target: &Target, markable: bool) {
    let mut given: Vec<(Piece<'_>, usize)> = Vec::new();
    for (item, &source) in turn.items.iter().zip(&turn.sources) {
        match item {
            Item::Result { id, parts, .. } => {
                let text = join(parts.iter().map(Part::text_or_pointer), "\n");
                if target.has(&Adaptation::CallsAsText) {
                    let text = format!("<tool_response>\n{text}\n</tool_response>").into();
                    given.push((Piece::Text { text }, source));
                } else {
                    let message = Message::text("tool", text, markable);
                    messages.push(Message { tool_call_id: Some(id), sources: vec![source], ..message });
                }
                given.extend(
                    parts
                        .iter()
                        .filter(|part| !matches!(part, Part::Text(_)))
                        .map(|part| (piece(part), source)),
                );
            }
            Item::Given(part) => given.push((piece(part), source)),
            _ => {}
        }
    }
    if given.is_empty() {
        return;
    }
    if target.quirks.reply_after_results && messages.last().is_some_and(|last| last.role == "tool") {
        messages.push(Message::text("assistant", RESULTS_NOTED.into(), false));
    }
    // Always a list: neighbours join without a change to what was sent, and roles still alternate.
    let (pieces, sources) =
        given.into_iter().map(|(piece, source)| (Marked::new(piece, false), source)).unzip();
    messages.push(Message {
        role: "user",
        content: Some(Content::Parts(pieces)),
        sources,
        ..Message::default()
    });
}

fn reply<'a>(turn: &'a Turn<'a>, target: &Target) -> Message<'a> {
    let mut message = Message { role: "assistant", sources: turn.sources.clone(), ..Message::default() };
    message.reasoning_content = target.quirks.always_reasoning.then_some(NO_REASONING);
    let mut text = Cow::from("");
    let mut pieces = Vec::new();
    for item in &turn.items {
        match item {
            Item::Said { text: said, .. } => text += *said,
            Item::Thought { text, native } => match string(&native[FIELD]) {
                "reasoning_content" => message.reasoning_content = Some(text),
                "reasoning" => message.reasoning = Some(text),
                IN_CONTENT => {
                    pieces.push(Piece::Thinking { thinking: vec![Piece::Text { text: (*text).into() }] })
                }
                _ => message.reasoning_details = native.get(DETAILS),
            },
            // The form that is read back from text.
            Item::Call { name, arguments, .. } if target.has(&Adaptation::CallsAsText) => {
                let call = json!({"name": name, "arguments": arguments.unwrap_or(&json!({}))});
                text.to_mut().push_str(&format!("\n<tool_call>{call}</tool_call>"));
            }
            Item::Call { id, name, arguments, native } => {
                let function = Function { function: Invocation { name, arguments: *arguments } };
                message.tool_calls.push(ToolCall { id, function, extra: *native });
            }
            _ => {}
        }
    }
    let text = Some(text).filter(|text| !text.is_empty());
    message.content = if pieces.is_empty() {
        text.map(Content::Plain)
    } else {
        pieces.extend(text.map(|text| Piece::Text { text }));
        Some(Content::Parts(pieces.into_iter().map(|piece| Marked::new(piece, false)).collect()))
    };
    message
}

impl<'a> Message<'a> {
    /// Only a list of parts can take a cache mark.
    fn text(role: &'static str, text: Cow<'a, str>, markable: bool) -> Self {
        let content = if markable {
            Content::Parts(vec![Marked::new(Piece::Text { text }, false)])
        } else {
            Content::Plain(text)
        };
        Self { role, content: Some(content), ..Self::default() }
    }

    /// A message with an image stays a list, which the server may then refuse for its image.
    fn join_texts(&mut self) {
        let Some(Content::Parts(pieces)) = &self.content else { return };
        let texts = pieces.iter().map(|piece| match &piece.value {
            Piece::Text { text } => Some(&**text),
            _ => None,
        });
        if let Some(texts) = texts.collect::<Option<Vec<_>>>() {
            self.content = Some(Content::Plain(texts.join("\n\n").into()));
        }
    }
}

fn mark_end(messages: &mut [Message<'_>]) {
    if let Some(Message { content: Some(Content::Parts(pieces)), .. }) = messages.last_mut()
        && let Some(last) = pieces.last_mut()
    {
        last.cache_control = Some(CacheMark {});
    }
}

fn piece<'a>(part: &'a Part<'a>) -> Piece<'a> {
    match part {
        Part::Text(text) => Piece::Text { text: Cow::Borrowed(text) },
        Part::Image(url) => Piece::ImageUrl { image_url: Image { url } },
        Part::Pdf(file_data) => Piece::File { file: File { filename: "document.pdf", file_data } },
    }
}

fn json_text<S: Serializer>(arguments: &Option<&Value>, serializer: S) -> Result<S::Ok, S::Error> {
    match arguments {
        Some(arguments) => {
            serializer.serialize_str(&serde_json::to_string(arguments).map_err(serde::ser::Error::custom)?)
        }
        None => serializer.serialize_str("{}"),
    }
}
