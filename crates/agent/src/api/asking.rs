//! Events that await an answer.

use tokio::sync::oneshot;

/// A question and the way to answer it. Dropping it unanswered means no.
#[derive(Debug)]
pub struct Asking<Q, A> {
    pub question: Q,
    answer: oneshot::Sender<A>,
}

impl<Q, A> Asking<Q, A> {
    pub fn new(question: Q) -> (Self, oneshot::Receiver<A>) {
        let (answer, answered) = oneshot::channel();
        (Self { question, answer }, answered)
    }

    pub fn answer(self, answer: A) {
        // The turn may have been interrupted meanwhile.
        let _ = self.answer.send(answer);
    }

    /// Returns when nobody waits for the answer any more.
    pub async fn withdrawn(&mut self) {
        self.answer.closed().await;
    }
}
