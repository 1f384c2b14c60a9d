//! A shell that is started while the model thinks, since starting one is a third of a short step.
//!
//! It serves one unconfined command, and only if a new one would be started the same way in the same folder.

use std::ffi::OsString;
use std::io::{self, PipeWriter, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nibiru_host::platform::{self, FileId};
use nibiru_host::{Env, Expiring, lock};

use super::process::Process;

/// The request goes out first.
const DELAY: Duration = Duration::from_millis(1);
const LIFETIME: Duration = Duration::from_secs(30);
/// A shell reads a pipe byte by byte, so a longer input is faster from a file. This much also fits any pipe.
const MAX_INPUT_BYTES: usize = 2000;

/// Clones share the one shell.
#[derive(Clone, Default)]
pub(super) struct Standby {
    waiting: Expiring<Waiting>,
    /// That of the last command, which is the best guess for the next.
    wanted: Arc<Mutex<Option<Start>>>,
}

/// How a shell is started.
#[derive(PartialEq)]
pub(super) struct Start {
    pub argv: Vec<OsString>,
    pub cwd: PathBuf,
    pub env: Env,
}

struct Waiting {
    start: Start,
    /// Another folder may take the name meanwhile.
    folder: FileId,
    input: PipeWriter,
    process: Process,
}

impl Standby {
    /// Gives `input` to the waiting shell, if there is one that will do.
    pub(super) fn engage(&self, start: Start, input: &str) -> Option<Process> {
        let waiting = self.waiting.take().and_then(|waiting| waiting.serve(&start, input));
        // On Windows a process keeps its folder from being removed. bash runs the file in BASH_ENV as it starts.
        *lock(&self.wanted) = (!platform::IS_WINDOWS && start.env.get("BASH_ENV").is_none()).then_some(start);
        waiting
    }

    pub(super) fn prepare(&self) {
        let Some(start) = lock(&self.wanted).take() else { return };
        let place = self.waiting.clone();
        tokio::spawn(async move {
            tokio::time::sleep(DELAY).await;
            // Without it, the next command starts a shell of its own.
            if let Ok(waiting) = Waiting::spawn(start) {
                place.keep(waiting, LIFETIME, Waiting::dismiss);
            }
        });
    }
}

impl Waiting {
    fn spawn(start: Start) -> io::Result<Self> {
        let (folder, (stdin, input)) = (platform::stat(&start.cwd)?.id, io::pipe()?);
        let process = Process::spawn(&start.argv, &start.cwd, &start.env, stdin.into(), None, false)?;
        Ok(Self { start, folder, input, process })
    }

    fn serve(mut self, start: &Start, input: &str) -> Option<Process> {
        let fits = self.start == *start
            && input.len() <= MAX_INPUT_BYTES
            && platform::stat(&start.cwd).is_ok_and(|now| now.id == self.folder);
        if fits && self.input.write_all(input.as_bytes()).is_ok() {
            return Some(self.process);
        }
        self.dismiss();
        None
    }

    /// The end of its input makes it exit, which costs less than killing it.
    fn dismiss(mut self) {
        drop(self.input);
        tokio::spawn(async move { self.process.child.wait().await });
    }
}
