//! What to do about a provider's error, from `data/errors.json`.
//!
//! A row matches by one of its `statuses`, where 500 stands for any 5xx, or by one of the patterns that it
//! `says`, which are tried in order on the complaint's evidence. A pattern's group may capture a number of
//! tokens. The first row that matches and whose action can be taken decides. With none, the request stops.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::Complaint;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Retry(Passing),
    Compact(()),
    SetAside(Refused),
    /// Send the same conversation in another form.
    Adapt(Remedy),
    FallBack(Absence),
    Stop(Lasting),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Passing {
    RateLimit,
    Overloaded,
    Server,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Refused {
    Reasoning,
    Media,
    /// The message that the error names.
    Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Remedy {
    /// The number is the most output that the balance pays for.
    AffordableOutput,
    /// The number is the most that input and output may be together.
    OutputWithinWindow,
    /// The number, if any, is the most output.
    OutputLimit,
    MessageOrder,
    SystemRole,
    StringContent,
    MediaAfterResults,
    ReasoningRequired,
    ResponsesWire,
    Parameter,
    Schema,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Absence {
    /// The model or the address does not exist.
    Missing,
    /// This account cannot use the model.
    Unusable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Lasting {
    Authentication,
    Billing,
    /// A limit that will not clear for hours.
    Quota,
    Policy,
    Request,
}

#[derive(Deserialize)]
struct Row {
    #[serde(flatten)]
    action: Action,
    #[serde(default)]
    statuses: Vec<u16>,
    /// The statuses at which the row never matches.
    #[serde(default)]
    unless: Vec<u16>,
    #[serde(default)]
    says: Vec<String>,
    advice: Option<String>,
    /// All of `says` in one pattern. Most errors are settled before most rows need theirs.
    #[serde(skip)]
    any: OnceLock<Regex>,
}

pub(super) struct Match {
    pub(super) action: Action,
    pub(super) tokens: Option<u64>,
    pub(super) advice: Option<&'static str>,
}

impl Match {
    /// For an error that no row decides.
    pub(super) const UNKNOWN: Self =
        Self { action: Action::Stop(Lasting::Request), tokens: None, advice: None };
}

/// Each row that matches, in the table's order.
pub(super) fn matches(complaint: &Complaint) -> impl Iterator<Item = Match> {
    rows().iter().filter(|row| row.matches(complaint)).map(|row| Match {
        action: row.action,
        tokens: row.tokens(complaint),
        advice: row.advice.as_deref(),
    })
}

fn rows() -> &'static [Row] {
    static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../data/errors.json")).expect("the embedded errors are valid")
    });
    &ROWS
}

impl Row {
    fn matches(&self, complaint: &Complaint) -> bool {
        let status = complaint.likely_status();
        if self.unless.contains(&status) {
            return false;
        }
        if self.statuses.iter().any(|&wanted| wanted == status || wanted == 500 && status > 500) {
            return true;
        }
        !self.says.is_empty()
            && self.any.get_or_init(|| compile(&self.says.join("|"))).is_match(complaint.evidence.as_bytes())
    }

    fn tokens(&self, complaint: &Complaint) -> Option<u64> {
        if !matches!(self.action, Action::Compact(()) | Action::Adapt(_)) {
            return None;
        }
        let number = |pattern: &String| {
            let groups = compile(pattern).captures(complaint.evidence.as_bytes())?;
            String::from_utf8_lossy(groups.get(1)?.as_bytes()).replace(',', "").parse().ok()
        };
        self.says
            .iter()
            .filter(|pattern| pattern.contains(r"\d"))
            .find_map(number)
            .filter(|tokens| *tokens > 0)
    }
}

fn compile(pattern: &str) -> Regex {
    let compiled = RegexBuilder::new(pattern).unicode(false).dot_matches_new_line(true).build();
    compiled.expect("the embedded patterns are valid")
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles_and_is_in_lower_case() {
        for pattern in super::rows().iter().flat_map(|row| &row.says) {
            assert!(!super::compile(pattern).is_match(b""), "{pattern}");
            assert!(!pattern.replace(r"\S", "").contains(char::is_uppercase), "{pattern}");
        }
    }
}
