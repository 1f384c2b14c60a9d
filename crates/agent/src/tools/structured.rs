//! StructuredOutput: the final answer, in the shape of `--json-schema`.

use std::path::Path;

use async_trait::async_trait;
use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use nibiru_protocol::ToolKind;
use nibiru_tools::{Context, Failure, Intent, Output, Tool};
use serde_json::{Value, json};

use crate::tool_names::STRUCTURED_OUTPUT;

/// Holds an answer that is not an object, since a call's input has to be one.
const WRAPPER: &str = "value";

pub(super) struct StructuredOutput(pub Value);

pub(crate) fn compile_schema(schema: &Value) -> Result<(Schemas, SchemaIndex), String> {
    let (mut schemas, mut compiler, name) = (Schemas::new(), Compiler::new(), "urn:nibiru:output");
    // With no loaders, a `$ref` reaches neither a file nor the network.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    compiler.add_resource(name, schema.clone()).map_err(|error| format!("{error:#}"))?;
    let index = compiler.compile(name, &mut schemas).map_err(|error| format!("{error:#}"))?;
    Ok((schemas, index))
}

impl StructuredOutput {
    fn is_wrapped(&self) -> bool {
        let is_union = ["oneOf", "anyOf", "allOf"].iter().any(|key| self.0.get(key).is_some());
        is_union || !(self.0["type"] == "object" || self.0.get("properties").is_some())
    }

    fn answer<'a>(&self, input: &'a Value) -> &'a Value {
        if self.is_wrapped() { &input[WRAPPER] } else { input }
    }
}

#[async_trait]
impl Tool for StructuredOutput {
    fn name(&self) -> &str {
        STRUCTURED_OUTPUT
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Answer
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/StructuredOutput.md")
    }

    fn schema(&self) -> Value {
        if !self.is_wrapped() {
            return self.0.clone();
        }
        let mut wrapper = json!({"type": "object", "properties": {WRAPPER: self.0}, "required": [WRAPPER]});
        // References start at the root.
        for key in ["$defs", "definitions"].into_iter().filter(|key| self.0.get(key).is_some()) {
            wrapper[key] = self.0[key].clone();
        }
        wrapper
    }

    fn intent(&self, input: &Value, _: &Path) -> Result<Intent, Failure> {
        let (schemas, index) = compile_schema(&self.0)?;
        let fits = schemas.validate(self.answer(input), index);
        fits.map_err(|error| format!("The output does not fit the schema. Fix it and call again.\n{error}"))?;
        Ok(Intent { subject: String::new(), effects: Vec::new() })
    }

    async fn run(&self, input: Value, _: Context) -> Result<Output, Failure> {
        Ok(Output::text("Accepted.", self.answer(&input).clone()))
    }
}
