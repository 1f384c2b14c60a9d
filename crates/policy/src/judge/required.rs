//! Protections that the user counts on but that are not there: a hook that may not run, a missing sandbox.

use super::Judge;
use crate::shell::Line;
use crate::{Confine, Decision, Effect, HookDecision, SandboxSupport};

impl Judge<'_> {
    pub(super) fn held_back_guard(&mut self) {
        let Some(HookDecision::HeldBack(reason)) = self.situation.hook else { return };
        let only_reads = |effect: &Effect| match effect {
            Effect::Read(_) => true,
            Effect::Command { text, cwd, .. } => {
                Line::read(text, cwd, &self.policy.setup.places.home).changes_nothing()
            }
            _ => false,
        };
        if !self.action.effects.iter().all(only_reads) {
            self.add(self.action.tool, Decision::Ask, reason.clone());
            // No allow rule would spare this question.
            self.verdict.suggestions.clear();
        }
    }

    /// Whether the settings let no command run outside the sandbox.
    pub(super) fn requires_sandbox(&self) -> bool {
        let settings = &self.policy.setup.sandbox;
        settings.enabled && !settings.allow_unsandboxed
    }

    /// For a line that would run unconfined only because the sandbox does not work here.
    pub(super) fn confine_or_deny(&mut self, text: &str, line: &Line) -> Confine {
        if line.changes_nothing() && self.support() == SandboxSupport::ReadOnlyOnly {
            return Confine::ReadOnly;
        }
        self.deny_unconfined(text, "the sandbox does not work here");
        Confine::No
    }

    pub(super) fn deny_unconfined(&mut self, text: &str, why: &str) {
        self.add(text, Decision::Deny, format!("{why}, and `sandbox.allowUnsandboxedCommands` is false"));
    }
}
