//! The input of an `mcp_tool` hook.

use serde_json::Value;

/// Replaces each `${a.b}` with that field of the payload. One that is a whole string keeps the field's type.
pub(super) fn fill_in(template: &Value, payload: &Value) -> Value {
    let field = |path: &str| payload.pointer(&format!("/{}", path.replace('.', "/")));
    match template {
        Value::Array(items) => items.iter().map(|item| fill_in(item, payload)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (name.clone(), fill_in(value, payload))).collect()
        }
        Value::String(text) => {
            if let Some(whole) = text.strip_prefix("${").and_then(|rest| field(rest.strip_suffix('}')?)) {
                return whole.clone();
            }
            let mut pieces = text.split("${");
            let start = pieces.next().unwrap_or_default().to_owned();
            let piece = |piece: &str| match piece.split_once('}').map(|(path, rest)| (field(path), rest)) {
                Some((Some(Value::String(value)), rest)) => format!("{value}{rest}"),
                Some((Some(value), rest)) => format!("{value}{rest}"),
                Some((None, rest)) => rest.to_owned(),
                None => format!("${{{piece}"),
            };
            (start + &pieces.map(piece).collect::<String>()).into()
        }
        other => other.clone(),
    }
}
