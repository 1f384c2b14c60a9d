//! A command line: each step is assessed, the line is given its confinement, and the mode decides.

use std::path::Path;

use super::step::{Assessment, Exposure};
use super::{Finding, Judge, Level};
use crate::matcher::Fit;
use crate::paths::Resolved;
use crate::programs::{Kind, Usage};
use crate::repository::Repository;
use crate::shell::Line;
use crate::survey::Sweep;
use crate::{Confine, Decision, Mode, SandboxSupport};

impl Judge<'_> {
    pub(super) fn command(&mut self, text: &str, cwd: &Path, leave_sandbox: bool) {
        let tool = self.action.tool;
        let line = Line::read(text, cwd, &self.policy.setup.places.home);
        if let Some(rule) = self.policy.restrictions().find(|rule| rule.spans(text, &line, tool)) {
            self.settle(text, Finding::by_rule(rule));
        }
        let whole = self.blanket().or_else(|| self.allow_rules().find(|rule| rule.is_exactly(text, tool)));
        let steps: Vec<_> = line.steps.iter().map(|step| self.assess(step, whole)).collect();
        let is_doomed = steps.iter().any(|step| step.finding.level == Level::Denied);
        let mut placement = self.place(&line, &steps, leave_sandbox);
        if self.requires_sandbox() && placement.confine == Confine::No && !placement.leaves && !is_doomed {
            placement.confine = self.confine_or_deny(text, &line);
        }
        let is_masked = placement.confine != Confine::No;
        let exposures: Vec<_> = steps
            .iter()
            .map(|step| if is_masked || is_doomed { None } else { self.exposure(step) })
            .collect();
        let can_mask = exposures.iter().any(Option::is_some) && self.mask(&line, &steps, &mut placement);
        if steps.iter().all(|step| step.finding.level <= Level::Open) {
            self.verdict.suggestions.extend(steps.iter().flat_map(|step| step.suggestions.clone()));
        }
        for (step, exposure) in steps.into_iter().zip(exposures) {
            let (mut decision, mut reason) = self.decide_placed(&step, &placement);
            match exposure {
                Some(exposure) if can_mask => {
                    reason = format!("{reason}; {exposure}, so it runs in the sandbox")
                }
                Some(exposure) if decision < Decision::Deny => {
                    (decision, reason) = (Decision::Ask, exposure);
                    self.verdict.suggestions.clear();
                }
                _ if step.step.carried && decision == Decision::Allow => continue,
                _ => {}
            }
            self.add(&step.step.source, decision, reason);
        }
        if let Some((subject, reason)) = placement.split {
            self.verdict.must_split = true;
            self.add(&subject, Decision::Deny, reason);
        }
        self.verdict.confine = placement.confine;
        self.verdict.read_only &=
            !line.moves && (line.changes_nothing() || placement.confine == Confine::ReadOnly);
    }

    /// A confined program can do nothing that its start has not allowed. For any other, each line is a command.
    pub(super) fn keys(&mut self, text: &str, cwd: &Path, confine: Confine) {
        let (tool, subject) = (self.action.tool, text.trim_end());
        if confine == Confine::No {
            self.support = SandboxSupport::Missing.into();
            // A key such as Up or Tab can make a line that nobody has seen.
            if text.contains(|c: char| c.is_control() && !"\n\x03\x04".contains(c)) {
                self.settle(subject, Finding::new(Level::Open, "its control keys may change what is run"));
            }
            return self.command(&text.replace(['\x03', '\x04'], "\n"), cwd, false);
        }
        // It may be in any language, so only a rule that plainly matches counts.
        let line = Line::read(text, cwd, &self.policy.setup.places.home);
        let rule = self
            .policy
            .restrictions()
            .find(|rule| line.steps.iter().any(|step| rule.fit(step, tool) == Fit::Yes));
        let finding = match rule {
            Some(rule) => Finding::by_rule(rule),
            None if self.mode() == Mode::Plan && confine == Confine::Workspace => {
                Finding::new(Level::Edit, "that terminal can change the project")
            }
            None => Finding::new(Level::Free, "that terminal runs in the sandbox"),
        };
        self.settle(subject, finding);
    }

    /// How the step may reach a file that is off limits.
    fn exposure(&self, assessment: &Assessment) -> Option<String> {
        let policy = self.policy;
        if let Kind::Opaque(reason) = &assessment.step.conduct.kind
            && let Some((rule, _)) = policy.path_restrictions(true).first()
        {
            return Some(format!("{reason}, so {} might apply", rule.permission));
        }
        assessment.exposures.iter().find_map(|exposure| {
            let (folder, usage) = match exposure {
                Exposure::Certain(reason) => return Some(reason.clone()),
                Exposure::Under(folder, usage) => (folder, *usage),
            };
            let rules = policy.path_restrictions(usage.writes());
            let sweep = Sweep { writes: usage.writes(), follows_links: usage == Usage::Follow, filter: None };
            if usage != Usage::Tracked {
                return policy
                    .private_under(folder, sweep.writes)
                    .or_else(|| policy.reached_under(folder, &rules, sweep));
            }
            let repository = Repository::find(&folder.real).filter(|_| !rules.is_empty())?;
            let sweep = Sweep { filter: Some(&repository.tracker()), ..sweep };
            policy.reached_under(&Resolved::new(&repository.root), &rules, sweep)
        })
    }
}
