//! Keeps work off the machine while it is needed for a request or its answer.

use std::ops::Range;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_util::{pending, poll};

/// Text that comes twenty times a second still flows, and waking up is most of what streaming costs.
const BATCH: Duration = Duration::from_millis(50);
/// After a shorter wait there is a backlog, and after a longer one a pause would gather nothing.
const TRICKLE: Range<Duration> = Duration::from_millis(1)..BATCH;
/// The time after a pause in which its backlog is worked off, however busy the thread is.
const CATCH_UP: Duration = Duration::from_millis(6);

/// Awaits `work`, and pauses between its wake-ups while they trickle in and `is_long` holds.
pub(crate) async fn in_batches<T>(work: impl Future<Output = T>, is_long: impl Fn() -> bool) -> T {
    let (mut work, mut resumed) = (pin!(work), Instant::now());
    loop {
        if let Poll::Ready(value) = poll!(&mut work) {
            return value;
        }
        let idle = Instant::now();
        pending!();
        if TRICKLE.contains(&idle.elapsed()) && resumed.elapsed() > CATCH_UP && is_long() {
            tokio::time::sleep(BATCH).await;
            resumed = Instant::now();
        }
    }
}

/// How long the first request has the machine to itself.
pub(crate) const HEAD_START: Duration = Duration::from_millis(10);
