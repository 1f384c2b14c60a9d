//! Judges the calls that sessions recorded by today's rules and mode. No model is asked and nothing is run.

mod calls;
mod harmless;
mod intent;
mod suggest;

use std::collections::HashMap;
use std::path::PathBuf;

use nibiru_config::Config;
use nibiru_policy::{
    Action, Confine, Decision, Mode, Permission, Policy, SandboxSupport, Situation, Verdict,
};
use nibiru_protocol::words::counted;
use nibiru_session::{Error, SessionPaths, Skim};
use serde_json::{Value, json};

use self::calls::{Call, Calls};
use crate::Section;
use crate::words::excerpt;

pub use self::suggest::{Proposal, Suggestions, USUAL_RULES, USUAL_SESSIONS};

/// What calls are judged by.
#[derive(Clone, Copy)]
pub struct Today<'a> {
    pub config: &'a Config,
    /// `None` leaves it to the `defaultMode` setting, and without that, to the mode that each call was made in.
    pub mode: Option<Mode>,
    pub sandbox: SandboxSupport,
}

pub struct Replay {
    session: String,
    mode: Option<Mode>,
    judged: usize,
    skipped: usize,
    damage: Vec<String>,
    /// Each with today's verdict, oldest first.
    changes: Vec<(Call, Verdict)>,
}

/// The folder that a session started in, whose settings apply to it.
pub fn folder_of(session: &SessionPaths) -> Result<Option<PathBuf>, Error> {
    Ok(Skim::<()>::open(session, &[])?.start.map(|start| start.cwd))
}

impl Replay {
    /// It looks at the disk as it is now, for links and globs.
    pub fn of(session: &SessionPaths, today: Today<'_>) -> Result<Self, Error> {
        let mut calls = Calls::default();
        calls.add(session)?;
        calls.judged.sort_by_key(|call| call.time);
        let (mut judge, judged) = (Judge::new(today, Vec::new()), calls.judged.len());
        let changes = calls.judged.into_iter().filter_map(|call| {
            let now = judge.verdict(&call);
            (outcome(&now) != outcome(&call.record.verdict)).then_some((call, now))
        });
        let changes = changes.collect();
        let Calls { skipped, damage, .. } = calls;
        Ok(Self { session: session.id().into(), mode: today.mode(), judged, skipped, damage, changes })
    }

    /// One for each verdict that would change.
    pub fn sections(&self) -> Vec<Section> {
        let section = |(call, now): &(Call, Verdict)| {
            let (then, subagent) = (&call.record.verdict, call.subagent.as_ref());
            let title = format!("{} -> {}: {}", outcome(then), outcome(now), excerpt(&call.shown()));
            let rows = [
                Some(("then", then.reason())),
                call.record.settled.as_ref().map(|by| ("settled", by.split('.').next().unwrap_or(by).into())),
                Some(("now", now.reason())),
                subagent.map(|(id, _)| ("subagent", id.clone())),
            ];
            Section::new(&title, rows.into_iter().flatten())
        };
        self.changes.iter().map(section).collect()
    }

    pub fn summary(&self) -> String {
        let mode = self.mode.map_or("the mode of each call".into(), |mode| format!("{} mode", mode.name()));
        let skipped = match self.skipped {
            0 => String::new(),
            more => format!(" {more} more did not come from the rules, or cannot be judged again."),
        };
        let (changed, judged) = (self.changes.len(), counted(self.judged, "verdict"));
        let damage: String = self.damage.iter().map(|lines| format!(" Left out: {lines}.")).collect();
        format!("{changed} of {judged} would change, by today's rules and {mode}.{skipped}{damage}")
    }

    pub fn to_json(&self) -> Value {
        let changes = self.changes.iter().map(|(call, now)| {
            json!({
                "time": call.time.to_string(),
                "call_id": call.record.call_id,
                "subagent": call.subagent.as_ref().map(|(id, _)| id),
                "tool": call.record.tool,
                "input": call.input,
                "settled": call.record.settled,
                "then": call.record.verdict,
                "now": now,
            })
        });
        json!({
            "session": self.session,
            "mode": self.mode,
            "judged": self.judged,
            "skipped": self.skipped,
            "damage": self.damage,
            "changes": changes.collect::<Value>(),
        })
    }
}

impl Today<'_> {
    fn mode(&self) -> Option<Mode> {
        self.mode.or(self.config.settings.permissions.default_mode)
    }
}

struct Judge<'a> {
    today: Today<'a>,
    setup: nibiru_policy::Setup,
    /// By session and subagent's folder, since each has places of its own.
    policies: HashMap<(String, Option<PathBuf>), Policy>,
}

impl<'a> Judge<'a> {
    fn new(today: Today<'a>, more_rules: Vec<Permission>) -> Self {
        let mut setup = nibiru_agent::policy_setup(today.config);
        setup.permissions.extend(more_rules);
        Self { today, setup, policies: HashMap::new() }
    }

    fn verdict(&mut self, call: &Call) -> Verdict {
        let folder = call.subagent.as_ref().and_then(|(_, folder)| folder.clone());
        let policy = self.policies.entry((call.session.id().into(), folder.clone())).or_insert_with(|| {
            let mut setup = self.setup.clone();
            setup.readable.push(call.session.outputs());
            setup.writable.push(call.session.plan());
            setup.working_directories.extend(folder);
            Policy::new(setup)
        });
        // A subagent's definition can hold it to plan mode, whatever the session's is.
        let is_held = call.subagent.is_some() && call.record.mode == Mode::Plan;
        let mode = self.today.mode().filter(|_| !is_held).unwrap_or(call.record.mode);
        let action = Action { tool: &call.record.tool, input: &call.input, effects: &call.intent.effects };
        let (hook, sandbox) = (call.earlier_say(), self.today.sandbox);
        policy.judge(&action, &Situation { mode, hook: hook.as_ref(), sandbox: &|| sandbox })
    }
}

/// The word for a decision.
pub fn word(decision: Decision) -> &'static str {
    match decision {
        Decision::Allow => "allow",
        Decision::Review => "review",
        Decision::Ask => "ask",
        Decision::Deny => "deny",
    }
}

fn outcome(verdict: &Verdict) -> &'static str {
    match (verdict.decision, verdict.confine) {
        (Decision::Allow, Confine::Workspace) => "allow in the sandbox",
        (Decision::Allow, Confine::ReadOnly) => "allow in the read-only sandbox",
        (decision, _) => word(decision),
    }
}
