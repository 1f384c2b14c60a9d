//! Tool declarations that every provider accepts, whatever an MCP server declared.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::names::{property_name, tool_name};
use super::{SchemaForm, Target, list, simple_schema, string};
use crate::{Arguments, Call, ToolSpec};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
/// Bounds the work on a schema whose references form a cycle.
const MAX_BRANCHES: usize = 256;

pub(crate) struct Declared<'a> {
    /// The name that the request has for it.
    pub(crate) own_name: &'a str,
    pub(crate) name: Cow<'a, str>,
    pub(super) description: Cow<'a, str>,
    pub(crate) schema: Cow<'a, Value>,
}

/// Of two tools with one name, the first counts.
pub(crate) fn declare<'a>(target: &Target, tools: &'a [ToolSpec]) -> Vec<Declared<'a>> {
    let mut seen = HashSet::new();
    let mut declared = Vec::new();
    for tool in tools.iter().filter(|tool| seen.insert(&tool.name)) {
        let mut description = Cow::from(&tool.description);
        let mut schema = plain_schema(&tool.schema);
        match target.schema_form(&tool.name) {
            None => {}
            Some(SchemaForm::Simple) => schema = Cow::Owned(simple_schema(&schema)),
            Some(SchemaForm::Described) => {
                description = format!("{description}\n\nIts input follows this JSON Schema: {schema}").into();
                schema =
                    Cow::Owned(json!({"type": "object", "properties": {}, "additionalProperties": true}));
            }
            Some(SchemaForm::LeftOut) => continue,
        }
        declared.push(Declared { own_name: &tool.name, name: tool_name(&tool.name), description, schema });
    }
    declared
}

/// Undoes the renaming in [`declare`].
pub(crate) fn restore_names(call: &mut Call, tools: &[ToolSpec]) {
    let Some(tool) = tools.iter().find(|tool| tool_name(&tool.name) == call.name) else { return };
    call.name.clone_from(&tool.name);
    let Arguments::Parsed(Value::Object(arguments)) = &mut call.arguments else { return };
    for name in Merged::of(&tool.schema).properties.keys() {
        if let Cow::Owned(stand_in) = property_name(name)
            && let Some(value) = arguments.shift_remove(&stand_in)
        {
            arguments.insert(name.clone(), value);
        }
    }
}

/// A schema whose root is one object. Alternatives become optional properties, which only widens
/// what the model may send; the tool still checks its own input.
fn plain_schema(schema: &Value) -> Cow<'_, Value> {
    let fits = |properties: &Map<_, _>| properties.keys().all(|name: &String| property_name(name) == *name);
    let simple = COMBINATORS.iter().chain(&["$ref"]).all(|key| schema.get(key).is_none());
    if simple && schema["type"] == "object" && schema["properties"].as_object().is_some_and(fits) {
        return Cow::Borrowed(schema);
    }
    let Merged { properties, required } = Merged::of(schema);
    let mut plain = schema.as_object().cloned().unwrap_or_default();
    plain.retain(|key, _| !COMBINATORS.contains(&key.as_str()) && key != "$ref" && key != "required");
    plain.insert("type".into(), "object".into());
    let renamed = properties.into_iter().map(|(name, schema)| (property_name(&name).into_owned(), schema));
    plain.insert("properties".into(), Value::Object(renamed.collect()));
    if !required.is_empty() {
        plain.insert("required".into(), required.into_iter().map(property_name).collect());
    }
    Cow::Owned(plain.into())
}

/// The properties of a root and of all its branches.
#[derive(Default)]
struct Merged<'a> {
    properties: Map<String, Value>,
    required: Vec<&'a str>,
}

impl<'a> Merged<'a> {
    fn of(root: &'a Value) -> Self {
        let mut merged = Self::default();
        // Each branch, and whether every input must match it.
        let mut branches = vec![(root, true)];
        for next in 0..MAX_BRANCHES {
            let Some(&(branch, binding)) = branches.get(next) else { break };
            merged.add(branch, binding);
            let referred = string(&branch["$ref"]).strip_prefix('#').and_then(|path| root.pointer(path));
            branches.extend(referred.map(|schema| (schema, binding)));
            for key in COMBINATORS {
                branches.extend(list(&branch[key]).iter().map(|schema| (schema, binding && key == "allOf")));
            }
        }
        merged
    }

    fn add(&mut self, branch: &'a Value, binding: bool) {
        for (name, schema) in branch["properties"].as_object().into_iter().flatten() {
            let known = self.properties.entry(name).or_insert_with(|| schema.clone());
            if known == schema {
                continue;
            }
            match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                Some(choices) if choices.contains(schema) => {}
                Some(choices) if schema.get("anyOf").is_none() => choices.push(schema.clone()),
                _ => *known = json!({"anyOf": [known, schema]}),
            }
        }
        for name in list(&branch["required"]).iter().filter_map(Value::as_str) {
            if binding && !self.required.contains(&name) {
                self.required.push(name);
            }
        }
    }
}
