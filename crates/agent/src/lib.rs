//! The agent loop, its gate and its context.
//!
//! [`start`] opens a [`Session`], which takes [`Command`]s and gives [`Event`]s. To embed an agent,
//! fill in a [`Setup`], with any tools of your own (see [`tool`]). Send a [`Command::Prompt`], and read events
//! up to [`Event::TurnEnded`]. Then send [`Command::Close`], and read on until the events end.
//! `examples/embed.rs` in the repository does just that.
//!
//! The loop itself is in `turn/mod.rs`, and the path that every action takes is in `gate/`.

mod access;
mod agent;
mod api;
mod asides;
mod asker;
mod assignment;
mod attachments;
mod base;
mod blocking;
mod branch;
mod buffers;
mod built_in;
mod children;
mod choice;
mod code;
mod context;
mod costs;
mod deferred;
mod driver;
mod events;
mod folder_list;
mod gate;
mod git_query;
mod goal;
mod guards;
mod history;
mod hook_trial;
mod hooks;
mod inbox;
mod journal;
mod ledger;
mod loaded;
mod loops;
mod mcp;
mod models;
mod network;
mod no_model;
mod open_log;
mod own_command;
mod owner;
mod pace;
mod path_set;
mod permissions;
mod permit;
mod plan_file;
mod profile;
mod prompts;
mod proposal;
mod queries;
mod reload;
mod rewind;
mod role;
mod sandbox;
mod sandbox_limits;
mod scan;
mod secrets;
mod serve;
mod session_config;
mod shared;
mod side;
mod skills;
mod snapshots;
mod start;
mod start_error;
mod step;
mod subagent;
mod tasks;
mod test_command;
mod tested;
#[cfg(test)]
mod tests;
mod text;
mod tool_names;
mod toolbox;
mod tools;
mod trial_checkout;
mod turn;
mod workplace;
mod worktree;

pub use api::*;
pub use start::{Session, start};
pub use start_error::StartError;
// These serve nibiru's own server and commands, and are no part of the library's interface.
#[doc(hidden)]
pub use {
    built_in::{BUILT_IN_AGENTS, BUILT_IN_SKILLS},
    hook_trial::try_hooks,
    mcp::mcp_status,
    models::models,
    permissions::{policy_setup, scope_of},
    profile::{EditFormat, Profile},
    prompts::{PromptFile, Prompts},
    rewind::{FileRewind, RewindTarget, Standing, Timeline, finish_interrupted_rewind},
    sandbox::probe_sandbox,
    secrets::{key_variables, known_secrets},
    serve::serve_tools,
    snapshots::{open_for_session, open_snapshots},
    start::first_model,
};

#[doc(hidden)]
pub use trial_checkout::check_commit;

/// The text with the keys of this set-up masked.
#[doc(hidden)]
pub fn without_secrets(setup: &Setup, text: &str) -> String {
    loaded::Loaded::new(setup, None).without_keys(text).into_owned()
}

#[doc(hidden)]
pub use history::of as history_of;
