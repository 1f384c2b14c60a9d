//! Reviewing and merging a job from the dashboard.

use nibiru_protocol::request::{MergeJob, PreviewMerge};
use nibiru_protocol::words::counted;
use nibiru_protocol::{Job, JobAction, MergeOutcome, MergePreview, Row};

use super::{Board, act};
use crate::commands::reports::Diffs;
use crate::screen::{Flow, List, Pager, Picker};
use crate::ui::Ui;

pub(super) fn review(ui: &mut Ui, board: &Board, job: &Job) {
    let label = job.label();
    with_preview(ui, board, job, move |ui, preview| {
        ui.open(Pager::new(
            format!("{label}: {}", counted(preview.changes.len(), "file")),
            Diffs(preview.changes),
        ));
    });
}

pub(super) fn offer(ui: &mut Ui, board: &Board, job: &Job) {
    let (shared, label) = (board.clone(), job.label());
    with_preview(ui, board, job, move |ui, preview| {
        let (title, yes) = match preview.conflicts.is_empty() {
            true => (format!("Merge {label}?"), "Run the checks, and merge it"),
            false => (format!("{label} conflicts with the checkout"), "Hand it back to the session"),
        };
        let about = preview.describe(&|path| ui.folders().show(path));
        let picker = Picker::new(
            title,
            List::menu([Row::new(true, yes), Row::new(false, "Not now")]),
            move |ui, is_yes| {
                match (is_yes, preview.conflicts.is_empty()) {
                    (true, true) => merge(ui, &shared, &preview),
                    (true, false) => {
                        act(ui, &shared, &preview.id, JobAction::HandBack, "It is resolving the conflicts.")
                    }
                    (false, _) => {}
                }
                Flow::Close
            },
        );
        ui.open(picker.about(about));
    });
}

fn merge(ui: &mut Ui, board: &Board, preview: &MergePreview) {
    let (board, request) =
        (board.clone(), MergeJob { id: preview.id.clone(), fingerprint: preview.fingerprint.clone() });
    board.borrow_mut().message = "Checking and merging…".into();
    ui.request_in_background(request, move |_, outcome| {
        board.borrow_mut().message = match outcome {
            Ok(MergeOutcome::Merged { .. }) => "Merged. `nibiru undo` takes it back.".into(),
            Ok(MergeOutcome::CheckFailed(run)) => {
                format!(
                    "Nothing was merged, as `{}` fails on the result: {}",
                    run.command,
                    run.output.lines().last().unwrap_or_default()
                )
            }
            Err(error) => error.to_string(),
        };
    });
}

fn with_preview(ui: &mut Ui, board: &Board, job: &Job, then: impl FnOnce(&mut Ui, MergePreview) + 'static) {
    let board = board.clone();
    ui.try_request(PreviewMerge { id: job.id.clone() }, move |ui, outcome| match outcome {
        Ok(preview) if preview.is_empty() => {
            board.borrow_mut().message = "It has no changes to merge.".into()
        }
        Ok(preview) => then(ui, preview),
        Err(error) => board.borrow_mut().message = error.to_string(),
    });
}
