//! What this process has spent and changed, over the main agent, its subagents and side calls.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use nibiru_host::file::FileChange;
use nibiru_host::lock;
use nibiru_model::{Delta, ModelInfo, Prices, Reply, Usage};
use nibiru_protocol::Spend;
use nibiru_session::estimate_text;

#[derive(Default)]
pub(crate) struct Ledger {
    totals: Mutex<Totals>,
    assumed: Mutex<Assumed>,
}

#[derive(Default, Clone)]
pub(crate) struct Totals {
    pub spend: Vec<Spend>,
    pub api_time: Duration,
    pub lines_added: usize,
    pub lines_removed: usize,
}

/// Spending whose price or size is unknown. It counts against a budget, and is never shown as a cost.
#[derive(Default)]
struct Assumed {
    usd: f64,
    unpriced_models: BTreeSet<String>,
    notices: Vec<String>,
}

impl Ledger {
    /// `prompt_tokens` is an estimate, for a provider that reports none.
    pub(crate) fn meter<'a>(&'a self, model: &'a ModelInfo, prompt_tokens: u64) -> Meter<'a> {
        Meter { ledger: self, model, prompt_tokens, started: Instant::now(), reported: Mutex::default() }
    }

    fn add(&self, model: &ModelInfo, usage: Usage, cost_usd: f64, time: Duration) {
        let totals = &mut *lock(&self.totals);
        totals.api_time += time;
        let spend = match totals.spend.iter().position(|spend| spend.model == *model) {
            Some(index) => &mut totals.spend[index],
            None => totals.spend.push_mut(Spend {
                model: model.clone(),
                requests: 0,
                usage: Usage::default(),
                cost_usd: 0.0,
            }),
        };
        spend.requests += 1;
        spend.usage += usage;
        spend.cost_usd += cost_usd;
    }

    fn assume(&self, model: &ModelInfo, usage: Usage) {
        let Some(prices) = nibiru_model::budget_prices(model) else { return };
        let assumed = &mut *lock(&self.assumed);
        assumed.usd += prices.cost(&usage);
        if model.prices.is_none() && assumed.unpriced_models.insert(model.qualified_id()) {
            let Prices { input, output, .. } = prices;
            assumed.notices.push(format!(
                "The price of {} is unknown, so the budget counts ${input} for a million input tokens \
                 and ${output} for a million output tokens.",
                model.id
            ));
        }
    }

    pub(crate) fn add_changes<'a>(&self, changes: impl Iterator<Item = &'a FileChange>) {
        let totals = &mut *lock(&self.totals);
        for change in changes {
            totals.lines_added += change.added;
            totals.lines_removed += change.removed;
        }
    }

    /// In US dollars: what is known to be spent, and what is assumed.
    pub(crate) fn against_budget(&self) -> f64 {
        let assumed = lock(&self.assumed).usd;
        lock(&self.totals).spend.iter().fold(assumed, |sum, spend| sum + spend.cost_usd)
    }

    /// What a user with a budget has yet to be told of assumed prices.
    pub(crate) fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.assumed).notices)
    }

    pub(crate) fn totals(&self) -> Totals {
        lock(&self.totals).clone()
    }
}

/// The bill for one request. If it is dropped unsettled, what the provider had reported still counts.
pub(crate) struct Meter<'a> {
    ledger: &'a Ledger,
    model: &'a ModelInfo,
    prompt_tokens: u64,
    started: Instant,
    reported: Mutex<Option<(Usage, f64)>>,
}

impl Meter<'_> {
    pub(crate) fn note(&self, delta: &Delta) {
        match delta {
            Delta::Usage { usage, cost_usd } => *lock(&self.reported) = Some((*usage, *cost_usd)),
            Delta::Retry { .. } => *lock(&self.reported) = None,
            _ => {}
        }
    }

    /// The tokens so far, and their cost.
    pub(crate) fn reported(&self) -> (Usage, f64) {
        lock(&self.reported).unwrap_or_default()
    }

    /// `None` for a request that failed.
    pub(crate) fn settle(&self, reply: Option<&Reply>) {
        lock(&self.reported).take();
        let Some(reply) = reply else { return };
        self.charge(reply.usage, reply.cost_usd);
        if reply.usage.prompt() == 0 && reply.cost_usd == 0.0 {
            let written = serde_json::to_string(&reply.blocks).unwrap_or_default();
            let usage =
                Usage { input: self.prompt_tokens, output: estimate_text(&written), ..Usage::default() };
            self.ledger.assume(self.model, usage);
        }
    }

    fn charge(&self, usage: Usage, cost_usd: f64) {
        self.ledger.add(self.model, usage, cost_usd, self.started.elapsed());
        if self.model.prices.is_none() && cost_usd == 0.0 {
            self.ledger.assume(self.model, usage);
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        let reported = lock(&self.reported).take();
        if let Some((usage, cost_usd)) = reported {
            self.charge(usage, cost_usd);
        }
    }
}
