//! The agent's open questions and callbacks, each under an id. The first answer wins.

use std::collections::BTreeMap;
use std::task::{Context, Poll};

use nibiru_agent::Asking;
use nibiru_protocol::{
    Answer, Ask, Callback, Capabilities, Event, Message, Pick, Question, QuestionId, RequestError, Subagent,
};

use crate::clients::{ClientId, Clients};
use crate::menus;

#[derive(Default)]
pub(crate) struct Questions {
    last_id: QuestionId,
    open: BTreeMap<QuestionId, Open>,
}

struct Open {
    /// The one client that a callback went to. Any client may answer a question.
    owner: Option<ClientId>,
    asking: Box<dyn Unanswered>,
}

/// Turns a client's answer into the one that the agent waits for.
type Reading<Q, A> = fn(&Q, Answer) -> Result<A, RequestError>;

trait Unanswered: Send {
    fn poll_withdrawn(&mut self, context: &mut Context<'_>) -> Poll<()>;

    /// After an error the question is still open.
    fn answer(&mut self, answer: Answer) -> Result<(), RequestError>;
}

impl<Q: Send, A: Send> Unanswered for (Option<Asking<Q, A>>, Reading<Q, A>) {
    fn poll_withdrawn(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.0.as_mut().map_or(Poll::Ready(()), |asking| std::pin::pin!(asking.withdrawn()).poll(context))
    }

    fn answer(&mut self, answer: Answer) -> Result<(), RequestError> {
        let asking = self.0.as_ref().ok_or(RequestError::NotOpen)?;
        let answer = self.1(&asking.question, answer)?;
        if let Some(asking) = self.0.take() {
            asking.answer(answer);
        }
        Ok(())
    }
}

impl Questions {
    /// Puts a question to every client.
    pub(crate) fn ask<Q: Clone + Send + 'static, A: Send + 'static>(
        &mut self,
        asking: Asking<Q, A>,
        asker: Option<&Subagent>,
        ask: fn(Q) -> Ask,
        reading: Reading<Q, A>,
        clients: &mut Clients,
    ) {
        let ask = ask(asking.question.clone());
        let id = self.open(asking, reading, None);
        let menu = menus::of(&ask, clients.view());
        clients.publish(Event::Asked(Question { id, asker: asker.cloned(), ask, menu }));
    }

    /// Passes a callback to the client that offers it. Without one it is dropped, which means no.
    pub(crate) fn call_back<Q: Clone + Send + 'static, A: Send + 'static>(
        &mut self,
        asking: Asking<Q, A>,
        offers: fn(&Capabilities) -> bool,
        callback: fn(Q) -> Callback,
        reading: Reading<Q, A>,
        clients: &Clients,
    ) {
        let Some(client) = clients.offering(offers) else { return };
        let callback = callback(asking.question.clone());
        let id = self.open(asking, reading, Some(client));
        clients.send(client, Message::Callback { id, callback });
    }

    pub(crate) fn answer(
        &mut self,
        client: ClientId,
        id: QuestionId,
        answer: Answer,
        clients: &mut Clients,
    ) -> Result<(), RequestError> {
        let open = self.open.get_mut(&id).filter(|open| open.owner.is_none_or(|owner| owner == client));
        let open = open.ok_or(RequestError::NotOpen)?;
        let menu = clients
            .view()
            .questions
            .iter()
            .filter(|question| question.id == id)
            .flat_map(|question| &question.menu);
        match answer {
            Answer::Dismiss => {}
            Answer::Pick { pick, .. }
                if pick != Pick::Refuse && menu.into_iter().all(|(offered, _)| *offered != pick) =>
            {
                return Err(menus::misfit());
            }
            answer => open.asking.answer(answer)?,
        }
        if self.open.remove(&id).is_some_and(|open| open.owner.is_none()) {
            clients.publish(Event::Settled(id));
        }
        Ok(())
    }

    /// Gives one that the agent no longer waits for, to be passed to [`Self::close`]. Safe to cancel.
    pub(crate) async fn withdrawn(&mut self) -> QuestionId {
        std::future::poll_fn(|context| {
            let found = self
                .open
                .iter_mut()
                .find_map(|(id, open)| open.asking.poll_withdrawn(context).is_ready().then_some(*id));
            found.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    pub(crate) fn close(&mut self, id: QuestionId, clients: &mut Clients) {
        match self.open.remove(&id).map(|open| open.owner) {
            Some(Some(owner)) => clients.send(owner, Message::CallbackCancelled(id)),
            Some(None) => clients.publish(Event::Settled(id)),
            None => {}
        }
    }

    pub(crate) fn close_all(&mut self, clients: &mut Clients) {
        while let Some(&id) = self.open.keys().next() {
            self.close(id, clients);
        }
    }

    /// For a client that has detached. Its questions stay open for the others.
    pub(crate) fn drop_callbacks_of(&mut self, client: ClientId) {
        self.open.retain(|_, open| open.owner != Some(client));
    }

    fn open<Q: Send + 'static, A: Send + 'static>(
        &mut self,
        asking: Asking<Q, A>,
        reading: Reading<Q, A>,
        owner: Option<ClientId>,
    ) -> QuestionId {
        self.last_id += 1;
        self.open.insert(self.last_id, Open { owner, asking: Box::new((Some(asking), reading)) });
        self.last_id
    }
}
