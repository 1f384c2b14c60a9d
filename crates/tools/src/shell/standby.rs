//! A shell that has been started ahead of its command, since starting one is a third of a short step.
//!
//! It serves one unconfined command, and only if a new one would be started the same way in the same folder.

use std::ffi::OsString;
use std::io::{self, PipeWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use nibiru_host::platform::{self, FileId};
use nibiru_host::{Env, Expiring};

use super::process::Process;

const LIFETIME: Duration = Duration::from_secs(30);
/// A shell reads a pipe byte by byte, so a longer input is faster from a file. This much also fits any pipe.
const MAX_INPUT_BYTES: usize = 2000;

/// Clones share the one shell.
#[derive(Clone, Default)]
pub(super) struct Standby(Expiring<Waiting>);

/// How a shell is started.
#[derive(PartialEq)]
pub(super) struct Start {
    argv: Vec<OsString>,
    cwd: PathBuf,
    folder: FileId,
    env: Env,
}

struct Waiting {
    start: Start,
    input: PipeWriter,
    process: Process,
}

impl Start {
    /// `None` where it matters when the shell starts.
    pub(super) fn of(argv: &[OsString], cwd: PathBuf, env: &Env) -> Option<Self> {
        // On Windows a process keeps its folder from being removed. bash runs the file in BASH_ENV as it starts.
        let folder =
            platform::stat(&cwd).ok().filter(|_| !platform::IS_WINDOWS && env.get("BASH_ENV").is_none())?.id;
        Some(Self { argv: argv.to_vec(), cwd, folder, env: env.clone() })
    }
}

impl Standby {
    /// Gives `input` to the waiting shell, if that one will do.
    pub(super) fn engage(&self, start: &Start, input: &str) -> Option<Process> {
        let mut waiting = self.0.take()?;
        let fits = waiting.start == *start && input.len() <= MAX_INPUT_BYTES;
        if fits && waiting.input.write_all(input.as_bytes()).is_ok() {
            return Some(waiting.process);
        }
        waiting.dismiss();
        None
    }

    pub(super) fn prepare(&self, start: Start) -> io::Result<()> {
        let (stdin, input) = io::pipe()?;
        let process = Process::spawn(&start.argv, &start.cwd, &start.env, stdin.into(), None, false)?;
        self.0.keep(Waiting { start, input, process }, LIFETIME, Waiting::dismiss);
        Ok(())
    }
}

impl Waiting {
    /// The end of its input makes it exit, which costs less than killing it.
    fn dismiss(mut self) {
        drop(self.input);
        tokio::spawn(async move { self.process.child.wait().await });
    }
}
