//! Replaces the secrets in a text, in time that grows with the text alone.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::inline::{assignments, url_passwords};
use crate::mask::{PASSWORD, mask, places_of_masks};
use crate::variable::{Scope, Secret};

pub(crate) struct Masker {
    /// `None` if nothing is known.
    searcher: Option<AhoCorasick>,
    /// In the order of the searcher's patterns.
    known: Vec<Secret>,
    /// What the user has let through.
    shown: BTreeSet<String>,
}

pub(crate) struct Found<'a> {
    pub place: Range<usize>,
    label: &'a str,
    scope: Scope,
}

impl Masker {
    pub(crate) fn new(known: &BTreeSet<(String, Secret)>, shown: BTreeSet<String>) -> Self {
        // This kind is the quickest to build, and fails only past 2^31 states, far above what the limits allow.
        let build = || {
            AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(known.iter().map(|(text, _)| text))
        };
        let searcher = if known.is_empty() { None } else { build().ok() };
        Self { searcher, known: known.iter().map(|(_, secret)| secret.clone()).collect(), shown }
    }

    pub(crate) fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut found = self.find(text);
        found.retain(|it| it.scope == Scope::Always || !self.shown.contains(&text[it.place.clone()]));
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        found.sort_by_key(|it| (it.place.start, Reverse(it.place.end), Reverse(it.scope)));
        let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
        for Found { place, label, .. } in found {
            // Secrets that overlap or touch share one mask.
            if place.start > done || masked.is_empty() {
                masked += &text[done..place.start];
                masked += &mask(label);
            }
            done = done.max(place.end);
        }
        Cow::Owned(masked + &text[done..])
    }

    /// Every secret outside a mask, even if it is let through.
    pub(crate) fn find<'a>(&'a self, text: &'a str) -> Vec<Found<'a>> {
        let mut found = Vec::new();
        for hit in self.searcher.iter().flat_map(|searcher| searcher.find_overlapping_iter(text)) {
            let Secret { label, scope } = &self.known[hit.pattern().as_usize()];
            if *scope != Scope::InContext || is_in_context(text, hit.range(), label) {
                found.push(Found { place: hit.range(), label, scope: *scope });
            }
        }
        let passwords = url_passwords(text).map(|place| (PASSWORD, place));
        for (label, place) in passwords.chain(assignments(text)) {
            found.push(Found { place, label, scope: Scope::InContext });
        }
        if !found.is_empty() {
            let masks: Vec<_> = places_of_masks(text).collect();
            found.retain(|Found { place, .. }| {
                let next = masks.get(masks.partition_point(|mask| mask.end < place.end));
                next.is_none_or(|mask| mask.start > place.start)
            });
        }
        found
    }
}

fn is_in_context(text: &str, place: Range<usize>, name: &str) -> bool {
    let (before, after) = (&text[..place.start], &text[place.end..]);
    let lead = before.trim_end_matches([' ', '\t', '"', '\'', '\\', ':', '=', '>']);
    let ending = lead.get(lead.len().saturating_sub(name.len())..).unwrap_or_default();
    let is_assigned = ending.eq_ignore_ascii_case(name)
        && before[lead.len()..].contains([':', '='])
        && !after.starts_with(|c: char| c.is_alphanumeric() || c == '_');
    let is_alone =
        (before.is_empty() || before.ends_with('\n')) && (after.is_empty() || after.starts_with('\n'));
    is_assigned || is_alone || before.ends_with(':') && after.starts_with('@')
}
