//! Time limits that leave out the time for which nibiru was suspended, as by Ctrl+Z or in a paused container.

use std::time::Duration;

use tokio::time::Instant;

const SLICE: Duration = Duration::from_millis(250);
/// A timer that fires this late shows that nibiru was not running.
const LATE: Duration = Duration::from_millis(250);

/// Waits until nibiru has run for this long.
pub async fn sleep(duration: Duration) {
    let mut left = duration;
    while !left.is_zero() {
        let (slice, started) = (left.min(SLICE), Instant::now());
        tokio::time::sleep(slice).await;
        let elapsed = started.elapsed();
        if elapsed < slice + LATE {
            left = left.saturating_sub(elapsed);
        }
    }
    // Work that has just ended is noticed first.
    tokio::task::yield_now().await;
}

/// `None` if the work is not done by the time that nibiru has run for `limit`.
pub async fn timeout<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        value = work => Some(value),
        () = sleep(limit) => None,
    }
}
