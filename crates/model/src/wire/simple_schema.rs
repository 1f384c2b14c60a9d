//! A tool's schema in the small part of JSON Schema that every provider takes.
//!
//! Bounds and patterns are dropped, and a value of no stated type becomes a string. The tool still checks its own input.

use serde_json::{Map, Value, json};

use super::{list, string};

const MAX_DEPTH: usize = 12;
/// Bounds the size of a schema whose references multiply, or form a cycle.
const MAX_NODES: usize = 2000;

pub(crate) fn simple_schema(root: &Value) -> Value {
    Simplifier { root, nodes: 0, open: Vec::new() }.node(root, 0)
}

struct Simplifier<'a> {
    root: &'a Value,
    nodes: usize,
    /// The references that are being written out.
    open: Vec<&'a str>,
}

impl<'a> Simplifier<'a> {
    fn node(&mut self, schema: &'a Value, depth: usize) -> Value {
        self.nodes += 1;
        if depth > MAX_DEPTH || self.nodes > MAX_NODES {
            return json!({"type": "object"});
        }
        let mut simple = self.inherited(schema, depth);
        let kind = list(&schema["type"]).iter().find(|kind| *kind != "null").unwrap_or(&schema["type"]);
        for (key, value) in [("type", kind), ("description", &schema["description"])] {
            if value.is_string() {
                simple.insert(key.into(), value.clone());
            }
        }
        let choices = schema.get("const").map_or(list(&schema["enum"]), std::slice::from_ref);
        if !choices.is_empty() && choices.iter().all(Value::is_string) {
            simple.insert("enum".into(), choices.into());
        }
        if let Some(properties) = schema["properties"].as_object() {
            let each = properties.iter().map(|(name, inner)| (name.clone(), self.node(inner, depth + 1)));
            simple.insert("properties".into(), Value::Object(each.collect()));
            let mut required = list(&schema["required"]).to_vec();
            required.retain(|name| properties.contains_key(string(name)));
            if !required.is_empty() {
                simple.insert("required".into(), required.into());
            }
        }
        if schema["items"].is_object() {
            simple.insert("items".into(), self.node(&schema["items"], depth + 1));
        }
        with_type(simple).into()
    }

    /// What a schema takes from the one that it refers to, or from its alternatives.
    fn inherited(&mut self, schema: &'a Value, depth: usize) -> Map<String, Value> {
        let mut inherited = Value::Null;
        if let Some(reference) = schema["$ref"].as_str() {
            let referred = reference.strip_prefix('#').and_then(|path| self.root.pointer(path));
            inherited = json!({"type": "object"});
            if let Some(referred) = referred.filter(|_| !self.open.contains(&reference)) {
                self.open.push(reference);
                inherited = self.node(referred, depth + 1);
                self.open.pop();
            }
        } else if schema.get("properties").is_none() {
            let branches = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|key| list(&schema[key]));
            let branches = branches.filter(|branch| branch["type"] != "null");
            let mut branches: Vec<_> = branches.map(|branch| self.node(branch, depth + 1)).collect();
            match branches.len() {
                0 => {}
                1 => inherited = branches.remove(0),
                _ => inherited = json!({"anyOf": branches}),
            }
        }
        if let Value::Object(fields) = inherited { fields } else { Map::new() }
    }
}

/// Strict providers want a type on every node but beside `anyOf`, and `items` on every array.
fn with_type(mut schema: Map<String, Value>) -> Map<String, Value> {
    if schema.contains_key("anyOf") {
        schema.shift_remove("type");
        return schema;
    }
    let implied = match (schema.contains_key("properties"), schema.contains_key("items")) {
        (true, _) => "object",
        (_, true) => "array",
        _ => "string",
    };
    if *schema.entry("type").or_insert(implied.into()) == "array" {
        schema.entry("items").or_insert(json!({"type": "string"}));
    }
    schema
}
