//! Limits, abilities and prices of known models, from `data/models.json`, which `scripts/catalogue.py` writes.

mod family;
mod listing;

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub use listing::Refreshed;
pub(crate) use listing::{Listed, Listings};

use crate::{Effort, Prices, Usage};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    pub(crate) ids: Vec<String>,
    /// Whose figures these are.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) provider: String,
    /// The most that it takes, at any price.
    pub(crate) window: u64,
    /// `None` where the output shares the window.
    pub(crate) output: Option<u32>,
    /// Input, cache read, cache write, output.
    prices: Option<[f64; 4]>,
    surcharge: Option<Surcharge>,
    #[serde(default)]
    pub(crate) images: bool,
    #[serde(default)]
    pub(crate) pdfs: bool,
    pub(crate) thinking: Option<Thinking>,
    /// Its thinking is valid only after the exact history that led to it.
    #[serde(default)]
    pub(crate) binds_thinking: bool,
    /// In rising order.
    #[serde(default)]
    pub(crate) efforts: Vec<Effort>,
    /// Its id on Bedrock, where that has a date or a version.
    #[serde(default, skip_serializing)]
    pub(crate) bedrock: Option<String>,
}

/// The ways in which a model can be asked to think.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Thinking {
    Budget,
    AdaptiveOrBudget,
    Adaptive,
    /// Adaptive, and it cannot be switched off.
    Always,
}

/// Factors on the whole of a request whose prompt has more than `above` tokens.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Surcharge {
    above: u64,
    input: f64,
    output: f64,
}

pub(crate) fn entries() -> &'static [Entry] {
    static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../../data/models.json")).expect("the embedded catalogue is valid")
    });
    &ENTRIES
}

/// Sees through the spellings of resellers and clouds, such as `anthropic/claude-opus-4.8` and
/// `us.anthropic.claude-haiku-4-5-20251001-v1:0`.
pub(crate) fn find(id: &str) -> Option<&'static Entry> {
    let id = bare(id);
    let is_release = |suffix: &str| {
        suffix.is_empty() || ["-20", "-v1", "-latest", "@", ":"].iter().any(|start| suffix.starts_with(start))
    };
    let is_named = |entry: &&Entry| {
        let Some((start, suffix)) = id.split_at_checked(entry.name().len()) else { return false };
        let dashed = entry.name().bytes().map(|byte| if byte == b'.' { b'-' } else { byte });
        dashed.eq(start.bytes()) && is_release(suffix)
    };
    entries().iter().filter(is_named).max_by_key(|entry| entry.name().len())
}

/// The model's own entry, or for a newer model of a known family, one that it inherits.
pub(crate) fn describe(id: &str) -> Option<Cow<'static, Entry>> {
    if let Some(entry) = find(id) {
        return Some(Cow::Borrowed(entry));
    }
    let predecessor = family::predecessor(&bare(id), entries())?;
    // A new model may cost anything.
    Some(Cow::Owned(Entry { ids: vec![id.into()], prices: None, bedrock: None, ..predecessor.clone() }))
}

/// Without a reseller's or a cloud's prefix, in lower case, and with hyphens for dots.
fn bare(id: &str) -> String {
    let id = id.rsplit('/').next().unwrap_or(id).to_ascii_lowercase();
    id.rsplit("anthropic.").next().unwrap_or(&id).replace('.', "-")
}

/// The effort levels to assume for a model that has no entry: none for the families that predate them.
pub(crate) fn assumed_efforts(id: &str) -> &'static [Effort] {
    let older = ["claude-3", "claude-sonnet-4", "claude-opus-4", "gpt-3", "gpt-4"];
    if older.iter().any(|family| id.contains(family)) {
        &[]
    } else {
        &[Effort::Low, Effort::Medium, Effort::High]
    }
}

impl Entry {
    fn name(&self) -> &str {
        self.ids.first().and_then(|id| id.rsplit('/').next()).unwrap_or_default()
    }

    /// Whether only its maker can run it, so that any other address is a gateway to the maker.
    pub(crate) fn is_closed(&self) -> bool {
        ["claude-", "gpt-", "gemini-", "grok-"].iter().any(|family| self.name().starts_with(family))
            && !self.name().starts_with("gpt-oss")
    }

    pub(crate) fn is_claude(&self) -> bool {
        self.name().contains("claude")
    }

    /// The window that costs the usual price.
    pub(crate) fn usual_window(&self) -> u64 {
        self.surcharge.as_ref().map_or(self.window, |surcharge| surcharge.above.min(self.window))
    }

    /// The window for `[1m]`, where the usual one stops short only for the price.
    pub(crate) fn costly_window(&self) -> Option<u64> {
        self.surcharge.is_some().then_some(self.window)
    }

    pub(crate) fn scale_prices(&mut self, factor: f64) {
        self.prices = self.prices.map(|prices| prices.map(|price| (price * factor * 1e6).round() / 1e6));
    }

    pub(crate) fn prices(&self) -> Option<Prices> {
        let [input, cache_read, cache_write, output] = self.prices?;
        Some(Prices { input, cache_read, cache_write, output })
    }

    /// In US dollars, and 0 where the price is unknown.
    pub(crate) fn cost(&self, usage: &Usage) -> f64 {
        let Some(prices) = self.prices() else { return 0.0 };
        let surcharge = self.surcharge.as_ref().filter(|surcharge| usage.prompt() > surcharge.above);
        let (on_input, on_output) = surcharge.map_or((1.0, 1.0), |factors| (factors.input, factors.output));
        prices.cost(&Usage { output: 0, ..*usage }) * on_input
            + prices.cost(&Usage { output: usage.output, ..Usage::default() }) * on_output
    }
}
