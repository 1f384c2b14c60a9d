//! A session's background commands, terminals and subagents.

use std::io::{Read, Seek, SeekFrom};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result};
use maud::{Markup, html};
use nibiru_host::{file, ports};
use nibiru_protocol::{TaskInfo, TaskState, View};
use regex::Regex;

use super::conversation::{PAGE_PIECES, whole_piece};
use crate::render::{activity, button, empty, hidden, piece};
use crate::route::Route;
use crate::tab::Tab;

const OUTPUT_BYTES: u64 = 64 << 10;
/// A command writes to a file and sends no events, so its page looks again while it runs.
const LOOK_AGAIN: Duration = Duration::from_millis(300);
const KEYS: [(&str, &str); 6] = [
    ("Ctrl+C", "\x03"),
    ("Ctrl+D", "\x04"),
    ("Esc", "\x1b"),
    ("Tab", "\t"),
    ("Up", "\x1b[A"),
    ("Down", "\x1b[B"),
];

static LOCAL_ADDRESS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d{2,5})").ok());

/// For each running command, the address that it has printed, if something listens there.
pub(super) fn dev_servers(view: &View) -> impl Iterator<Item = Option<String>> {
    let commands =
        view.tasks.iter().filter(|task| task.state == TaskState::Running && task.agent_type.is_none());
    let address = |task: &TaskInfo| {
        let output = read(task, false);
        let port = LOCAL_ADDRESS.as_ref()?.captures(&output)?[1]
            .parse()
            .ok()
            .filter(|port| ports::is_listening(*port))?;
        Some(format!("http://localhost:{port}"))
    };
    commands.map(address)
}

pub(super) fn page(tab: &mut Tab, id: &str) -> Result<Markup> {
    let (view, here) = (&tab.links.get(id).context("the session has ended")?.view, tab.route.clone());
    let Some(task) = view.tasks.iter().find(|task| task.id == here.get("task")) else {
        return Ok(list(view, id, &here));
    };
    let (is_running, fields) = (task.state == TaskState::Running, [("job", id), ("task", &task.id)]);
    let subagent = view.subagents.iter().find(|(who, _)| who.id == task.id).map(|(_, chat)| chat);
    if let Some(chat) = subagent.filter(|_| !here.get("piece").is_empty()) {
        return whole_piece(chat, &here);
    }
    let output = match subagent {
        Some(chat) => {
            html! { @for at in chat.pieces.len().saturating_sub(PAGE_PIECES)..chat.pieces.len() { div.piece { (piece(at, chat, view, &here)) } } (activity(chat, view)) }
        }
        None => {
            html! { pre.whole.screen[task.takes_keys] tabindex="0" { (Some(read(task, true)).filter(|it| !it.is_empty()).unwrap_or("No output yet.".into())) } }
        }
    };
    let markup = html! {
        div.sheet.wide[subagent.is_none()] {
            div.buttons { h2 { (task.description) } (facts(task, view)) @if is_running { (button("stop-task", &fields, "Stop it", "")) } }
            div id="output" {}
            @if is_running && task.takes_keys {
                form.typing data-action="type" { (hidden(&fields))
                    label { "Type here. It is not logged" input type="password" name="line" autocomplete="off" autofocus; }
                    div.buttons { button.primary { "Enter" } @for (label, keys) in KEYS { button name="keys" value=(keys) { (label) } } }
                }
            } @else if is_running && subagent.is_some() {
                form.typing data-action="steer" { (hidden(&fields)) label { "Message to the subagent" input name="text" id="steer" required; } div.buttons { button.primary { "Send" } } }
            }
        }
    };
    let is_polled = is_running && subagent.is_none();
    // The output is a part of its own, so that typing goes on while it changes.
    if tab.canvas.set("body", markup.clone()) {
        tab.canvas.force("output", output)
    } else {
        _ = tab.canvas.set("output", output)
    }
    if is_polled {
        tab.wake_in(LOOK_AGAIN);
    }
    Ok(markup)
}

fn list(view: &View, id: &str, here: &Route) -> Markup {
    html! {
        div.sheet {
            @if view.tasks.is_empty() { (empty("No tasks", html! { "Background commands, terminals and subagents are listed here." })) }
            ul.rows {
                @for task in view.tasks.iter().rev() {
                    li {
                        div.what { a.title href=(here.with("task", &task.id)) { (task.description) } p { (facts(task, view)) } }
                        @if task.state == TaskState::Running { (button("stop-task", &[("job", id), ("task", &task.id)], "Stop it", "")) }
                    }
                }
            }
        }
    }
}

fn facts(task: &TaskInfo, view: &View) -> Markup {
    let facts = [vec![task.kind().into(), task.state.name().into()], view.subagent_facts(&task.id)].concat();
    html! { span.dim { (facts.join(" · ")) } }
}

/// The start or the end of its output.
fn read(task: &TaskInfo, from_end: bool) -> String {
    let read = || {
        let (mut file, mut bytes) = (file::open(&task.output_file)?, Vec::new());
        file.seek(SeekFrom::Start(if from_end {
            file.metadata()?.len().saturating_sub(OUTPUT_BYTES)
        } else {
            0
        }))?;
        file.take(OUTPUT_BYTES).read_to_end(&mut bytes).map(|_| bytes)
    };
    String::from_utf8_lossy(&read().unwrap_or_default()).into_owned()
}
