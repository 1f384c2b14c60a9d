//! Processes on Linux and macOS: sessions, signals and the process table.

mod child;
mod daemons;
mod detach;
mod exit;
mod pipe;
mod pty;
mod spawn;
mod table;
mod tree;

use std::ffi::OsString;
use std::path::PathBuf;

pub use child::Child;
#[cfg(target_os = "linux")]
pub(crate) use child::ReportedExit;
pub use daemons::spare_daemons;
pub use detach::{Foreground, spawn_detached};
pub(super) use pipe::receiver;
pub use pipe::{Pipe, Receiver, Sender, sender};
pub use pty::Pty;
#[cfg(target_os = "linux")]
pub(crate) use pty::take_terminal;
pub use tree::end_all;

use super::{Program, find_program, null};
use crate::Env;

/// One of a child's streams.
pub type Handle = std::os::fd::OwnedFd;

pub(super) const NULL: &str = "/dev/null";
pub(super) const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub(super) fn as_program(file: PathBuf) -> Option<PathBuf> {
    file.metadata()
        .is_ok_and(|about| about.is_file() && crate::platform::mode(&about) & 0o111 != 0)
        .then_some(file)
}

pub(super) fn shell_argv(text: &str, _: &Env) -> Vec<OsString> {
    ["/bin/sh", "-c", text].map(OsString::from).into()
}

pub fn bash(env: &Env) -> Option<PathBuf> {
    find_program("bash", env).or_else(|| as_program("/bin/bash".into()))
}

pub fn powershell(env: &Env) -> Option<PathBuf> {
    find_program("pwsh", env)
}
