//! Notices a model that goes round in a circle of failing calls.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use nibiru_session::ResultRecord;
use serde_json::Value;

const LONGEST_CYCLE: usize = 10;
const WARN_AT: usize = 3;
const STOP_AT: usize = 6;

/// The latest calls of a turn.
#[derive(Default)]
pub(crate) struct Repeats(VecDeque<Attempt>);

#[derive(Clone, Copy, PartialEq)]
struct Attempt {
    /// Of the call and its result: a poll that shows progress is a new attempt.
    digest: u64,
    failed: bool,
    waited: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Progress {
    Moving,
    Circling,
    Stuck,
}

impl Repeats {
    pub(crate) fn add(&mut self, input: &Value, result: &ResultRecord) -> Progress {
        let mut hasher = DefaultHasher::new();
        result.tool.hash(&mut hasher);
        // A new caption does not make a new attempt.
        for field in input.as_object().into_iter().flatten().filter(|(name, _)| *name != "description") {
            field.hash(&mut hasher);
        }
        let text = result.text();
        let is_saved_path =
            |word: &str| result.saved.as_ref().is_some_and(|path| word.contains(&*path.to_string_lossy()));
        for word in text.split_whitespace().filter(|word| !is_time(word) && !is_saved_path(word)) {
            word.hash(&mut hasher);
        }
        let words = input["command"]
            .as_str()
            .unwrap_or_default()
            .split(|c: char| c.is_whitespace() || ";&|(".contains(c));
        let waited = words.into_iter().any(|word| word.rsplit(['/', '.']).next() == Some("sleep"));
        if self.0.len() == LONGEST_CYCLE * STOP_AT {
            self.0.pop_front();
        }
        self.0.push_back(Attempt { digest: hasher.finish(), failed: result.is_error, waited });
        (1..=LONGEST_CYCLE).map(|length| self.progress(length)).max().unwrap_or(Progress::Moving)
    }

    fn progress(&mut self, length: usize) -> Progress {
        let mut cycles = self.0.make_contiguous().rchunks_exact(length);
        let Some(last) = cycles.next() else { return Progress::Moving };
        let is_polling = last.iter().any(|attempt| attempt.waited);
        if is_polling || !last.iter().any(|attempt| attempt.failed) {
            return Progress::Moving;
        }
        match 1 + cycles.take_while(|cycle| *cycle == last).count() {
            STOP_AT.. => Progress::Stuck,
            WARN_AT.. => Progress::Circling,
            _ => Progress::Moving,
        }
    }
}

/// Timings such as `0.42s` or `(17ms)` differ between runs that are otherwise the same.
fn is_time(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric());
    let unit = word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    unit.len() < word.len() && matches!(unit, "s" | "ms" | "µs" | "us" | "ns")
}
