//! Processes on Windows: job objects, and a thread for each pipe.
#![allow(unsafe_code)]

mod child;
mod detach;
mod job;
mod pipe;
mod pty;

use std::ffi::OsString;
use std::path::PathBuf;

pub use child::Child;
pub use detach::{Foreground, spawn_detached};
pub use job::end_all;
pub(super) use pipe::receiver;
pub use pipe::{Pipe, Receiver, Sender, sender};
pub use pty::Pty;

use super::{Program, find_program};
use crate::Env;

/// One of a child's streams.
pub type Handle = std::os::windows::io::OwnedHandle;

pub(super) const NULL: &str = "NUL";
pub(super) const USUAL_PATH: &str = r"C:\Windows\System32";
/// What can be started without a shell, in the order of `PATHEXT`.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// npm puts a shell script with no extension beside `npx.cmd`, so only these count.
pub(super) fn as_program(file: PathBuf) -> Option<PathBuf> {
    let has_one =
        file.extension().is_some_and(|own| EXTENSIONS.iter().any(|it| own.eq_ignore_ascii_case(it)));
    let extended = EXTENSIONS.iter().map(|extension| file.with_added_extension(extension));
    has_one.then(|| file.clone()).into_iter().chain(extended).find(|file| file.is_file())
}

/// Git Bash where it is installed, and otherwise PowerShell.
pub(super) fn shell_argv(text: &str, env: &Env) -> Vec<OsString> {
    match bash(env) {
        Some(bash) => vec![bash.into(), "-c".into(), text.into()],
        None => super::powershell_argv(text, env),
    }
}

/// Git Bash. A `bash.exe` on the `PATH` may be the launcher of WSL, whose files are other ones.
pub fn bash(env: &Env) -> Option<PathBuf> {
    let installed = ["ProgramFiles", "ProgramFiles(x86)"]
        .into_iter()
        .filter_map(|name| Some(env.path(name)?.join("Git")));
    let git = find_program("git", env);
    let around_git = git.iter().flat_map(|git| git.ancestors().skip(2).take(2).map(PathBuf::from));
    let found = installed.chain(around_git).map(|folder| folder.join(r"bin\bash.exe"));
    env.path("CLAUDE_CODE_GIT_BASH_PATH").into_iter().chain(found).find(|bash| bash.is_file())
}

/// Version 7, or else the 5.1 that Windows comes with.
pub fn powershell(env: &Env) -> Option<PathBuf> {
    find_program("pwsh", env).or_else(|| find_program("powershell", env))
}

/// Nothing leaves a job, so no server outlives nibiru here.
pub fn spare_daemons() -> Vec<(u32, String)> {
    Vec::new()
}
