//! The agent's questions, one at a time, and the rule that keeps keys meant for the draft away from them.
//!
//! A question takes keys only when the draft is empty and the user has had time to see it, or after Tab.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use nibiru_protocol::QuestionId;

use crate::screen::Screen;
use crate::ui::Ui;

/// Longer than it takes to notice something new and stop typing.
const REACTION_TIME: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct Asks {
    queue: VecDeque<(QuestionId, Box<dyn Screen>)>,
    /// When the first question was drawn, or since then, when a key last went to the draft.
    quiet_since: Option<Instant>,
    focused: bool,
}

impl Asks {
    pub(super) fn push(&mut self, id: QuestionId, ask: Box<dyn Screen>) {
        self.queue.push_back((id, ask));
    }

    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn first(&mut self) -> Option<&mut (dyn Screen + 'static)> {
        self.queue.front_mut().map(|(_, ask)| &mut **ask)
    }

    /// The first question, if it takes keys.
    pub(super) fn focused(&mut self) -> Option<&mut (dyn Screen + 'static)> {
        let focused = self.focused;
        self.first().filter(|_| focused)
    }

    /// Call it for each frame that shows the first question. Returns when it will take keys by itself.
    pub(super) fn show(&mut self, draft_is_empty: bool) -> Option<Instant> {
        if self.queue.is_empty() {
            return None;
        }
        let due = *self.quiet_since.get_or_insert_with(Instant::now) + REACTION_TIME;
        self.focused |= draft_is_empty && due <= Instant::now();
        (draft_is_empty && !self.focused).then_some(due)
    }

    /// Returns whether there is a question on the screen to give the keys to.
    pub(super) fn focus(&mut self) -> bool {
        self.focused = self.quiet_since.is_some();
        self.focused
    }

    /// A key has gone elsewhere.
    pub(super) fn blur(&mut self) {
        (self.focused, self.quiet_since) = (false, None);
    }

    pub(super) fn close_first(&mut self) {
        self.queue.pop_front();
        self.blur();
    }

    pub(super) fn drop_settled(&mut self, ui: &Ui) {
        if self.queue.front().is_some_and(|(id, _)| !ui.is_open(*id)) {
            self.blur();
        }
        self.queue.retain(|(id, _)| ui.is_open(*id));
    }

    pub(super) fn clear(&mut self) {
        self.queue.clear();
    }
}
