//! The calls that a session and its subagents made, ready to be judged again.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use nibiru_model::Arguments;
use nibiru_policy::{Decision, HookDecision, Verdict};
use nibiru_session::{CallRecord, Entry, EntryId, Error, Record, SessionPaths, Skim};
use nibiru_tools::Intent;
use serde_json::Value;

use super::intent::Intents;

pub(super) struct Call {
    pub time: Timestamp,
    pub record: CallRecord,
    pub input: Value,
    pub intent: Intent,
    /// The main session.
    pub session: SessionPaths,
    /// The id of the subagent that made it, and the folder that it worked in.
    pub subagent: Option<(String, Option<PathBuf>)>,
}

#[derive(Default)]
pub(super) struct Calls {
    pub judged: Vec<Call>,
    /// How many verdicts did not come from the rules, or belong to a call that the log does not hold.
    pub skipped: usize,
    pub damage: Vec<String>,
    /// A fork copies entries with their times and ids.
    seen: HashSet<(Timestamp, EntryId)>,
    intents: Intents,
}

impl Calls {
    /// Adds those of every branch. Returns the folder that the session started in.
    pub(super) fn add(&mut self, session: &SessionPaths) -> Result<Option<PathBuf>, Error> {
        for subagent in session.subagents() {
            self.add_log(&subagent, session)?;
        }
        self.add_log(session, session)
    }

    fn add_log(&mut self, log: &SessionPaths, session: &SessionPaths) -> Result<Option<PathBuf>, Error> {
        let mut entries = Skim::<Entry>::open(log, &["reply", "hook", "call"])?;
        let folder = entries.start.take().map(|start| start.cwd);
        let subagent = (log != session).then(|| (log.agent_id().to_owned(), folder.clone()));
        let (mut asked, mut blocked) = (HashMap::new(), HashSet::new());
        for Entry { id, time, record, .. } in &mut entries {
            match record {
                Record::Reply { reply, .. } => {
                    let inputs = reply.calls().filter_map(|call| match &call.arguments {
                        Arguments::Parsed(input) => Some((call.id.clone(), input.clone())),
                        Arguments::Broken { .. } => None,
                    });
                    asked = inputs.collect();
                    blocked.clear();
                }
                Record::Hook(run) if run.event == "PreToolUse" && run.outcome == "blocked" => {
                    blocked.extend(run.call_id)
                }
                Record::Call(record) if self.seen.insert((time, id)) => {
                    let stands = blocked.contains(&record.call_id)
                        || record.verdict.decision != Decision::Allow
                            && rests_on_a_definition(&record.verdict);
                    let input =
                        record.input.clone().or_else(|| asked.remove(&record.call_id)).filter(|_| !stands);
                    match input.and_then(|input| Some((self.intents.of(&record, &input)?, input))) {
                        Some((intent, input)) => {
                            let (session, subagent) = (session.clone(), subagent.clone());
                            self.judged.push(Call { time, record, input, intent, session, subagent })
                        }
                        None => self.skipped += 1,
                    }
                }
                _ => {}
            }
        }
        self.damage.extend(entries.damage());
        Ok(folder)
    }
}

impl Call {
    /// Nothing is run in a replay, so what a hook or a skill said of the call is taken from its verdict.
    /// Deny rules, ask rules and safety checks outrank an allow from either.
    pub(super) fn earlier_say(&self) -> Option<HookDecision> {
        let verdict = &self.record.verdict;
        let says = |words: &str| verdict.parts.iter().any(|part| part.reason.contains(words));
        let as_then = || "as at the time".to_owned();
        // Stored logs hold these words, so they must still be known here if the policy's wording changes.
        if says("a PreToolUse hook asks") {
            return Some(HookDecision::Ask(as_then()));
        }
        let is_granted = verdict.decision == Decision::Allow && rests_on_a_definition(verdict);
        (is_granted || says("a PreToolUse hook allows it")).then(|| HookDecision::Allow(as_then()))
    }

    /// The command, path or address, or else the tool.
    pub(super) fn shown(&self) -> String {
        format!("{} {}", self.record.tool, self.intent.subject).trim_end().to_owned()
    }
}

/// Whether a rule in a skill's or a subagent's Markdown file decided.
fn rests_on_a_definition(verdict: &Verdict) -> bool {
    let deciding = verdict.parts.iter().filter(|part| part.decision == verdict.decision);
    let mut origins =
        deciding.filter_map(|part| part.reason.rsplit_once("` from ")?.1.split_once(" matches"));
    origins.any(|(origin, _)| origin.ends_with(".md"))
}
