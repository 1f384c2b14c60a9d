//! One page of a text file, in bounded memory.

use std::io;
use std::io::{BufRead, BufReader, ErrorKind, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use nibiru_code::Heading;
use nibiru_host::file;
use nibiru_host::file::Encoding;
use nibiru_protocol::words::counted;
use serde_json::json;

use super::Request;
use crate::Output;
use crate::files::blocking::Cancellable;
use crate::files::numbered;
use crate::files::seen::MAX_HASHED_BYTES;

/// A long file's first page gives one part in this many to the outline of the rest.
const OUTLINE_SHARE: usize = 5;
const BUFFER_BYTES: usize = 64 * 1024;

#[derive(Default)]
struct Page {
    /// Whole lines with their ends, unless the only one is cut.
    bytes: Vec<u8>,
    /// How many lines come before it.
    skipped: usize,
    lines: usize,
    end: End,
}

#[derive(Default, PartialEq)]
enum End {
    #[default]
    OfFile,
    OfRange,
    OfRoom,
    InsideLine,
}

pub(super) fn read(request: &Request, head: &[u8]) -> io::Result<Output> {
    let bytes = match request.seen.unsaved.read(request.path, MAX_HASHED_BYTES) {
        Err(error) if error.kind() == ErrorKind::FileTooLarge => return stream(request, head),
        other => other?,
    };
    let text = file::decode(&bytes);
    let mut page = Page::take(text.as_bytes(), request)?;
    let mut rest = String::new();
    if page.end == End::OfRoom && request.first == 1 {
        let headings = nibiru_code::outline(request.path, &text);
        let room = if headings.is_empty() { 0 } else { request.room / OUTLINE_SHARE };
        page = Page::take(text.as_bytes(), &Request { room: request.room - room, ..*request })?;
        rest = outline_after(page.lines, headings, room);
    }
    page.note_seen(Some(&bytes), request);
    let mut output =
        page.show(&String::from_utf8_lossy(&page.bytes), Some(text.lines().count()), &rest, request);
    // In Claude Code's count, a final line end starts one more line.
    output.structured["file"]["totalLines"] = text.split('\n').count().into();
    Ok(output)
}

/// In at most `room` bytes. Inner headings give way first, and then the rest thin out evenly.
fn outline_after(line: usize, mut headings: Vec<Heading>, room: usize) -> String {
    const TITLE: &str = "\n[An outline of the rest:]";
    headings.retain(|heading| heading.line > line);
    let show = |it: &Heading| format!("\n{}\t{}{}", it.line, "  ".repeat(it.depth), it.text);
    let size = |headings: &[Heading]| TITLE.len() + headings.iter().map(|it| show(it).len()).sum::<usize>();
    if size(&headings) > room && headings.iter().filter(|it| it.depth == 0).count() > 1 {
        headings.retain(|heading| heading.depth == 0);
    }
    while size(&headings) > room && !headings.is_empty() {
        headings = headings.into_iter().skip(1).step_by(2).collect();
    }
    if headings.is_empty() {
        String::new()
    } else {
        TITLE.to_owned() + &headings.iter().map(show).collect::<String>()
    }
}

/// Reads no further than the page, so the number of lines stays unknown.
fn stream(request: &Request, head: &[u8]) -> io::Result<Output> {
    let encoding = Some(Encoding::detect(head)).filter(|encoding| encoding.is_utf16());
    // In every other encoding a line ends in the same byte, so only the page needs decoding.
    let reader = DecodeReaderBytesBuilder::new()
        .encoding(encoding.and_then(|encoding| encoding_rs::Encoding::for_label(encoding.name().as_bytes())))
        .build(Cancellable(file::open(request.path)?, &request.context.cancel));
    let page = Page::take(BufReader::with_capacity(BUFFER_BYTES, reader), request)?;
    page.note_seen(None, request);
    Ok(page.show(&file::decode(&page.bytes), None, "", request))
}

impl Page {
    fn take(mut reader: impl BufRead, request: &Request) -> io::Result<Self> {
        let mut page = Self::default();
        while page.skipped + 1 < request.first && reader.skip_until(b'\n')? > 0 {
            page.skipped += 1;
        }
        let mut room = request.room;
        while !reader.fill_buf()?.is_empty() {
            if page.lines == request.count {
                page.end = End::OfRange;
                break;
            }
            let start = page.bytes.len();
            let number_and_tab = (request.first + page.lines).ilog10() as usize + 2;
            room = room.saturating_sub(number_and_tab);
            room -= reader.by_ref().take(room as u64).read_until(b'\n', &mut page.bytes)?;
            let is_whole = page.bytes[start..].ends_with(b"\n") || reader.fill_buf()?.is_empty();
            if !is_whole && page.lines > 0 {
                page.bytes.truncate(start);
                page.end = End::OfRoom;
                break;
            }
            page.lines += 1;
            if !is_whole {
                if let Err(cut) = str::from_utf8(&page.bytes)
                    && cut.error_len().is_none()
                {
                    page.bytes.truncate(cut.valid_up_to());
                }
                page.end = End::InsideLine;
                break;
            }
        }
        Ok(page)
    }

    fn note_seen(&self, file: Option<&[u8]>, request: &Request) {
        let first = self.skipped + 1;
        let whole_lines = self.lines - usize::from(self.end == End::InsideLine);
        request.seen.saw_lines(request.path, file, first..first + whole_lines, self.end == End::OfFile);
    }

    fn show(&self, text: &str, total: Option<usize>, outline: &str, request: &Request) -> Output {
        let (first, last) = (request.first, self.skipped + self.lines);
        let of_total = total.map(|total| format!(" of {total}")).unwrap_or_default();
        let notice = match self.end {
            End::OfFile if last == 0 => "[The file is empty.]".into(),
            End::OfFile if self.lines == 0 => format!("[The file has only {}.]", counted(last, "line")),
            End::OfFile => String::new(),
            End::OfRange | End::OfRoom => {
                format!("\n[Lines {first}-{last}{of_total}. Go on with offset {}.]", last + 1)
            }
            End::InsideLine => {
                format!("\n[Line {first}{of_total} is cut here. Use Grep or Bash for the rest of it.]")
            }
        };
        let text = text.replace("\r\n", "\n");
        let content = text.strip_suffix('\n').filter(|_| self.end != End::OfFile).unwrap_or(&text);
        let mut structured = json!({"type": "text", "file": {
            "filePath": request.path.to_string_lossy(),
            "content": content,
            "numLines": if self.lines == 0 { 0 } else { content.split('\n').count() },
            "startLine": first,
        }});
        if matches!(self.end, End::OfRoom | End::InsideLine) {
            structured["file"]["truncatedByTokenCap"] = true.into();
        }
        let summary = match self.lines {
            1.. if first > 1 || self.end != End::OfFile => format!("lines {first}-{last}{of_total}"),
            lines => counted(lines, "line"),
        };
        Output::text(numbered(text.lines(), first) + &notice + outline, structured).summarised(summary)
    }
}
