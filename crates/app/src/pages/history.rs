//! Looking back: rewinding, what fills the context and what it has cost, and the inspect page.

use anyhow::{Context, Result, bail};
use maud::{Markup, html};
use nibiru_config::{Config, Flags, Places};
use nibiru_ops::inspect::{Inspection, Secrets};
use nibiru_protocol::words::{ago, cost, counted, percent, start_of, tokens};
use nibiru_protocol::{ChangeKind, Folders, Query, Report, RewindPreview, RewindScope, UndoAction};
use nibiru_session::SessionPaths;

use crate::form::encoded;
use crate::link::Link;
use crate::render::{button, counts, diff, empty, hidden};
use crate::route::Route;
use crate::tab::Tab;

const DIFF_LINES: usize = 200;

pub(super) async fn rewind(session: &mut Link, id: &str, here: &Route) -> Result<Markup> {
    // The turn could change files that the preview has not shown.
    if session.view.chat.is_busy() {
        return Ok(empty("A turn is running", html! { "Wait for it or stop it, and then go back." }));
    }
    let Report::RewindPoints(points) = session.query(Query::RewindPoints).await? else {
        bail!("no list came")
    };
    if let Some(point) = points.iter().find(|point| point.prompt_id == here.get("to")) {
        let Report::RewindPreview(plain) =
            session.query(Query::RewindPreview(point.prompt_id.clone())).await?
        else {
            bail!("no preview came")
        };
        let with_git = plain.with_git.as_deref().filter(|_| !here.get("git").is_empty());
        return Ok(html! { div.sheet {
            h2 { "Go back to before: " (start_of(&point.text, 200)) }
            @if plain.with_git.is_some() && with_git.is_none() { p { a href=(here.with("git", "1")) { "Take back what was done in git too" } } }
            (preview(id, with_git.unwrap_or(&plain), &session.view.preferences.folders))
        } });
    }
    Ok(html! { div.sheet {
        @if points.is_empty() { (empty("Nothing to go back to", html! { "Each prompt becomes a point that files and the conversation can return to." })) }
        ul.rows {
            @for point in points.iter().rev() {
                li {
                    div.what { a.title href=(here.with("to", &point.prompt_id)) { (start_of(&point.text, 160)) } }
                    div.facts.dim { span { (counted(point.files_changed, "file")) " changed" } span { (ago(point.time.into())) } }
                }
            }
        }
        div.buttons { (button("redo", &[("job", id)], "Take back the last rewind of files", "quiet")) }
    } })
}

fn preview(id: &str, preview: &RewindPreview, folders: &Folders) -> Markup {
    let takes_git = !preview.git.is_empty();
    html! {
        form.stack data-action="rewind" {
            (hidden(&[("job", id), ("prompt", &preview.prompt_id), ("git", &encoded(&takes_git))]))
            @if let Some(warning) = &preview.warning { p.note.warn { (warning) } }
            @for what in &preview.not_undone { p.note.warn { "Not undone: " (what) } }
            @for what in &preview.git { p.note { "Taken back: " (what) } }
            @if preview.files.is_empty() { p.note { "No file would change." } }
            div.buttons {
                @if takes_git || !preview.files.is_empty() {
                    button.primary name="scope" value=(encoded(&RewindScope::Both)) { "Files and conversation" }
                    button name="scope" value=(encoded(&RewindScope::Files)) { "Files only" }
                }
                @if !takes_git { button name="scope" value=(encoded(&RewindScope::Conversation)) { "Conversation only" } }
            }
            @for (at, plan) in preview.files.iter().enumerate() {
                @let (change, is_conflict) = (&plan.change, plan.action == UndoAction::Conflict);
                details.call id={"plan-" (at)} open[is_conflict || at < 3] {
                    summary {
                        code { (folders.show(&change.path)) }
                        @if change.kind == ChangeKind::Deleted { span.dim { "is deleted" } }
                        @if plan.action == UndoAction::Merge { span.dim { "your later changes stay" } }
                        (counts(change.added, change.removed))
                    }
                    @if is_conflict {
                        label.choice.inside {
                            input type="checkbox" name="overwrite" id={"overwrite-" (at)} value=(change.path.display());
                            span.warn { "Restore it, though " (plan.doubt.as_deref().unwrap_or("that loses a later change")) }
                        }
                    }
                    (diff(change, DIFF_LINES))
                }
            }
        }
    }
}

pub(super) async fn context(session: &mut Link) -> Result<Markup> {
    let (Report::Context(report), Report::Cost(spent)) =
        (session.query(Query::Context).await?, session.query(Query::Cost).await?)
    else {
        bail!("no report came");
    };
    Ok(html! { div.sheet {
        h2.group { "Context" }
        p.dim { (tokens(report.used)) " of " (tokens(report.window)) " tokens of " (report.model) ". Compaction begins at " (tokens(report.compacts_at)) "." }
        table.figures {
            tr { th { "Part" } th { "Tokens" } th { "Share of what is used" } }
            @for part in &report.categories {
                tr { td { (part.name) } td { (tokens(part.tokens)) } td { progress max=(report.used.max(1)) value=(part.tokens) aria-label=(part.name) { (percent(part.tokens, report.used)) "%" } } }
            }
        }
        h2.group { "Largest items" }
        table.figures { tr { th { "Item" } th { "Tokens" } } @for item in &report.largest { tr { td { (item.name) } td { (tokens(item.tokens)) } } } }
        h2.group { "Cost" }
        table.figures {
            tr { th { "Model" } th { "Requests" } th { "In" } th { "Cached" } th { "Out" } th { "Cost" } }
            @for it in &spent {
                tr { td { (it.model) } td { (it.requests) } td { (tokens(it.usage.prompt())) } td { (percent(it.usage.cache_read, it.usage.prompt())) "%" } td { (tokens(it.usage.output)) } td { (cost(it.cost_usd)) } }
            }
        }
    } })
}

/// In a frame without this page's origin, so it cannot reach the device's key.
pub(super) async fn inspect(tab: &mut Tab, id: &str) -> Result<Markup> {
    let (env, place) = (tab.app.places.env.clone(), tab.route.get("at").to_owned());
    let info = tab.link(id).await?.view.info.clone().context("The session is still starting.")?;
    let page = tokio::task::spawn_blocking(move || {
        let config = Config::load(
            &Places::find(&env, &info.project_dir).map_err(anyhow::Error::msg)?,
            &Flags::default(),
        );
        Inspection::read(&SessionPaths::of_log(info.transcript))?.page_at(Secrets::Masked(&config), &place)
    });
    Ok(html! { iframe.inspect title="Inspect" sandbox="allow-scripts" srcdoc=(page.await??.html) {} })
}
