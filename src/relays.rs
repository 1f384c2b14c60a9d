//! The questions and callbacks that have been passed on to a program or an editor, until they are answered.

use std::collections::HashMap;

use futures_util::future::BoxFuture;
use nibiru_protocol::{Answer, QuestionId, Requests};
use tokio_util::task::AbortOnDropHandle;

#[derive(Default)]
pub(crate) struct Relays(HashMap<QuestionId, AbortOnDropHandle<()>>);

impl Relays {
    /// Responds once `answer` comes. Without one the other side cannot be asked, which means no.
    pub(crate) fn open(
        &mut self,
        id: QuestionId,
        answer: Option<BoxFuture<'static, Answer>>,
        requests: &Requests,
    ) {
        let requests = requests.clone();
        let relay = async move {
            requests.respond(
                id,
                match answer {
                    Some(answer) => answer.await,
                    None => Answer::Dismiss,
                },
            );
        };
        self.0.retain(|_, relay| !relay.is_finished());
        self.0.insert(id, AbortOnDropHandle::new(tokio::spawn(relay)));
    }

    /// Calls it off, if it is still open.
    pub(crate) fn close(&mut self, id: QuestionId) {
        self.0.remove(&id);
    }
}
