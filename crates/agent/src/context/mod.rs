//! What the model has in its context: what goes in, and what happens when it is full.

mod briefing;
mod compaction;
mod environment;
mod frame;
mod git;
pub(crate) mod images;
mod instructions;
mod listings;
mod report;
mod summary;
mod text;
mod typed;

pub(crate) use briefing::Briefing;
pub(crate) use git::status_ahead;
pub(crate) use listings::purpose;
pub(crate) use text::{as_reminder, bytes_in, clip, defuse};
