//! Finds the few allow rules that would have saved the most prompts. What a rule saves, and what else it would
//! let through, is found by replaying the recorded calls with it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use nibiru_policy::{Behavior, Decision, Effect, Origin, Part, Permission, Rule, Verdict};
use nibiru_protocol::words::counted;
use nibiru_session::Store;
use serde::Serialize;

use super::calls::{Call, Calls};
use super::harmless::Candidate;
use super::{Judge, Today, harmless};
use crate::words::excerpt;

pub const USUAL_RULES: usize = 5;
pub const USUAL_SESSIONS: usize = 100;
/// One prompt is no habit.
const LEAST_SAVED: usize = 2;
/// Only the sets of rules that most prompts call for are tried.
const MAX_TRIED: usize = 40;
const EXAMPLES: usize = 3;
const LEFT_OUT: usize = 5;

#[derive(Debug, Default, Serialize)]
pub struct Suggestions {
    pub sessions: usize,
    /// The prompts of those sessions that today's rules would show again.
    pub prompts: usize,
    /// How many of them the rules would save together.
    pub saved: usize,
    /// The best first.
    pub rules: Vec<Proposal>,
    /// The most frequent prompts that are left.
    pub left: Vec<Left>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Proposal {
    pub rule: String,
    /// The saved prompts that would come back without this rule.
    pub saves: usize,
    pub examples: Vec<String>,
    /// Ask rules to save with it, for the options that it should not cover.
    pub asks: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Left {
    pub call: String,
    pub prompts: usize,
}

/// A call that today's rules leave open, however often it was made.
struct Open {
    call: Call,
    verdict: Verdict,
    /// How often it met a prompt, also one that nobody was there to answer.
    prompts: usize,
    was_refused: bool,
}

/// The rules that one call needs, as `cargo fmt && cargo test` needs two.
type Bundle = BTreeSet<Candidate>;

impl Suggestions {
    /// From the newest `sessions` of the start folder. One that cannot be read is passed over.
    pub fn find(today: Today<'_>, sessions: usize, most_rules: usize) -> Self {
        let places = &today.config.places;
        let (mut calls, stored) =
            (Calls::default(), Store::new(&places.nibiru_home, &places.start).sessions());
        let sessions = stored.iter().take(sessions).filter(|session| calls.add(session).is_ok()).count();
        let open = still_open(calls.judged, today);
        let may_add = !today.config.settings.allow_managed_permission_rules_only;
        let chosen = choose(&open, today, if may_add { most_rules } else { 0 });
        let saved = try_out(&chosen, &open, today).unwrap_or_default();

        let proposal = |candidate: &Candidate| {
            let others = chosen.iter().filter(|other| *other != candidate).cloned().collect();
            let without = try_out(&others, &open, today).unwrap_or_default();
            let own: Vec<_> = saved.difference(&without).map(|at| &open[*at]).collect();
            let mut examples: Vec<_> = own.iter().map(|it| excerpt(&it.call.intent.subject)).collect();
            examples.dedup();
            examples.truncate(EXAMPLES);
            let (saves, asks) = (own.iter().map(|it| it.prompts).sum(), harmless::guards(candidate));
            Proposal { rule: candidate.rule.clone(), saves, examples, asks }
        };
        let mut rules: Vec<_> = chosen.iter().map(proposal).collect();
        rules.sort_by_key(|proposal| Reverse(proposal.saves));
        let left =
            open.iter().enumerate().filter(|(at, it)| !saved.contains(at) && it.prompts >= LEAST_SAVED);
        let left = left.map(|(_, it)| Left { call: excerpt(&it.call.shown()), prompts: it.prompts });
        Self {
            sessions,
            prompts: open.iter().map(|it| it.prompts).sum(),
            saved: prompts_of(&saved, &open),
            rules,
            left: left.take(LEFT_OUT).collect(),
        }
    }

    pub fn summary(&self) -> String {
        let (prompts, sessions) = (counted(self.prompts, "prompt"), counted(self.sessions, "session"));
        match self.rules.len() {
            _ if self.prompts == 0 => format!("Today's rules leave no prompt in {sessions} of this folder."),
            0 => format!("No harmless rule would have saved two of the {prompts} in {sessions}."),
            rules => format!(
                "{} would have saved {} of the {prompts} in {sessions}.",
                counted(rules, "rule"),
                self.saved
            ),
        }
    }

    /// What to know before adding them.
    pub fn caution(&self) -> Option<&'static str> {
        self.rules.iter().any(|proposal| proposal.rule.starts_with("Bash")).then_some(
            "A build, test or commit runs the project's own code, and a rule lets it run outside the sandbox. \
             Options known to start other programs, delete or skip a safeguard will still ask.",
        )
    }
}

impl Open {
    /// The parts that are not allowed.
    fn parts(&self) -> impl Iterator<Item = &Part> {
        self.verdict.parts.iter().filter(|part| part.decision != Decision::Allow)
    }

    /// With exact rules where there are any, and with general ones.
    fn bundles(&self, project: &Path) -> BTreeSet<Bundle> {
        let choices = |part: &Part| match self.call.intent.effects.first() {
            Some(Effect::Command { .. }) => harmless::for_command(&part.subject),
            Some(Effect::Write(_)) => [None, harmless::for_edit(Path::new(&part.subject), project)],
            _ => [None, None],
        };
        let choices: Vec<_> = self.parts().map(choices).collect();
        let bundle = |first: usize| -> Option<Bundle> {
            choices.iter().map(|both| both[first].clone().or_else(|| both[1 - first].clone())).collect()
        };
        [bundle(0), bundle(1)].into_iter().flatten().collect()
    }
}

/// The most frequent first.
fn still_open(calls: Vec<Call>, today: Today<'_>) -> Vec<Open> {
    let (mut judge, mut open) = (Judge::new(today, Vec::new()), BTreeMap::<_, Option<Open>>::new());
    for call in calls {
        let Some(by) = call.record.settled.as_deref() else { continue };
        let was_refused = by.starts_with("refused");
        let was_prompt = by == "allowed by the user" || by.starts_with("nobody to ask");
        let key = (call.shown(), call.record.cwd.clone(), call.record.mode.name());
        let known = open.entry(key).or_insert_with(|| {
            let verdict = judge.verdict(&call);
            let is_open = matches!(verdict.decision, Decision::Ask | Decision::Review)
                && !call.intent.effects.contains(&Effect::Interaction);
            is_open.then_some(Open { call, verdict, prompts: 0, was_refused })
        });
        if let Some(known) = known {
            known.prompts += usize::from(was_prompt || was_refused);
            known.was_refused |= was_refused;
        }
    }
    let mut open: Vec<_> = open.into_values().flatten().collect();
    open.sort_by_key(|it| Reverse(it.prompts));
    open
}

/// Adds the rules that save the most for their number, again and again. Of two that save the same, the exact wins.
fn choose(open: &[Open], today: Today<'_>, most_rules: usize) -> Bundle {
    let mut wanted = BTreeMap::<Bundle, usize>::new();
    for it in open {
        it.bundles(&today.config.places.start)
            .into_iter()
            .for_each(|b| *wanted.entry(b).or_default() += it.prompts);
    }
    let mut wanted: Vec<_> = wanted.into_iter().collect();
    wanted.sort_by_key(|(_, prompts)| Reverse(*prompts));
    wanted.truncate(MAX_TRIED);
    let (mut chosen, mut saved) = (Bundle::new(), 0);
    loop {
        let trials = wanted.iter().filter_map(|(bundle, _)| {
            let mut rules = &chosen | bundle;
            // A general rule takes the place of the exact ones that it covers.
            let general: Vec<_> = rules.iter().filter(|it| it.rule.ends_with(" *)")).cloned().collect();
            rules.retain(|it| {
                !general.iter().any(|wide| wide != it && starts_with_words(&it.trace, &wide.trace))
            });
            if rules == chosen || rules.len() > most_rules {
                return None;
            }
            let prompts = prompts_of(&try_out(&rules, open, today)?, open);
            let (gain, added) = (prompts.saturating_sub(saved), rules.len().saturating_sub(chosen.len()));
            (gain >= LEAST_SAVED).then_some((
                (gain * 60 / added.max(1), Reverse(general.len())),
                prompts,
                rules,
            ))
        });
        match trials.max_by_key(|(worth, ..)| *worth) {
            Some((_, prompts, rules)) => (saved, chosen) = (prompts, rules),
            None => return chosen,
        }
    }
}

/// The places in `open` of the calls that the rules would allow. `None` if they would also let through a call that
/// was refused, or a command that reached outside the project.
fn try_out(rules: &Bundle, open: &[Open], today: Today<'_>) -> Option<BTreeSet<usize>> {
    let permission = |candidate: &Candidate| {
        let (rule, anchor) = (Rule::parse(&candidate.rule).ok()?, today.config.places.start.clone());
        Some(Permission { rule, behavior: Behavior::Allow, origin: Origin::Session, anchor })
    };
    let mut judge = Judge::new(today, rules.iter().map(permission).collect::<Option<_>>()?);
    let mut saved = BTreeSet::new();
    for (at, it) in open.iter().enumerate() {
        if !it.parts().any(|part| rules.iter().any(|rule| covers(rule, part))) {
            continue;
        }
        let verdict = judge.verdict(&it.call);
        let is_let_through = |part: &Part| {
            verdict.parts.iter().any(|now| now.subject == part.subject && now.decision == Decision::Allow)
        };
        let is_command = matches!(it.call.intent.effects[..], [Effect::Command { .. }]);
        if it.was_refused && verdict.decision == Decision::Allow
            || is_command
                && it.parts().any(|part| is_let_through(part) && harmless::is_suspect(&part.subject))
        {
            return None;
        }
        saved.extend((verdict.decision == Decision::Allow).then_some(at));
    }
    Some(saved)
}

/// Whether the rule may have a say on the part. Quotes and spaces make no difference to a shell.
fn covers(candidate: &Candidate, part: &Part) -> bool {
    let subject = part.subject.replace(['"', '\'', '\\'], "");
    candidate.trace.split(' ').all(|word| subject.contains(word))
}

fn starts_with_words(text: &str, start: &str) -> bool {
    text.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

fn prompts_of(places: &BTreeSet<usize>, open: &[Open]) -> usize {
    places.iter().map(|at| open[*at].prompts).sum()
}
