//! Some pages of a PDF: as a document for a model that reads them, else as text.

use std::io;
use std::sync::mpsc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use lopdf::{Document, LoadOptions, Object, ObjectId, dictionary};
use nibiru_model::{Content, Media};
use nibiru_protocol::words::counted;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::pdf_text::MAX_STREAM_BYTES;
use super::{Request, pdf_text};
use crate::Output;
use crate::files::clipped;

/// How many pages come when the call names none.
const DEFAULT_PAGES: usize = 10;
const MAX_PAGES: usize = 20;
/// A larger document is sent as text, because it stays in every later request.
const MAX_SENT_BYTES: usize = 10 << 20;
const MAX_TIME: Duration = Duration::from_secs(30);
const CANCEL_POLL: Duration = Duration::from_millis(20);
const MAX_TREE_DEPTH: usize = 64;
/// The parser recurses.
const STACK_BYTES: usize = 64 << 20;

struct Excerpt {
    /// Page numbers, from 1.
    pages: Vec<usize>,
    total: usize,
    body: Body,
}

enum Body {
    Document(Vec<u8>),
    Text(String),
}

pub(super) fn read(request: &Request, bytes: Vec<u8>, pages: Option<&str>) -> io::Result<Output> {
    let (size, room, as_document) = (bytes.len(), request.room, request.context.reads_pdfs);
    let wanted = pages.map(str::trim).filter(|pages| !pages.is_empty()).map(str::to_owned);
    let work = move || Excerpt::of(bytes, wanted.as_deref(), as_document, room);
    let Excerpt { pages, total, body } = isolated(work, &request.context.cancel).map_err(io::Error::other)?;

    let path = request.path.to_string_lossy();
    let (mut content, structured) = match body {
        Body::Document(bytes) => {
            let media = Media { media_type: "application/pdf".into(), data: BASE64_STANDARD.encode(bytes) };
            let file = json!({"filePath": path, "base64": media.data, "originalSize": size});
            (vec![Content::Document(media)], json!({"type": "pdf", "file": file}))
        }
        Body::Text(text) => {
            let lines = text.lines().count();
            let file = json!({"filePath": path, "content": text, "numLines": lines, "startLine": 1, "totalLines": lines});
            (vec![Content::text(text)], json!({"type": "text", "file": file}))
        }
    };
    if pages.len() < total {
        let shown = pages.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        content.push(Content::text(format!("[Pages {shown} of {total}. Ask for others with `pages`.]")));
    }
    let summary = format!("{} of {}", pages.len(), counted(total, "page"));
    Ok(Output { content, structured, summary, ..Output::default() })
}

/// Runs the parser on a thread of its own, which can be left behind if a damaged file makes it panic or spin.
fn isolated<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
    cancel: &CancellationToken,
) -> Result<T, String> {
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(move || drop(sender.send(work()))).map_err(|error| error.to_string())?;
    let deadline = Instant::now() + MAX_TIME;
    loop {
        return match receiver.recv_timeout(CANCEL_POLL) {
            Ok(result) => result,
            Err(RecvTimeoutError::Disconnected) => Err("it is a damaged PDF".into()),
            Err(_) if cancel.is_cancelled() => Err("the call was cancelled".into()),
            Err(_) if Instant::now() > deadline => Err(format!("parsing it took over {MAX_TIME:?}")),
            Err(_) => continue,
        };
    }
}

impl Excerpt {
    fn of(bytes: Vec<u8>, wanted: Option<&str>, as_document: bool, room: usize) -> Result<Self, String> {
        let options = LoadOptions::with_max_decompressed_size(MAX_STREAM_BYTES);
        let mut document = Document::load_mem_with_options(&bytes, options)
            .map_err(|error| format!("it is not a valid PDF ({error})"))?;
        if document.is_encrypted() {
            return Err("it is protected by a password".into());
        }
        let ids: Vec<_> = document.page_iter().collect();
        let total = ids.len();
        let mut pages = match wanted {
            _ if total == 0 => return Err("it is a PDF without pages".into()),
            Some(wanted) => parse_pages(wanted, total)?,
            None => (1..=total.min(DEFAULT_PAGES)).collect(),
        };
        let chosen: Vec<_> = pages.iter().map(|page| ids[page - 1]).collect();

        if as_document {
            let is_sound = !document.was_encrypted() && document.xref_recovery.is_none();
            let sent = if is_sound && pages.len() == total {
                Some(bytes)
            } else {
                keep_only(&mut document, &chosen)
            };
            if let Some(sent) = sent.filter(|sent| sent.len() <= MAX_SENT_BYTES) {
                return Ok(Self { pages, total, body: Body::Document(sent) });
            }
        }
        let mut text = String::new();
        for (index, &id) in chosen.iter().enumerate() {
            let found = pdf_text::of_page(&document, id);
            let found =
                if found.is_empty() { "[No text: this page may be a scan or a drawing.]" } else { &found };
            let page = format!("<page number=\"{}\">\n{found}\n</page>\n", pages[index]);
            if text.len() + page.len() > room && index > 0 {
                pages.truncate(index);
                break;
            }
            text += &clipped(&page, room);
        }
        Ok(Self { pages, total, body: Body::Text(text) })
    }
}

/// Accepts "3", "2-6", "7-" and lists of those.
fn parse_pages(wanted: &str, total: usize) -> Result<Vec<usize>, String> {
    let range = |part: &str| {
        let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
        let first: usize = first.trim().parse().ok()?;
        let last = if last.trim().is_empty() { total } else { last.trim().parse::<usize>().ok()?.min(total) };
        (1..=last).contains(&first).then(|| (first..=last).take(MAX_PAGES + 1))
    };
    let ranges: Option<Vec<_>> = wanted.split(',').map(range).collect();
    let ranges = ranges.ok_or_else(|| format!("`pages` must be like \"3\" or \"2-6\", within 1-{total}"))?;
    let mut pages: Vec<_> = ranges.into_iter().flatten().collect();
    pages.sort_unstable();
    pages.dedup();
    if pages.len() > MAX_PAGES {
        return Err(format!("`pages` may name at most {MAX_PAGES} of its {total} pages in one call"));
    }
    Ok(pages)
}

/// Gives the document a new page tree with only `pages`, drops all that they do not use, and saves it.
fn keep_only(document: &mut Document, pages: &[ObjectId]) -> Option<Vec<u8>> {
    let others: Vec<_> = document.page_iter().filter(|id| !pages.contains(id)).collect();
    let tree = document.new_object_id();
    for &id in pages {
        let mut page = document.get_dictionary(id).ok()?.clone();
        for key in ["Resources", "MediaBox", "CropBox", "Rotate"] {
            if let Some(value) = inherited(document, id, key) {
                page.set(key, value.clone());
            }
        }
        page.set("Parent", tree);
        document.set_object(id, page);
    }
    // Links would otherwise keep the pages that they lead to.
    for id in others {
        document.set_object(id, Object::Null);
    }
    let kids: Vec<_> = pages.iter().copied().map(Object::Reference).collect();
    document.set_object(tree, dictionary! {"Type" => "Pages", "Count" => pages.len() as i64, "Kids" => kids});
    let catalog = document.add_object(dictionary! {"Type" => "Catalog", "Pages" => tree});
    document.trailer = dictionary! {"Root" => catalog};
    document.prune_objects();
    let mut bytes = Vec::new();
    document.save_to(&mut bytes).ok()?;
    Some(bytes)
}

/// A page's own value for `key`, or that of its nearest ancestor with one.
pub(super) fn inherited<'a>(document: &'a Document, page: ObjectId, key: &str) -> Option<&'a Object> {
    let parent = |node: &&'a lopdf::Dictionary| node.get_deref(b"Parent", document).ok()?.as_dict().ok();
    let ancestors = std::iter::successors(document.get_dictionary(page).ok(), parent);
    ancestors.take(MAX_TREE_DEPTH).find_map(|node| node.get(key.as_bytes()).ok())
}
