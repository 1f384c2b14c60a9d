//! The `thinking` option, which each generation of models takes in its own way.

use serde_json::{Value, json};

use crate::Effort;
use crate::catalogue::Thinking;
use crate::wire::Target;

const MIN_BUDGET: u32 = 1024;

/// `None` leaves the model to its own habit.
pub(super) fn option(target: &Target, effort: Option<Effort>, max_tokens: u32) -> Option<Value> {
    // Other makers copy this wire, but not Claude's ways of thinking.
    let kind = target.entry.as_ref().filter(|entry| entry.is_claude()).and_then(|entry| entry.thinking);
    match (kind, target.thinking_budget) {
        (Some(Thinking::Always), _) => Some(adaptive(target)),
        (Some(Thinking::Adaptive | Thinking::AdaptiveOrBudget), Some(0)) => Some(json!({"type": "disabled"})),
        (_, Some(0)) | (None, None) => None,
        (Some(Thinking::Adaptive), _) | (Some(Thinking::AdaptiveOrBudget), None) => Some(adaptive(target)),
        (_, Some(budget)) => budgeted(budget, max_tokens),
        (Some(Thinking::Budget), None) => budgeted(budget_for(effort?)?, max_tokens),
    }
}

/// Whether to have the service drop thinking that no longer matches its history, instead of refusing it.
pub(super) fn has_net(target: &Target) -> bool {
    target.experiments && target.entry.as_ref().is_some_and(|entry| entry.binds_thinking)
}

fn adaptive(target: &Target) -> Value {
    let mut option = json!({"type": "adaptive", "display": "summarized"});
    if has_net(target) {
        option["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
    }
    option
}

fn budgeted(wanted: u32, max_tokens: u32) -> Option<Value> {
    // A quarter is kept for the answer.
    let budget = wanted.max(MIN_BUDGET).min(max_tokens / 4 * 3);
    (budget >= MIN_BUDGET).then(|| json!({"type": "enabled", "budget_tokens": budget}))
}

fn budget_for(effort: Effort) -> Option<u32> {
    match effort {
        Effort::Low => None,
        Effort::Medium => Some(4_000),
        Effort::High => Some(16_000),
        Effort::XHigh | Effort::Max => Some(32_000),
    }
}
