//! The little that nibiru needs to know of Markdown: what is code, a comment or a mention.

use std::ops::Range;
use std::path::Path;

use nibiru_protocol::words::is_cjk_punctuation;
use nibiru_protocol::words::{is_cjk, is_cjk_stop};
use pulldown_cmark::{Event, Parser, Tag};

use crate::{Problem, disk};

pub(crate) const MAX_MARKDOWN_BYTES: u64 = 4 * 1024 * 1024;

/// A file's text with plain line ends and no NULs, which PowerShell's `>>` puts between the letters that it
/// appends. `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<String>, Problem> {
    let is_data = |c: char| c.is_ascii_control() && c != '\0' && !c.is_whitespace();
    match disk::read(path, MAX_MARKDOWN_BYTES)? {
        Some(text) if text.contains('\0') && text.contains(is_data) => {
            Err(Problem::new(path, "is not text; save it as UTF-8"))
        }
        text => Ok(text.map(|text| nibiru_host::file::with_plain_line_ends(text.replace('\0', "")))),
    }
}

/// Removes the `<!-- -->` comments that stand as blocks. Those in code or inside a paragraph stay.
pub(crate) fn without_comments(text: &str) -> String {
    if !text.contains("<!--") {
        return text.to_owned();
    }
    let (mut kept, mut done) = (String::new(), 0);
    for (event, range) in Parser::new(text).into_offset_iter() {
        let block = &text[range.clone()];
        let is_comment = event == Event::Start(Tag::HtmlBlock) && block.trim_start().starts_with("<!--");
        if let Some(end) = block.find("-->").filter(|_| is_comment) {
            kept.push_str(&text[done..range.start]);
            done = range.start + end + "-->".len();
        }
    }
    kept + &text[done..]
}

/// What follows each `@` that starts a word outside code, less the punctuation of the sentence around it.
pub(crate) fn mentions(text: &str) -> Vec<String> {
    let starts_word = |at: &usize| {
        let before = text[..*at].trim_end_matches(['(', '*', '_']);
        before.chars().next_back().is_none_or(|c| c.is_whitespace() || is_cjk(c))
    };
    let mut starts: Vec<usize> = text.match_indices('@').map(|(at, _)| at).filter(starts_word).collect();
    if !starts.is_empty() {
        let code = code_ranges(text);
        let in_code =
            |at: &usize| code.get(code.partition_point(|it| it.end <= *at)).is_some_and(|it| it.contains(at));
        starts.retain(|at| !in_code(at));
    }
    starts.into_iter().map(|at| mention(&text[at + 1..])).filter(|path| !path.is_empty()).collect()
}

fn mention(text: &str) -> String {
    const MAX_PATH_CHARS: usize = 4096;
    if let Some((quoted, _)) = text.strip_prefix('"').and_then(|rest| rest.split_once(['"', '\n'])) {
        return quoted.to_owned();
    }
    let mut path = String::new();
    let mut chars = text.chars().take(MAX_PATH_CHARS).peekable();
    while let Some(c) = chars.next_if(|c| !c.is_whitespace() && !is_cjk_stop(*c)) {
        path.push(chars.next_if(|next| c == '\\' && *next == ' ').unwrap_or(c));
    }
    path.trim_end_matches(is_cjk_punctuation)
        .trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '*', '"', '\''])
        .to_owned()
}

fn code_ranges(text: &str) -> Vec<Range<usize>> {
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    Parser::new(text).into_offset_iter().filter(|(event, _)| is_code(event)).map(|(_, range)| range).collect()
}

/// The first paragraph on one line, without a heading's marks.
pub(crate) fn first_paragraph(text: &str) -> String {
    let mut lines = text.lines().map(str::trim).skip_while(|line| line.is_empty()).peekable();
    if let Some(heading) = lines.next_if(|line| line.starts_with('#')) {
        return heading.trim_start_matches('#').trim().to_owned();
    }
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
}
