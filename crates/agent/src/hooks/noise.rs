//! Finds a hook's answer among other output, such as the greeting of a shell's start-up file.

use serde_json::Value;

const ANSWER_FIELDS: [&str; 4] = ["hookSpecificOutput", "decision", "permissionDecision", "continue"];
const MAX_CANDIDATES: usize = 64;

pub(super) struct Embedded<'a> {
    pub json: Value,
    pub text: &'a str,
    /// Nothing follows it.
    pub is_last: bool,
}

/// The last object that starts a line and has a field of an answer.
pub(super) fn find(output: &str) -> Option<Embedded<'_>> {
    let starts = output.rmatch_indices('{').map(|(at, _)| at);
    let starts = starts.filter(|at| *at == 0 || output[..*at].ends_with(['\n', '\r']));
    starts.take(MAX_CANDIDATES).find_map(|at| {
        let rest = &output[at..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<serde::de::IgnoredAny>();
        let end = if matches!(values.next(), Some(Ok(_))) { values.byte_offset() } else { rest.len() };
        let json: Value = nibiru_model::foreign_json::parse(&rest.as_bytes()[..end]).ok()?;
        let is_answer = ANSWER_FIELDS.iter().any(|field| json.get(field).is_some());
        is_answer.then(|| Embedded { json, text: &rest[..end], is_last: rest[end..].trim().is_empty() })
    })
}

/// Whether a hook that prints the call's input could have printed `text` that way. `echo` also reads escapes.
pub(super) fn may_be_quoted(text: &str, input: &Value) -> bool {
    match input {
        Value::String(own) => own.contains(text) || own.contains("\\0") || own.contains("\\x"),
        Value::Array(items) => items.iter().any(|item| may_be_quoted(text, item)),
        Value::Object(fields) => fields.values().any(|value| may_be_quoted(text, value)),
        _ => false,
    }
}
