//! The LSP tool.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use nibiru_code::Revision;
use nibiru_code::lsp::{Operation, Place, Query};
use nibiru_host::platform::Canonical;
use nibiru_model::{Arguments, Call};
use nibiru_policy::Effect;
use nibiru_tools::files::patch;
use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::LanguageServers;
use crate::gate::Gate;
use crate::owner::Owner;

pub(crate) struct LspTool {
    pub servers: Arc<LanguageServers>,
    pub gate: Owner<Gate>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Input {
    operation: Operation,
    /// A file with the symbol; for workspaceSymbol, any file of the language
    #[serde(alias = "file_path")]
    file_path: String,
    symbol: Option<String>,
    /// From 1
    line: Option<usize>,
    /// From 1; not needed with `symbol`
    character: Option<usize>,
    /// For workspaceSymbol
    query: Option<String>,
    /// For rename
    #[serde(alias = "new_name")]
    new_name: Option<String>,
}

#[async_trait]
impl Tool for LspTool {
    fn name(&self) -> &str {
        "LSP"
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn path_fields(&self) -> &[&str] {
        &["filePath"]
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/LSP.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, cwd: &Path) -> Result<Intent, Failure> {
        let operation = input["operation"].as_str().unwrap_or_default();
        let input: Input = parse_input(input)?;
        let effects = match (input.operation, input.new_name.as_deref().unwrap_or_default()) {
            (Operation::Rename, "") => return Err("A rename needs `newName`.".into()),
            // Its edit is a call of its own, and is judged once the files are known.
            (Operation::Rename, _) => Vec::new(),
            _ => vec![Effect::Read(cwd.join(&input.file_path))],
        };
        let what = input.query.or(input.symbol).unwrap_or(input.file_path);
        Ok(Intent { subject: format!("{operation} {what}"), effects })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let Input { operation, file_path, symbol, line, character, query, new_name } = parse_input(&input)?;
        let path = context
            .cwd
            .join(&file_path)
            .canonical()
            .map_err(|error| format!("Cannot read {file_path}: {error}."))?;
        if (context.is_hidden)(&path) {
            return Err(format!("The user's rules deny reading {file_path}.").into());
        }
        let server = self.servers.choose(&path).await?;
        let (running, launch) = (&self.servers.running, server.launch());
        let place = Place {
            path,
            line,
            character,
            symbol: query.filter(|_| operation == Operation::WorkspaceSymbol).or(symbol),
        };
        if operation == Operation::Rename {
            let name = new_name.unwrap_or_default();
            let revisions = context.cancel.run_until_cancelled(running.rename(&launch, &place, &name)).await;
            return self
                .apply(&revisions.ok_or("Interrupted.")?.map_err(|error| server.explain(&error))?, &context)
                .await;
        }
        let (query, is_shown) = (Query { operation, place }, |path: &Path| !(context.is_hidden)(path));
        let answer = context.cancel.run_until_cancelled(running.navigate(&launch, &query, &is_shown)).await;
        let answer = answer.ok_or("Interrupted.")?.map_err(|error| server.explain(&error))?;
        let summary = nibiru_protocol::words::counted(answer.lines().count(), "line");
        let structured = json!({"operation": input["operation"], "filePath": file_path, "result": answer});
        Ok(Output::text(answer, structured).summarised(summary))
    }
}

impl LspTool {
    /// As one patch, so that rules, hooks, the approval and the checkpoint cover all of it or none.
    async fn apply(&self, revisions: &[Revision], context: &Context) -> Result<Output, Failure> {
        let text =
            patch::describing(revisions, &context.cwd).ok_or("The server found nothing to rename there.")?;
        let arguments = Arguments::Parsed(json!({"input": text}));
        let call = Call { id: format!("{}-edit", context.call_id), ..Call::new(patch::NAME, arguments) };
        let passed = self.gate.get()?.pass_within(&context.call_id, &call, &context.cancel).await;
        if passed.result.is_error {
            return Err(passed.result.text().into());
        }
        let output = Output::text(passed.result.text(), passed.structured).summarised(passed.result.summary);
        Ok(Output { changes: passed.result.changes, ..output })
    }
}
