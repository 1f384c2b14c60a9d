//! What has arrived for an agent, and waits for its next step.

use std::collections::VecDeque;
use std::sync::Mutex;

use nibiru_host::lock;
use nibiru_protocol::Prompt;
use nibiru_session::Source;
use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct Inbox {
    waiting: Mutex<VecDeque<Incoming>>,
    /// Prompts that wait until no turn is running, each with the id of its loop.
    scheduled: Mutex<VecDeque<(String, Prompt)>>,
    arrival: Notify,
}

pub(crate) enum Incoming {
    Prompt(Prompt),
    /// `wakes`: it starts a turn of its own if none is running.
    Note {
        source: Source,
        text: String,
        wakes: bool,
    },
}

impl Inbox {
    pub(crate) fn post(&self, item: Incoming) {
        lock(&self.waiting).push_back(item);
        self.arrival.notify_one();
    }

    /// A loop that comes round again while it waits runs once.
    pub(crate) fn schedule(&self, loop_id: &str, prompt: Prompt) {
        let scheduled = &mut *lock(&self.scheduled);
        if scheduled.iter().all(|(id, _)| id != loop_id) {
            scheduled.push_back((loop_id.into(), prompt));
            self.arrival.notify_one();
        }
    }

    pub(crate) fn unschedule(&self, loop_id: &str) {
        lock(&self.scheduled).retain(|(id, _)| id != loop_id);
    }

    /// Call it between turns. The user's own prompts come first.
    pub(crate) fn admit_scheduled(&self) {
        if !self.wants_a_turn()
            && let Some((_, prompt)) = lock(&self.scheduled).pop_front()
        {
            lock(&self.waiting).push_back(Incoming::Prompt(prompt));
        }
    }

    pub(crate) fn take(&self) -> Option<Incoming> {
        lock(&self.waiting).pop_front()
    }

    /// Returns whether it was still here.
    pub(crate) fn withdraw(&self, prompt_id: &str) -> bool {
        let mut waiting = lock(&self.waiting);
        let before = waiting.len();
        waiting.retain(|item| !matches!(item, Incoming::Prompt(prompt) if prompt.id == prompt_id));
        waiting.len() < before
    }

    pub(crate) fn prompts(&self) -> Vec<String> {
        let text = |item: &Incoming| match item {
            Incoming::Prompt(prompt) => Some(prompt.text.clone()),
            Incoming::Note { .. } => None,
        };
        lock(&self.waiting).iter().filter_map(text).collect()
    }

    pub(crate) fn wants_a_turn(&self) -> bool {
        lock(&self.waiting).iter().any(|item| !matches!(item, Incoming::Note { wakes: false, .. }))
    }

    pub(crate) async fn arrival(&self) {
        self.arrival.notified().await;
    }
}
