//! The pieces of a conversation, and what the agent is doing now.

use maud::{Markup, html};
use nibiru_protocol::words::{cost, counted, start_of, tokens, whole_seconds};
use nibiru_protocol::{
    Activity, Ending, Level, Piece, ResultRecord, TaskState, Todo, TodoStatus, ToolKind, Transcript,
    TurnReport, View,
};

use super::{counts, diff, markdown, revealed};
use crate::route::Route;

const OUTPUT_LINES: usize = 12;
const OUTPUT_BYTES: usize = 4000;
const PROMPT_BYTES: usize = 20_000;
const DIFF_LINES: usize = 60;
/// How many of a call's changed files get a diff, and how many are named.
const DIFFS: usize = 5;
const NAMED_FILES: usize = 30;

/// `here` is the page that shows `chat`.
pub(crate) fn piece(at: usize, chat: &Transcript, view: &View, here: &Route) -> Markup {
    let whole = here.with("piece", at);
    html! {
        @match &chat.pieces[at] {
            Piece::Prompt { text, attached, .. } => div.prompt {
                span.spoken { "You: " }
                (text[..text.floor_char_boundary(PROMPT_BYTES)])
                @if text.len() > PROMPT_BYTES { " " a href=(whole) { "Show all" } }
                @if text.contains("[Image #") { (images(at, here)) }
                @for path in attached { div.dim { "Attached " (view.preferences.folders.show(path)) } }
            },
            Piece::Answer(text) => div.answer { (markdown(text, chat.open != Some(at))) },
            Piece::Thinking(text) => details.thought id={"fold-" (at)} { summary { "Thinking" } p { (text.trim()) } },
            Piece::Call(result, kind) => (call(at, result, *kind, view, here)),
            Piece::Shell(result) => (call(at, result, ToolKind::Command, view, here)),
            Piece::Check(run) => details.call id={"fold-" (at)} open[!run.passed] {
                summary { b { "Check" } code { (run.command) } (verdict(run.passed)) }
                pre tabindex="0" { (tail(&run.output).0) }
            },
            Piece::Compacted(it) => details.call id={"fold-" (at)} {
                summary { b { "Compacted" } span.dim { (tokens(it.tokens_before)) " to " (tokens(it.tokens_after)) " tokens" } }
                div.answer.inside { (markdown(it.summary.as_deref().unwrap_or("Old output was set aside."), true)) }
            },
            Piece::Closing(report) => (closing(report, here)),
            Piece::TaskEnded(task) => p.note { (task.description) ": " (match task.state { TaskState::Failed => "failed", TaskState::Stopped => "stopped", _ => "finished" }) },
            Piece::Step { title, explanation, .. } => p.note { b { (title) } " " (explanation) },
            Piece::Notice(notice) => p.note.warn[notice.level == Level::Warning] { (notice.text) },
            Piece::Local(_) => {},
        }
    }
}

fn call(at: usize, result: &ResultRecord, kind: ToolKind, view: &View, here: &Route) -> Markup {
    let (folders, id) = (&view.preferences.folders, here.session().map_or("", |(id, _)| id));
    let is_own = result.call_id.starts_with(ResultRecord::OWN_COMMAND);
    let has_images = result.content.iter().any(|content| content.as_text().is_none());
    let has_failed = result.is_error || result.refused;
    let is_open = has_failed
        || has_images
        || is_own
        || !result.changes.is_empty()
        || kind == ToolKind::Command && result.task.is_none();
    let text = if kind == ToolKind::Edit && !has_failed { String::new() } else { result.text_for_user(kind) };
    let (output, is_cut) = tail(&text);
    let subagent = view.subagents.iter().find(|(who, _)| who.call_id == result.call_id);
    html! {
        details.call id={"fold-" (at)} open[is_open] {
            summary {
                b { @if is_own { "You ran" } @else { (result.tool) } }
                code { (subject(kind, &result.subject, view)) }
                @match result.changes.as_slice() {
                    _ if result.refused => span.warn { "not run" },
                    _ if result.is_error => span.bad { "failed" },
                    [change] if kind == ToolKind::Edit => (counts(change.added, change.removed)),
                    _ => span.dim { (start_of(&result.summary, 40)) },
                }
            }
            @if has_images { (images(at, here)) } @else if !output.is_empty() { pre tabindex="0" { (output) } }
            @for (number, change) in result.changes.iter().take(NAMED_FILES).enumerate() {
                @if kind != ToolKind::Edit { p.file { code { (folders.show(&change.path)) } (counts(change.added, change.removed)) } }
                @if number < DIFFS { (diff(change, DIFF_LINES)) }
            }
            p.more {
                @if is_cut || result.saved.is_some() { a href=(here.with("piece", at)) { "All output" } }
                @if result.changes.len() > NAMED_FILES { a href=(Route::of_session(id, "review")) { "All " (result.changes.len()) " files" } }
                @if let Some((who, _)) = subagent { a href=(Route::of_session(id, "tasks").with("task", &who.id)) { "Its conversation" } }
                @if !is_own { a href=(Route::of_session(id, "inspect").with("at", &result.call_id)) { "Inspect" } }
            }
        }
    }
}

/// A place that asks for its pictures once it is on the page.
fn images(at: usize, here: &Route) -> Markup {
    html! { @if here.session().is_some_and(|(_, page)| page.is_empty()) { div.images id={"images-" (at)} data-images=(at) {} } }
}

fn subject(kind: ToolKind, subject: &str, view: &View) -> Markup {
    revealed(&if kind.is_about_a_file() {
        view.preferences.folders.show(subject)
    } else {
        start_of(subject, 400)
    })
}

fn verdict(passed: bool) -> Markup {
    html! { @if passed { span.good { "passed" } } @else { span.bad { "failed" } } }
}

/// The end of some output, and whether that is less than all of it.
fn tail(text: &str) -> (&str, bool) {
    let text = text.trim_end();
    let by_lines = text.rmatch_indices('\n').nth(OUTPUT_LINES - 1).map_or(0, |(at, _)| at + 1);
    let start = by_lines.max(text.ceil_char_boundary(text.len().saturating_sub(OUTPUT_BYTES)));
    (&text[start..], start > 0)
}

fn closing(report: &TurnReport, here: &Route) -> Markup {
    let (added, removed) =
        report.changes.iter().fold((0, 0), |sum, it| (sum.0 + it.added, sum.1 + it.removed));
    let review = Route::of_session(here.session().map_or("", |(id, _)| id), "review");
    html! {
        @if let Some(why) = report.ending.describe() { p.note.(if report.ending == Ending::Interrupted { "warn" } else { "bad" }) { (why) } }
        @if report.steps == 0 { @if !report.answer.is_empty() { p.note { (report.answer) } } } @else {
            p.closing {
                @if !report.changes.is_empty() { a href=(review) { (counted(report.changes.len(), "file")) " " (counts(added, removed)) } }
                @if let Some(check) = &report.last_check { span { code { (start_of(&check.command, 40)) } " " (verdict(check.passed)) } }
                @if report.unchecked { span.warn { "nothing run since the edit" } }
                span { (whole_seconds(report.duration.as_secs())) }
                @if report.cost_usd > 0.0 { span { (cost(report.cost_usd)) } }
            }
        }
    }
}

/// The running calls with their output, or else what the model is doing.
pub(crate) fn activity(chat: &Transcript, view: &View) -> Markup {
    let Some(turn) = &chat.turn else { return html! {} };
    let doing = match &turn.activity {
        Activity::Thinking => "Thinking".into(),
        Activity::Calling(tool) => format!("Preparing {tool}"),
        Activity::Checking(command) => format!("Checking with {command}"),
        Activity::Hook(what) | Activity::Preparing { what, .. } => what.clone(),
        Activity::Compacting => "Compacting".into(),
        Activity::Retrying { attempt, max_attempts, error, .. } => {
            format!("Retry {attempt} of {max_attempts}: {error}")
        }
        Activity::Working => "Working".into(),
    };
    html! {
        @for call in &turn.running {
            @let subagent = view.subagents.iter().find(|(who, _)| who.call_id == call.id);
            @let inner = subagent.and_then(|(_, chat)| chat.running().last()).map(|call| format!("{} {}", call.tool, call.subject));
            div.call {
                p.head {
                    b { (call.tool) } code { (subject(call.kind, &call.subject, view)) }
                    span.accent { (subagent.map_or("running".into(), |(who, _)| view.subagent_facts(&who.id).join(" · "))) }
                }
                @if let Some(output) = inner.as_ref().or(Some(&call.tail)).filter(|it| !it.is_empty()) { pre tabindex="0" { (tail(output).0) } }
            }
        }
        @if view.questions.is_empty() { p.working { (doing) } }
    }
}

/// Nothing once all are done.
pub(crate) fn todos(todos: &[Todo]) -> Markup {
    html! {
        @if todos.iter().any(|todo| todo.status != TodoStatus::Completed) {
            ul.todos aria-label="Todo list" {
                @for todo in todos {
                    @let (class, word) = match todo.status {
                        TodoStatus::Completed => ("done", "Done: "),
                        TodoStatus::InProgress => ("now", "Now: "),
                        TodoStatus::Pending => ("open", "To do: "),
                    };
                    li class=(class) { span.spoken { (word) } (todo.content) }
                }
            }
        }
    }
}
