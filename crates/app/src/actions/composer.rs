//! Sending a message, completing one, and the pictures of those that were sent.

use anyhow::{Context, Result, bail, ensure};
use maud::{Markup, html};
use nibiru_protocol::request::{
    CompletePath, FindFolder, ListModels, PrepareImages, Run, Submit, SwitchSession,
};
use nibiru_protocol::{
    Command, Content, Delivery, Mode, PermissionUpdate, Piece, Prompt, Query, Screen, Switch, TaskState,
    View, fuzzy, mention, split_command,
};
use nibiru_session::{Reader, Record, SessionPaths};

use super::{Outcome, done, go};
use crate::form::Form;
use crate::link::Link;
use crate::render::button;
use crate::route::Route;
use crate::tab::Tab;

const SUGGESTIONS: usize = 8;

/// What the app does for one of nibiru's own commands.
enum Way {
    Page(&'static str),
    Place(&'static str),
    /// It depends on the text after its name.
    Own(Screen),
    Prompt,
}

fn way_of(view: &View, name: &str) -> Result<Way> {
    let Some(command) = view.built_in_commands.iter().find(|command| command.is_named(name)) else {
        return Ok(Way::Prompt);
    };
    Ok(match command.screen {
        Some(Screen::Diff) => Way::Page("review"),
        Some(Screen::Rewind) => Way::Page("rewind"),
        Some(Screen::Context | Screen::Cost) => Way::Page("context"),
        Some(Screen::Tasks) => Way::Page("tasks"),
        Some(Screen::Inspect) => Way::Page("inspect"),
        Some(Screen::Stop) => Way::Page("merge"),
        Some(Screen::Dashboard) => Way::Place(""),
        Some(Screen::Resume) => Way::Place("earlier"),
        Some(Screen::Login | Screen::Logout) => Way::Place("sign-in"),
        Some(
            screen
            @ (Screen::Btw | Screen::Rename | Screen::Plan | Screen::Clear | Screen::Redo | Screen::Cd),
        ) => Way::Own(screen),
        _ if command.works_as_prompt || command.screen == Some(Screen::Review) => Way::Prompt,
        _ => bail!("/{name} has its screen in the terminal. `nibiru attach` opens this session there."),
    })
}

pub(super) async fn send(tab: &mut Tab, form: &Form) -> Result<Outcome> {
    let (id, mut text) = (form.get("job"), form.get("text").replace("\r\n", "\n"));
    let (link, images) = (tab.link(id).await?, form.all("image"));
    ensure!(!text.trim().is_empty() || !images.is_empty(), "Write a message first.");
    if let Some(command) = text.strip_prefix('!') {
        link.client.requests.run(Command::Shell(command.trim().into()));
        return Ok(Outcome::Quiet);
    }
    if let Some((name, arguments)) = split_command(&text).filter(|_| text.starts_with('/')) {
        match way_of(&link.view, name)? {
            Way::Page(page) => return go(Route::of_session(id, page)),
            Way::Place(path) => return go(Route::parse(path)),
            Way::Own(Screen::Plan) if !arguments.is_empty() => {
                link.run(Command::Permit(PermissionUpdate::SetMode(Mode::Plan))).await?;
                text = arguments.into();
            }
            Way::Own(screen) => return run_own(link, form, screen, arguments).await,
            Way::Prompt => {}
        }
    }
    text.extend((1..=images.len()).map(|number| format!(" [Image #{number}]")));
    let media =
        if images.is_empty() { Vec::new() } else { link.client.call(PrepareImages { images }).await? };
    let delivery = if form.get("delivery") == "after" { Delivery::AfterTurn } else { Delivery::NextStep };
    // The session takes a prompt with this id only once.
    link.client
        .call(Submit {
            prompt: Prompt { id: form.id.to_string(), media, ..Prompt::new(text) },
            shown: None,
            delivery,
        })
        .await?;
    Ok(Outcome::Quiet)
}

async fn run_own(link: &mut Link, form: &Form, screen: Screen, arguments: &str) -> Result<Outcome> {
    let command = match screen {
        Screen::Plan => Command::Permit(PermissionUpdate::SetMode(Mode::Plan)),
        Screen::Redo => Command::Redo,
        Screen::Btw | Screen::Rename | Screen::Cd if arguments.is_empty() => {
            bail!("That command needs some text after its name.")
        }
        Screen::Btw => Command::Query(Query::Aside(arguments.into())),
        Screen::Rename => Command::Rename(arguments.into()),
        _ => {
            let running = link.view.tasks.iter().filter(|task| task.state == TaskState::Running);
            let running: Vec<_> = running.map(|task| task.description.as_str()).collect();
            ensure!(
                running.is_empty(),
                "That would end {}. Stop those under Tasks first.",
                running.join(", ")
            );
            let how = if screen == Screen::Cd {
                Switch::Folder(link.client.call(FindFolder { typed: arguments.into() }).await?)
            } else {
                Switch::Clear
            };
            link.client.call(SwitchSession { how }).await?;
            return done("");
        }
    };
    link.send_for(form.id, Run { command });
    Ok(Outcome::Later)
}

/// For the text before the caret, or the models.
pub(super) async fn suggest(tab: &mut Tab, form: &Form) -> Result<Outcome> {
    let (id, text) = (form.get("job"), form.get("text"));
    let link = tab.link(id).await?;
    let markup = if form.action == "list-models" {
        let models = link.client.call(ListModels).await?;
        html! { div.menu role="group" aria-label="Models" { @for model in models { (button("set-model", &[("job", id), ("model", &model.value)], &model.label, "quiet")) } } }
    } else if let Some(typed) = text.strip_prefix('/').filter(|typed| !typed.contains(char::is_whitespace)) {
        let known: Vec<_> =
            link.view.commands(true).filter(|command| way_of(&link.view, &command.name).is_ok()).collect();
        let found =
            fuzzy::filter(typed, &known.iter().map(|command| command.name.as_str()).collect::<Vec<_>>());
        options(
            text,
            found.into_iter().map(|at| (format!("/{} ", known[at].name), known[at].description.clone())),
        )
    } else if let Some((start, query)) = mention::being_typed(text, char::is_whitespace) {
        let found = link
            .client
            .call(CompletePath { query: query.into(), relist: query.is_empty(), is_repeat: false })
            .await;
        let spelled = |path: String| match mention::spell(&path) {
            (start, _) if path.ends_with('/') => (start, String::new()),
            (start, end) => (format!("{start}{end} "), String::new()),
        };
        options(&text[start..], found.map(|found| found.paths).unwrap_or_default().into_iter().map(spelled))
    } else {
        html! {}
    };
    tab.canvas.force("suggestions", markup);
    Ok(Outcome::Quiet)
}

/// Each can take the place of `typed`.
fn options(typed: &str, found: impl Iterator<Item = (String, String)>) -> Markup {
    let found: Vec<_> = found.take(SUGGESTIONS).collect();
    html! {
        @if !found.is_empty() {
            ul.menu role="listbox" id="options" aria-label="Suggestions" data-typed=(typed) {
                @for (at, (text, about)) in found.iter().enumerate() {
                    li role="option" id={"option-" (at)} aria-selected=(at == 0) data-insert=(text) { code { (text) } span.dim.clip { (about) } }
                }
            }
        }
    }
}

/// The view holds no pictures, so they come from the log.
pub(super) async fn images(tab: &mut Tab, form: &Form) -> Result<Outcome> {
    let (view, at) = (&tab.link(form.get("job")).await?.view, form.decoded::<usize>("piece")?);
    let (log, piece) = view
        .info
        .as_ref()
        .map(|info| info.transcript.clone())
        .zip(view.chat.pieces.get(at).cloned())
        .context("no such piece")?;
    // Several prompts may have the same words.
    let later_twins = view.chat.pieces[at + 1..].iter().filter(|later| **later == piece).count();
    let find = move || {
        let content = |record| match (record, &piece) {
            (Record::Prompt(prompt), Piece::Prompt { text, .. }) if prompt.typed_text() == *text => {
                Some(prompt.content)
            }
            (Record::Result(result), Piece::Call(shown, _)) if result.call_id == shown.call_id => {
                Some(result.content)
            }
            _ => None,
        };
        Reader::open(&SessionPaths::of_log(log))
            .ok()?
            .path()
            .rev()
            .filter_map(|entry| content(entry.record))
            .nth(later_twins)
    };
    let content = tokio::task::spawn_blocking(find).await?.unwrap_or_default();
    let markup = html! { @for part in content { @if let Content::Image(it) = part { img alt="Attached image" src={"data:" (it.media_type) ";base64," (it.data)}; } } };
    tab.canvas.force(&format!("images-{at}"), markup);
    Ok(Outcome::Quiet)
}
