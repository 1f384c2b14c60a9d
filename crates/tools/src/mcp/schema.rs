//! Fixes the slips in a tool's schema for which a provider would refuse the whole request.
//!
//! A fix only ever widens what the model may send; the server still checks its own input.
//! Each wire sees to the rest: long names, and a root that is not one object.

use serde_json::{Map, Value, json};

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];
const HOLD_A_TABLE: [&str; 4] = ["properties", "patternProperties", "$defs", "definitions"];
const HOLD_A_LIST: [&str; 4] = ["allOf", "anyOf", "oneOf", "prefixItems"];
const HOLD_ONE: [&str; 6] = ["items", "additionalProperties", "not", "if", "then", "else"];
const BOUNDS: [&str; 4] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];

pub(super) fn adapt(declared: &Value) -> Value {
    let mut schema = if declared.is_object() { declared.clone() } else { json!({}) };
    fix(&mut schema, declared);
    schema["type"] = "object".into();
    if schema.get("properties").is_none() {
        schema["properties"] = json!({});
    }
    schema
}

/// JSON is parsed to a depth of 128 at most, which bounds the recursion.
fn fix(schema: &mut Value, root: &Value) {
    let Value::Object(fields) = schema else {
        if !schema.is_boolean() {
            *schema = json!({});
        }
        return;
    };
    if let Some(tuple) = fields.get_mut("items").filter(|items| items.is_array()) {
        *tuple = json!({"anyOf": tuple.take()});
    }
    fields.retain(|key, value| is_sound(key, value, root));
    if may_be(fields, "array") && !fields.contains_key("items") {
        fields.insert("items".into(), json!({}));
    }
    for (key, value) in fields {
        match value {
            Value::Object(table) if HOLD_A_TABLE.contains(&key.as_str()) => {
                table.values_mut().for_each(|inner| fix(inner, root))
            }
            Value::Array(list) if HOLD_A_LIST.contains(&key.as_str()) => {
                list.iter_mut().for_each(|inner| fix(inner, root))
            }
            inner if HOLD_ONE.contains(&key.as_str()) => fix(inner, root),
            _ => {}
        }
    }
}

fn is_sound(key: &str, value: &Value, root: &Value) -> bool {
    let is_type = |kind: &Value| kind.as_str().is_some_and(|kind| TYPES.contains(&kind));
    match key {
        "$schema" | "$id" => false,
        "$ref" => value.as_str().and_then(|path| root.pointer(path.strip_prefix('#')?)).is_some(),
        "type" => {
            value.as_array().map_or(is_type(value), |kinds| !kinds.is_empty() && kinds.iter().all(is_type))
        }
        "required" => value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
        "description" | "title" | "pattern" | "format" => value.is_string(),
        _ if BOUNDS.contains(&key) => value.is_number(),
        _ if HOLD_A_TABLE.contains(&key) => value.is_object(),
        _ if key == "enum" || HOLD_A_LIST.contains(&key) => {
            value.as_array().is_some_and(|list| !list.is_empty())
        }
        _ => true,
    }
}

fn may_be(schema: &Map<String, Value>, kind: &str) -> bool {
    schema
        .get("type")
        .is_some_and(|declared| declared == kind || super::items(declared).iter().any(|one| one == kind))
}

/// What is plainly wrong with an input: a field that is missing, or of another type.
pub(super) fn objection(schema: &Value, input: &Value) -> Option<String> {
    let Some(fields) = input.as_object() else { return Some("the input must be an object".into()) };
    let mut required = super::items(&schema["required"]).iter().filter_map(Value::as_str);
    if let Some(missing) = required.find(|name| !fields.contains_key(*name)) {
        return Some(format!("missing field `{missing}`"));
    }
    fields.iter().find_map(|(name, value)| {
        let declared = schema["properties"][name].as_object()?;
        let kinds: &[&str] = match value {
            Value::Null => return None,
            Value::Bool(_) => &["boolean"],
            Value::Number(_) => &["number", "integer"],
            Value::String(_) => &["string"],
            Value::Array(_) => &["array"],
            Value::Object(_) => &["object"],
        };
        let wanted = declared.get("type").filter(|_| !kinds.iter().any(|kind| may_be(declared, kind)))?;
        Some(format!("`{name}` must be of type {wanted}"))
    })
}
