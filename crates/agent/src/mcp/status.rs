//! A server as a client sees it.

use nibiru_config::{McpServer, ServerState};
use nibiru_protocol::{McpState, McpStatus, McpToolInfo};
use nibiru_tools::mcp::{McpTool, Server, State, Tokens};

use crate::text::bytes_in;

/// `running` is `None` for a server that is not enabled. `is_listed` takes a tool's full name.
pub fn mcp_status(
    definition: &McpServer,
    running: Option<&Server>,
    is_listed: &dyn Fn(&str) -> bool,
) -> McpStatus {
    use nibiru_tools::Tool;
    let catalog = running.map(Server::catalog).unwrap_or_default();
    let tools = catalog.tools.iter().map(|tool| McpToolInfo {
        name: tool.own_name().into(),
        description: tool.description().into(),
        tokens: tokens_of(tool),
        is_listed: is_listed(tool.name()),
    });
    McpStatus {
        name: definition.name.clone(),
        state: match (running.map(Server::state), definition.state) {
            (Some(State::Connecting), _) => McpState::Connecting,
            (Some(State::Connected), _) => McpState::Connected,
            (Some(State::NeedsLogin), _) => McpState::NeedsLogin,
            (Some(State::Failed(why)), _) => McpState::Failed(why),
            (_, ServerState::HeldBack) => McpState::HeldBack,
            (_, ServerState::Blocked) => McpState::Blocked,
            (_, ServerState::Disabled | ServerState::Enabled) => McpState::Disabled,
        },
        layer: definition.source.layer.name().into(),
        path: definition.source.path.clone(),
        kind: definition.transport.kind().into(),
        summary: definition.summary.clone(),
        identity: catalog.identity.clone(),
        tools: tools.collect(),
        is_logged_in: running
            .and_then(|server| Tokens::of(server.launch()))
            .is_some_and(|tokens| tokens.is_logged_in()),
        output: running.map(Server::output).unwrap_or_default(),
    }
}

pub(crate) fn tokens_of(tool: &McpTool) -> u64 {
    tool.size() as u64 * 1000 / bytes_in(1000) as u64
}
