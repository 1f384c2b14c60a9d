//! Sorts the changes of many steps into one history for each path.

use std::collections::BTreeMap;
use std::path::Path;

use super::step::joined;
use super::{Change, Origin, Step};

/// A change, and the position of its step.
#[derive(Clone, Copy)]
pub(super) struct Event<'a> {
    pub(super) change: &'a Change,
    pub(super) step: usize,
}

/// Oldest first, without what a rewind has already taken back.
pub(super) fn histories(steps: &[Step]) -> BTreeMap<&Path, Vec<Event<'_>>> {
    let mut histories = BTreeMap::<_, Vec<Event>>::new();
    for (position, step) in steps.iter().enumerate() {
        for change in &step.changes {
            let history = histories.entry(&*change.path).or_default();
            if let Some(start) = step.is_rewind.then(|| start_of_loop(history, change)).flatten() {
                history.truncate(start);
                continue;
            }
            let later =
                change.precedes.and_then(|at| history.iter().position(|event| steps[event.step].at == at));
            history.insert(later.unwrap_or(history.len()), Event { change, step: position });
        }
    }
    histories.retain(|_, history| !history.is_empty());
    histories
}

/// Where the unbroken run of changes begins that `rewind` takes back whole.
fn start_of_loop(history: &[Event], rewind: &Change) -> Option<usize> {
    let (mut state, mut start) = (&rewind.before, None);
    for (position, Event { change, .. }) in history.iter().enumerate().rev() {
        if !change.after.is_like(state) {
            break;
        }
        state = &change.before;
        if state.is_like(&rewind.after) {
            start = Some(position);
        }
    }
    start
}

/// Joins the changes that follow on from each other, whoever made them.
pub(super) fn condensed<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<Change> {
    joined(changes.map(|change| Change { origin: Origin::Agent, precedes: None, ..change.clone() }).collect())
}
