//! Stdin and stdout, each on a thread of its own, so that a host which is slow with one never stalls the other.

use std::io::{BufRead, BufReader, Read, Write};
use std::{io, thread};

use nibiru_host::stdin::Stdin;
use nibiru_host::stdout::Unbuffered;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::watch;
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

const MAX_QUEUED_BYTES: usize = 1 << 20;

/// Queues lines for as long as the host takes to read them.
pub(super) struct Writer {
    lines: UnboundedSender<String>,
    queued_bytes: watch::Sender<usize>,
    /// Fires once nobody can read stdout any more, or all has been written.
    pub closed: CancellationToken,
}

impl Writer {
    pub(super) fn open() -> Self {
        let ((lines, mut queue), closed) = (unbounded_channel::<String>(), CancellationToken::new());
        let (written, deserted) = (closed.clone().drop_guard(), closed.clone());
        let queued_bytes = watch::Sender::new(0);
        let counted = queued_bytes.clone();
        thread::spawn(move || {
            let _written = written;
            while let Some(line) = queue.blocking_recv()
                && Unbuffered.write_all(line.as_bytes()).is_ok()
            {
                counted.send_modify(|bytes| *bytes -= line.len());
            }
        });
        // A host may die during a long command, when nothing is being written.
        thread::spawn(move || {
            if nibiru_host::stdout::wait_until_deserted() {
                deserted.cancel();
            }
        });
        Self { lines, queued_bytes, closed }
    }

    pub(super) fn send(&self, message: &Value) {
        let line = format!("{message}\n");
        self.queued_bytes.send_modify(|bytes| *bytes += line.len());
        let _ = self.lines.send(line);
    }

    pub(super) async fn has_room(&self) {
        let _ = self.queued_bytes.subscribe().wait_for(|bytes| *bytes < MAX_QUEUED_BYTES).await;
    }

    pub(super) async fn finish(self) {
        drop(self.lines);
        self.closed.cancelled().await;
    }
}
