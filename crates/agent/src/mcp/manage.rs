//! What a front end can do with a server while the session runs.

use nibiru_config::{HookEvent, set_mcp_server_enabled};
use nibiru_host::lock;
use nibiru_protocol::{McpCommand, McpLogin, McpMessage};
use nibiru_tools::mcp::{Login, Server, Tokens};
use serde_json::json;

use super::Servers;
use super::access::McpAccess;
use crate::api::Event;

impl McpAccess {
    /// The servers have been started or stopped when it returns; what takes longer goes on beside the session.
    pub(crate) fn manage(&self, command: McpCommand) -> Result<(), String> {
        if let McpCommand::Deliver(McpMessage { server, message }) = command {
            // A server may speak before it has been started, or after it has been stopped.
            if let Ok(server) = self.named(&server) {
                tokio::spawn(async move { server.deliver(message).await });
            }
            return Ok(());
        }
        let outcome = self.change_servers(command);
        self.session.update();
        self.events.session_changed();
        outcome
    }

    fn change_servers(&self, command: McpCommand) -> Result<(), String> {
        let (session, config) = (&self.session, &self.config);
        match command {
            McpCommand::Refresh | McpCommand::Deliver(_) => {}
            McpCommand::Reconnect(name) => self.named(&name)?.reconnect(),
            McpCommand::Enable { server, enabled } => {
                if !session.definitions().iter().any(|definition| definition.name == server) {
                    return Err(format!("No MCP server is named `{server}`."));
                }
                // A server that the folder has gained needs a yes to its definition, not only to its name.
                let mut gained = config.loaded().config.gained();
                gained.retain(|item| enabled && item.what == format!("MCP server {server}"));
                if !gained.is_empty() {
                    nibiru_config::remember_trust(&config.setup.places, &gained)
                        .map_err(|it| it.to_string())?;
                    config.replace(config.read_again());
                }
                set_mcp_server_enabled(&config.setup.places, &server, enabled)
                    .map_err(|problem| problem.to_string())?;
                lock(&session.roster).outdate();
            }
            McpCommand::SetServers(servers) => {
                let mut roster = lock(&session.roster);
                roster.given = Some(servers);
                roster.outdate();
            }
            McpCommand::Logout(name) => {
                let server = self.named(&name)?;
                Tokens::of(server.launch()).ok_or("Only an http or sse server has a login.")?.log_out()?;
                server.reconnect();
            }
            McpCommand::Login(name) => {
                let (session, server) = (session.clone(), self.named(&name)?);
                tokio::spawn(async move {
                    if let Err(problem) = session.log_in(&server).await {
                        session.events.warn(format!("The login to {name} failed: {problem}"));
                    }
                });
            }
        }
        Ok(())
    }
}

impl Servers {
    async fn log_in(&self, server: &Server) -> Result<(), String> {
        let login = Login::begin(server.launch()).await?;
        let question = McpLogin { server: server.name().into(), url: login.url.clone() };
        let answered = self.events.ask(Event::McpLogin, question);
        login.finish(async { answered.await.ok() }).await?;
        server.reconnect();
        let message = format!("Logged in to {}.", server.name());
        self.hooks.fire_and_forget(
            HookEvent::Notification,
            json!({"message": message, "notification_type": "auth_success"}),
        );
        self.events.inform(message);
        Ok(())
    }
}
