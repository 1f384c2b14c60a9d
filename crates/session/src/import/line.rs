//! One record of a Claude Code transcript, as far as an import needs it.

use std::path::PathBuf;

use jiff::Timestamp;
use nibiru_model::{Content, Media};
use serde::Deserialize;
use serde_json::Value;

/// Text that Claude Code itself put into a user's message.
const OWN_TEXT: [&str; 3] = ["<system-reminder>", "<local-command-", "[Request interrupted"];
/// Text that the model was shown but nobody typed as a prompt.
const REPORTS: [&str; 2] = ["<bash-", "<task-notification>"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Line {
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: Option<String>,
    pub uuid: Option<String>,
    pub parent_uuid: Option<String>,
    pub logical_parent_uuid: Option<String>,
    timestamp: Value,
    pub cwd: Option<PathBuf>,
    pub git_branch: Option<String>,
    pub is_sidechain: bool,
    is_meta: bool,
    pub is_compact_summary: bool,
    pub message: Value,
    attachment: Value,
    pub compact_metadata: Value,
    pub custom_title: Option<String>,
}

impl Line {
    /// `None` for a damaged line, and for one that is neither in the chain nor a title.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let mut line: Self = nibiru_model::foreign_json::parse(bytes).ok()?;
        // What the user typed while the agent worked arrives as an attachment. The others are not conversation.
        let attachment = line.attachment.take();
        if attachment["type"] == "queued_command" {
            (line.kind, line.message) = ("user".into(), serde_json::json!({"content": attachment["prompt"]}));
        }
        (line.uuid.is_some() || line.custom_title.is_some()).then_some(line)
    }

    pub(super) fn time(&self) -> Timestamp {
        self.timestamp.as_str().and_then(|time| time.parse().ok()).unwrap_or_else(Timestamp::now)
    }

    pub(super) fn blocks(&self) -> &[Value] {
        self.message["content"].as_array().map_or(&[], Vec::as_slice)
    }

    /// What a user's message says, without tool results and without Claude Code's own additions.
    pub(super) fn said(&self) -> Vec<Content> {
        let mut content = content_of(&self.message["content"]);
        content.retain(|part| !part.as_text().is_some_and(|text| starts_with_any(text, &OWN_TEXT)));
        content
    }

    /// The text of a prompt, with a command as it was typed. `None` if this line is no prompt.
    pub(super) fn typed(&self) -> Option<String> {
        if self.kind != "user" || self.is_meta || self.is_compact_summary || self.is_sidechain {
            return None;
        }
        let said = Some(self.said()).filter(|said| !said.is_empty())?;
        let text = Some(Content::text_of(&said)).filter(|text| !starts_with_any(text, &REPORTS))?;
        let inside =
            |tag: &str| Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0);
        Some(match inside("command-name").filter(|_| text.starts_with("<command-")) {
            Some(name) => format!("{name} {}", inside("command-args").unwrap_or_default()).trim().to_owned(),
            None => text.clone(),
        })
    }

    /// Whether it is a command such as `/model`, which Claude Code answers itself. A skill's opens with its message.
    pub(super) fn is_local_command(&self) -> bool {
        Content::text_of(&self.said()).starts_with("<command-name>")
    }
}

/// The text, images and documents of a message's or a result's content.
pub(super) fn content_of(content: &Value) -> Vec<Content> {
    let text = |text: &Value| text.as_str().filter(|text| !text.trim().is_empty()).map(Content::text);
    let part = |block: &Value| {
        let field = |name: &str| block["source"][name].as_str().map(str::to_owned);
        let media = || Some(Media { media_type: field("media_type")?, data: field("data")? });
        match (block["type"].as_str()?, block["source"]["type"] == "base64") {
            ("text", _) => text(&block["text"]),
            ("image", true) => media().map(Content::Image),
            ("document", true) => media().map(Content::Document),
            _ => None,
        }
    };
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(part).collect(),
        other => text(other).into_iter().collect(),
    }
}

fn starts_with_any(text: &str, openings: &[&str]) -> bool {
    openings.iter().any(|opening| text.trim_start().starts_with(opening))
}
