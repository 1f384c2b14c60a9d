//! The append-only session log, and the conversation that it stands for.
//!
//! All that a model is sent is an [`Entry`] first, and a request is a pure function of the entries from
//! the root to a leaf: see [`Conversation`]. No entry is ever rewritten.

mod blobs;
mod charges;
mod comments;
mod conversation;
mod entry;
mod error;
mod import;
mod log;
mod reader;
mod skim;
mod store;
mod summary;
mod tokens;

pub use charges::{Charge, Charges};
pub use comments::Comments;
pub use conversation::{Conversation, Origin, Typed};
pub use entry::{
    CallRecord, Checkpoint, Compaction, Entry, FORMAT_VERSION, Frame, Leftover, Note, PromptRecord, Record,
    SideCall, Source, Start, Told,
};
pub use error::Error;
pub use import::Transcripts;
pub use log::Log;
pub use nibiru_protocol::{EntryId, HookRun, ResultRecord, Todo, TodoStatus, Trigger};
pub use reader::Reader;
pub use skim::Skim;
pub use store::{SessionPaths, Store, project_key};
pub use summary::Summary;
pub use tokens::{estimate_message, estimate_text, estimate_tool};
