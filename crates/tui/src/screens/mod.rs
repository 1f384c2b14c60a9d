//! The screens themselves, one job to a file.

pub(crate) mod agents;
mod approval;
pub(crate) mod config;
pub(crate) mod context;
pub(crate) mod dashboard;
pub(crate) mod doctor;
mod editing;
pub(crate) mod ending;
mod facts;
mod feed;
pub(crate) mod help;
pub(crate) mod hooks;
pub(crate) mod inspect;
pub(crate) mod login;
pub(crate) mod mcp;
mod mcp_form;
mod mcp_login;
pub(crate) mod memory;
pub(crate) mod model;
pub(crate) mod permissions;
mod plan;
pub(crate) mod plugin;
mod question;
mod replay;
pub(crate) mod resume;
pub(crate) mod review;
pub(crate) mod rewind;
mod sign_in;
pub(crate) mod skills;
pub(crate) mod step;
mod take_over;
pub(crate) mod tasks;
pub(crate) mod transcript;
pub(crate) mod trust;
pub(crate) mod usage;
pub(crate) mod welcome;
pub(crate) mod worktree;

use nibiru_protocol::{Ask, Question};

use crate::screen::Screen;
use crate::ui::Ui;

/// The screen that waits below the conversation for an answer. A login opens over it instead.
pub(crate) fn ask(question: Question, ui: &mut Ui) -> Option<Box<dyn Screen>> {
    let Question { id, asker, ask, menu } = question;
    let who = asker
        .as_ref()
        .map(|who| format!("{} ({}) asks: ", who.agent_type, who.description))
        .unwrap_or_default();
    Some(match ask {
        Ask::Approval(approval) => Box::new(approval::Permit::for_call(id, &who, approval, menu, ui)),
        Ask::Network(access) => {
            Box::new(approval::Permit::new(id, who + &access.question, access.verdict, menu))
        }
        Ask::Plan(review) => Box::new(plan::Plan::new(id, who, review.plan, menu, ui)),
        Ask::Interview(interview) => Box::new(question::Questions::new(id, who, interview.questions)),
        Ask::Form(form) => Box::new(mcp_form::Form::new(id, form)),
        Ask::Pause(step) => Box::new(step::Pause::new(id, step, asker.as_ref(), ui)),
        Ask::Login(login) => {
            mcp_login::open(id, &login, ui);
            return None;
        }
    })
}
