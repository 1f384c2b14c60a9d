//! Numbers and long texts, short enough for a row.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use nibiru_model::Usage;
use nibiru_protocol::words::{start_of, whole_seconds};

use nibiru_protocol::words::tokens;

const EXCERPT_CHARS: usize = 72;

pub(crate) fn duration(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        0 => format!("{milliseconds}ms"),
        1..60 => format!("{:.1}s", milliseconds as f64 / 1e3),
        seconds => whole_seconds(seconds),
    }
}

/// What a request or a whole session took.
pub(crate) fn spent(usage: Usage, cost_usd: f64, milliseconds: u64) -> String {
    let [all, read, written, out] =
        [usage.prompt(), usage.cache_read, usage.cache_write, usage.output].map(tokens);
    let decimals = if cost_usd < 1.0 { 4 } else { 2 };
    let took = duration(milliseconds);
    format!("{all} in (cache: {read} read, {written} written)  {out} out  ${cost_usd:.decimals$}  {took}")
}

pub(crate) fn local(time: Timestamp, format: &str) -> String {
    time.to_zoned(TimeZone::system()).strftime(format).to_string()
}

pub(crate) fn clock(time: Timestamp) -> String {
    local(time, "%H:%M:%S")
}

pub fn excerpt(text: &str) -> String {
    start_of(text, EXCERPT_CHARS)
}
