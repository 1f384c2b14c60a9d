//! A fetched page, and the part of it that one call shows.

use std::sync::Arc;

use encoding_rs::Encoding;
use nibiru_host::file;
use nibiru_model::Content;
use nibiru_protocol::ToolKind;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};
use url::Url;

use super::{html, read_body};
use crate::files::{clipped, image_content};
use crate::saving::save;
use crate::{Context, Failure, Output, files};

const MAX_BODY_BYTES: usize = 20 << 20;
/// The most text that one call shows.
const MAX_SHOWN_BYTES: usize = 40_000;
const MAX_ERROR_BYTES: usize = 2000;
/// A `<meta>` names the charset within this many bytes.
const HEAD_BYTES: usize = 4096;

pub(super) struct Page {
    pub(super) url: Url,
    pub(super) status: StatusCode,
    pub(super) size: usize,
    body: Body,
}

enum Body {
    Text(String),
    Binary { kind: String, bytes: Arc<[u8]> },
}

impl Page {
    pub(super) async fn receive(response: Response) -> Result<Self, String> {
        let (url, status) = (response.url().clone(), response.status());
        let declared = response.headers().get(CONTENT_TYPE).and_then(|header| header.to_str().ok());
        let declared = declared.unwrap_or_default().to_ascii_lowercase();
        let bytes = read_body(response, MAX_BODY_BYTES).await?;
        let (size, base) = (bytes.len(), url.clone());
        let body = tokio::task::spawn_blocking(move || Body::of(bytes, &declared, &base)).await;
        Ok(Self { url, status, size, body: body.map_err(|_| "it is damaged")? })
    }

    pub(super) async fn show(
        &self,
        asked: &Url,
        offset: usize,
        context: &Context,
    ) -> Result<Output, Failure> {
        let (url, status) = (&self.url, self.status);
        let mut output = match &self.body {
            Body::Text(text) if !status.is_success() => {
                return Err(
                    format!("{url} answered {status}.\n{}", clipped(text.trim(), MAX_ERROR_BYTES)).into()
                );
            }
            _ if !status.is_success() => return Err(format!("{url} answered {status}.").into()),
            Body::Text(text) => {
                Output::text(excerpt(text, offset, context.output_limit.min(MAX_SHOWN_BYTES))?, Value::Null)
            }
            Body::Binary { kind, bytes } => show_binary(kind.clone(), bytes.clone(), context).await?,
        };
        if url != asked {
            output.content.push(Content::text(format!("[Redirected to {url}]")));
        }
        Ok(output.summarised(format!("{status}, {} KB", self.size.div_ceil(1024))))
    }
}

impl Body {
    fn of(bytes: Vec<u8>, declared: &str, url: &Url) -> Self {
        let kind = if bytes.starts_with(b"%PDF-") {
            "application/pdf"
        } else {
            declared.split(';').next().unwrap_or_default().trim()
        };
        let is_image = kind.starts_with("image/") && !kind.ends_with("+xml");
        if kind == "application/pdf" || is_image || !declared.contains("utf-16") && file::is_binary(&bytes) {
            return Self::Binary { kind: kind.into(), bytes: bytes.into() };
        }
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]).to_ascii_lowercase();
        let is_html = kind.contains("html") || kind.is_empty() && head.contains("<html");
        let in_markup = || {
            head.split("<meta")
                .skip(1)
                .find_map(|tag| charset(tag.split('>').next()?))
                .map(Encoding::output_encoding)
        };
        let text = match charset(declared).or_else(|| in_markup().filter(|_| is_html)) {
            Some(encoding) => encoding.decode(&bytes).0,
            None => file::decode(&bytes),
        };
        Self::Text(if is_html { html::to_markdown(&text, url) } else { text.into_owned() })
    }
}

fn charset(text: &str) -> Option<&'static Encoding> {
    let value = text.split_once("charset")?.1.trim_start_matches([' ', '=', '"', '\'']);
    Encoding::for_label_no_replacement(value.split([' ', ';', '"', '\'', '/']).next()?.as_bytes())
}

/// Ends at a line's end where there is one in the second half.
fn excerpt(text: &str, offset: usize, room: usize) -> Result<String, Failure> {
    let total = text.len();
    if text.trim().is_empty() {
        return Ok("[The page has no text. It may need scripts to show any.]".into());
    }
    if offset >= total {
        return Err(format!("The offset is past the end of the page, which is at {total}.").into());
    }
    let start = text.floor_char_boundary(offset);
    let part = &text[start..text.ceil_char_boundary(start.saturating_add(room))];
    if start + part.len() == total {
        return Ok(part.into());
    }
    let part = part.rfind('\n').filter(|end| *end > room / 2).map_or(part, |end| &part[..=end]);
    Ok(format!(
        "{part}\n[The page goes on: {next} of {total} bytes so far. Call again with offset {next}.]",
        next = start + part.len()
    ))
}

/// A PDF is saved and read as any file is, so the model can go on to other pages with Read.
async fn show_binary(kind: String, bytes: Arc<[u8]>, context: &Context) -> Result<Output, Failure> {
    let (folder, sees_images, is_pdf) =
        (context.output_dir.clone(), context.sees_images, kind == "application/pdf");
    let unpacked = tokio::task::spawn_blocking(move || {
        let image = (sees_images && kind.starts_with("image/")).then(|| image_content(&bytes).ok()).flatten();
        save(&folder, &bytes, &kind).map(|path| (image, path))
    });
    let (image, path) = unpacked
        .await
        .map_err(std::io::Error::other)
        .flatten()
        .map_err(|error| format!("It could not be saved: {error}"))?;
    let mut content = Vec::from_iter(image);
    if let Some(read) =
        files::tools(Arc::default()).into_iter().find(|tool| is_pdf && tool.kind() == ToolKind::Read)
    {
        content = read.run(json!({"file_path": path.to_string_lossy()}), context.clone()).await?.content;
    }
    content.push(Content::text(format!("[It is saved as {}, for Read and other tools.]", path.display())));
    Ok(Output { content, ..Output::default() })
}
