//! What has arrived for an agent, and waits for its next step.

use std::collections::VecDeque;
use std::sync::Mutex;

use nibiru_session::Source;
use tokio::sync::Notify;

use crate::{Prompt, lock};

#[derive(Default)]
pub(crate) struct Inbox {
    letters: Mutex<VecDeque<Letter>>,
    arrival: Notify,
}

pub(crate) enum Letter {
    Prompt(Prompt),
    /// `wakes`: it starts a turn of its own if none is running.
    Note {
        source: Source,
        text: String,
        wakes: bool,
    },
}

impl Inbox {
    pub(crate) fn post(&self, letter: Letter) {
        lock(&self.letters).push_back(letter);
        self.arrival.notify_one();
    }

    pub(crate) fn take(&self) -> Option<Letter> {
        lock(&self.letters).pop_front()
    }

    /// Returns whether it was still here.
    pub(crate) fn withdraw(&self, prompt_id: &str) -> bool {
        let mut letters = lock(&self.letters);
        let before = letters.len();
        letters.retain(|letter| !matches!(letter, Letter::Prompt(prompt) if prompt.id == prompt_id));
        letters.len() < before
    }

    pub(crate) fn prompts(&self) -> Vec<String> {
        let text = |letter: &Letter| match letter {
            Letter::Prompt(prompt) => Some(prompt.text.clone()),
            Letter::Note { .. } => None,
        };
        lock(&self.letters).iter().filter_map(text).collect()
    }

    pub(crate) fn wants_a_turn(&self) -> bool {
        lock(&self.letters).iter().any(|letter| !matches!(letter, Letter::Note { wakes: false, .. }))
    }

    pub(crate) async fn arrival(&self) {
        self.arrival.notified().await;
    }
}
