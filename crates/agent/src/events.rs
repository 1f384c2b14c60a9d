//! The way out for all that a conversation's parts have to tell.

use std::sync::{Arc, Mutex, OnceLock};

use nibiru_host::lock;
use nibiru_protocol::{Notice, Subagent};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::api::{Asking, Event};

#[derive(Clone)]
pub(crate) struct Events {
    stream: Arc<Stream>,
    /// `None` for the main agent.
    subagent: Option<Subagent>,
}

struct Stream {
    sender: Mutex<Option<UnboundedSender<Event>>>,
    describe: OnceLock<Describe>,
}

/// What no single part knows all of.
#[derive(Clone, Copy)]
pub(crate) enum Overview {
    Status,
    Session,
}

type Describe = Box<dyn Fn(Overview) -> Option<Event> + Send + Sync>;

impl Events {
    pub(crate) fn new() -> (Self, UnboundedReceiver<Event>) {
        let (sender, receiver) = unbounded_channel();
        let stream = Stream { sender: Mutex::new(Some(sender)), describe: OnceLock::new() };
        (Self { stream: Arc::new(stream), subagent: None }, receiver)
    }

    /// Says who makes the event for an overview that a part reports as changed.
    pub(crate) fn describe_with(&self, describe: impl Fn(Overview) -> Option<Event> + Send + Sync + 'static) {
        self.stream.describe.get_or_init(|| Box::new(describe));
    }

    pub(crate) fn of_subagent(&self, subagent: Option<Subagent>) -> Self {
        Self { stream: self.stream.clone(), subagent }
    }

    /// For what concerns the whole session.
    pub(crate) fn main(&self) -> Self {
        self.of_subagent(None)
    }

    /// A reader that has gone away is noticed by its closed command channel.
    pub(crate) fn emit(&self, event: Event) {
        let event = match &self.subagent {
            None => event,
            Some(subagent) => Event::Subagent(subagent.clone(), Box::new(event)),
        };
        if let Some(sender) = &*lock(&self.stream.sender) {
            let _ = sender.send(event);
        }
    }

    /// The answer is an error if the question was dropped.
    pub(crate) fn ask<Q, A>(&self, event: fn(Asking<Q, A>) -> Event, question: Q) -> oneshot::Receiver<A> {
        let (asking, answered) = Asking::new(question);
        self.emit(event(asking));
        answered
    }

    pub(crate) fn inform(&self, text: impl Into<String>) {
        self.main().emit(Event::Notice(Notice::info(text)));
    }

    pub(crate) fn warn(&self, text: impl Into<String>) {
        self.main().emit(Event::Notice(Notice::warning(text)));
    }

    /// Only the main conversation has a status.
    pub(crate) fn status_changed(&self) {
        if self.subagent.is_none() {
            self.changed(Overview::Status);
        }
    }

    pub(crate) fn session_changed(&self) {
        self.changed(Overview::Session);
    }

    /// Ends the stream, even if a detached hook still holds on to the session.
    pub(crate) fn close(&self) {
        lock(&self.stream.sender).take();
    }

    fn changed(&self, overview: Overview) {
        if let Some(event) = self.stream.describe.get().and_then(|describe| describe(overview)) {
            self.main().emit(event);
        }
    }
}
