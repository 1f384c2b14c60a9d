//! The server through its protocol, with a real agent and a scripted model behind it.

#![allow(clippy::unwrap_used)]

mod clients;
mod completion;
mod late;

use std::time::Duration;

use nibiru_agent::{Front, Mode, Places, Setup};
use nibiru_protocol::{Capabilities, Client, Message, View};
use nibiru_server::{Server, ServerOptions};
use nibiru_testkit::Workspace;

/// Only a test that has failed waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

fn setup(workspace: &Workspace) -> Setup {
    let places = Places::find(&workspace.variables().into_iter().collect(), &workspace.project()).unwrap();
    let mut setup = Setup::new(places, Front::Terminal);
    setup.mode = Some(Mode::Manual);
    setup
}

fn serve(setup: Setup) -> Server {
    Server::new(
        setup,
        ServerOptions { keeps_transcript: true, clear_keeps_id: false, ..ServerOptions::default() },
    )
}

/// A client that gets each message as JSON, as one on a socket would.
struct Watcher {
    client: Client,
    view: View,
}

impl Watcher {
    fn attach(server: &Server, capabilities: Capabilities) -> Self {
        Self { client: server.attach(capabilities), view: View::default() }
    }

    async fn next(&mut self) -> Option<Message> {
        let message =
            tokio::time::timeout(PATIENCE, self.client.next()).await.expect("the server has gone quiet")?;
        let message = through_json(&message);
        if let Message::Update(update) = &message {
            assert_eq!(update.sequence, self.view.sequence + 1);
        }
        self.view.follow(&message);
        Some(message)
    }

    async fn until(&mut self, holds: impl Fn(&View) -> bool) {
        while !holds(&self.view) {
            self.next().await.expect("the server has ended");
        }
    }
}

fn through_json<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}
