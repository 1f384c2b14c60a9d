//! The screens themselves, one job to a file.

pub(crate) mod agents;
mod approval;
pub(crate) mod config;
pub(crate) mod context;
pub(crate) mod doctor;
mod editing;
mod facts;
mod feed;
pub(crate) mod help;
pub(crate) mod hooks;
pub(crate) mod inspect;
pub(crate) mod login;
pub(crate) mod mcp;
pub(crate) mod mcp_form;
pub(crate) mod mcp_login;
pub(crate) mod memory;
pub(crate) mod model;
pub(crate) mod permissions;
mod plan;
pub(crate) mod plugin;
mod question;
mod replay;
pub(crate) mod resume;
pub(crate) mod rewind;
mod sign_in;
pub(crate) mod skills;
pub(crate) mod step;
pub(crate) mod tasks;
pub(crate) mod transcript;
pub(crate) mod trust;
pub(crate) mod usage;
pub(crate) mod welcome;
pub(crate) mod worktree;

use nibiru_agent::{Approval, Asking, Consent, Subagent};
use nibiru_policy::Mode;

use crate::screen::{Flow, Screen};
use crate::ui::Ui;

/// The screen for one of the agent's questions. `who` is the subagent that asks.
pub(crate) fn ask(asking: Asking<Approval, Consent>, who: Option<&Subagent>, ui: &mut Ui) -> Box<dyn Screen> {
    let approval = asking.question.clone();
    let asker = who.map(|who| format!("{} ({}) asks: ", who.agent_type, who.description)).unwrap_or_default();
    let ask = Ask { approval, asker, asking: Open::new(asking) };
    if let Some(questions) = ask.approval.questions().filter(|questions| !questions.is_empty()) {
        Box::new(question::Questions::new(ask, questions))
    } else if let Some(plan) = ask.approval.plan().map(str::to_owned) {
        Box::new(plan::Plan::new(ask, plan, ui))
    } else {
        Box::new(approval::Permit::new(ask, ui))
    }
}

/// A question of the agent's, until it is answered.
struct Open<Q, A>(Option<Asking<Q, A>>);

impl<Q, A> Open<Q, A> {
    fn new(asking: Asking<Q, A>) -> Self {
        Self(Some(asking))
    }

    fn question(&self) -> Option<&Q> {
        self.0.as_ref().map(|asking| &asking.question)
    }

    fn answer(&mut self, answer: A) {
        if let Some(asking) = self.0.take() {
            asking.answer(answer);
        }
    }

    fn is_over(&self) -> bool {
        self.0.as_ref().is_none_or(Asking::is_withdrawn)
    }
}

/// A call that waits for the user's consent.
struct Ask {
    approval: Approval,
    /// What goes before the title: empty unless a subagent asks.
    asker: String,
    asking: Open<Approval, Consent>,
}

impl Ask {
    fn answer(&mut self, consent: Consent) -> Flow {
        self.asking.answer(consent);
        Flow::Close
    }

    /// With a note the model goes on as it says. Without one the turn ends, so that the user can think.
    fn refuse(&mut self, note: &str) -> Flow {
        self.answer(Consent::Refuse { note: written(note), interrupt: written(note).is_none() })
    }

    fn is_over(&self) -> bool {
        self.asking.is_over()
    }
}

fn written(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub(crate) fn mode_name(mode: Mode) -> &'static str {
    match mode {
        Mode::Manual => "manual",
        Mode::AcceptEdits => "accept edits",
        Mode::Plan => "plan",
        Mode::Auto => "auto",
        Mode::DontAsk => "don't ask",
        Mode::BypassPermissions => "bypass permissions",
    }
}
