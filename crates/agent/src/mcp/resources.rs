//! The tools that list and read the resources of MCP servers.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use nibiru_tools::mcp::{Server, Shaper};
use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::McpAccess;

const SHOWN_FIELDS: [&str; 5] = ["uri", "uriTemplate", "name", "mimeType", "description"];

pub(crate) struct List(pub Arc<McpAccess>);

#[derive(Deserialize, JsonSchema)]
struct Which {
    /// Leave it out for all servers
    server: Option<String>,
}

#[async_trait]
impl Tool for List {
    fn name(&self) -> &str {
        "ListMcpResourcesTool"
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/ListMcpResourcesTool.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Which>()
    }

    fn intent(&self, input: &Value, _cwd: &Path) -> Result<Intent, Failure> {
        Ok(Intent { subject: parse_input::<Which>(input)?.server.unwrap_or_default(), effects: Vec::new() })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let servers = match parse_input::<Which>(&input)?.server.filter(|name| !name.is_empty()) {
            Some(name) => vec![self.0.usable_named(&name)?],
            None => self.0.usable(),
        };
        let lists = join_all(servers.iter().map(|server| server.resources()));
        let lists = context.cancel.run_until_cancelled(lists).await.ok_or("Interrupted.")?;
        let (mut entries, mut lines) = (Vec::new(), Vec::new());
        for (server, list) in servers.iter().zip(lists) {
            for resource in list.inspect_err(|problem| lines.push(problem.clone())).unwrap_or_default() {
                let fields =
                    SHOWN_FIELDS.into_iter().filter_map(|field| Some((field, resource.get(field)?.clone())));
                entries.push(fields.chain([("server", server.name().into())]).collect::<Value>());
            }
        }
        lines.extend(entries.iter().map(Value::to_string));
        let (text, summary) = (lines.join("\n"), format!("{} found", entries.len()));
        Ok(Output::text(if text.is_empty() { "There are no resources." } else { &text }, entries.into())
            .summarised(summary))
    }
}

pub(crate) struct Read(pub Arc<McpAccess>);

#[derive(Deserialize, JsonSchema)]
struct Address {
    server: String,
    uri: String,
}

#[async_trait]
impl Tool for Read {
    fn name(&self) -> &str {
        "ReadMcpResourceTool"
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/ReadMcpResourceTool.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Address>()
    }

    fn intent(&self, input: &Value, _cwd: &Path) -> Result<Intent, Failure> {
        let Address { server, uri } = parse_input(input)?;
        Ok(Intent { subject: format!("{server}:{uri}"), effects: Vec::new() })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let Address { server, uri } = parse_input(&input)?;
        let server = self.0.usable_named(&server)?;
        Ok(context
            .cancel
            .run_until_cancelled(read(&server, &uri, Shaper::of(&context)))
            .await
            .ok_or("Interrupted.")??)
    }
}

pub(super) async fn read(server: &Server, uri: &str, shaper: Shaper) -> Result<Output, String> {
    let result = server.request("resources/read", json!({"uri": uri}), &|_| {}).await?;
    let output = shaper.shape(result["contents"].as_array().cloned().unwrap_or_default()).await;
    Ok(Output { structured: json!({"contents": result["contents"]}), ..output })
}
