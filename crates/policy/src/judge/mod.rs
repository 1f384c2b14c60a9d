//! From an action to a verdict: deny rules, ask rules, safety checks, then allow rules and the mode.

mod command;
mod confine;
mod effect;
mod powershell;
mod removal;
mod required;
mod step;
mod suggest;

use std::cell::OnceCell;

pub(crate) use powershell::powershell_restricted;

use crate::matcher::Matcher;
use crate::policy::Compiled;
use crate::{
    Action, Behavior, Confine, Decision, HookDecision, Mode, Part, Rule, SandboxSupport, Situation, Verdict,
};

const MAX_SUGGESTIONS: usize = 5;
const MAX_SUBJECT_CHARS: usize = 200;

pub(crate) fn judge(policy: &Compiled, action: &Action, situation: &Situation) -> Verdict {
    let mut judge = Judge {
        policy,
        action,
        situation,
        support: OnceCell::new(),
        verdict: Verdict {
            decision: Decision::Allow,
            parts: Vec::new(),
            confine: Confine::No,
            read_only: true,
            must_split: false,
            suggestions: Vec::new(),
        },
    };
    judge.whole_call();
    action.effects.iter().for_each(|effect| judge.effect(effect));
    judge.held_back_guard();
    judge.finish()
}

struct Judge<'a> {
    policy: &'a Compiled,
    action: &'a Action<'a>,
    situation: &'a Situation<'a>,
    support: OnceCell<SandboxSupport>,
    verdict: Verdict,
}

/// What rules and safety checks say about one part, before the mode has its say.
#[derive(Debug, Clone)]
struct Finding {
    level: Level,
    reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Free,
    Allowed,
    /// Changes files in the working directories.
    Edit,
    /// No rule decides.
    Open,
    Protected,
    Critical,
    Asked,
    Denied,
}

impl Finding {
    fn new(level: Level, reason: impl Into<String>) -> Self {
        Self { level, reason: reason.into() }
    }

    fn by_rule(matcher: &Matcher) -> Self {
        let level = match matcher.behavior() {
            Behavior::Allow => Level::Allowed,
            Behavior::Ask => Level::Asked,
            Behavior::Deny => Level::Denied,
        };
        Self::new(level, format!("{} matches", matcher.permission))
    }

    /// Keeps the graver of the two.
    fn raise(&mut self, other: Self) {
        if other.level > self.level {
            *self = other;
        }
    }
}

impl<'a> Judge<'a> {
    fn mode(&self) -> Mode {
        self.situation.mode
    }

    fn support(&self) -> SandboxSupport {
        *self.support.get_or_init(self.situation.sandbox)
    }

    /// Rules on the tool itself, and what holds for any call.
    fn whole_call(&mut self) {
        let tool = self.action.tool;
        if let Some(matcher) = self.policy.restrictions().find(|matcher| matcher.covers_call(self.action)) {
            self.settle(tool, Finding::by_rule(matcher));
        }
        if let Some(HookDecision::Ask(reason)) = self.situation.hook {
            self.add(tool, Decision::Ask, with_reason("a PreToolUse hook asks", reason));
        }
        if self.policy.setup.denies_unknown && !self.action.effects.is_empty() {
            self.add(
                tool,
                Decision::Ask,
                "a settings file cannot be parsed, so its deny rules are unknown".into(),
            );
        }
    }

    /// The allow rules that count in this mode.
    fn allow_rules(&self) -> impl Iterator<Item = &'a Matcher> + use<'a> {
        let is_auto = self.mode() == Mode::Auto;
        self.policy
            .rules(Behavior::Allow)
            .filter(move |matcher| !is_auto || !suggest::is_broad(&matcher.permission.rule))
    }

    /// A rule that allows every call of the tool.
    fn blanket(&self) -> Option<&'a Matcher> {
        self.allow_rules().find(|matcher| matcher.covers_call(self.action))
    }

    /// Why all that no deny, ask rule or safety check stops is approved, if it is.
    fn approval(&self) -> Option<String> {
        match self.situation.hook {
            Some(HookDecision::Allow(reason)) => Some(with_reason("a PreToolUse hook allows it", reason)),
            _ if self.mode() == Mode::BypassPermissions => Some("bypassPermissions mode allows it".into()),
            _ => None,
        }
    }

    /// Lets the mode decide on a finding.
    fn decide(&self, Finding { level, reason }: Finding) -> (Decision, String) {
        if let Some(approval) = self.approval().filter(|_| matches!(level, Level::Edit | Level::Open)) {
            return (Decision::Allow, approval);
        }
        let mode = self.mode();
        match (level, mode) {
            (Level::Free | Level::Allowed, _) => (Decision::Allow, reason),
            (Level::Denied, _) => (Decision::Deny, reason),
            (Level::Asked, _) => (Decision::Ask, reason),
            (Level::Protected, Mode::BypassPermissions) | (Level::Edit, Mode::AcceptEdits | Mode::Auto) => {
                (Decision::Allow, format!("{reason}; {} mode allows it", mode.name()))
            }
            (Level::Edit | Level::Protected, Mode::Plan) => {
                (Decision::Deny, format!("{reason}; plan mode changes nothing until the plan is approved"))
            }
            (_, Mode::Auto) => (Decision::Review, reason),
            (Level::Edit | Level::Open, _) => (Decision::Ask, format!("{reason}, and no rule allows it")),
            _ => (Decision::Ask, reason),
        }
    }

    fn settle(&mut self, subject: &str, finding: Finding) {
        let (decision, reason) = self.decide(finding);
        self.add(subject, decision, reason);
    }

    /// A subject that comes again, as a loop's command does, keeps its strictest decision.
    fn add(&mut self, subject: &str, decision: Decision, reason: String) {
        let mut shown: String = subject.chars().take(MAX_SUBJECT_CHARS).collect();
        if shown.len() < subject.len() {
            shown.push('…');
        }
        let part = Part { subject: shown, decision, reason };
        match self.verdict.parts.iter_mut().rev().take(64).find(|earlier| earlier.subject == part.subject) {
            Some(earlier) if earlier.decision < decision => *earlier = part,
            Some(_) => {}
            None => self.verdict.parts.push(part),
        }
    }

    fn finish(mut self) -> Verdict {
        if self.verdict.parts.is_empty() {
            let reason = if self.action.effects.is_empty() {
                "it changes only the session's own state"
            } else {
                "it runs nothing"
            };
            self.add(self.action.tool, Decision::Allow, reason.into());
        }
        let never_asks = self.mode() == Mode::DontAsk;
        let mut verdict = self.verdict;
        for part in verdict.parts.iter_mut().filter(|part| never_asks && part.decision == Decision::Ask) {
            part.decision = Decision::Deny;
            part.reason.push_str("; dontAsk mode denies what would ask");
        }
        verdict.decision = verdict.parts.iter().map(|part| part.decision).max().unwrap_or(Decision::Allow);
        if verdict.decision == Decision::Allow {
            verdict.suggestions.clear();
        }
        let mut seen = std::collections::HashSet::new();
        // Reading a rule trims white space that a shell keeps, which would leave another rule or none.
        let reads_back = |text: &str| Rule::parse(text).is_ok_and(|rule| rule.to_string() == text);
        verdict.suggestions.retain(|rule| reads_back(rule) && seen.insert(rule.clone()));
        verdict.suggestions.truncate(MAX_SUGGESTIONS);
        verdict
    }
}

fn with_reason(what: &str, reason: &str) -> String {
    if reason.is_empty() { what.into() } else { format!("{what}: {reason}") }
}
