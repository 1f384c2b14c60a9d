//! Asking the server, and what to do with each response.

use nibiru_protocol::Command;
use nibiru_protocol::{Request, Response};
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use nibiru_protocol::request::{Discard, Respond, Run};
use nibiru_protocol::{
    Answer, Query, QuestionId, Report, RequestError, RequestId, Requests, Token, TypedRequest, read_response,
};

use super::Ui;
use crate::screen::Flow;

/// How long keys wait for a response that usually comes at once.
const PATIENCE: Duration = Duration::from_millis(500);

type OnResponse = Box<dyn FnOnce(&mut Ui, Result<Response, RequestError>)>;

pub(crate) struct Link {
    requests: Requests,
    unanswered: HashMap<RequestId, OnResponse>,
    /// Keys wait for these, each until its time: what is typed ahead belongs to the screen that a response opens.
    awaited: BTreeMap<RequestId, Instant>,
}

/// Something that the server holds for this client, and forgets once this is dropped.
pub(crate) struct Held {
    token: Token,
    requests: Requests,
}

impl Held {
    pub(crate) fn token(&self) -> Token {
        self.token
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.requests.send(Discard { token: self.token });
    }
}

impl Link {
    pub(super) fn new(requests: Requests) -> Self {
        Self { requests, unanswered: HashMap::new(), awaited: BTreeMap::new() }
    }

    /// Until when keys have to wait, if they do.
    pub(crate) fn holds_keys(&self) -> Option<Instant> {
        self.awaited.values().max().copied().filter(|until| *until > Instant::now())
    }

    pub(super) fn hold_keys_for(&mut self, id: RequestId) {
        if self.unanswered.contains_key(&id) {
            self.awaited.insert(id, Instant::now() + PATIENCE);
        }
    }
}

impl Ui {
    /// A failure is shown to the user.
    pub(crate) fn request<R: TypedRequest>(
        &mut self,
        request: R,
        then: impl FnOnce(&mut Ui, R::Response) + 'static,
    ) {
        self.try_request(request, |ui, outcome| match outcome {
            Ok(response) => then(ui, response),
            Err(error) => ui.complain(error),
        });
    }

    pub(crate) fn try_request<R: TypedRequest>(
        &mut self,
        request: R,
        then: impl FnOnce(&mut Ui, Result<R::Response, RequestError>) + 'static,
    ) {
        let id = self.request_in_background(request, then);
        self.link.hold_keys_for(id);
    }

    /// Keys do not wait for it.
    pub(crate) fn request_in_background<R: TypedRequest>(
        &mut self,
        request: R,
        then: impl FnOnce(&mut Ui, Result<R::Response, RequestError>) + 'static,
    ) -> RequestId {
        let id = self.link.requests.send(request);
        self.link.unanswered.insert(id, Box::new(|ui, outcome| then(ui, read_response::<R>(outcome))));
        id
    }

    /// For a request whose outcome makes no difference here.
    pub(crate) fn post(&self, request: impl Into<Request>) {
        self.link.requests.send(request);
    }

    /// Before an agent has started, the command waits for it.
    pub(crate) fn send(&mut self, command: Command) {
        self.send_then(command, |_| {});
    }

    pub(crate) fn send_then(&mut self, command: Command, then: impl FnOnce(&mut Ui) + 'static) {
        self.request_in_background(Run { command }, |ui, outcome| match outcome {
            Ok(_) => then(ui),
            Err(RequestError::Ended) => {}
            Err(error) => ui.warn(error.to_string()),
        });
    }

    pub(crate) fn query(&mut self, query: Query, then: impl FnOnce(&mut Ui, Report) + 'static) {
        self.request(Run { command: Command::Query(query) }, |ui, report| {
            if let Some(report) = report {
                then(ui, report);
            }
        });
    }

    /// Another client may have answered first, and then the question closes all the same.
    pub(crate) fn answer(&self, id: QuestionId, answer: Answer) -> Flow {
        self.post(Respond { id, answer });
        Flow::Close
    }

    pub(crate) fn hold(&self, token: Token) -> Held {
        Held { token, requests: self.link.requests.clone() }
    }

    pub(crate) fn take_response(&mut self, id: RequestId, outcome: Result<Response, RequestError>) {
        self.link.awaited.remove(&id);
        if let Some(then) = self.link.unanswered.remove(&id) {
            then(self, outcome);
        }
    }
}
