//! The first half of the gate: may this call run?

use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_model::{Arguments, Call};
use nibiru_policy::{Action, Confine, Decision, Effect, HookDecision, SandboxSupport, Situation, Verdict};
use nibiru_session::{CallRecord, Record};
use nibiru_tools::Tool;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::consent::Settled;
use super::shape::remove_keys;
use super::{Admitted, Caller, Passed, Proposal, verdict_of};
use crate::agent::Agent;
use crate::hooks::DEFERRED;
use crate::secrets::stray_mask;
use crate::{CallInfo, Ending, prompts};

type Stopped = Box<Passed>;

impl Agent {
    pub(super) async fn admit(
        self: &Arc<Self>,
        call: &Call,
        caller: Caller<'_>,
        cancel: &CancellationToken,
    ) -> Result<Admitted, Stopped> {
        let admission = async {
            let admitted = self.admit_uninterrupted(call, caller).await?;
            match self.pause_before_call(&admitted.proposal.call, &admitted.verdict).await.err() {
                None => Ok(admitted),
                ending => {
                    Err(Passed { ending, ..Passed::failed(admitted.proposal.call, prompts::NOT_RUN) }.into())
                }
            }
        };
        let admission = cancel.run_until_cancelled(admission).await;
        let admission =
            admission.unwrap_or_else(|| Err(Passed::failed(describe(call), prompts::NOT_RUN).into()));
        // A refusal may quote a hook or a server.
        admission.map_err(|mut passed: Stopped| {
            self.make_fit(&mut passed);
            passed
        })
    }

    async fn admit_uninterrupted(
        self: &Arc<Self>,
        call: &Call,
        caller: Caller<'_>,
    ) -> Result<Admitted, Stopped> {
        if let Arguments::Broken { problem, .. } = &call.arguments {
            let message = prompts::fill(prompts::BROKEN_INPUT, &[("problem", problem)]);
            return Err(Passed::invalid(describe(call), &message).into());
        }
        let proposal = self.validate(describe(call)).await?;
        let (proposal, hook) = self.ask_hooks(proposal, caller, call).await?;
        let verdict = self.judge(&proposal, hook.as_ref()).await;
        if !verdict.read_only
            && let Some(mask) = stray_mask(&proposal.call.input, &proposal.effects)
        {
            let message = prompts::fill(prompts::MASK_IN_INPUT, &[("mask", mask)]);
            return Err(Passed::invalid(proposal.call, &message).into());
        }
        let Settled { input, by, refusal } = self.settle(&proposal, &verdict, caller).await;
        if let Some(refusal) = refusal {
            self.log_verdict(call, &proposal, verdict, false, by)?;
            self.shared.permissions.note_refusal(refusal.refusal.clone());
            return Err(refusal);
        }
        let Some(input) = input.filter(|input| *input != proposal.call.input) else {
            self.log_verdict(call, &proposal, verdict.clone(), true, by)?;
            return Ok(Admitted { proposal, verdict });
        };
        // Consent covers a changed input, but a deny holds against it all the same.
        let proposal = self.validate(CallInfo { input, ..proposal.call }).await?;
        let verdict = self.judge(&proposal, None).await;
        let allowed = verdict.decision != Decision::Deny;
        self.log_verdict(call, &proposal, verdict.clone(), allowed, by)?;
        if allowed { Ok(Admitted { proposal, verdict }) } else { Err(denied(&proposal, &verdict)) }
    }

    pub(crate) async fn validate(&self, mut call: CallInfo) -> Result<Proposal, Stopped> {
        let tool = match self.find_tool(&mut call).await {
            Ok(tool) => tool,
            Err(message) => return Err(Passed::invalid(call, &message).into()),
        };
        self.propose(tool, call)
    }

    pub(crate) fn propose(&self, tool: Arc<dyn Tool>, call: CallInfo) -> Result<Proposal, Stopped> {
        let cwd = self.shell.cwd();
        match tool.intent(&call.input, &cwd) {
            Ok(intent) => Ok(Proposal {
                tool,
                call: CallInfo { subject: intent.subject, ..call },
                cwd,
                effects: intent.effects,
            }),
            Err(failure) => Err(Passed::invalid(call, &failure.message).into()),
        }
    }

    pub(super) async fn ask_hooks(
        self: &Arc<Self>,
        proposal: Proposal,
        caller: Caller<'_>,
        original: &Call,
    ) -> Result<(Proposal, Option<HookDecision>), Stopped> {
        let outcome = match caller {
            Caller::Model => self.fire_for(HookEvent::PreToolUse, &proposal, || json!({})).await,
            Caller::Skill { name, invoker } => {
                self.fire_for(HookEvent::PreSkillShellCommand, &proposal, || self.skill_fields(name, invoker))
                    .await
            }
        };
        let ending = self.add_context(&outcome).and_then(|()| outcome.end_if_stopped()).err();
        if let Some(reason) = outcome.block.clone().or(ending.as_ref().and_then(Ending::describe)) {
            self.log_verdict(
                original,
                &proposal,
                verdict_of(Decision::Deny, &proposal.call.subject, &reason),
                false,
                None,
            )?;
            let passed = Passed { ending, ..Passed::refused(proposal.call, reason, "") };
            self.shared.permissions.note_refusal(passed.refusal.clone());
            return Err(passed.into());
        }
        // A call that is judged again while it runs can no longer wait.
        let is_as_asked = matches!(&original.arguments, Arguments::Parsed(input) if *input != json!({}))
            || proposal.call.input == json!({});
        if outcome.defers && is_as_asked && self.may_defer(&proposal.call.id) {
            let verdict = verdict_of(Decision::Ask, &proposal.call.subject, DEFERRED);
            self.log_verdict(original, &proposal, verdict, false, Some(DEFERRED.into()))?;
            let ending = Some(Ending::Deferred(proposal.call.clone().into()));
            return Err(Passed { ending, ..Passed::failed(proposal.call, DEFERRED) }.into());
        }
        let proposal = match outcome.last("updatedInput").filter(|input| input.is_object()) {
            Some(input) => self.validate(CallInfo { input: input.clone(), ..proposal.call }).await?,
            None => proposal,
        };
        Ok((proposal, outcome.permission))
    }

    pub(crate) async fn judge(&self, proposal: &Proposal, hook: Option<&HookDecision>) -> Verdict {
        let (shared, policy, modes) = (self.shared.clone(), self.policy(), self.modes());
        let (judged, hook) = (proposal.clone(), hook.cloned());
        let runtime = tokio::runtime::Handle::current();
        // Judging a recursive command may walk a folder.
        let verdict = tokio::task::spawn_blocking(move || {
            let sandbox = || runtime.block_on(shared.sandbox_support());
            let judge = |mode| {
                policy.judge(&judged.action(), &Situation { mode, hook: hook.as_ref(), sandbox: &sandbox })
            };
            modes.into_iter().map(judge).reduce(stricter)
        });
        verdict
            .await
            .ok()
            .flatten()
            .unwrap_or_else(|| verdict_of(Decision::Deny, &proposal.call.subject, "it could not be judged"))
    }

    /// For what nibiru does on a skill's or a subagent's say-so, where nobody is asked. The error is the reason.
    pub(crate) fn check_rules(&self, tool: &str, effect: Effect) -> Result<(), String> {
        let action = Action { tool, input: &Value::Null, effects: &[effect] };
        let situation = Situation { mode: self.mode(), hook: None, sandbox: &|| SandboxSupport::Missing };
        let verdict = self.policy().judge(&action, &situation);
        if verdict.decision == Decision::Allow { Ok(()) } else { Err(verdict.reason()) }
    }

    pub(super) fn log_verdict(
        &self,
        original: &Call,
        proposal: &Proposal,
        mut verdict: Verdict,
        allowed: bool,
        settled: Option<String>,
    ) -> Result<(), Stopped> {
        let call = &proposal.call;
        let is_original = original.arguments.value() == Some(&call.input);
        let mut input = (!is_original).then(|| call.input.clone());
        // A hook has the keys, and may have put one into the input or its reason.
        let loaded = self.shared.loaded();
        input.iter_mut().for_each(|input| remove_keys(input, &loaded));
        let parts = verdict.parts.iter_mut().flat_map(|part| [&mut part.subject, &mut part.reason]);
        parts.chain(&mut verdict.suggestions).for_each(|text| loaded.hide_keys(text));
        let record = CallRecord {
            call_id: call.id.clone(),
            tool: call.tool.clone(),
            input,
            cwd: proposal.cwd.clone(),
            mode: self.mode(),
            verdict,
            allowed,
            settled,
        };
        // What cannot be logged does not run.
        self.journal.record(Record::Call(record)).map(drop).map_err(|error| {
            Passed { ending: Some(error.into()), ..Passed::failed(call.clone(), prompts::NOT_RUN) }.into()
        })
    }
}

pub(super) fn describe(call: &Call) -> CallInfo {
    let input = call.arguments.value().cloned().unwrap_or_else(|| json!({}));
    crate::mcp::undispatch(CallInfo {
        id: call.id.clone(),
        tool: call.name.clone(),
        input,
        subject: String::new(),
    })
}

pub(super) fn denied(proposal: &Proposal, verdict: &Verdict) -> Stopped {
    let reason = format!("Permission denied. {}", verdict.reason());
    Passed::refused(proposal.call.clone(), reason, prompts::DENIED).into()
}

fn stricter(one: Verdict, other: Verdict) -> Verdict {
    let confine = [Confine::ReadOnly, Confine::Workspace]
        .into_iter()
        .find(|kind| [one.confine, other.confine].contains(kind));
    let verdict = if other.decision > one.decision { other } else { one };
    Verdict { confine: confine.unwrap_or_default(), ..verdict }
}
