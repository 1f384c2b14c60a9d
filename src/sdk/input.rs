//! The lines that a host sends.

use base64::prelude::{BASE64_STANDARD, Engine};
use nibiru_model::{Content, Media};
use nibiru_protocol::{Delivery, Prompt};
use serde_json::Value;

use crate::report;

pub(super) const MAX_LINE_BYTES: usize = 64 << 20;
/// How much of each end of an unreadable line is searched for its type and id.
const SALVAGE_BYTES: usize = 512;

/// A line that cannot be read is an `Err` of its own kind where that can be told, so that nobody waits on it.
pub(super) enum Incoming {
    User(Result<Box<Said>, BadPrompt>),
    Request { id: String, request: Result<Value, String> },
    Response { id: String, response: Result<Value, String> },
}

pub(super) struct Said {
    pub prompt: Prompt,
    /// As it was sent, to be echoed.
    pub message: Value,
    pub delivery: Delivery,
}

pub(super) struct BadPrompt {
    pub id: Option<String>,
    pub problem: String,
}

impl Incoming {
    /// `None` for a line that needs no answer.
    pub(super) fn parse(line: &[u8], number: u64) -> Option<Self> {
        let at_line = |problem: &str| {
            let problem = format!("line {number} of stdin {problem}");
            report(&format!("nibiru: {problem}"));
            problem
        };
        if line.len() > MAX_LINE_BYTES {
            return Self::salvage(line, at_line(&format!("is over {} MB", MAX_LINE_BYTES >> 20)));
        }
        if line.trim_ascii().is_empty() {
            return None;
        }
        let mut line: Value = match nibiru_model::foreign_json::parse(line) {
            Ok(value) => value,
            Err(error) => return Self::salvage(line, at_line(&format!("is not valid JSON: {error}"))),
        };
        let text = |value: &Value| value.as_str().map(String::from);
        let kind = text(&line["type"]).unwrap_or_default();
        let id = |value: &Value| text(value).or(value.as_number().map(ToString::to_string));
        match (kind.as_str(), id(&line["request_id"]).or(id(&line["response"]["request_id"]))) {
            ("user", _) => {
                let id = text(&line["uuid"]).filter(|id| !id.is_empty());
                let said = Said::read(line, id.clone()).map(Box::new);
                Some(Self::User(said.map_err(|problem| BadPrompt { id, problem: at_line(&problem) })))
            }
            ("control_request", Some(id)) => Some(Self::Request { id, request: Ok(line["request"].take()) }),
            ("control_response", Some(id)) => {
                let response = line["response"].take();
                let response = match response["subtype"].as_str() {
                    Some("success") => Ok(response["response"].clone()),
                    _ => Err(text(&response["error"]).unwrap_or_else(|| "the program sent an error".into())),
                };
                Some(Self::Response { id, response })
            }
            // A request cannot be called off once it has been passed on, so it is answered all the same.
            ("keep_alive" | "control_cancel_request", _) => None,
            (kind, _) => {
                at_line(match kind {
                    "control_request" | "control_response" => "is skipped: it has no request_id",
                    _ => "is skipped: its type is not user, control_request or control_response",
                });
                None
            }
        }
    }

    fn salvage(line: &[u8], problem: String) -> Option<Self> {
        let reach = line.len().min(SALVAGE_BYTES);
        let ends = [&line[..reach], &line[line.len() - reach..]].map(String::from_utf8_lossy);
        let ends = ends.concat().replace(' ', "");
        let field =
            |name: &str| Some(ends.split_once(&format!("\"{name}\":\""))?.1.split_once('"')?.0.to_owned());
        let is = |kind: &str| ends.contains(&format!("\"type\":\"{kind}\""));
        if is("control_response") {
            Some(Self::Response { id: field("request_id")?, response: Err(problem) })
        } else if is("control_request") {
            Some(Self::Request { id: field("request_id")?, request: Err(problem) })
        } else {
            is("user").then(|| Self::User(Err(BadPrompt { id: field("uuid"), problem })))
        }
    }
}

impl Said {
    fn read(mut line: Value, id: Option<String>) -> Result<Self, String> {
        let message = line["message"].take();
        let parts = match &message["content"] {
            Value::String(text) => vec![Content::text(text)],
            Value::Array(blocks) => blocks.iter().map(content).collect::<Result<_, _>>()?,
            _ => return Err("needs a message.content that is a string or a list of blocks".into()),
        };
        let is_media = |part: &Content| part.as_text().is_none();
        let has_words = parts.iter().filter_map(Content::as_text).any(|text| !text.trim().is_empty());
        let count = parts.iter().filter(|part| is_media(part)).count();
        if !has_words && count == 0 {
            return Err("has an empty prompt".into());
        }
        // The media follow the text, so marks keep their places in it.
        let (mut texts, mut media) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Content::Text { text } => texts.push(text),
                other => {
                    media.push(other);
                    texts.extend((count > 1 || !has_words).then(|| format!("[Attachment {}]", media.len())));
                }
            }
        }
        let mut prompt = Prompt::new(texts.join("\n"));
        prompt.id = id.unwrap_or(prompt.id);
        prompt.media = media;
        prompt.needs_answer = line["shouldQuery"] != false;
        prompt.verbatim = line["client_composed"] == true;
        let delivery = match line["priority"].as_str() {
            Some("now") => Delivery::Now,
            Some("later") => Delivery::AfterTurn,
            _ => Delivery::NextStep,
        };
        Ok(Self { prompt, message, delivery })
    }
}

/// One that cannot be decoded goes on as it is, and is set aside if the provider refuses it.
fn scaled(image: Media) -> Content {
    let decoded = BASE64_STANDARD.decode(&image.data).ok();
    decoded.and_then(|bytes| nibiru_tools::files::image_content(&bytes).ok()).unwrap_or(Content::Image(image))
}

fn content(block: &Value) -> Result<Content, String> {
    let source = &block["source"];
    let media = || {
        let text = |field: &str| source[field].as_str().map(String::from);
        Some(Media { media_type: text("media_type")?, data: text("data")? })
    };
    let kind = block["type"].as_str().unwrap_or_default();
    let content = match (kind, source["type"].as_str()) {
        ("text", _) => block["text"].as_str().map(Content::text),
        ("document", Some("text")) => source["data"].as_str().map(Content::text),
        ("image", Some("base64")) => media().map(scaled),
        ("document", Some("base64")) => media().map(Content::Document),
        _ => None,
    };
    content.ok_or_else(|| {
        format!(
            "has a `{kind:.40}` block that cannot be used; send text, or an image or a document as base64"
        )
    })
}
