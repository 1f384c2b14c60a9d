//! Starting a session, and the question of trust that may come first.

use std::collections::BTreeSet;

use anyhow::Result;
use maud::{Markup, html};
use nibiru_host::file::shown_briefly;
use nibiru_protocol::request::ListModels;
use nibiru_protocol::{Mode, TrustReview};

use super::page;
use crate::render::revealed;
use crate::tab::Tab;

pub(super) async fn form(tab: &mut Tab) -> Result<Markup> {
    let places = tab.app.places.clone();
    let has_model = nibiru_agent::first_model(&(tab.app.read_options)(&[], places.clone())?).await.is_ok();
    let models = tab.lobby().await?.client.call(ListModels).await?;
    let shown = |folder| shown_briefly(folder, None, &places.home);
    let folders: BTreeSet<_> =
        tab.jobs.iter().map(|job| &job.cwd).chain([&places.start]).map(|it| shown(it)).collect();
    let body = html! {
        @if !has_model { p.note.warn { "No model is set up yet. " a href="#/sign-in" { "Sign in or add a key" } " first." } }
        form.stack data-action="start" data-retry {
            label { "What should it do?" textarea name="prompt" id="first-prompt" rows="5" required autofocus data-draft="new" {} }
            label { "Folder" input name="folder" id="folder" list="folders" required value=(shown(&places.start)) autocapitalize="off" spellcheck="false"; }
            datalist id="folders" { @for folder in folders { option value=(folder); } }
            div.pair {
                label { "Model" input name="model" id="model" list="models" placeholder="Your default" autocapitalize="off" spellcheck="false"; }
                label { "Permission mode" select name="mode" id="mode" {
                    option value="" { "Your default" }
                    @for mode in Mode::ALL { option value=(mode.name()) { (mode.label()) } }
                } }
                label { "Attempts" input type="number" name="attempts" id="attempts" min="1" max="32" value="1"; }
            }
            datalist id="models" { @for model in models { option value=(model.value) { (model.detail) } } }
            label.choice { input type="checkbox" name="worktree" id="worktree" checked; span { "Work in a worktree of its own, and merge later" } }
            div id="trust" {}
            div.buttons { button.primary { "Start" } }
        }
    };
    Ok(page("New session", body))
}

/// It goes inside the form, which either button sends again.
pub(crate) fn trust_question(review: &TrustReview) -> Markup {
    html! {
        section.question aria-labelledby="trust-title" {
            h2 id="trust-title" { @if review.is_new_folder { "Do you trust " } @else { "Do you trust what is new in " } (review.folder) "?" }
            p { "Its own set-up can run programs and allow commands. Trust it only if you know where it comes from." }
            ul.verdicts { @for item in &review.items { li { b.warn[item.runs] { @if item.runs { "runs" } @else { "sets" } } span { (item.what) " " code { (revealed(&item.detail)) } } } } }
            div.buttons {
                button.primary name="trust" value=(review.token) autofocus { "Trust it, and start" }
                button name="trust" value="no" { "Start without its set-up" }
            }
        }
    }
}
