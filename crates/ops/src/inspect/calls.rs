//! The listing's rows for tool calls, hooks and side calls.

use nibiru_host::file::ChangeKind;
use nibiru_policy::Decision;
use nibiru_session::HookRun;

use super::report::{Call, Judged, Outcome, Side};
use crate::words::{duration, excerpt, spent};
use nibiru_protocol::styled::{Row, Tone};

const CHANGES_SHOWN: usize = 20;

pub(super) fn call_rows(call: &Call) -> Vec<Row> {
    let (tone, outcome) = match call.outcome {
        Outcome::Ok => (Tone::Dim, duration(call.duration_ms)),
        Outcome::Failed => (Tone::Bad, format!("failed, {}", duration(call.duration_ms))),
        Outcome::Refused => (Tone::Bad, "not run".into()),
        Outcome::Unfinished => (Tone::Warning, "no result".into()),
    };
    let name = Row::field(2, Tone::Accent, &format!("> {}", excerpt(&call.tool)));
    let mut rows = vec![name.with(Tone::Plain, excerpt(&call.subject)).with(tone, format!("  {outcome}"))];
    let (after, before): (Vec<_>, Vec<_>) = call.hooks.iter().partition(|run| run.event.starts_with("Post"));
    rows.extend(before.into_iter().map(|run| hook_row(6, run)));
    rows.extend(call.verdicts.iter().flat_map(|judged| verdict_rows(judged, call)));
    rows.extend(after.into_iter().map(|run| hook_row(6, run)));
    for change in call.changes.iter().take(CHANGES_SHOWN) {
        let verb = match change.kind {
            ChangeKind::Created => "created",
            ChangeKind::Modified => "changed",
            ChangeKind::Deleted => "deleted",
        };
        let row = Row::field(6, Tone::Dim, verb).with(Tone::Plain, &change.path);
        rows.push(
            row.with(Tone::Good, format!("  +{}", change.added))
                .with(Tone::Bad, format!(" -{}", change.removed)),
        );
    }
    if let Some(more) = call.changes.len().checked_sub(CHANGES_SHOWN).filter(|more| *more > 0) {
        rows.push(
            Row::field(6, Tone::Dim, "and").with(Tone::Dim, format!("{more} more, which --json lists")),
        );
    }
    rows
}

/// The reasons of the parts that decided, then who settled what they left open.
fn verdict_rows(judged: &Judged, call: &Call) -> Vec<Row> {
    let verdict = &judged.verdict;
    let (tone, word) = match verdict.decision {
        Decision::Allow => (Tone::Good, "allowed"),
        Decision::Review => (Tone::Warning, "reviewed"),
        Decision::Ask => (Tone::Warning, "asked"),
        Decision::Deny => (Tone::Bad, "denied"),
    };
    let input =
        judged.input.iter().map(|it| Row::field(6, Tone::Dim, "judged as").with(Tone::Plain, excerpt(it)));
    let mut rows: Vec<_> = input.collect();
    let deciding: Vec<_> = verdict.parts.iter().filter(|part| part.decision == verdict.decision).collect();
    for alike in deciding.chunk_by(|one, next| one.reason == next.reason) {
        let is_the_whole = alike.len() == verdict.parts.len() || alike[0].subject == call.subject;
        let subjects = alike.iter().map(|part| part.subject.as_str()).collect::<Vec<_>>().join(", ");
        let subjects = if is_the_whole { String::new() } else { format!("{}: ", excerpt(&subjects)) };
        rows.push(Row::field(6, tone, word).with(Tone::Plain, subjects).with(Tone::Dim, &alike[0].reason));
    }
    let tone = if judged.allowed { Tone::Good } else { Tone::Bad };
    rows.extend(judged.settled.iter().map(|how| Row::field(6, tone, "settled").with(Tone::Dim, how)));
    rows
}

pub(super) fn hook_row(indent: usize, run: &HookRun) -> Row {
    Row::field(indent, Tone::Dim, "hook")
        .with(Tone::Plain, format!("{} {}: ", run.event, excerpt(&run.handler)))
        .with(if run.outcome == "ok" { Tone::Plain } else { Tone::Warning }, &run.outcome)
        .with(Tone::Dim, format!("  {}  {}", duration(run.duration_ms), run.origin))
}

pub(super) fn side_rows(side: &Side) -> Vec<Row> {
    let head = Row::field(2, Tone::Accent, "* side call")
        .with(Tone::Plain, format!("{}, by {}", side.purpose, side.model));
    let ending = match &side.error {
        Some(error) => Row::field(6, Tone::Bad, "failed").with(Tone::Plain, error),
        None => Row::field(6, Tone::Dim, "answer").with(Tone::Plain, excerpt(&side.answer)),
    };
    let took =
        Row::field(6, Tone::Dim, "took").with(Tone::Dim, spent(side.usage, side.cost_usd, side.duration_ms));
    vec![head, took, ending]
}
