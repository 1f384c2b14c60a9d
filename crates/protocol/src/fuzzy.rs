//! Fuzzy matching, for lists and for paths alike.

use frizbee::{CaseMatching, Config, Matcher, Pattern};

/// Only this much of a query is matched.
const MAX_QUERY_BYTES: usize = 200;

/// The indices of the items that match each word of `query`, best first. No words match all, in order.
pub fn filter(query: &str, items: &[impl AsRef<str>]) -> Vec<usize> {
    let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
    scores(query, &items).into_iter().map(|(index, _)| index).collect()
}

/// As [`filter`], with each match's score. The matcher is a megabyte of code for each type of item, so this takes only one.
pub fn scores(query: &str, items: &[&str]) -> Vec<(usize, u16)> {
    let words = query[..query.floor_char_boundary(MAX_QUERY_BYTES)].split_whitespace();
    let patterns: Vec<Pattern> = words.map(|word| Pattern::new(word, Default::default())).collect();
    if patterns.is_empty() {
        return (0..items.len()).map(|index| (index, 0)).collect();
    }
    let mut matcher = Matcher::from_patterns(&patterns, &Config::default().casing(CaseMatching::Ignore));
    matcher.match_list(items).iter().map(|found| (found.index as usize, found.score)).collect()
}
