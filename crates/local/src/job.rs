//! The worker thread's tie to the `send` future that waits for it.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use nibiru_model::Delta;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::fault::{Fault, Result};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

pub(crate) struct Job {
    deltas: UnboundedSender<Delta>,
    runtime: Handle,
    last_progress: Mutex<(String, Instant)>,
}

impl Job {
    /// Dropping the receiver stops the job.
    pub(crate) fn new() -> (Self, UnboundedReceiver<Delta>) {
        let (deltas, receiver) = unbounded_channel();
        let last_progress = Mutex::new((String::new(), Instant::now()));
        (Self { deltas, runtime: Handle::current(), last_progress }, receiver)
    }

    /// Every long loop passes through here, directly or through `progress`.
    pub(crate) fn check(&self) -> Result<()> {
        if self.deltas.is_closed() { Err(Fault::Stopped) } else { Ok(()) }
    }

    pub(crate) fn report(&self, delta: Delta) {
        self.deltas.send(delta).ok();
    }

    /// Cheap to call often: it passes on an activity's start, its end, and ten updates a second.
    pub(crate) fn progress(&self, activity: &str, done: u64, total: u64, unit: &'static str) -> Result<()> {
        let mut last = self.last_progress.lock().unwrap_or_else(PoisonError::into_inner);
        if last.0 == activity && done < total && last.1.elapsed() < PROGRESS_INTERVAL {
            return self.check();
        }
        *last = (activity.to_owned(), Instant::now());
        self.report(Delta::Preparing { activity: activity.to_owned(), done, total, unit: unit.into() });
        self.check()
    }

    /// Blocks the worker on a future whose I/O and timers the caller's runtime drives.
    pub(crate) fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = self.deltas.closed() => Err(Fault::Stopped),
                output = future => Ok(output),
            }
        })
    }

    pub(crate) fn pause(&self, duration: Duration) -> Result<()> {
        self.wait(async { tokio::time::sleep(duration).await })
    }
}
