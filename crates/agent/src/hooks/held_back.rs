//! Guards that wait for the user's trust. They never run, so the calls that they would judge ask.

use nibiru_config::{Hook, HookEvent};
use nibiru_host::lock;
use nibiru_policy::HookDecision;

use super::{Hooks, origin};
use crate::proposal::Proposal;

impl Hooks {
    pub(super) fn held_back_guards(&self, event: HookEvent, proposal: &Proposal) -> Vec<Hook> {
        let (loaded, own) = (self.config.loaded(), lock(&self.own).clone());
        let matches = |hook: &&Hook| {
            hook.is_held_back
                && hook.event == event
                && hook.matcher.matches(&proposal.call.tool)
                && hook
                    .condition
                    .as_ref()
                    .is_none_or(|rule| self.access.policy().matches(rule, &proposal.action()))
        };
        loaded.config.held_back_guards.iter().chain(&own).filter(matches).cloned().collect()
    }
}

/// A guard that is also among those that run is not missed.
pub(super) fn decision(held_back: &[Hook], running: &[Hook]) -> Option<HookDecision> {
    let guard = held_back.iter().find(|guard| running.iter().all(|hook| hook.handler != guard.handler))?;
    Some(HookDecision::HeldBack(format!(
        "the hook from {} would judge this call, but is held back until you trust it (--trust, or /trust in the terminal)",
        origin(guard)
    )))
}
