//! Auto mode's safety model. It sees the user's words and the call, and never a tool's output, so
//! nothing that the agent has read can talk it round.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use crate::base::Base;
use crate::branch;
use crate::choice::ModelChoice;
use crate::journal::Journal;
use crate::proposal::Proposal;
use crate::session_config::SessionConfig;
use crate::side::{Aside, SideRequests};
use crate::text::clip;

const TIMEOUT: Duration = Duration::from_secs(60);
/// A call that is longer could hide its point from the reviewer, so it asks.
const MAX_CALL_BYTES: usize = 40_000;
const MAX_MESSAGES: usize = 40;
const MAX_MESSAGE_BYTES: usize = 4000;

pub(super) enum Review {
    Safe,
    Doubtful(String),
}

pub(super) struct Reviewer {
    config: Arc<SessionConfig>,
    model: Arc<ModelChoice>,
    side: Arc<SideRequests>,
    main_journal: Arc<Journal>,
}

impl Reviewer {
    pub(super) fn new(base: &Base, main_journal: Arc<Journal>) -> Self {
        Self { config: base.config.clone(), model: base.model.clone(), side: base.side.clone(), main_journal }
    }

    pub(super) async fn review(&self, proposal: &Proposal) -> Review {
        let model = self.model.small();
        if model.info().small {
            return Review::Doubtful("a small local model cannot review it".into());
        }
        if proposal.call.input.to_string().len() > MAX_CALL_BYTES {
            return Review::Doubtful("it is too long to review".into());
        }
        let loaded = self.config.loaded();
        let system = loaded.prompts.get("review");
        let aside = Aside {
            purpose: "safety review",
            system: &system,
            prompt: self.case(proposal, branch::describe(&proposal.cwd, &loaded.config.env).await),
            max_output_tokens: 2048,
        };
        match nibiru_host::time::timeout(TIMEOUT, self.side.ask(&*model, aside)).await {
            Some(Ok(answer)) => read_answer(&answer),
            Some(Err(error)) => Review::Doubtful(format!("the safety model failed ({error})")),
            None => Review::Doubtful("the safety model took too long".into()),
        }
    }

    /// As JSON, so that no part can pass for another.
    fn case(&self, proposal: &Proposal, branch: Option<String>) -> String {
        // A subagent's prompt was written by a model; only the main conversation has the user's words.
        let main = self.main_journal.view();
        let recent = &main.typed[main.typed.len().saturating_sub(MAX_MESSAGES)..];
        let loaded = self.config.loaded();
        let rules = &loaded.config.settings.auto_mode;
        let mut input = proposal.call.input.clone();
        if proposal.command().is_some()
            && let Some(input) = input.as_object_mut()
        {
            input.shift_remove("description");
        }
        let case = json!({
            "user_messages": recent.iter().map(|typed| clip(&typed.text, MAX_MESSAGE_BYTES)).collect::<Vec<_>>(),
            "user_policy": {
                "their_own": rules.environment,
                "allow": rules.allow,
                "only_if_asked_for": rules.soft_deny,
                "never": rules.hard_deny,
            },
            "project": loaded.config.places.start.to_string_lossy(),
            "git": branch,
            "call": {"tool": proposal.call.tool, "input": input, "directory": proposal.cwd.to_string_lossy()},
        });
        format!("{case:#}")
    }
}

/// Only the bare word allows.
fn read_answer(answer: &str) -> Review {
    match answer.trim().trim_end_matches('.') {
        "ALLOW" => Review::Safe,
        answer => Review::Doubtful(match answer.strip_prefix("ASK:") {
            Some(why) => format!("the safety model says: {}", clip(why.trim(), 400)),
            None => "the safety model gave no clear answer".into(),
        }),
    }
}
