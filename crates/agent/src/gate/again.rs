//! Judges what a running call turns out to do, as when a fetch is redirected.

use nibiru_host::lock;
use nibiru_model::{Arguments, Call};
use nibiru_policy::{Decision, Effect};
use nibiru_protocol::CallInfo;

use super::consent::Settled;
use super::passed::Passed;
use super::{Caller, Gate};
use crate::proposal::Proposal;

impl Gate {
    /// Takes `call` with this one effect through hooks, rules and consent. `is_approved` spares the user
    /// a question that they have answered for this call. The error is for the model.
    pub(crate) async fn admit_again(
        &self,
        call: CallInfo,
        effect: Effect,
        is_approved: bool,
    ) -> Result<(), String> {
        let explain = |passed: Box<Passed>| {
            lock(&self.late_endings)
                .extend(passed.ending.map(|ending| (passed.result.call_id.clone(), ending)));
            passed.result.text()
        };
        // The log keeps an input only where it is not the model's own, as here.
        let original = Call { id: call.id.clone(), ..Call::new(&call.tool, Arguments::parse("")) };
        let proposal = Proposal { effects: vec![effect], ..self.validate(call).await.map_err(explain)? };
        let (seen, hook) =
            self.ask_hooks(proposal.clone(), Caller::Model, &original).await.map_err(explain)?;
        // An allow that was given to another input says nothing of this one.
        let verdict =
            self.judge(&proposal, hook.as_ref().filter(|_| seen.call.input == proposal.call.input)).await;
        let Settled { by, refusal, .. } = match verdict.decision {
            Decision::Ask | Decision::Review if is_approved => {
                Settled { by: Some("allowed earlier in this call".into()), ..Settled::default() }
            }
            _ => self.consents.settle(&proposal, &verdict, Caller::Model).await,
        };
        self.log_verdict(&original, &proposal, verdict, refusal.is_none(), by).map_err(explain)?;
        let Some(refusal) = refusal else { return Ok(()) };
        self.access.session.note_refusal(refusal.refusal.clone());
        Err(explain(refusal))
    }
}
