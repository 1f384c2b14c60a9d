//! Numbers, times and paths as the screen shows them.

use std::path::Path;
use std::time::Duration;

pub(crate) use nibiru_protocol::words::{ago, cost, counted as count, percent, tokens, whole_seconds};

pub(crate) fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1}s", duration.as_secs_f64()),
        seconds => whole_seconds(seconds),
    }
}

/// From `cwd` where the path is inside it, else from `~`.
pub(crate) fn path(path: &Path, cwd: &Path, home: &Path) -> String {
    nibiru_host::file::shown_briefly(path, Some(cwd), home)
}

/// How long ago that was, by this machine's clock.
pub(crate) fn since(time: jiff::Timestamp) -> Duration {
    jiff::Timestamp::now().duration_since(time).try_into().unwrap_or_default()
}
