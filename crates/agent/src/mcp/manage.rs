//! What a front end can do with a server while the session runs.

use std::sync::Arc;

use nibiru_config::{HookEvent, set_mcp_server_enabled};
use nibiru_tools::mcp::{Login, Server, Tokens};
use serde_json::json;

use crate::agent::Agent;
use crate::{Asking, Event, McpCommand, McpLogin, McpMessage, lock};

impl Agent {
    /// The servers have been started or stopped when it returns; what takes longer goes on beside the session.
    pub(crate) fn manage_servers(self: &Arc<Self>, command: McpCommand) -> Result<(), String> {
        if let McpCommand::Deliver(McpMessage { server, message }) = command {
            // A server may speak before it has been started, or after it has been stopped.
            if let Ok(server) = self.server_named(&server) {
                tokio::spawn(async move { server.deliver(message).await });
            }
            return Ok(());
        }
        let outcome = self.change_servers(command);
        self.shared.update_servers();
        self.announce_session();
        outcome
    }

    fn change_servers(self: &Arc<Self>, command: McpCommand) -> Result<(), String> {
        let shared = &self.shared;
        match command {
            McpCommand::Refresh | McpCommand::Deliver(_) => {}
            McpCommand::Reconnect(name) => self.server_named(&name)?.reconnect(),
            McpCommand::Enable { server, enabled } => {
                if !shared.definitions().iter().any(|definition| definition.name == server) {
                    return Err(format!("No MCP server is named `{server}`."));
                }
                // A server that the folder has gained needs a yes to its definition, not only to its name.
                let mut gained = shared.loaded().config.gained();
                gained.retain(|item| enabled && item.what == format!("MCP server {server}"));
                if !gained.is_empty() {
                    nibiru_config::remember_trust(&shared.setup.places, &gained)
                        .map_err(|it| it.to_string())?;
                    shared.replace_loaded(crate::loaded::Loaded::new(&shared.setup, Some(&shared.loaded())));
                }
                set_mcp_server_enabled(&shared.setup.places, &server, enabled)
                    .map_err(|problem| problem.to_string())?;
                lock(&shared.mcp.0).outdate();
            }
            McpCommand::SetServers(servers) => {
                let mut roster = lock(&shared.mcp.0);
                roster.given = Some(servers);
                roster.outdate();
            }
            McpCommand::Logout(name) => {
                let server = self.server_named(&name)?;
                Tokens::of(server.launch()).ok_or("Only an http or sse server has a login.")?.log_out()?;
                server.reconnect();
            }
            McpCommand::Login(name) => {
                let (agent, server) = (self.clone(), self.server_named(&name)?);
                tokio::spawn(async move {
                    if let Err(problem) = agent.log_in(&server).await {
                        agent.warn(format!("The login to {name} failed: {problem}"));
                    }
                });
            }
        }
        Ok(())
    }

    async fn log_in(self: &Arc<Self>, server: &Server) -> Result<(), String> {
        let login = Login::begin(server.launch()).await?;
        let (asking, answered) =
            Asking::new(McpLogin { server: server.name().into(), url: login.url.clone() });
        self.emit(Event::McpLogin(asking));
        login.finish(async { answered.await.ok() }).await?;
        server.reconnect();
        let message = format!("Logged in to {}.", server.name());
        self.fire_and_forget(
            HookEvent::Notification,
            json!({"message": message, "notification_type": "auth_success"}),
        );
        self.inform(message);
        Ok(())
    }
}
