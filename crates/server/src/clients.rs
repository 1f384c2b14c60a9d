//! The attached clients, and the view that they all follow.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nibiru_protocol::{
    Capabilities, Event, Message, RequestError, RequestId, TypedRequest, Update, VERSION, View,
};
use tokio::sync::mpsc::UnboundedSender;

pub(crate) type ClientId = u64;

/// Where the response to one request goes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Caller {
    pub client: ClientId,
    pub request: RequestId,
}

pub(crate) struct Clients {
    view: View,
    attached: BTreeMap<ClientId, (Capabilities, UnboundedSender<Message>)>,
}

impl Clients {
    pub(crate) fn new(view: View) -> Self {
        Self { view, attached: BTreeMap::new() }
    }

    pub(crate) fn view(&self) -> &View {
        &self.view
    }

    pub(crate) fn attach(
        &mut self,
        client: ClientId,
        capabilities: Capabilities,
        outbox: UnboundedSender<Message>,
    ) {
        self.attached.insert(client, (capabilities, outbox));
        self.send(client, Message::Snapshot { version: VERSION, view: Box::new(self.view.clone()) });
    }

    pub(crate) fn detach(&mut self, client: ClientId) {
        self.attached.remove(&client);
    }

    pub(crate) fn capabilities(&self, client: ClientId) -> Capabilities {
        self.attached.get(&client).map(|(capabilities, _)| *capabilities).unwrap_or_default()
    }

    /// The one that attached first, of those that have what is wanted.
    pub(crate) fn offering(&self, wanted: fn(&Capabilities) -> bool) -> Option<ClientId> {
        self.attached.iter().find(|(_, (capabilities, _))| wanted(capabilities)).map(|(client, _)| *client)
    }

    /// The only way that the view changes.
    pub(crate) fn publish(&mut self, event: Event) {
        let update = Update { sequence: self.view.sequence + 1, time: Timestamp::now(), event };
        self.view.apply(&update);
        let copies = std::iter::repeat_n(update, self.attached.len());
        for ((_, outbox), update) in self.attached.values().zip(copies) {
            let _ = outbox.send(Message::Update(update));
        }
    }

    pub(crate) fn respond<R: TypedRequest>(
        &self,
        caller: Caller,
        outcome: Result<R::Response, RequestError>,
    ) {
        self.send(caller.client, Message::Response { id: caller.request, outcome: outcome.map(R::respond) });
    }

    /// A client may have gone meanwhile.
    pub(crate) fn send(&self, client: ClientId, message: Message) {
        if let Some((_, outbox)) = self.attached.get(&client) {
            let _ = outbox.send(message);
        }
    }
}
