//! An MCP tool that answers in the user's place when a call needs consent.

use nibiru_protocol::{CallInfo, Consent};
use nibiru_tools::Tool;
use serde_json::json;

use super::{Servers, text_or_error};

impl Servers {
    /// Whatever goes wrong means no.
    pub(crate) async fn ask_approver(&self, tool: &str, call: &CallInfo) -> Consent {
        self.call_approver(tool, call).await.unwrap_or_else(|why| {
            let problem = format!("The permission prompt tool {tool} gave no decision: {why}");
            let problem = self.config.loaded().without_keys(&problem).into_owned();
            self.events.warn(&problem);
            Consent::Refuse { note: Some(problem), interrupt: false }
        })
    }

    async fn call_approver(&self, name: &str, call: &CallInfo) -> Result<Consent, String> {
        // Not one agent's servers: a subagent's definition could bring one of the same name.
        let servers = self.running();
        let found = servers.iter().find_map(|server| {
            Some((server, server.catalog().tools.iter().find(|tool| tool.name() == name)?.clone()))
        });
        let (server, tool) = found.ok_or("no connected MCP server has a tool of that name")?;
        let question = json!({"tool_name": call.tool, "input": call.input, "tool_use_id": call.id});
        let text = text_or_error(&server.call(tool.own_name(), question).await?)?;
        Consent::from_json(&nibiru_model::foreign_json::parse(text.as_bytes()).unwrap_or_default())
            .ok_or_else(|| r#"its text must be JSON with a "behavior" of "allow" or "deny""#.into())
    }
}
