//! Models often send an array, an object or a number as JSON inside a string. The schema tells when they have.

use serde_json::Value;

use super::items;

/// Bounds the work for one value, also where a schema refers to itself.
const MAX_ALTERNATIVES: usize = 64;

/// `input` with each string parsed whose place takes no string, but does take what the string holds.
pub(super) fn decoded(schema: &Value, mut input: Value) -> Value {
    decode(&mut input, vec![schema], schema, 0);
    input
}

fn decode<'a>(value: &mut Value, schemas: Vec<&'a Value>, root: &'a Value, depth: usize) {
    const MAX_DEPTH: usize = 128;
    let choices = alternatives(schemas, root);
    if choices.is_empty() || depth > MAX_DEPTH {
        return;
    }
    let fits = |value: &Value| choices.iter().any(|schema| takes(schema, value));
    if let Some(text) = value.as_str().filter(|_| !fits(value))
        && let Some(parsed) = serde_json::from_str::<Value>(text).ok().filter(fits)
    {
        *value = parsed;
    }
    match value {
        Value::Array(list) => {
            let inner: Vec<_> = choices.iter().filter_map(|schema| schema.get("items")).collect();
            for item in list {
                decode(item, inner.clone(), root, depth + 1);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                let of_field = |schema: &&'a Value| {
                    let others = schema.get("additionalProperties").filter(|others| others.is_object());
                    schema["properties"].get(name.as_str()).or(others)
                };
                decode(field, choices.iter().filter_map(of_field).collect(), root, depth + 1);
            }
        }
        _ => {}
    }
}

/// The plain schemas behind references and choices. None if there are too many to tell.
fn alternatives<'a>(mut waiting: Vec<&'a Value>, root: &'a Value) -> Vec<&'a Value> {
    let mut plain = Vec::new();
    for _ in 0..MAX_ALTERNATIVES {
        let Some(schema) = waiting.pop() else { return plain };
        let count = waiting.len();
        waiting.extend(schema["$ref"].as_str().and_then(|path| root.pointer(path.strip_prefix('#')?)));
        waiting.extend(["anyOf", "oneOf", "allOf"].into_iter().flat_map(|key| items(&schema[key])));
        if waiting.len() == count || schema.get("type").is_some() {
            plain.push(schema);
        }
    }
    Vec::new()
}

fn takes(schema: &Value, value: &Value) -> bool {
    let is_kind = |kind: &Value| match (kind.as_str().unwrap_or_default(), value) {
        ("integer", Value::Number(number)) => !number.is_f64(),
        ("number", Value::Number(_))
        | ("string", Value::String(_))
        | ("boolean", Value::Bool(_))
        | ("array", Value::Array(_))
        | ("object", Value::Object(_))
        | ("null", Value::Null) => true,
        _ => false,
    };
    schema.get("type").is_none_or(|kinds| is_kind(kinds) || items(kinds).iter().any(is_kind))
}
