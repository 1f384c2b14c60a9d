//! The Read tool.

mod cells;
mod pdf;
mod pdf_text;
mod text;

use std::io;
use std::io::Read as _;
use std::path::Path;
use std::sync::Arc;

use nibiru_host::file;
use nibiru_model::Content;
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::blocking::BlockingTool;
use super::image::Picture;
use super::notebook::Notebook;
use super::{SeenFiles, path};
use crate::{Context, Failure, Intent, Output};

/// The largest image, PDF or notebook. Text is read a page at a time, whatever its size.
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
/// How much of a file decides its kind.
const HEAD_BYTES: u64 = 8192;
/// The part of the output limit that is kept for saying where to go on.
const NOTICE_BYTES: usize = 200;

pub(super) struct Read(pub(super) Arc<SeenFiles>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    /// Absolute, or relative to the working directory
    file_path: String,
    /// First line (or notebook cell), from 1
    offset: Option<usize>,
    /// How many lines (or cells)
    limit: Option<usize>,
    /// PDF pages, such as "2-6"; at most 20
    pages: Option<String>,
}

impl BlockingTool for Read {
    const NAME: &str = "Read";
    const KIND: ToolKind = ToolKind::Read;
    const DESCRIPTION: &str = include_str!("../../../prompts/Read.md");
    type Input = Input;

    fn intent(input: &Input, cwd: &Path) -> Result<Intent, Failure> {
        path::intent(&input.file_path, cwd, Effect::Read)
    }

    fn run(&self, input: Input, context: &Context) -> Result<Output, Failure> {
        let path = path::or_lookalike(path::resolve(&input.file_path, &context.cwd)?);
        path::require_visible(&path, context)?;
        let request = Request {
            path: &path,
            first: input.offset.unwrap_or(1).max(1),
            count: input.limit.filter(|&limit| limit > 0).unwrap_or(usize::MAX),
            room: context.output_limit.saturating_sub(NOTICE_BYTES).max(NOTICE_BYTES),
            seen: &self.0,
            context,
        };
        request.read(input.pages.as_deref()).map_err(|error| path::unreadable(&path, &error, context))
    }
}

struct Request<'a> {
    path: &'a Path,
    /// The first line or cell, from 1.
    first: usize,
    count: usize,
    /// How many bytes of text the result may hold.
    room: usize,
    seen: &'a SeenFiles,
    context: &'a Context,
}

impl Request<'_> {
    fn read(&self, pages: Option<&str>) -> io::Result<Output> {
        let mut head = Vec::new();
        file::open(self.path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        let extension = self.path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let whole = || file::read(self.path, MAX_DOCUMENT_BYTES);

        if Picture::is_one(&head) || matches!(&*extension, "png" | "jpg" | "jpeg" | "gif" | "webp") {
            return self.image(&whole()?);
        }
        if head.starts_with(b"%PDF-") || extension == "pdf" {
            return pdf::read(self, whole()?, pages);
        }
        if file::is_binary(&head) {
            return Err(io::Error::other(
                "it is a binary file. Inspect it in Bash, with file, strings or xxd",
            ));
        }
        // A notebook that does not parse, as in a merge conflict, is shown as text so that it can be fixed.
        if extension == "ipynb"
            && let Ok(bytes) = whole()
            && let Ok(notebook) = Notebook::parse(&file::decode(&bytes))
        {
            return Ok(cells::read(self, &bytes, &notebook));
        }
        text::read(self, &head)
    }

    fn image(&self, bytes: &[u8]) -> io::Result<Output> {
        let Picture { media, original_size, sent_size } =
            Picture::from_bytes(bytes).map_err(io::Error::other)?;
        let size = format!("{}×{}", original_size.0, original_size.1);
        if !self.context.sees_images {
            return Err(io::Error::other(format!("it is a {size} image, and this model cannot see images")));
        }
        let structured = json!({"type": "image", "file": {
            "base64": media.data,
            "type": media.media_type,
            "originalSize": bytes.len(),
            "dimensions": {
                "originalWidth": original_size.0,
                "originalHeight": original_size.1,
                "displayWidth": sent_size.0,
                "displayHeight": sent_size.1,
            },
        }});
        let mut content = vec![Content::Image(media)];
        if sent_size != original_size {
            content.push(Content::text(format!("[Scaled from {size} to {}×{}.]", sent_size.0, sent_size.1)));
        }
        Ok(Output { content, structured, summary: format!("{size} image"), ..Output::default() })
    }
}
