//! The tools that read, change and search files.

mod blocking;
mod edit;
mod guesses;
mod image;
mod notebook;
mod notebook_edit;
pub mod patch;
mod path;
mod read;
mod rewrite;
mod search;
mod seen;
mod splice;
mod unsaved;
mod write;

use std::sync::Arc;

pub use self::image::image_content;
use blocking::Blocking;
use rewrite::Rewriter;
pub use seen::SeenFiles;
pub use unsaved::Unsaved;

use crate::Tool;

/// Read, Write, Edit, NotebookEdit, Glob and Grep, for one conversation.
pub fn tools(seen: Arc<SeenFiles>) -> Vec<Arc<dyn Tool>> {
    vec![
        Blocking::tool(read::Read(seen.clone())),
        Rewriter::<write::Write>::tool(seen.clone()),
        Rewriter::<edit::Edit>::tool(seen.clone()),
        Rewriter::<notebook_edit::NotebookEdit>::tool(seen),
        Blocking::tool(search::Glob),
        Blocking::tool(search::Grep),
    ]
}

/// The start of `text`, marked as cut if it is over `limit` bytes.
pub(crate) fn clipped(text: &str, limit: usize) -> String {
    match text.floor_char_boundary(limit) {
        end if end == text.len() => text.to_owned(),
        end => format!("{}… [cut]", &text[..end]),
    }
}

/// Lines as Read shows them, where `first` is the number of the first.
fn numbered<'a>(lines: impl IntoIterator<Item = &'a str>, first: usize) -> String {
    let lines: Vec<_> =
        lines.into_iter().zip(first..).map(|(line, number)| format!("{number}\t{line}")).collect();
    lines.join("\n")
}
