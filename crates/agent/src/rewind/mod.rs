//! Going back: checkpoints around each call that can write, and the rewinds that they allow.
//!
//! Files have one history, whatever branches the conversation has. So all checkpoints go to the main log, a
//! subagent's too, and going back to a prompt undoes all that was logged after it.

mod checkpoints;
mod commands;
mod preview;
mod restore;
mod timeline;

pub(crate) use checkpoints::{Call, Checkpoints, OpenCheckpoint};
pub(crate) use commands::Rewinder;
pub use restore::{FileRewind, RewindTarget, finish_interrupted_rewind};
pub use timeline::{Standing, Timeline};
