//! The first half of the gate: may this call run?

use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_model::{Arguments, Call};
use nibiru_policy::{Confine, Decision, HookDecision, Situation, Verdict};
use nibiru_protocol::{CallInfo, Ending};
use nibiru_session::{CallRecord, Record};
use nibiru_tools::Tool;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::consent::Settled;
use super::passed::Passed;
use super::{Admitted, Caller, Gate};
use crate::deferred::DEFERRED;
use crate::proposal::{Proposal, verdict_of};
use crate::scan::stray_mask;
use crate::toolbox::undispatch;
use crate::{deferred, prompts};

type Stopped = Box<Passed>;

impl Gate {
    pub(crate) async fn admit(
        &self,
        call: &Call,
        caller: Caller<'_>,
        cancel: &CancellationToken,
    ) -> Result<Admitted, Stopped> {
        let admission = async {
            let admitted = self.admit_uninterrupted(call, caller).await?;
            match self.stepper.pause_before_call(&admitted.proposal.call, &admitted.verdict).await.err() {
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
            self.runner.make_fit(&mut passed);
            passed
        })
    }

    async fn admit_uninterrupted(&self, call: &Call, caller: Caller<'_>) -> Result<Admitted, Stopped> {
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
        if verdict.must_split {
            let message = prompts::fill(prompts::SPLIT_THE_LINE, &[("reason", &verdict.reason())]);
            self.log_verdict(call, &proposal, verdict, false, None)?;
            return Err(Passed::invalid(proposal.call, &message).into());
        }
        let Settled { input, by, refusal } = self.consents.settle(&proposal, &verdict, caller).await;
        if let Some(refusal) = refusal {
            self.log_verdict(call, &proposal, verdict, false, by)?;
            self.access.session.note_refusal(refusal.refusal.clone());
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
        let tool = match self.toolbox.find_tool(&mut call).await {
            Ok(tool) => tool,
            Err(message) => return Err(Passed::invalid(call, &message).into()),
        };
        for field in tool.path_fields() {
            if let Some(Value::String(path)) = call.input.get_mut(field) {
                Box::pin(self.locate(path, tool.kind())).await;
            }
        }
        self.propose(tool, call)
    }

    pub(crate) fn propose(&self, tool: Arc<dyn Tool>, call: CallInfo) -> Result<Proposal, Stopped> {
        let cwd = self.shell.cwd();
        match tool.intent(&call.input, &cwd) {
            Ok(intent) => Ok(Proposal {
                server: self.toolbox.servers.origin_of(&call.tool),
                tool,
                call: CallInfo { subject: intent.subject, ..call },
                cwd,
                effects: intent.effects,
            }),
            Err(failure) => {
                Err(Passed { kind: tool.kind(), ..Passed::invalid(call, &failure.message) }.into())
            }
        }
    }

    pub(super) async fn ask_hooks(
        &self,
        proposal: Proposal,
        caller: Caller<'_>,
        original: &Call,
    ) -> Result<(Proposal, Option<HookDecision>), Stopped> {
        let outcome = match caller {
            Caller::Model => self.hooks.fire_for(HookEvent::PreToolUse, &proposal, || json!({})).await,
            Caller::Skill { name, invoker } => {
                self.hooks
                    .fire_for(HookEvent::PreSkillShellCommand, &proposal, || {
                        self.hooks.skill_fields(name, invoker)
                    })
                    .await
            }
        };
        let ending = self.hooks.add_context(&outcome).and_then(|()| outcome.end_if_stopped()).err();
        if let Some(reason) = outcome.block.clone().or(ending.as_ref().and_then(Ending::describe)) {
            self.log_verdict(
                original,
                &proposal,
                verdict_of(Decision::Deny, &proposal.call.subject, &reason),
                false,
                None,
            )?;
            let passed = Passed { ending, ..Passed::refused(proposal.call, reason, "") };
            self.access.session.note_refusal(passed.refusal.clone());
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
        let (confiner, policy, modes) = (self.confiner.clone(), self.access.policy(), self.access.modes());
        let (judged, hook) = (proposal.clone(), hook.cloned());
        let runtime = tokio::runtime::Handle::current();
        // Judging a recursive command may walk a folder.
        let verdict = tokio::task::spawn_blocking(move || {
            let sandbox = || runtime.block_on(confiner.support());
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

    /// Only a reply's one call can wait, and only where a program is there to resume the session.
    fn may_defer(&self, call_id: &str) -> bool {
        self.role.is_main()
            && self.config.setup.options.defers_calls
            && deferred::open_call(&self.journal).as_deref() == Some(call_id)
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
        let loaded = self.config.loaded();
        input.iter_mut().for_each(|input| loaded.hide_keys_in(input));
        let parts = verdict.parts.iter_mut().flat_map(|part| [&mut part.subject, &mut part.reason]);
        parts.chain(&mut verdict.suggestions).for_each(|text| loaded.hide_keys(text));
        let record = CallRecord {
            call_id: call.id.clone(),
            tool: call.tool.clone(),
            input,
            cwd: proposal.cwd.clone(),
            mode: self.access.mode(),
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

pub(crate) fn describe(call: &Call) -> CallInfo {
    let input = call.arguments.value().cloned().unwrap_or_else(|| json!({}));
    undispatch(CallInfo { id: call.id.clone(), tool: call.name.clone(), input, subject: String::new() })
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
