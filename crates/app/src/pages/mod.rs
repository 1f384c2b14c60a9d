//! One module for each view. A page is drawn whole at each frame, and the canvas drops what the browser has.

mod conversation;
mod history;
mod inbox;
mod merge;
mod new;
mod review;
mod session;
mod sessions;
mod settings;
mod tasks;

use anyhow::{Result, bail};
use maud::{Markup, html};
use nibiru_protocol::{Job, JobState};

pub(crate) use self::new::trust_question;
use crate::render::{empty, link, state};
use crate::route::Route;
use crate::tab::Tab;

const SIDE_SESSIONS: usize = 30;

pub(crate) async fn paint(tab: &mut Tab) {
    tab.canvas.set("side", side(tab));
    if let Err(error) = paint_main(tab).await {
        tab.canvas.frame(page(
            "That did not work",
            empty(&format!("{error:#}"), html! { a href="#/" { "Go to the sessions" } }),
        ));
    }
}

async fn paint_main(tab: &mut Tab) -> Result<()> {
    let route = tab.route.clone();
    if let Some((id, page)) = route.session() {
        return session::paint(tab, id, page).await;
    }
    let markup = match (route.path.as_str(), tab.fetched.clone()) {
        ("", _) => sessions::list(tab),
        ("inbox", _) => inbox::all(tab).await,
        (_, Some(fetched)) => fetched,
        (path, None) => {
            let fetched = match path.split_once('/').unwrap_or((path, "")) {
                ("new", "") => new::form(tab).await?,
                ("earlier", "") => sessions::earlier(tab).await?,
                ("sign-in", "") => settings::providers(tab).await?,
                ("devices", "") => settings::devices(tab)?,
                ("attempts", task) => merge::attempts(tab, task).await?,
                _ => bail!("There is no page at this address."),
            };
            tab.fetched.insert(fetched).clone()
        }
    };
    tab.canvas.frame(markup);
    Ok(())
}

fn page(title: &str, body: Markup) -> Markup {
    html! { div.page id="scroller" { div.sheet { h1 id="heading" tabindex="-1" { (title) } (body) } } }
}

fn side(tab: &Tab) -> Markup {
    let item = |path: &str, label: Markup| link(&Route::parse(path), tab.route.path == path, label);
    let waiting = tab.jobs.iter().filter(|job| job.state == JobState::Blocked).count();
    let is_open = |job: &Job| tab.route.session().is_some_and(|(id, _)| id == job.id);
    html! {
        div.brand { img src="/icon.svg" alt="" width="22" height="22"; "nibiru" }
        div.places {
            (item("", html! { "Sessions" }))
            (item("inbox", html! { "Inbox" @if waiting > 0 { " " span.badge id="waiting" { (waiting) } } }))
            (item("new", html! { "New session" }))
        }
        div.recent {
            @for job in tab.jobs.iter().take(SIDE_SESSIONS) {
                (link(&Route::of_session(&job.id, ""), is_open(job), html! { span.clip { (sessions::name(job)) } (state(job)) }))
            }
        }
        div.places.last {
            (item("earlier", html! { "Earlier sessions" }))
            (item("sign-in", html! { "Providers" }))
            (item("devices", html! { "Devices and display" }))
        }
    }
}
