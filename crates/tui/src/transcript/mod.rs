//! Draws a conversation of the view. A subagent has one of its own.

mod activity;
mod block;
mod call;
mod layout;

use nibiru_protocol::{Folders, Transcript};

pub(crate) use activity::checklist;
pub(crate) use block::{Detail, Drawing, Tone, json_lines, note};
pub(crate) use call::change_counts;
pub(crate) use layout::Printer;

/// A transcript, with all that it takes to draw it.
#[derive(Clone, Copy)]
pub(crate) struct Chat<'a> {
    pub(crate) transcript: &'a Transcript,
    pub(crate) folders: &'a Folders,
    /// What each [`Piece::Local`](nibiru_protocol::Piece::Local) stands for.
    pub(crate) drawings: &'a [Drawing],
    /// For its subagents.
    pub(crate) session: &'a nibiru_protocol::View,
}
