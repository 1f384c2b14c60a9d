//! ToolSearch gives definitions as text, and CallTool calls what it has found. Both work on every wire.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use nibiru_protocol::ToolKind;
use nibiru_tools::mcp::rank;
use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Toolbox;
use crate::owner::Owner;

pub(super) const TOOL_SEARCH: &str = "ToolSearch";
pub(super) const CALL_TOOL: &str = "CallTool";
const USUAL_RESULTS: usize = 5;
const MAX_RESULTS: usize = 25;

pub(super) struct ToolSearch(pub(super) Owner<Toolbox>);

#[derive(Deserialize, JsonSchema)]
struct Query {
    query: String,
    max_results: Option<usize>,
}

#[async_trait]
impl Tool for ToolSearch {
    fn name(&self) -> &str {
        TOOL_SEARCH
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Load
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/ToolSearch.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Query>()
    }

    fn intent(&self, input: &Value, _cwd: &Path) -> Result<Intent, Failure> {
        Ok(Intent { subject: parse_input::<Query>(input)?.query, effects: Vec::new() })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let (toolbox, Query { query, max_results }) = (self.0.get()?, parse_input(&input)?);
        let most = max_results.unwrap_or(USUAL_RESULTS).clamp(1, MAX_RESULTS);
        let (found, missing) = context
            .cancel
            .run_until_cancelled(toolbox.search(query.trim(), most))
            .await
            .ok_or("Interrupted.")?;

        let (mut parts, mut room) = (Vec::new(), context.output_limit);
        for tool in &found {
            parts.push(match define(&**tool) {
                _ if toolbox.is_listed(&**tool) => {
                    format!("## {}\nIt is on your tool list; call it directly.", tool.name())
                }
                definition if definition.len() > room && !parts.is_empty() => {
                    format!("## {}\nSelect it to see its definition.", tool.name())
                }
                definition => {
                    room = room.saturating_sub(definition.len());
                    definition
                }
            });
        }
        if room < context.output_limit {
            parts.push(format!("Call these through {CALL_TOOL}, with the tool's `name` and its `input`."));
        }
        parts.extend(
            (!missing.is_empty()).then(|| format!("There is no tool named {}.", missing.join(" or "))),
        );
        if found.is_empty() {
            parts.push("Nothing matches. Try other words: the thing to act on, or a server's name.".into());
            parts.extend(toolbox.servers.usable().iter().filter_map(|server| server.trouble()));
        }
        toolbox.tell_instructions_for(&found).map_err(|ending| ending.describe().unwrap_or_default())?;
        let names: Vec<_> = found.iter().map(|tool| tool.name()).collect();
        let structured =
            json!({"matches": names, "query": query, "total_deferred_tools": toolbox.findable_tools().len()});
        Ok(Output::text(parts.join("\n\n"), structured).summarised(if names.is_empty() {
            "no match".into()
        } else {
            names.join(", ")
        }))
    }
}

impl Toolbox {
    /// The tools found, and the selected names that have none.
    async fn search(&self, query: &str, most: usize) -> (Vec<Arc<dyn Tool>>, Vec<String>) {
        let names = query.strip_prefix("select:").unwrap_or(query);
        // A server that hangs must not hold up a look at another's tool.
        if let (found, missing) = self.select(names)
            && missing.is_empty()
        {
            return (found, missing);
        }
        self.servers.settled().await;
        if names != query {
            return self.select(names);
        }
        let (query, tools) = (query.to_owned(), self.findable_tools());
        let mut found = tokio::task::spawn_blocking(move || rank(&query, &tools)).await.unwrap_or_default();
        found.truncate(most);
        (found, Vec::new())
    }

    fn select(&self, names: &str) -> (Vec<Arc<dyn Tool>>, Vec<String>) {
        let (tools, mut found, mut missing) = (self.offered(), Vec::new(), Vec::new());
        for name in names.split(',').map(str::trim).filter(|name| !name.is_empty()).take(MAX_RESULTS) {
            match tools.iter().find(|tool| tool.name() == name) {
                Some(tool) => found.push(tool.clone()),
                None => missing.push(name.to_owned()),
            }
        }
        (found, missing)
    }
}

pub(super) fn define(tool: &dyn Tool) -> String {
    format!("## {}\n{}\nInput schema: {}", tool.name(), tool.description().trim(), tool.schema())
}

/// The gate puts the real call in its place, so only a call that names no tool ever gets here.
pub(super) struct CallTool;

const MALFORMED: &str = "Invalid input: give the other tool's `name`, and its `input` as an object.";

#[async_trait]
impl Tool for CallTool {
    fn name(&self) -> &str {
        CALL_TOOL
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/CallTool.md")
    }

    fn schema(&self) -> Value {
        let properties =
            json!({"name": {"type": "string"}, "input": {"type": "object", "additionalProperties": true}});
        json!({"type": "object", "properties": properties, "required": ["name", "input"]})
    }

    fn intent(&self, _input: &Value, _cwd: &Path) -> Result<Intent, Failure> {
        Err(MALFORMED.into())
    }

    async fn run(&self, _input: Value, _context: Context) -> Result<Output, Failure> {
        Err(MALFORMED.into())
    }
}
