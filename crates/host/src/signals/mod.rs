//! The signals that this process listens for.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io;
use std::task::Poll;

#[cfg(windows)]
pub(crate) use system::{END, raise};

/// The numbers are the same on every Unix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    HangUp = 1,
    Interrupt = 2,
    Quit = 3,
    BrokenPipe = 13,
    Terminate = 15,
    Resize,
    Continue,
}

/// After a signal, a start that takes longer is given up.
const START_PATIENCE: std::time::Duration = std::time::Duration::from_secs(1);

pub struct Signals {
    listeners: Vec<(Signal, system::Listener)>,
    /// It came during a start, and is still to be given.
    early: Option<Signal>,
}

impl Signal {
    /// As a shell reports a process that it has ended.
    pub fn exit_code(self) -> i32 {
        128 + self as i32
    }
}

impl Signals {
    /// Of several that have come, the first in `wanted` is given first.
    pub fn listen(wanted: &[Signal]) -> io::Result<Self> {
        let listeners =
            wanted.iter().map(|signal| Ok((*signal, system::listen(*signal)?))).collect::<io::Result<_>>()?;
        Ok(Self { listeners, early: None })
    }

    /// Those that end a run which has no terminal of its own.
    pub fn that_end_a_run() -> io::Result<Self> {
        Self::listen(&[Signal::Interrupt, Signal::Terminate, Signal::HangUp])
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Signal {
        if let Some(signal) = self.early.take() {
            return signal;
        }
        std::future::poll_fn(|context| {
            let fired = self
                .listeners
                .iter_mut()
                .find_map(|(signal, listener)| listener.poll_recv(context).is_ready().then_some(*signal));
            fired.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Awaits a start, which may already have processes running. A signal is kept for [`Self::next`], so that they
    /// can be ended in good order, unless the start is too slow to wait for.
    pub async fn during_start<T>(&mut self, start: impl Future<Output = T>) -> Result<T, Signal> {
        let mut start = std::pin::pin!(start);
        let signal = tokio::select! {
            started = &mut start => return Ok(started),
            signal = self.next() => signal,
        };
        self.early = Some(signal);
        tokio::time::timeout(START_PATIENCE, start).await.map_err(|_| signal)
    }

    /// Drops any of this kind that has come so far.
    pub fn forget(&mut self, unwanted: Signal) -> io::Result<()> {
        for (_, listener) in self.listeners.iter_mut().filter(|(signal, _)| *signal == unwanted) {
            *listener = system::listen(unwanted)?;
        }
        Ok(())
    }
}
