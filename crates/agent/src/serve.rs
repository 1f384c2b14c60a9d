//! `nibiru mcp serve`: the built-in tools for another program's model, each call through the gate.

use std::sync::Arc;

use async_trait::async_trait;
use nibiru_model::{Arguments, Call, Content, ToolSpec};
use nibiru_protocol::{CloseReason, Command};
use nibiru_tools::mcp::{Offer, serve};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use crate::StartError;
use crate::agent::Agent;
use crate::api::{Approver, Event, Front, Options, Setup};
use crate::gate::Caller;
use crate::no_model::NoModel;

/// The others need nibiru's own model or its conversation.
const SERVED: [&str; 9] =
    ["Read", "Write", "Edit", "NotebookEdit", "Glob", "Grep", "Bash", "TaskStop", "WebFetch"];

/// Runs until the client goes. A call that would need approval is refused. `warn` takes the session's notices.
pub async fn serve_tools(
    mut setup: Setup,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    warn: impl Fn(&str),
) -> Result<(), StartError> {
    (setup.options, setup.approver) = (Options::of(Front::Unattended), Approver::Nobody);
    (setup.keep_session, setup.tools) = (false, Some(SERVED.map(String::from).into()));
    // Its own configuration may well list this very command.
    (setup.flags.strict_mcp_config, setup.flags.mcp_configs) = (true, Vec::new());
    NoModel::stand_in(&mut setup, "`nibiru mcp serve` runs no model");
    let (mut session, agent) = crate::start::start_with_agent(setup).await?;
    let commands = session.commands.clone();
    let served = async {
        let served = serve(Arc::new(Tools(agent)), input, output).await;
        let _ = commands.send(Command::Close(CloseReason::Other));
        served
    };
    let notices = async {
        while let Some(event) = session.next().await {
            if let Event::Notice(notice) = event {
                warn(&notice.text);
            }
        }
    };
    tokio::join!(served, notices).0.map_err(StartError::Other)
}

struct Tools(Arc<Agent>);

#[async_trait]
impl Offer for Tools {
    async fn tools(&self) -> Vec<ToolSpec> {
        let tools = self.0.toolbox.offered().into_iter();
        tools
            .map(|tool| ToolSpec {
                name: tool.name().into(),
                description: tool.description().trim().into(),
                schema: tool.schema(),
            })
            .collect()
    }

    async fn call(
        &self,
        tool: &str,
        input: Value,
        cancel: CancellationToken,
    ) -> Result<Vec<Content>, Vec<Content>> {
        self.0.shared.reloader.refresh().await;
        let result =
            self.0.gate.pass(&Call::new(tool, Arguments::Parsed(input)), Caller::Model, &cancel).await.result;
        if result.is_error { Err(result.content) } else { Ok(result.content) }
    }
}
