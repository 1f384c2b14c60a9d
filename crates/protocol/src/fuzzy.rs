//! Fuzzy matching, for lists and for paths alike.

use frizbee::{CaseMatching, Config, Matcher, Pattern};

/// Only this much of a query is matched.
const MAX_QUERY_BYTES: usize = 200;

/// The indices of the items that match each word of `query`, best first. No words match all, in order.
pub fn filter(query: &str, items: &[impl AsRef<str>]) -> Vec<usize> {
    let Some(mut matcher) = matcher(query) else { return (0..items.len()).collect() };
    matcher.match_list(items).iter().map(|found| found.index as usize).collect()
}

/// `None` for a query without words.
pub fn matcher(query: &str) -> Option<Matcher> {
    let words = query[..query.floor_char_boundary(MAX_QUERY_BYTES)].split_whitespace();
    let patterns: Vec<Pattern> = words.map(|word| Pattern::new(word, Default::default())).collect();
    (!patterns.is_empty())
        .then(|| Matcher::from_patterns(&patterns, &Config::default().casing(CaseMatching::Ignore)))
}
