//! Merging a session's work, comparing attempts, and removing a session.

use anyhow::Result;
use maud::{Markup, html};
use nibiru_host::file::shown;
use nibiru_protocol::{Job, JobState};
use nibiru_server::fleet::MergePlan;

use super::sessions;
use crate::render::{button, counts, diff, hidden, state};
use crate::route::Route;
use crate::tab::Tab;

/// So many diffs start unfolded, and so many are there at all.
const OPEN_DIFFS: usize = 3;
const DIFFS: usize = 30;
const DIFF_LINES: usize = 200;

pub(super) async fn page(tab: &Tab, job: &Job) -> Markup {
    let (fields, is_at_work) =
        ([("job", job.id.as_str())], job.state.is_busy() || job.state == JobState::Blocked);
    html! {
        div.sheet {
            @if job.id.contains('-') { p { a href={"#/attempts/" (job.task_id())} { "Compare all attempts" } } }
            @if job.worktree.is_some() { (offer(job, tab.app.fleet.plan_merge(&job.id).await)) } @else {
                p.note { "This session works in the folder itself, so there is nothing to merge." }
            }
            h2.group { "Close this session" }
            div.buttons { (button("stop", &fields, if is_at_work { "Stop its work" } else { "Stop it" }, "")) }
            form.stack data-action="remove" {
                (hidden(&fields))
                p.dim { "Removing it deletes its worktree. Its conversation stays among the earlier sessions." }
                @if job.worktree.is_some() { label.choice { input type="checkbox" name="discard" id="discard"; span { "Remove it even if it has unmerged work" } } }
                div.buttons { button { "Remove it" } }
            }
        }
    }
}

pub(super) async fn attempts(tab: &Tab, task: &str) -> Result<Markup> {
    let mut cards = Vec::new();
    for (rank, job) in tab.app.fleet.find(task)?.iter().enumerate() {
        let [_, checks, cost, _] = job.figures();
        let plan = if job.state.is_busy() { None } else { Some(tab.app.fleet.plan_merge(&job.id).await) };
        cards.push(html! {
            section.attempt {
                h2 { a href=(Route::of_session(&job.id, "")) { (sessions::name(job)) } }
                p.facts {
                    @if rank == 0 && !job.files.is_empty() { span.state.accent { "best so far" } }
                    (state(job)) (counts(job.added, job.removed))
                    @if !checks.is_empty() { span class=(if job.checks_passed == Some(true) { "good" } else { "bad" }) { "checks " (checks) } }
                    span.dim { (cost) } span.dim { (job.model.as_deref().unwrap_or_default()) }
                }
                @if let Some(plan) = plan { (offer(job, plan)) }
            }
        });
    }
    Ok(
        html! { div.page id="scroller" { div.sheet.wide { h1 id="heading" tabindex="-1" { "Attempts" } div.attempts { @for card in cards { (card) } } } } },
    )
}

fn offer(job: &Job, plan: Result<MergePlan>) -> Markup {
    let plan = match plan {
        Ok(plan) => plan,
        Err(error) => return html! { p.note.bad { (format!("{error:#}")) } },
    };
    let preview = &plan.preview;
    html! {
        @if preview.is_empty() { p.note { "It has no changes to merge." } } @else if preview.conflicts.is_empty() {
            form.buttons data-action="merge" {
                (hidden(&[("job", &job.id), ("fingerprint", &preview.fingerprint)]))
                button.primary { "Run the checks, and merge" }
                button name="checks" value="no" { "Merge without checks" }
            }
        } @else {
            @for path in &preview.conflicts { p.note.bad { "Conflict in " (path.display()) } }
            div.buttons { (button("hand-back", &[("job", &job.id)], "Hand it back to the session", "primary")) }
        }
        @if let Some(remark) = &preview.remark { p.note.warn { (remark) } }
        @for subject in &preview.commits { p.note { "Commit: " (subject) } }
        @for (at, change) in preview.changes.iter().enumerate() {
            details.call id={"change-" (job.id) "-" (at)} open[at < OPEN_DIFFS] {
                summary { code { (shown(&change.path, plan.root())) } (counts(change.added, change.removed)) }
                (diff(change, if at < DIFFS { DIFF_LINES } else { 0 }))
            }
        }
    }
}
