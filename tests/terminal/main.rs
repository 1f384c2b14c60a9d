//! The real binary on a pseudo-terminal, judged by an emulator's screen and scrollback.

#![allow(clippy::unwrap_used)]

mod asking;
mod commands;
mod disk;
mod drawing;
mod fleet;
mod hooks;
mod job;
mod meanwhile;
mod plugins;
mod process;
mod programs;
mod pty;
mod review;
mod screens;
mod sign_in;
mod start;
mod step;
mod subagents;
mod truth;
mod typing;
mod worktrees;

use nibiru_testkit::{Server, Step, Workspace};
use pty::Pty;

/// A project whose model plays `steps`.
fn scene(steps: impl IntoIterator<Item = Step>) -> (Server, Workspace) {
    let server = Server::play(steps);
    let workspace = Workspace::new().with_server(&server).with("TERM", "xterm-256color");
    (server, workspace)
}

/// nibiru at its prompt in a trusted folder, asking before it edits or runs anything.
fn open(workspace: &Workspace) -> Pty {
    open_with(workspace, &[])
}

fn open_with(workspace: &Workspace, arguments: &[&str]) -> Pty {
    let mut pty = Pty::start(workspace, &[&["--trust", "--permission-mode", "default"], arguments].concat());
    pty.wait("% context");
    pty
}
