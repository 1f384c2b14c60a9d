//! Stdin and stdout, each on a thread of its own, so that a host which is slow with one never stalls the other.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::thread;

use nibiru_host::stdin::Stdin;
use nibiru_host::stdout::Unbuffered;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::stdio::stdout;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use super::input::{Incoming, MAX_LINE_BYTES};

/// Ends with stdin.
pub(super) fn read_lines() -> UnboundedReceiver<Incoming> {
    let (sender, lines) = unbounded_channel();
    thread::spawn(move || -> io::Result<()> {
        let mut reader = BufReader::with_capacity(1 << 16, Stdin);
        for number in 1.. {
            let mut line = Vec::new();
            if reader.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            if line.pop_if(|last| *last == b'\n').is_none() && line.len() > MAX_LINE_BYTES {
                reader.skip_until(b'\n')?;
            }
            if Incoming::parse(&line, number).is_some_and(|incoming| sender.send(incoming).is_err()) {
                break;
            }
        }
        Ok(())
    });
    lines
}

/// Queues lines for as long as the host takes to read them.
pub(super) struct Writer {
    lines: UnboundedSender<String>,
    /// Fires once nobody can read stdout any more, or all has been written.
    pub closed: CancellationToken,
}

impl Writer {
    pub(super) fn open() -> Self {
        let ((lines, mut queue), closed) = (unbounded_channel::<String>(), CancellationToken::new());
        let (written, deserted) = (closed.clone().drop_guard(), closed.clone());
        thread::spawn(move || {
            let _written = written;
            while queue.blocking_recv().is_some_and(|line| Unbuffered.write_all(line.as_bytes()).is_ok()) {}
        });
        // A host may die during a long command, when nothing is being written.
        thread::spawn(move || {
            let mut pipe = [PollFd::from_borrowed_fd(stdout(), PollFlags::empty())];
            while poll(&mut pipe, None) == Err(Errno::INTR) {}
            if pipe[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
                deserted.cancel();
            }
        });
        Self { lines, closed }
    }

    pub(super) fn send(&self, message: &Value) {
        let _ = self.lines.send(format!("{message}\n"));
    }

    pub(super) async fn finish(self) {
        drop(self.lines);
        self.closed.cancelled().await;
    }
}
