//! The sessions of every project, and those that have ended.

use anyhow::Result;
use maud::{Markup, html};
use nibiru_host::file::shown_briefly;
use nibiru_ops::sessions::{self, Reach};
use nibiru_protocol::Job;
use nibiru_protocol::words::{ago, start_of};

use super::page;
use crate::render::{button, counts, empty, state};
use crate::route::Route;
use crate::tab::Tab;

const EARLIER_SESSIONS: usize = 100;

pub(super) fn name(job: &Job) -> String {
    job.id.split_once('-').map_or_else(|| job.label(), |(_, attempt)| format!("#{attempt} {}", job.label()))
}

pub(super) fn list(tab: &Tab) -> Markup {
    let body = html! {
        @if tab.jobs.is_empty() {
            (empty("No sessions yet", html! { p { "Start one here, or with " code { "nibiru" } " in a terminal." } a.button.primary href="#/new" { "Start a session" } }))
        }
        @for group in tab.jobs.chunk_by(|one, other| one.group() == other.group()) {
            h2.group { (group[0].group().title()) " " span.dim { (group.len()) } }
            ul.rows { @for job in group { (row(job, tab)) } }
        }
        p.on-phone { a href="#/earlier" { "Earlier sessions" } a href="#/sign-in" { "Providers" } a href="#/devices" { "Devices and display" } }
    };
    page("Sessions", body)
}

fn row(job: &Job, tab: &Tab) -> Markup {
    let [_, checks, cost, age] = job.figures();
    html! {
        li {
            div.what {
                a.title href=(Route::of_session(&job.id, "")) { (name(job)) }
                p.dim.clip { (shown_briefly(&job.cwd, None, &tab.app.places.home)) @if let Some(branch) = &job.branch { " · " (branch) } }
                @if !job.detail.is_empty() { p.clip { (start_of(&job.detail, 200)) } }
                @if let Some(warning) = job.overlap_warning() { p.warn { (warning) } }
            }
            div.facts {
                @if job.id.contains('-') { a href={"#/attempts/" (job.task_id())} { "Compare" } }
                @if !job.files.is_empty() { (counts(job.added, job.removed)) }
                @if !checks.is_empty() { span class=(if job.checks_passed == Some(true) { "good" } else { "bad" }) { "checks " (checks) } }
                span.dim { (cost) } span.dim { (age) }
                (state(job))
            }
        }
    }
}

pub(super) async fn earlier(tab: &Tab) -> Result<Markup> {
    let places = tab.app.places.clone();
    let mut stored =
        tokio::task::spawn_blocking(move || sessions::list(&places, Reach::Everywhere, EARLIER_SESSIONS))
            .await?;
    stored.retain(|it| tab.jobs.iter().all(|job| job.session_id.as_deref() != Some(it.summary.paths.id())));
    let body = html! {
        @if stored.is_empty() { (empty("Nothing here", html! { "A session is listed here once it has ended in a terminal, or has been removed." })) }
        ul.rows {
            @for sessions::Listed { summary, .. } in &stored {
                @let folder = summary.worktree.as_ref().map_or(&summary.cwd, |worktree| &worktree.checkout);
                li {
                    div.what {
                        p.title { (start_of(summary.title.as_ref().unwrap_or(&summary.first_prompt), 120)) }
                        p.dim.clip { (shown_briefly(folder, None, &tab.app.places.home)) " · " (ago(summary.modified)) }
                    }
                    (button("start", &[("resume", summary.paths.id()), ("folder", &folder.to_string_lossy())], "Resume", ""))
                }
            }
        }
    };
    Ok(page("Earlier sessions", body))
}
