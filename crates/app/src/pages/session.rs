//! What all of a session's pages share: its heading, its tabs, and the way to its dev servers.

use anyhow::{Result, bail};
use maud::{Markup, html};
use nibiru_host::file::shown_briefly;
use nibiru_protocol::words::{cost, percent};
use nibiru_protocol::{Job, TaskState, View};

use super::{conversation, history, merge, review, sessions, tasks};
use crate::render::{button, empty, link, state};
use crate::route::Route;
use crate::tab::Tab;

pub(super) async fn paint(tab: &mut Tab, id: &str, page: &str) -> Result<()> {
    let job = tab.job(id)?.clone();
    if tab.trouble.is_none() {
        tab.trouble = tab.link(id).await.err().map(|error| format!("{error:#}"));
    }
    let is_conversation = page.is_empty() && tab.route.get("piece").is_empty();
    if is_conversation && tab.links.contains_key(id) {
        conversation::paint(tab, id)?;
    } else {
        tab.drawn = None;
        tab.canvas
            .frame(html! { header.bar id="bar" {} div.page id="scroller" tabindex="0" { div id="body" {} } });
        let body = body(tab, &job, page).await.unwrap_or_else(|error| {
            empty(
                &format!("{error:#}"),
                html! { a href=(Route::of_session(id, "")) { "Go to the conversation" } },
            )
        });
        tab.canvas.set("body", body);
    }
    let bar = bar(&job, tab.links.get(id).map(|link| &link.view), page, tab);
    tab.canvas.set("bar", bar);
    // A server prints its address when it is ready, and sends no event then.
    if tab.links.get(id).is_some_and(|link| tasks::dev_servers(&link.view).any(|address| address.is_none())) {
        tab.wake_in(std::time::Duration::from_secs(2));
    }
    Ok(())
}

async fn body(tab: &mut Tab, job: &Job, page: &str) -> Result<Markup> {
    let (id, route) = (job.id.as_str(), tab.route.clone());
    if let Some(trouble) = tab.trouble.as_ref().filter(|_| page != "merge" && !tab.links.contains_key(id)) {
        let ways = html! { (button("resume", &[("job", id)], "Resume it", "primary")) " " a.button href=(Route::of_session(id, "merge")) { "Merge or remove it" } };
        return Ok(empty(trouble, ways));
    }
    if page == "tasks" {
        return tasks::page(tab, id);
    }
    if let Some(fetched) = &tab.fetched {
        return Ok(fetched.clone());
    }
    let fetched = match page {
        "" => conversation::whole_piece(&tab.link(id).await?.view.chat, &route)?,
        "review" => review::page(tab.link(id).await?, job, &route).await?,
        "merge" => merge::page(tab, job).await,
        "rewind" => history::rewind(tab.link(id).await?, id, &route).await?,
        "context" => history::context(tab.link(id).await?).await?,
        "inspect" => history::inspect(tab, id).await?,
        _ => bail!("There is no page at this address."),
    };
    Ok(tab.fetched.insert(fetched).clone())
}

fn bar(job: &Job, view: Option<&View>, page: &str, tab: &Tab) -> Markup {
    let running =
        view.map_or(0, |view| view.tasks.iter().filter(|task| task.state == TaskState::Running).count());
    let item = |name: &str, label: Markup| link(&Route::of_session(&job.id, name), page == name, label);
    html! {
        div.about {
            h1.clip id="heading" tabindex="-1" { (sessions::name(job)) }
            (state(job))
            p.dim.clip {
                (shown_briefly(&job.cwd, None, &tab.app.places.home))
                @if let Some(status) = view.and_then(|view| view.status.as_ref()) {
                    @if let Some(branch) = &status.branch { " · " (branch) }
                    " · " (percent(status.context_tokens, status.model.window)) "% context · " (cost(status.cost_usd))
                }
            }
            @for address in view.into_iter().flat_map(tasks::dev_servers).flatten() {
                a.button href=(address) target="_blank" rel="noopener noreferrer" { "Open " (address.trim_start_matches("http://")) }
            }
        }
        nav.tabs id="tabs" aria-label="This session" {
            (item("", html! { "Conversation" }))
            (item("review", html! { "Review" }))
            (item("merge", html! { @if job.worktree.is_some() { "Merge" } @else { "Close" } }))
            (item("tasks", html! { "Tasks" @if running > 0 { " " span.badge { (running) } } }))
            (item("rewind", html! { "Rewind" }))
            (item("context", html! { "Context" }))
            (item("inspect", html! { "Inspect" }))
        }
    }
}
