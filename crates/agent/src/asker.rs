//! Puts a question that needs consent to whoever gives it: a client, or a permission tool.

use std::sync::Arc;
use std::time::Duration;

use nibiru_protocol::{CallInfo, Consent};

use crate::api::{Approver, Asking, Event};
use crate::base::Base;
use crate::events::Events;
use crate::hooks::Hooks;
use crate::mcp::Servers;
use crate::session_config::SessionConfig;

/// Notification hooks hear of a question that has waited this long.
const NOTIFY_AFTER: Duration = Duration::from_secs(6);

pub(crate) struct Asker {
    config: Arc<SessionConfig>,
    events: Events,
    hooks: Arc<Hooks>,
    servers: Arc<Servers>,
}

impl Asker {
    pub(crate) fn new(base: &Base, hooks: Arc<Hooks>, servers: Arc<Servers>) -> Self {
        Self { config: base.config.clone(), events: base.events.clone(), hooks, servers }
    }

    /// `call` is the question as a permission tool gets it.
    pub(crate) async fn ask<Q>(
        &self,
        call: &CallInfo,
        event: fn(Asking<Q, Consent>) -> Event,
        question: Q,
    ) -> Consent {
        if let Approver::Tool(tool) = &self.config.setup.approver {
            return self.servers.ask_approver(tool, call).await;
        }
        let mut answered = self.events.ask(event, question);
        let answer = match tokio::time::timeout(NOTIFY_AFTER, &mut answered).await {
            Ok(answer) => answer,
            Err(_) => {
                self.hooks.notify(
                    "permission_prompt",
                    &format!("nibiru needs your permission to use {}", call.tool),
                );
                answered.await
            }
        };
        answer.unwrap_or(Consent::Refuse { note: None, interrupt: false })
    }
}
