//! Numbers, times and paths as the screen shows them.

use std::path::Path;
use std::time::{Duration, SystemTime};

pub(crate) use nibiru_ops::words::{count, tokens, whole_seconds};

pub(crate) fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        0..10 => format!("{:.1}s", duration.as_secs_f64()),
        seconds => whole_seconds(seconds),
    }
}

pub(crate) fn ago(time: SystemTime) -> String {
    match time.elapsed().unwrap_or_default().as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

pub(crate) fn cost(usd: f64) -> String {
    if usd > 0.0 && usd < 0.005 { "<$0.01".to_owned() } else { format!("${:.2}", usd.abs()) }
}

pub(crate) fn percent(part: u64, whole: u64) -> u64 {
    part.saturating_mul(100).checked_div(whole).unwrap_or(0)
}

/// From `cwd` where the path is inside it, else from `~`.
pub(crate) fn path(path: &Path, cwd: &Path, home: &Path) -> String {
    nibiru_host::file::shown_briefly(path, Some(cwd), home)
}
