//! A tab's connection to one session.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use nibiru_agent::Setup;
use nibiru_protocol::request::Run;
use nibiru_protocol::{
    Capabilities, Client, Command, Event, Message, Query, Report, Request, RequestError, RequestId, Response,
    View,
};
use nibiru_server::fleet::Fleet;
use nibiru_server::{Server, ServerOptions};
use uuid::Uuid;

const SCREENS: Capabilities = Capabilities { screens: true, buffers: false, callbacks: false };

pub(crate) struct Link {
    pub client: Client,
    pub view: View,
    /// Changes whenever another conversation takes the place of the one that is shown.
    pub edition: u32,
    /// For each slow request, the form that waits for it.
    awaited: HashMap<RequestId, Uuid>,
}

/// What a message means for the tab.
pub(crate) enum News {
    None,
    /// Files or the conversation may be different now.
    Changed,
    Answered(Uuid, Result<Response, RequestError>),
}

impl Link {
    /// A session that has left memory comes back.
    pub(crate) async fn to_job(fleet: &Fleet, id: &str) -> Result<Self> {
        Self::new(fleet.connect(id, SCREENS).await?).await
    }

    /// To a server with no agent, for what comes before a session: trust, sign-ins and the list of models.
    pub(crate) async fn to_lobby(setup: Setup) -> Result<Self> {
        Self::new(Server::new(setup, ServerOptions::default()).attach(SCREENS)).await
    }

    async fn new(mut client: Client) -> Result<Self> {
        let Some(Message::Snapshot { view, .. }) = client.next().await else {
            bail!("the session has ended")
        };
        Ok(Self { client, view: *view, edition: 0, awaited: HashMap::new() })
    }

    /// For a request that may take long. The page stays live, and the response comes as [`News::Answered`].
    pub(crate) fn send_for(&mut self, form: Uuid, request: impl Into<Request>) {
        self.awaited.insert(self.client.requests.send(request), form);
    }

    pub(crate) async fn run(&mut self, command: Command) -> Result<Option<Report>> {
        Ok(self.client.call(Run { command }).await?)
    }

    pub(crate) async fn query(&mut self, query: Query) -> Result<Report> {
        self.run(Command::Query(query)).await?.context("the session gave no answer")
    }

    pub(crate) fn take(&mut self, message: Message) -> News {
        self.view.follow(&message);
        match message {
            Message::Update(update) => {
                let is_replaced = matches!(update.event, Event::History(_) | Event::Closed);
                self.edition += u32::from(is_replaced);
                if is_replaced || matches!(update.event, Event::TurnEnded(_) | Event::Session(_)) {
                    News::Changed
                } else {
                    News::None
                }
            }
            Message::Response { id, outcome } => {
                self.awaited.remove(&id).map_or(News::None, |form| News::Answered(form, outcome))
            }
            _ => News::None,
        }
    }
}
