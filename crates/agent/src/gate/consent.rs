//! Settles a verdict that leaves the call open: by the safety model, a hook or the user.

use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_policy::{Decision, Effect, Verdict};
use nibiru_protocol::{Approval, Consent, Ending, Interview, PlanReview, Prompt, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Caller;
use super::admit::denied;
use super::passed::Passed;
use super::review::{Review, Reviewer};
use crate::api::Event;
use crate::asker::Asker;
use crate::base::Base;
use crate::buffers::Buffers;
use crate::hooks::Hooks;
use crate::inbox::{Inbox, Incoming};
use crate::permit::PermissionEditor;
use crate::prompts;
use crate::proposal::Proposal;
use crate::session_config::SessionConfig;
use crate::shared::Shared;

#[derive(Default)]
pub(super) struct Settled {
    /// The input that was approved in place of the model's.
    pub input: Option<Value>,
    /// Who decided, for the log.
    pub by: Option<String>,
    pub refusal: Option<Box<Passed>>,
}

pub(super) struct Consents {
    config: Arc<SessionConfig>,
    inbox: Arc<Inbox>,
    hooks: Arc<Hooks>,
    asker: Asker,
    permit: Arc<PermissionEditor>,
    buffers: Buffers,
    reviewer: Reviewer,
}

impl Consents {
    pub(super) fn new(base: &Base, shared: &Shared, hooks: &Arc<Hooks>) -> Self {
        Self {
            config: base.config.clone(),
            inbox: base.inbox.clone(),
            hooks: hooks.clone(),
            asker: Asker::new(base, hooks.clone(), shared.servers.clone()),
            permit: shared.permit.clone(),
            buffers: Buffers::new(base, shared.buffer_versions.clone()),
            reviewer: Reviewer::new(base, shared.main_journal.clone()),
        }
    }

    pub(super) async fn settle(&self, proposal: &Proposal, verdict: &Verdict, caller: Caller<'_>) -> Settled {
        let mut verdict = verdict.clone();
        match verdict.decision {
            Decision::Allow => return Settled::default(),
            Decision::Deny => {
                return Settled { refusal: Some(denied(proposal, &verdict)), ..Settled::default() };
            }
            Decision::Ask => {}
            Decision::Review => match self.reviewer.review(proposal).await {
                Review::Safe => {
                    return Settled { by: Some("allowed by the safety model".into()), ..Settled::default() };
                }
                Review::Doubtful(why) => {
                    self.hooks
                        .fire_for(HookEvent::PermissionDenied, proposal, || json!({"reason": why}))
                        .await;
                    escalate(&mut verdict, &why);
                }
            },
        }
        let reason = verdict.reason();
        let asked = match caller {
            Caller::Model => self.seek_consent(proposal, verdict).await,
            Caller::Skill { .. } => None,
        };
        let call = proposal.call.clone();
        match asked {
            None => {
                let refusal =
                    Passed::refused(call, format!("This needs approval. {reason}"), prompts::NOBODY_TO_ASK);
                Settled {
                    input: None,
                    by: Some(format!("nobody to ask. {reason}")),
                    refusal: Some(refusal.into()),
                }
            }
            Some((who, Consent::Allow { input, updates, note })) => {
                updates.into_iter().for_each(|update| self.permit.permit(update));
                if let Some(note) = note {
                    self.inbox.post(Incoming::Prompt(Prompt { verbatim: true, ..Prompt::new(note) }));
                }
                Settled { input, by: Some(format!("allowed by {who}")), refusal: None }
            }
            Some((who, Consent::Refuse { note, interrupt })) => {
                let reason =
                    format!("Refused by {who}{}", note.map_or(".".into(), |note| format!(": {note}")));
                let ending = interrupt.then_some(Ending::Interrupted);
                let refusal = Passed { ending, ..Passed::refused(call, reason, "") };
                Settled { input: None, by: Some(format!("refused by {who}")), refusal: Some(refusal.into()) }
            }
        }
    }

    async fn seek_consent(&self, proposal: &Proposal, verdict: Verdict) -> Option<(&'static str, Consent)> {
        let fields = || json!({"permission_suggestions": crate::suggestions_json(&verdict)});
        if let Some(consent) =
            self.hooks.fire_for(HookEvent::PermissionRequest, proposal, fields).await.consent()
        {
            return Some(("a PermissionRequest hook", consent));
        }
        if !self.config.can_ask() {
            return None;
        }
        Some(("the user", self.ask_user(proposal, verdict).await))
    }

    async fn ask_user(&self, proposal: &Proposal, verdict: Verdict) -> Consent {
        let (call, kind) = (&proposal.call, proposal.tool.kind());
        if kind == ToolKind::Question
            && let Ok(questions) = Vec::deserialize(&call.input["questions"])
        {
            return self
                .asker
                .ask(call, Event::Interview, Interview { call: call.clone(), verdict, questions })
                .await;
        }
        if kind == ToolKind::Plan
            && let Some(plan) = call.input["plan"].as_str()
        {
            return self
                .asker
                .ask(call, Event::Plan, PlanReview { call: call.clone(), verdict, plan: plan.into() })
                .await;
        }
        let (tool, input, cwd) = (proposal.tool.clone(), proposal.call.input.clone(), proposal.cwd.clone());
        // A look at a network path is itself what the user is asked about.
        let writes = proposal.effects.iter().any(|effect| matches!(effect, Effect::Write(_)))
            && proposal.files().all(|path| nibiru_host::platform::hazard(&path).is_none());
        if writes {
            self.buffers.see(proposal).await;
        }
        let preview =
            tokio::task::spawn_blocking(move || writes.then(|| tool.preview(&input, &cwd)).flatten());
        let approval = Approval { call: call.clone(), kind, verdict, preview: preview.await.ok().flatten() };
        self.asker.ask(call, Event::Approval, approval).await
    }
}

/// Turns what was left to the safety model into a question.
fn escalate(verdict: &mut Verdict, why: &str) {
    verdict.decision = Decision::Ask;
    for part in verdict.parts.iter_mut().filter(|part| part.decision == Decision::Review) {
        (part.decision, part.reason) = (Decision::Ask, format!("{}; {why}", part.reason));
    }
}
