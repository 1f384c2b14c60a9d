//! Turns what a session holds into HTML. Every text goes through a template that escapes it.

mod code;
mod markdown;
mod piece;
mod question;

pub(crate) use code::{DiffLayout, counts, diff, hunk, revealed};
pub(crate) use markdown::markdown;
use maud::{Markup, html};
use nibiru_protocol::{Job, JobState};
pub(crate) use piece::{activity, piece, todos};
pub(crate) use question::{question, web_link};

use crate::route::Route;

/// A form of one button, which sends `fields`.
pub(crate) fn button(action: &str, fields: &[(&str, &str)], label: &str, class: &str) -> Markup {
    html! { form.inline data-action=(action) { (hidden(fields)) button class=(class) { (label) } } }
}

pub(crate) fn hidden(fields: &[(&str, &str)]) -> Markup {
    html! { @for (name, value) in fields { input type="hidden" name=(name) value=(value); } }
}

/// For a page with nothing to show: what is so, and what to do.
pub(crate) fn empty(title: &str, advice: Markup) -> Markup {
    html! { div.empty { h2 { (title) } div { (advice) } } }
}

pub(crate) fn state(job: &Job) -> Markup {
    let tone = match job.state {
        JobState::Blocked => "warn",
        JobState::Failed => "bad",
        JobState::Working => "accent",
        JobState::Done if job.has_unmerged_work() => "good",
        _ => "dim",
    };
    html! { span class={"state " (tone)} { @if job.state == JobState::Blocked { "needs you" } @else { (job.status()) } } }
}

pub(crate) fn link(to: &Route, is_current: bool, label: Markup) -> Markup {
    html! { a href=(to) aria-current=[is_current.then_some("page")] { (label) } }
}
