//! The agent loop, its gate and its context.
//!
//! [`start`] opens a [`Session`], which takes [`Command`]s and gives [`Event`]s. To embed an agent,
//! fill in a [`Setup`], with any tools of your own (see [`tool`]). Send a [`Command::Prompt`], and read events
//! up to [`Event::TurnEnded`]. Then send [`Command::Close`], and read on until the events end.
//! `examples/embed.rs` in the repository does just that.
//!
//! The loop itself is in `turn.rs`, and the path that every action takes is in `gate/`.

mod agent;
mod ask;
mod checks;
mod children;
mod choice;
mod context;
mod costs;
mod driver;
mod finish;
mod gate;
mod git_query;
mod history;
mod hooks;
mod inbox;
mod intake;
mod journal;
mod ledger;
mod loaded;
mod mcp;
#[doc(hidden)]
pub mod mention;
mod models;
mod no_model;
mod pace;
mod permissions;
mod profile;
mod prompts;
mod protocol;
mod queries;
mod rewind;
mod secrets;
mod shared;
mod side;
mod skills;
mod start;
mod step;
mod stuck;
mod subagent;
mod tally;
mod tasks;
mod tools;
mod turn;
mod workplace;
mod worktree;

use nibiru_host::lock;
pub use protocol::*;
pub use start::{Session, StartError, start};
// These serve nibiru's own front ends, and are no part of the library's interface.
#[doc(hidden)]
pub use {
    gate::probe_sandbox,
    hooks::try_hooks,
    mcp::serve_tools,
    models::{first_model, models},
    permissions::policy_setup,
    profile::{EditFormat, Profile},
    prompts::{PromptFile, Prompts},
    rewind::{
        FileRewind, Restored, RewindTarget, Standing, Timeline, finish_interrupted_rewind, open_snapshots,
    },
    secrets::{key_variables, known_secrets},
    skills::BUILT_IN_SKILLS,
    subagent::BUILT_IN_AGENTS,
};
