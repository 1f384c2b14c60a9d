//! Writes to stdout and stderr off the runtime's thread, so that a reader who stalls holds up no signal.

use std::io::{self, Write};

use nibiru_host::stdout::{Stderr, Unbuffered};
use tokio::task::JoinHandle;

/// One write at a time keeps the two streams in order where they share a terminal or a pipe.
#[derive(Default)]
pub(super) struct Printer(Option<JoinHandle<io::Result<()>>>);

impl Printer {
    pub(super) fn is_busy(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn start(&mut self, stderr: String, stdout: String) {
        if stderr.is_empty() && stdout.is_empty() {
            return;
        }
        self.0 = Some(tokio::task::spawn_blocking(move || {
            // The answer does not depend on anyone reading the warnings.
            let _ = Stderr.write_all(stderr.as_bytes());
            Unbuffered.write_all(stdout.as_bytes())
        }));
    }

    /// Waits for the write that is under way. Safe to cancel.
    pub(super) async fn written(&mut self) -> io::Result<()> {
        let Some(write) = &mut self.0 else { return Ok(()) };
        let outcome = write.await;
        self.0 = None;
        outcome?
    }
}
