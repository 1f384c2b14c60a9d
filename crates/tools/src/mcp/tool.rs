//! A server's tool, as one of nibiru's.

use std::path::Path;
use std::sync::Weak;

use async_trait::async_trait;
use nibiru_policy::Effect;
use serde_json::{Value, json};

use super::catalog::{MAX_TEXT_BYTES, text};
use super::content::{Shaper, text_of};
use super::{Launch, Server, arguments, items, schema};
use crate::files::clipped;
use crate::{Context, Failure, Intent, Output, Tool};

const DEFAULT_OUTPUT_TOKENS: u64 = 25_000;
const BYTES_PER_TOKEN: u64 = 4;
const MAX_SUBJECT_BYTES: usize = 200;

pub struct McpTool {
    name: String,
    own_name: String,
    description: String,
    schema: Value,
    size: usize,
    needs_a_person: bool,
    always_load: bool,
    output_limit: usize,
    server: Weak<Server>,
}

impl McpTool {
    pub(super) fn new(name: String, entry: &Value, launch: &Launch, server: Weak<Server>) -> Self {
        let (meta, schema) = (&entry["_meta"], schema::adapt(&entry["inputSchema"]));
        let description =
            clipped(entry["description"].as_str().unwrap_or(text(&entry["title"])).trim(), MAX_TEXT_BYTES);
        let usual = launch
            .env
            .number("MAX_MCP_OUTPUT_TOKENS")
            .unwrap_or(DEFAULT_OUTPUT_TOKENS)
            .saturating_mul(BYTES_PER_TOKEN);
        Self {
            size: name.len() + description.len() + schema.to_string().len(),
            name,
            own_name: text(&entry["name"]).into(),
            description,
            schema,
            needs_a_person: meta["anthropic/requiresUserInteraction"] == true,
            always_load: launch.definition.always_load || meta["anthropic/alwaysLoad"] == true,
            output_limit: meta["anthropic/maxResultSizeChars"]
                .as_u64()
                .unwrap_or(usual)
                .try_into()
                .unwrap_or(usize::MAX),
            server,
        }
    }

    /// As its server knows it.
    pub fn own_name(&self) -> &str {
        &self.own_name
    }

    /// Of its definition, in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether it is on the tool list however many others there are.
    pub fn always_loads(&self) -> bool {
        self.always_load
    }
}

#[async_trait]
impl Tool for McpTool {
    fn name(&self) -> &str {
        &self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn schema(&self) -> Value {
        self.schema.clone()
    }

    fn intent(&self, input: &Value, _cwd: &Path) -> Result<Intent, Failure> {
        let input = &arguments::decoded(&self.schema, input.clone());
        if let Some(objection) = schema::objection(&self.schema, input) {
            return Err(format!("Invalid input: {objection}.").into());
        }
        let fields: Vec<_> =
            input.as_object().into_iter().flatten().map(|(name, value)| format!("{name}: {value}")).collect();
        let effects = [Some(Effect::External), self.needs_a_person.then_some(Effect::Interaction)];
        Ok(Intent {
            subject: clipped(&fields.join(", "), MAX_SUBJECT_BYTES),
            effects: effects.into_iter().flatten().collect(),
        })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let server = self.server.upgrade().ok_or("Its MCP server has been switched off.")?;
        let input = arguments::decoded(&self.schema, input);
        let params = json!({"name": self.own_name, "arguments": input, "_meta": {"claudecode/toolUseId": context.call_id}});
        let call = server.request("tools/call", params, &*context.progress);
        let result = context.cancel.run_until_cancelled(call).await.ok_or("Interrupted.")??;

        let mut blocks = items(&result["content"]).to_vec();
        // Servers are asked to repeat a structured result as text, and most do.
        if let Some(data) =
            result.get("structuredContent").filter(|data| !data.is_null() && !repeats(&blocks, data))
        {
            blocks.push(json!({"type": "text", "text": data.to_string()}));
        }
        let shaper = Shaper { limit: context.output_limit.min(self.output_limit), ..Shaper::of(&context) };
        let output = shaper.shape(blocks).await;
        if result["isError"] == true {
            let message =
                output.content.iter().filter_map(|content| content.as_text()).collect::<Vec<_>>().join("\n");
            return Err(Failure { message, saved: output.saved });
        }
        let structured = result.get("content").filter(|content| !items(content).is_empty());
        Ok(Output { structured: structured.unwrap_or(&result["structuredContent"]).clone(), ..output })
    }
}

/// Whether the text already says what `data` does: as the same JSON, or as its only field.
fn repeats(blocks: &[Value], data: &Value) -> bool {
    let sole = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    let text = text_of(blocks);
    let parsed = serde_json::from_str::<Value>(&text).ok();
    parsed.as_ref() == Some(data)
        || sole.is_some_and(|sole| *sole == text.as_str() || Some(sole) == parsed.as_ref())
}
