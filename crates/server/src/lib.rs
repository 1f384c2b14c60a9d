//! A session as a server. Every front end is one of its clients, and knows only [`nibiru_protocol`].
//!
//! One task owns the agent, the view and the open questions. `hub.rs` is its loop.

mod checkpoint;
mod clients;
mod commands;
mod completion;
mod conversation;
mod dispatch;
mod elsewhere;
pub mod fleet;
mod hub;
mod menus;
mod outbox;
mod questions;
mod requests;
mod review;
mod translate;
mod workspace;

use nibiru_agent::Setup;
use nibiru_protocol::{Capabilities, Client};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::hub::{Hub, Inbound};

/// The session closes once this and every client has been dropped.
#[derive(Clone)]
pub struct Server {
    hub: UnboundedSender<Inbound>,
}

#[derive(Debug, Clone, Default)]
pub struct ServerOptions {
    /// The view holds the whole conversation, for clients that draw it.
    pub keeps_transcript: bool,
    /// `/clear` keeps the session's id, which an editor or a script holds on to. What was said stays as a branch.
    pub clear_keeps_id: bool,
    /// The command-line options of the background sessions that its clients start.
    pub job_arguments: Vec<String>,
}

impl Server {
    /// Needs a tokio runtime. No agent runs until a client sends [`Start`](nibiru_protocol::request::Start).
    pub fn new(setup: Setup, options: ServerOptions) -> Self {
        let (hub, inbound) = unbounded_channel();
        tokio::spawn(Hub::new(setup, options).run(inbound));
        Self { hub }
    }

    /// A client of a server that has ended gets no message.
    pub fn attach(&self, capabilities: Capabilities) -> Client {
        outbox::connect(capabilities, self.hub.clone())
    }
}
