//! The open questions of all sessions.

use maud::{Markup, html};
use nibiru_protocol::{Job, JobState};

use super::{page, sessions};
use crate::render::{empty, question};
use crate::route::Route;
use crate::tab::Tab;

pub(super) async fn all(tab: &mut Tab) -> Markup {
    let waiting: Vec<Job> = tab.jobs.iter().filter(|job| job.state == JobState::Blocked).cloned().collect();
    tab.links.retain(|id, _| waiting.iter().any(|job| job.id == *id));
    let mut cards = Vec::new();
    for job in &waiting {
        let asked = match tab.link(&job.id).await {
            Ok(link) => {
                // Only its questions are shown, so its conversation need not stay in memory.
                link.view.chat = nibiru_protocol::Transcript::transient();
                html! { @for asked in &link.view.questions { (question(&job.id, asked, &link.view.preferences.folders)) } }
            }
            Err(error) => html! { p.note.bad { (format!("{error:#}")) } },
        };
        cards.push(html! { section.asker { a.title href=(Route::of_session(&job.id, "")) { (sessions::name(job)) } (asked) } });
    }
    page(
        "Inbox",
        html! {
            @if cards.is_empty() { (empty("Nothing needs you", html! { "Approvals, questions and plans from all sessions arrive here." })) }
            @for card in cards { (card) }
            button.quiet type="button" data-notifications { "Turn on notifications" }
        },
    )
}
