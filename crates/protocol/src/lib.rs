//! What a session and its clients say to each other, as plain data, and the view that every client draws.
//!
//! A [`Client`] sends [`Request`]s and gets [`Message`]s: first a snapshot of the [`View`], and then numbered
//! updates, which [`View::apply`] folds into it. So a client that attaches late sees what an early one sees.
//! The crates above this one take their plain types from here too. It does no input or output.

pub mod advice;
mod client;
mod command;
mod consent;
mod consent_json;
mod event;
mod fleet;
pub mod fuzzy;
mod hook_event;
mod listing;
mod mcp;
pub mod mention;
mod message;
mod mode;
mod model;
mod preferences;
mod question;
mod record;
mod reply;
mod report;
pub mod request;
mod review;
mod slash;
mod status;
pub mod styled;
mod tool_kind;
mod transcript;
mod turn;
mod verdict;
mod view;
pub mod words;

pub use client::*;
pub use command::*;
pub use consent::*;
pub use event::*;
pub use fleet::*;
pub use hook_event::*;
pub use listing::*;
pub use mcp::*;
pub use message::*;
pub use mode::*;
pub use model::*;
pub use nibiru_host::file::{ChangeKind, FileChange, Hunk};
pub use nibiru_host::worktree::{Work, Worktree};
pub use preferences::*;
pub use question::*;
pub use record::*;
pub use reply::*;
pub use report::*;
pub use request::{Delivery, Request, Response, TypedRequest};
pub use review::*;
pub use slash::*;
pub use status::*;
pub use tool_kind::*;
pub use transcript::*;
pub use turn::*;
pub use verdict::*;
pub use view::*;
