//! Ids, suggested rules and errors as hooks and SDK programs know them.

use nibiru_policy::{Rule, Verdict};
use serde_json::{Value, json};

/// The `uuid` of the message that shows this block of a reply, or block 0 of a call's result. It is derived from
/// the reply's or the call's id, so that [`Setup::resume_at`](crate::Setup::resume_at) can find it in the log.
pub fn message_uuid(id: &str, block: usize) -> String {
    let mut bytes = [0; 16];
    blake3::Hasher::new()
        .update(&(block as u64).to_le_bytes())
        .update(id.as_bytes())
        .finalize_xof()
        .fill(&mut bytes);
    uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
}

/// A verdict's suggestions as `permission_suggestions`.
pub fn suggestions_json(verdict: &Verdict) -> Value {
    let rules = verdict.suggestions.iter().filter_map(|text| Rule::parse(text).ok()).map(|rule| {
        match rule.specifier() {
            Some(specifier) => json!({"toolName": rule.tool(), "ruleContent": specifier}),
            None => json!({"toolName": rule.tool()}),
        }
    });
    match rules.collect::<Vec<_>>() {
        rules if rules.is_empty() => json!([]),
        rules => {
            json!([{"type": "addRules", "rules": rules, "behavior": "allow", "destination": "localSettings"}])
        }
    }
}

/// Claude Code's name for a kind of API error, as hooks and SDK programs know it.
pub fn error_name(error: &nibiru_model::Error) -> &'static str {
    use nibiru_model::ErrorKind;
    match error.kind {
        ErrorKind::Authentication => "authentication_failed",
        ErrorKind::Billing => "billing_error",
        ErrorKind::ModelNotFound => "model_not_found",
        ErrorKind::RateLimit => "rate_limit",
        ErrorKind::Overloaded => "overloaded",
        ErrorKind::Server => "server_error",
        ErrorKind::Transport => "unknown",
        _ => "invalid_request",
    }
}
