//! What a server can ask of the session.

use std::path::PathBuf;
use std::sync::Weak;

use async_trait::async_trait;
use nibiru_config::HookEvent;
use nibiru_protocol::{Elicitation, Elicited, McpMessage};
use nibiru_tools::mcp::Host;
use serde_json::{Value, json};

use super::Servers;
use crate::api::Event;
use crate::hooks::Outcome;

pub(super) struct Session(pub(super) Weak<Servers>);

#[async_trait]
impl Host for Session {
    fn roots(&self) -> Vec<PathBuf> {
        let Some(servers) = self.0.upgrade() else { return Vec::new() };
        let added = servers.permissions.policy().setup().working_directories.clone();
        [vec![servers.config.setup.places.start.clone()], added].concat()
    }

    async fn elicit(&self, server: &str, request: Value) -> Value {
        let text = |field: &str| request[field].as_str().map(String::from);
        let elicitation = Elicitation {
            server: server.into(),
            message: text("message").unwrap_or_default(),
            schema: request["requestedSchema"].clone(),
            url: text("url").filter(|_| request["mode"] == "url"),
            id: text("elicitationId"),
        };
        match self.0.upgrade() {
            Some(servers) => servers.elicit(elicitation).await.to_json(),
            None => Elicited::Cancel.to_json(),
        }
    }

    async fn relay(&self, server: &str, message: Value) -> Option<Value> {
        let message = McpMessage { server: server.into(), message };
        let answered = self.0.upgrade()?.events.ask(Event::McpMessage, message);
        answered.await.ok()
    }

    fn changed(&self) {
        if let Some(servers) = self.0.upgrade() {
            servers.events.session_changed();
        }
    }

    fn warn(&self, text: String) {
        if let Some(servers) = self.0.upgrade() {
            servers.events.warn(servers.config.loaded().without_keys(&text));
        }
    }
}

impl Servers {
    /// Hooks may answer in the user's place, and then may change the answer.
    async fn elicit(&self, elicitation: Elicitation) -> Elicited {
        let answer = match answer_of(&self.hooks.fire(HookEvent::Elicitation, || elicitation.to_json()).await)
        {
            Some(answer) => answer,
            None if !self.config.setup.options.asks_for_forms || self.config.never_prompts() => {
                Elicited::Cancel
            }
            None => {
                let kind =
                    if elicitation.url.is_some() { "elicitation_url_dialog" } else { "elicitation_dialog" };
                let message = format!("The MCP server {} needs your input", elicitation.server);
                self.hooks.fire_and_forget(
                    HookEvent::Notification,
                    json!({"message": message, "notification_type": kind}),
                );
                self.events.ask(Event::Elicitation, elicitation.clone()).await.unwrap_or(Elicited::Cancel)
            }
        };
        let fields = || {
            let mut fields = answer.to_json();
            (fields["mcp_server_name"], fields["mode"]) =
                (elicitation.server.as_str().into(), elicitation.mode().into());
            if let Some(id) = &elicitation.id {
                fields["elicitation_id"] = id.as_str().into();
            }
            fields
        };
        answer_of(&self.hooks.fire(HookEvent::ElicitationResult, fields).await).unwrap_or(answer)
    }
}

fn answer_of(outcome: &Outcome) -> Option<Elicited> {
    match outcome.block {
        Some(_) => Some(Elicited::Decline),
        None => Elicited::from_json(
            &json!({"action": outcome.last("action")?, "content": outcome.last("content")}),
        ),
    }
}
