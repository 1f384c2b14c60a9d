//! Effects other than bash commands.

use std::path::Path;

use super::{Finding, Judge, Level, suggest};
use crate::hosts::{DOCUMENTATION_HOSTS, plain_host};
use crate::matcher::Matcher;
use crate::paths::Resolved;
use crate::standing::Standing;
use crate::survey::Sweep;

use crate::{Behavior, Decision, Effect, Mode, Rule};

impl Judge<'_> {
    pub(super) fn effect(&mut self, effect: &Effect) {
        let tool = self.action.tool;
        self.verdict.read_only &= matches!(
            effect,
            Effect::Read(_) | Effect::Fetch { .. } | Effect::Command { .. } | Effect::PowerShell { .. }
        );
        match effect {
            Effect::Read(path) => self.file(path, false),
            Effect::Write(path) => self.file(path, true),
            Effect::Command { text, cwd, leave_sandbox } => self.command(text, cwd, *leave_sandbox),
            Effect::Keys { text, cwd, confine } => self.keys(text, cwd, *confine),
            Effect::PowerShell { text, cwd } => self.powershell(text, cwd),
            Effect::Fetch { host, private } => self.fetch(effect, host, *private),
            Effect::Delegate { agent: name } | Effect::Skill { name, .. } => {
                let own = || Finding::new(Level::Free, "each call that it leads to is judged on its own");
                self.settle(name, self.rule_for(effect).map_or_else(own, Finding::by_rule));
            }
            Effect::External => {
                let open = || Finding::new(Level::Open, "nibiru cannot see what this tool does");
                self.settle(tool, self.blanket().map_or_else(open, Finding::by_rule));
                self.verdict.suggestions.push(tool.into());
            }
            Effect::Interaction => self.add(tool, Decision::Ask, "it needs a person's answer".into()),
        }
    }

    fn rule_for(&self, effect: &Effect) -> Option<&Matcher> {
        self.policy.matchers.iter().find(|matcher| matcher.covers_effect(effect))
    }

    fn file(&mut self, path: &Path, writes: bool) {
        let resolved = Resolved::new(path);
        let is_temporary =
            self.policy.setup.temp.as_ref().is_some_and(|temp| resolved.real.starts_with(temp));
        let standing = match self.policy.standing(&resolved, writes, self.action.tool) {
            Standing::Outside if is_temporary => Standing::Granted,
            standing => standing,
        };
        let is_outside = matches!(standing, Standing::Outside);
        let is_planning = writes && self.mode() == Mode::Plan;
        let mut finding = match standing {
            Standing::Allowed(_) | Standing::Outside if is_planning => {
                Finding::new(Level::Edit, "it changes a file")
            }
            Standing::Outside
                if !writes && self.mode() == Mode::Auto && !self.policy.may_hold_secrets(&resolved) =>
            {
                Finding::new(Level::Free, "auto mode allows reads")
            }
            standing => path_finding(standing, writes),
        };
        if let Some(rule) =
            self.blanket().filter(|_| matches!(finding.level, Level::Edit | Level::Open) && !is_planning)
        {
            finding = Finding::by_rule(rule);
        }
        if is_outside && finding.level == Level::Open {
            self.verdict.suggestions.extend(suggest::for_path(&resolved.real, writes, &self.policy.home));
        }
        // A search leaves denied files out by itself, but not those that need a question.
        let mut asked = self.policy.path_restrictions(false);
        asked.retain(|(matcher, _)| matcher.behavior() == Behavior::Ask && self.action.tool != "Glob");
        if let Some(reason) = self.policy.reached_under(&resolved, &asked, Sweep::default()) {
            finding.raise(Finding::new(Level::Asked, reason));
        }
        self.settle(&path.to_string_lossy(), finding);
    }

    fn fetch(&mut self, effect: &Effect, host: &str, private: bool) {
        let is_named = |matcher: &&Matcher| matcher.domain().is_some_and(|pattern| !pattern.contains('*'));
        let mut covering = self.policy.matchers.iter().filter(|matcher| matcher.covers_effect(effect));
        let rule = covering.find(|matcher| matcher.restricts() || !private || is_named(matcher));
        let finding = match rule.or_else(|| self.blanket().filter(|_| !private)) {
            Some(rule) => Finding::by_rule(rule),
            None if private => {
                let level = if self.approval().is_some() { Level::Open } else { Level::Asked };
                self.verdict
                    .suggestions
                    .push(Rule::with_specifier("WebFetch", format!("domain:{host}")).to_string());
                Finding::new(level, "it is a private address, which needs approval or a rule that names it")
            }
            None if DOCUMENTATION_HOSTS.contains(&&*plain_host(host)) => {
                Finding::new(Level::Free, "it is a documentation host")
            }
            None => {
                self.verdict
                    .suggestions
                    .push(Rule::with_specifier("WebFetch", format!("domain:{host}")).to_string());
                Finding::new(Level::Open, "it contacts another machine")
            }
        };
        self.settle(host, finding);
    }
}

/// What a path's standing means for a tool or a command that uses it.
pub(super) fn path_finding(standing: Standing, writes: bool) -> Finding {
    match (standing, writes) {
        (Standing::Denied(reason), _) => Finding::new(Level::Denied, reason),
        (Standing::Asked(reason), _) => Finding::new(Level::Asked, reason),
        (Standing::Protected(reason), _) => Finding::new(Level::Protected, reason),
        (Standing::Allowed(reason), _) => Finding::new(Level::Allowed, reason),
        (Standing::Granted, _) => Finding::new(Level::Free, "it is one of this session's own files"),
        (Standing::Inside, false) => Finding::new(Level::Free, "it reads in the working directories"),
        (Standing::Inside, true) => Finding::new(Level::Edit, "it changes a file in the working directories"),
        (Standing::Outside, false) => Finding::new(Level::Open, "it reads outside the working directories"),
        (Standing::Outside, true) => Finding::new(Level::Open, "it writes outside the working directories"),
    }
}
