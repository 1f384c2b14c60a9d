//! Does the model still see this text? Where it entered, and when and why it left.

use std::path::Path;

use anyhow::{Result, ensure};
use regex::{Regex, RegexBuilder};
use serde::Serialize;

use super::report::{Agent, By, Inspection, Stay};
use crate::words;
use nibiru_protocol::styled::{Row, Tone};

const MAX_TEXT_BYTES: usize = 10_000;
/// Enough for the longest text, even in words of one letter.
const MAX_PATTERN_BYTES: usize = 64 << 20;
const MAX_SAVED_BYTES: u64 = 64 << 20;
/// How many bytes before a match are shown.
const LEAD: usize = 24;

#[derive(Debug, Serialize)]
pub struct Finding<'a> {
    version: u32,
    /// Whether the main agent's next request holds the text.
    pub seen: bool,
    matches: Vec<Match<'a>>,
    /// Output that holds it only in the part that was too large to send.
    unsent: Vec<&'a Path>,
}

#[derive(Debug, Serialize)]
struct Match<'a> {
    /// `None` for the main agent.
    agent: Option<&'a str>,
    by: By,
    name: &'a str,
    excerpt: String,
    seen: bool,
    stays: &'a [Stay],
    #[serde(skip)]
    holder: &'a Agent,
}

impl Inspection {
    /// Case does not count, and nor does how much white space stands between words.
    pub fn find(&self, text: &str) -> Result<Finding<'_>> {
        ensure!(!text.trim().is_empty(), "give the text to look for");
        ensure!(
            text.len() <= MAX_TEXT_BYTES,
            "the text to find is over {MAX_TEXT_BYTES} bytes; give part of it"
        );
        // Read puts a number and a tab before each line.
        let between = r"\s+(?:[0-9]+\t\s*)*";
        let pattern = text.split_whitespace().map(regex::escape).collect::<Vec<_>>().join(between);
        let pattern =
            RegexBuilder::new(&pattern).case_insensitive(true).size_limit(MAX_PATTERN_BYTES).build()?;
        let matches: Vec<_> = self.agents.iter().flat_map(|agent| matches_in(agent, &pattern)).collect();
        let seen = matches.iter().any(|found| found.seen && found.agent.is_none());
        let unsent = self.agents.iter().flat_map(|agent| unsent_in(agent, &pattern)).collect();
        Ok(Finding { version: super::VERSION, seen, matches, unsent })
    }
}

fn matches_in<'a>(agent: &'a Agent, pattern: &Regex) -> impl Iterator<Item = Match<'a>> {
    agent.parts.iter().filter_map(move |part| {
        let at = pattern.find(&part.text)?.start();
        let line = part.text[..at].rfind('\n').map_or(0, |end| end + 1);
        let from = part.text.ceil_char_boundary(at.saturating_sub(LEAD)).max(line);
        Some(Match {
            agent: agent.id.as_deref(),
            by: part.by,
            name: &part.name,
            excerpt: format!("{}{}", if from > line { "…" } else { "" }, words::excerpt(&part.text[from..])),
            seen: part.stays.last().is_some_and(|stay| stay.left.is_none()),
            stays: &part.stays,
            holder: agent,
        })
    })
}

fn unsent_in<'a>(agent: &'a Agent, pattern: &Regex) -> impl Iterator<Item = &'a Path> {
    agent.requests().flat_map(|request| &request.calls).filter_map(move |call| {
        let path = call.saved.as_deref()?;
        let was_sent = call.output.is_some_and(|part| pattern.is_match(&agent.parts[part].text));
        let holds_it =
            || nibiru_host::file::read_text(path, MAX_SAVED_BYTES).is_ok_and(|all| pattern.is_match(&all));
        (!was_sent && holds_it()).then_some(path)
    })
}

impl Finding<'_> {
    pub fn rows(&self) -> Vec<Row> {
        let (tone, answer) = match self.matches.iter().find(|found| found.agent.is_none()) {
            _ if self.seen => (Tone::Good, "Yes, the model still sees it."),
            Some(_) => (Tone::Bad, "No, it has left the model's context."),
            None if !self.matches.is_empty() => (Tone::Bad, "No, only a subagent saw it."),
            None => (Tone::Bad, "No, it has never been in the model's context."),
        };
        let mut rows = vec![Row::new(tone, answer)];
        for found in &self.matches {
            let place = found.agent.map(|_| format!("  in {}", found.holder.name())).unwrap_or_default();
            let source = format!("{} {}", found.by.word(), words::excerpt(found.name));
            rows.push(Row::default());
            rows.push(Row::new(Tone::Strong, source.trim_end()).with(Tone::Dim, place));
            rows.push(Row::field(2, Tone::Dim, "text").with(Tone::Plain, &found.excerpt));
            rows.extend(found.stays.iter().flat_map(|stay| stay_rows(stay, found)));
        }
        for path in &self.unsent {
            let text = format!("It is in output that was too large to send whole: {}", path.display());
            rows.extend([Row::default(), Row::new(Tone::Plain, text)]);
        }
        rows
    }
}

fn stay_rows(stay: &Stay, found: &Match<'_>) -> [Row; 2] {
    let (first, last) = (stay.entered.before_request, found.holder.totals.requests);
    let end = stay.left.map_or(last + 1, |left| left.before_request);
    let sent = match end - first {
        0 if stay.left.is_some() => "no request held it".into(),
        0 => "no request has held it yet".into(),
        1 => format!("sent in request {first}"),
        _ => format!("sent in requests {first} to {}", end - 1),
    };
    let entered = format!("{}, {sent}", words::clock(stay.entered.time));
    let ending = match (stay.left, &stay.cause) {
        (Some(left), Some(cause)) => {
            let text = format!("{}, after request {}: {cause}", words::clock(left.time), end - 1);
            Row::field(2, Tone::Warning, "left").with(Tone::Plain, text)
        }
        _ => Row::field(2, Tone::Good, "still there"),
    };
    [Row::field(2, Tone::Dim, "entered").with(Tone::Plain, entered), ending]
}
