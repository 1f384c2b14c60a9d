//! The attached clients, and the view that they all follow.

use std::collections::{BTreeMap, HashSet};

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
    /// The ids of the prompts that the session has taken.
    prompts: HashSet<String>,
    attached: BTreeMap<ClientId, (Capabilities, UnboundedSender<Message>)>,
}

impl Clients {
    pub(crate) fn new(view: View) -> Self {
        Self { view, prompts: HashSet::new(), attached: BTreeMap::new() }
    }

    pub(crate) fn has_taken(&self, prompt_id: &str) -> bool {
        self.prompts.contains(prompt_id)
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
        match &event {
            Event::Queued(queued) => _ = self.prompts.insert(queued.id.clone()),
            Event::Unqueued(id) => _ = self.prompts.remove(id),
            Event::History(events) => {
                let id_of = |event: &Event| {
                    if let Event::Prompted { id, .. } = event { Some(id.clone()) } else { None }
                };
                self.prompts.extend(events.iter().filter_map(id_of));
            }
            _ => {}
        }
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
