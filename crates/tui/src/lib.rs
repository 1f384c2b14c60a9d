//! nibiru's terminal interface. It is a client of the session protocol: it sends requests and draws the view.
//! `docs/reference/terminal.md` describes it as users see it.

mod app;
mod clipboard;
mod commands;
pub mod complete;
pub mod editor;
mod format;
mod keys;
pub mod markdown;
mod screen;
mod screens;
mod status_line;
mod terminal;
pub mod text;
mod transcript;
mod ui;
mod view;

use std::io;
use std::time::Instant;

use nibiru_host::Env;
use nibiru_protocol::Client;
pub use terminal::reset_sequence;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Sent as soon as the session has started.
    pub prompt: Option<String>,
    /// Some of the prompt came from a pipe, so `!`, `/` and `@` mean nothing in it.
    pub is_piped: bool,
    /// Begin with the list of sessions to resume.
    pub pick_session: bool,
    /// For screen readers: words in place of colour, marks and motion.
    pub plain: bool,
    /// The session runs elsewhere, so leaving only detaches from it.
    pub is_attached: bool,
    /// Show the dashboard alone, and start no session.
    pub is_dashboard: bool,
    /// The session can go on without this terminal.
    pub can_detach: bool,
}

/// Why the terminal has left a session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Exit {
    /// With the exit code, which is 128 plus its number after a signal.
    Ended(u8),
    /// The session goes on.
    Detached,
    /// The session goes on, and the user wants to see the job with this id.
    Attach(String),
}

/// Shows a session on the terminal that is standard output, until the user leaves.
/// An error means that no session could start, or that the
/// terminal failed; either way the terminal has been restored.
pub async fn run(client: Client, env: Env, options: Options) -> io::Result<Exit> {
    app::App::new(client, env, options).await?.run().await
}

/// Without a deadline it waits for ever, and sets no timer.
async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}
