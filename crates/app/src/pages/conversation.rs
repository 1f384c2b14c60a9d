//! A session's conversation, and the composer below it.

use anyhow::{Context, Result};
use maud::{Markup, html};
use nibiru_host::file;
use nibiru_protocol::{Effort, Piece, Transcript, View};

use crate::render::{activity, button, hidden, piece, question, todos};
use crate::route::Route;
use crate::tab::Tab;

/// How many pieces a page starts with.
pub(super) const PAGE_PIECES: usize = 120;
/// How much of a call's whole output one page shows.
const PAGE_BYTES: usize = 200_000;
const MAX_SAVED_BYTES: u64 = 128 << 20;

pub(super) fn paint(tab: &mut Tab, id: &str) -> Result<()> {
    let (link, canvas, here) =
        (tab.links.get(id).context("the session has ended")?, &mut tab.canvas, Route::of_session(id, ""));
    let (view, chat, before) = (&link.view, &link.view.chat, tab.route.get("before").parse::<usize>().ok());
    let end = before.unwrap_or(usize::MAX).min(chat.pieces.len());
    // What has been drawn may be of a conversation that the session had before it was stopped.
    let is_new = canvas.frame(frame(id, link.edition, before));
    if tab.drawn.is_none() && !is_new {
        canvas.frame(html! {});
        canvas.frame(frame(id, link.edition, before));
    }
    let (first, settled) = tab
        .drawn
        .filter(|_| !is_new)
        .unwrap_or((end.saturating_sub(PAGE_PIECES), end.saturating_sub(PAGE_PIECES)));
    canvas.set(
        "earlier",
        html! { @if first > 0 { a.button href=(here.with("before", first)) { "Show earlier messages" } } },
    );
    for at in settled..end {
        canvas.set_in("log", format!("piece-{at}"), piece(at, chat, view, &here));
    }
    tab.drawn = Some((first, chat.open.unwrap_or(end).clamp(settled, end.max(settled))));
    canvas.set("now", html! {
        @if before.is_some() {
            a.button href=(here.with("before", Some(end + PAGE_PIECES).filter(|later| *later < chat.pieces.len()).map_or(String::new(), |it| it.to_string()))) { "Show later messages" }
        } @else if chat.pieces.is_empty() && !chat.is_busy() {
            p.note { "Say what to do. @ attaches a file, / starts a command, and ! runs one of yours." }
        } @else { (activity(chat, view)) (todos(&chat.todos)) }
    });
    canvas.set(
        "asks",
        html! { @for asked in &view.questions { (question(id, asked, &view.preferences.folders)) } },
    );
    canvas.set("queue", queue(id, view));
    canvas.set("choices", choices(id, view));
    canvas.set(
        "sending",
        html! {
            @if chat.is_busy() {
                button type="submit" form="interrupt" { "Stop" }
                button name="delivery" value="after" { "After the turn" }
            }
            button.primary { "Send" }
        },
    );
    Ok(())
}

fn frame(id: &str, edition: u32, before: Option<usize>) -> Markup {
    html! {
        header.bar id="bar" {}
        div.page id="scroller" data-follows data-job=(id) data-edition=(edition) data-before=[before] {
            div.sheet { div id="earlier" {} div id="log" {} div id="now" {} div id="asks" aria-live="polite" {} }
        }
        footer.composer { div.sheet {
            div id="queue" {}
            form id="interrupt" data-action="interrupt" { (hidden(&[("job", id)])) }
            div id="suggestions" {}
            div.box {
                form id="composer" data-action="send" data-retry {
                    (hidden(&[("job", id)]))
                    div id="attachments" {}
                    textarea name="text" id="draft" rows="1" aria-label="Message" placeholder="Message" data-draft=(id) autofocus {}
                    div.sending {
                        label.button.quiet { "Image" input.spoken type="file" id="picture" accept="image/*" multiple; }
                        div id="sending" {}
                    }
                }
                div id="choices" {}
            }
        } }
    }
}

fn queue(id: &str, view: &View) -> Markup {
    html! {
        @for queued in &view.queue {
            div.queued {
                span.clip { (nibiru_protocol::words::start_of(&queued.shown, 200)) }
                span.dim { @if queued.is_after_turn { "after the turn" } @else { "at the next step" } }
                (button("withdraw", &[("job", id), ("prompt", &queued.id)], "Withdraw", "quiet"))
            }
        }
    }
}

fn choices(id: &str, view: &View) -> Markup {
    let Some((info, status)) = view.info.as_ref().zip(view.status.as_ref()) else { return html! {} };
    html! {
        form.inline data-action="set-mode" data-on-change { (hidden(&[("job", id)]))
            select name="mode" aria-label="Permission mode" { @for mode in &info.modes { option value=(mode.name()) selected[*mode == status.mode] { (mode.label()) } } }
        }
        (button("list-models", &[("job", id)], &status.model.display_name(), "quiet"))
        form.inline.on-desktop data-action="set-effort" data-on-change { (hidden(&[("job", id)]))
            select name="effort" aria-label="Effort" {
                option value="" { "default effort" }
                @for effort in Effort::ALL { option value=(effort.name()) selected[Some(effort) == status.effort] { (effort.name()) " effort" } }
            }
        }
    }
}

/// All of one prompt, or of one call's output, a page at a time.
pub(super) fn whole_piece(chat: &Transcript, here: &Route) -> Result<Markup> {
    let text = match here.get("piece").parse().ok().and_then(|at: usize| chat.pieces.get(at)) {
        Some(Piece::Prompt { text, .. }) => text.clone(),
        Some(Piece::Call(result, _) | Piece::Shell(result)) => result
            .saved
            .as_ref()
            .and_then(|path| file::read_text(path, MAX_SAVED_BYTES).ok())
            .unwrap_or_else(|| result.text()),
        _ => anyhow::bail!("That is no longer in the conversation."),
    };
    let pages = text.len().div_ceil(PAGE_BYTES).max(1);
    let page = here.get("page").parse().unwrap_or(1).clamp(1, pages);
    let [start, end] = [page - 1, page].map(|page| text.floor_char_boundary(page * PAGE_BYTES));
    Ok(html! {
        div.sheet.wide {
            p.buttons {
                a.button href=(here.with("piece", "").with("page", "")) { "Back" }
                @if pages > 1 {
                    @for (to, label) in [(1, "First"), (page - 1, "Previous"), (page + 1, "Next"), (pages, "Last")] {
                        @if to != page && (1..=pages).contains(&to) { a.button href=(here.with("page", to)) { (label) } }
                    }
                    span.dim { "Page " (page) " of " (pages) }
                }
            }
            pre.whole { (text[start..end]) }
        }
    })
}
