//! An editor's prompt as the agent takes it.

use agent_client_protocol::Error;
use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource as Resource};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use nibiru_model::Content;
use nibiru_protocol::Prompt;

use super::invalid;

pub(super) fn prompt(blocks: Vec<ContentBlock>) -> Result<Prompt, Error> {
    let (mut text, mut media) = (String::new(), Vec::new());
    for block in blocks {
        let words = match block {
            ContentBlock::Text(block) => block.text,
            ContentBlock::ResourceLink(link) => mention(&link.uri).unwrap_or(link.uri),
            ContentBlock::Image(block) => {
                media.push(image(&block.data)?);
                continue;
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                // It stays out of the prompt's own text, where an `@` in it would be a mention.
                Resource::TextResourceContents(it) => {
                    let block = format!("<attachment uri={:?}>\n{}\n</attachment>", it.uri, it.text);
                    media.push(Content::text(block));
                    it.uri
                }
                Resource::BlobResourceContents(it)
                    if it.mime_type.as_ref().is_some_and(|kind| kind.starts_with("image/")) =>
                {
                    media.push(image(&it.blob)?);
                    it.uri
                }
                Resource::BlobResourceContents(it) => mention(&it.uri).ok_or_else(unsupported)?,
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        };
        if text.ends_with(|last: char| !last.is_whitespace()) && !words.starts_with(char::is_whitespace) {
            text.push(' ');
        }
        text += &words;
    }
    if text.trim().is_empty() {
        if media.is_empty() {
            return Err(invalid("the prompt is empty"));
        }
        // Providers refuse an empty text.
        text = "[Image]".into();
    }
    Ok(Prompt { media, ..Prompt::new(text) })
}

/// A link to a file as an `@` mention, so that the agent attaches it by its own rules.
fn mention(uri: &str) -> Option<String> {
    let url = url::Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let lines = url.fragment().filter(|lines| lines.starts_with('L'));
    let lines = lines.map(|lines| format!("#{}", lines.replace(':', "-"))).unwrap_or_default();
    Some(format!("@\"{}{lines}\"", url.to_file_path().ok()?.display()))
}

fn image(base64: &str) -> Result<Content, Error> {
    let bytes = BASE64_STANDARD.decode(base64).map_err(|error| error.to_string());
    let content = bytes.and_then(|bytes| nibiru_tools::files::image_content(&bytes));
    content.map_err(|why| invalid(format!("an image in the prompt cannot be used: {why}")))
}

fn unsupported() -> Error {
    invalid("a prompt can hold only text, images and links to files")
}
