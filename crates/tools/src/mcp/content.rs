//! Turns the protocol's content blocks into what a model can take.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use nibiru_model::Content;
use nibiru_protocol::words::counted;
use serde_json::Value;

use super::catalog::text;
use crate::files::image_content;
use crate::saving::save;
use crate::{Context, Output};

/// Further images of one result go to files.
const MAX_IMAGES: usize = 20;

pub struct Shaper {
    /// Where binary data goes, and text that is over the limit.
    pub folder: PathBuf,
    pub sees_images: bool,
    /// In bytes.
    pub limit: usize,
}

/// The text blocks alone, joined.
pub fn text_of(blocks: &[Value]) -> String {
    blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

impl Shaper {
    pub fn of(context: &Context) -> Self {
        Self {
            folder: context.output_dir.clone(),
            sees_images: context.sees_images,
            limit: context.output_limit,
        }
    }

    /// Takes content blocks, or the contents of a resource. The result has no structured form yet.
    pub async fn shape(self, blocks: Vec<Value>) -> Output {
        let shaped = tokio::task::spawn_blocking(move || self.shape_all(&blocks)).await;
        shaped.unwrap_or_else(|error| {
            Output::text(format!("[The result could not be read: {error}]"), Value::Null)
        })
    }

    fn shape_all(&self, blocks: &[Value]) -> Output {
        let (mut texts, mut images) = (Vec::new(), Vec::new());
        for block in blocks {
            match self.shape_one(block, self.sees_images && images.len() < MAX_IMAGES) {
                Content::Text { text } => texts.push(text),
                image => images.push(image),
            }
        }
        let mut text = texts.join("\n");
        let summary = match (text.lines().count(), images.len()) {
            (lines, 0) => counted(lines, "line"),
            (_, count) => counted(count, "image"),
        };
        let mut saved = None;
        if text.len() > self.limit {
            let written = save(&self.folder, text.as_bytes(), "text/plain");
            let (start, place) = (crate::files::clipped(&text, self.limit / 4), describe(&written));
            text = format!("{start}\n\n[The result has {} bytes. All of it {place}]", text.len());
            saved = written.ok();
        }
        if text.trim().is_empty() && images.is_empty() {
            text = "(no content)".into();
        }
        let text = (!text.trim().is_empty()).then(|| Content::text(text));
        Output { content: text.into_iter().chain(images).collect(), summary, saved, ..Output::default() }
    }

    fn shape_one(&self, block: &Value, takes_image: bool) -> Content {
        let embedded = block.get("resource");
        let body = embedded.unwrap_or(block);
        if let Some(words) = body["text"].as_str() {
            let heading = embedded.map(|resource| format!("[Resource {}]\n", text(&resource["uri"])));
            return Content::text(heading.unwrap_or_default() + words);
        }
        if block["type"] == "resource_link" {
            let about = format!("{} {}", text(&block["name"]), text(&block["description"]));
            return Content::text(format!("[Resource {}: {}]", text(&block["uri"]), about.trim()));
        }
        let Some(data) = body["data"].as_str().or(body["blob"].as_str()) else {
            return Content::text(block.to_string());
        };
        let kind = body["mimeType"].as_str().unwrap_or("application/octet-stream");
        let Ok(bytes) = BASE64_STANDARD.decode(data.split_ascii_whitespace().collect::<String>()) else {
            return Content::text(format!("[The server sent {kind} data that is not valid base64.]"));
        };
        if takes_image
            && kind.starts_with("image/")
            && let Ok(image) = image_content(&bytes)
        {
            return image;
        }
        match std::str::from_utf8(&bytes) {
            Ok(words) if kind.starts_with("text/") => Content::text(words),
            _ => Content::text(format!(
                "[{kind}, {} bytes. It {}]",
                bytes.len(),
                describe(&save(&self.folder, &bytes, kind))
            )),
        }
    }
}

fn describe(saved: &std::io::Result<PathBuf>) -> String {
    match saved {
        Ok(path) => format!("is in {}", path.display()),
        Err(error) => format!("could not be saved: {error}"),
    }
}
