//! A client's end of a connection, whatever carries it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::mpsc::{Receiver, UnboundedSender};

use crate::request::{Request, Respond, Response, Run, Submit};
use crate::{
    Answer, Command, Delivery, Envelope, Message, Prompt, QuestionId, RequestError, RequestId, TypedRequest,
};

pub struct Client {
    pub requests: Requests,
    messages: Receiver<Message>,
    /// Those that came while [`Self::call`] waited.
    read_ahead: VecDeque<Message>,
}

/// The sending half. The client is detached once every clone has been dropped.
#[derive(Clone)]
pub struct Requests {
    envelopes: UnboundedSender<Envelope>,
    last_id: Arc<AtomicU64>,
}

impl Client {
    pub fn new(envelopes: UnboundedSender<Envelope>, messages: Receiver<Message>) -> Self {
        Self {
            requests: Requests { envelopes, last_id: Arc::default() },
            messages,
            read_ahead: VecDeque::new(),
        }
    }

    /// `None` once the server has ended. Safe to cancel.
    pub async fn next(&mut self) -> Option<Message> {
        match self.read_ahead.pop_front() {
            Some(message) => Some(message),
            None => self.messages.recv().await,
        }
    }

    /// A message that is there already.
    pub fn try_next(&mut self) -> Option<Message> {
        self.read_ahead.pop_front().or_else(|| self.messages.try_recv().ok())
    }

    /// Sends a request and waits for its response. What comes meanwhile is kept for [`Self::next`].
    pub async fn call<R: TypedRequest>(&mut self, request: R) -> Result<R::Response, RequestError> {
        let wanted = self.requests.send(request);
        while let Some(message) = self.messages.recv().await {
            match message {
                Message::Response { id, outcome } if id == wanted => return read_response::<R>(outcome),
                other => self.read_ahead.push_back(other),
            }
        }
        Err(RequestError::Ended)
    }
}

impl Requests {
    /// A server that has ended is noticed by its closed messages.
    pub fn send(&self, request: impl Into<Request>) -> RequestId {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let _ = self.envelopes.send(Envelope { id, request: request.into() });
        id
    }

    /// For a connection that carries another client's requests, under that client's ids.
    pub fn forward(&self, envelope: Envelope) {
        let _ = self.envelopes.send(envelope);
    }

    pub fn run(&self, command: Command) -> RequestId {
        self.send(Run { command })
    }

    pub fn submit(&self, prompt: Prompt, delivery: Delivery) -> RequestId {
        self.send(Submit { prompt, shown: None, delivery })
    }

    pub fn respond(&self, id: QuestionId, answer: Answer) -> RequestId {
        self.send(Respond { id, answer })
    }
}

/// The outcome of a request of the type `R`.
pub fn read_response<R: TypedRequest>(
    outcome: Result<Response, RequestError>,
) -> Result<R::Response, RequestError> {
    R::read(outcome?).ok_or_else(|| RequestError::failed("the server answered another request"))
}
