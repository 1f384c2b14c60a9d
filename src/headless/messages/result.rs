//! The `result` message, which ends a turn.

use nibiru_protocol::{Ending, TurnReport};
use serde_json::{Map, Value, json};

use super::blocks::usage;

/// A hook that drops a prompt is no error, as in Claude Code.
pub(crate) fn is_error(ending: &Ending) -> bool {
    !matches!(ending, Ending::Completed | Ending::Stopped(_) | Ending::Deferred(_))
}

pub(crate) fn result_text(report: &TurnReport) -> String {
    match (&report.ending, &report.structured_output) {
        (Ending::ModelFailed(_), _) => report.ending.describe().unwrap_or_default(),
        (_, Some(output)) => output.to_string(),
        (_, None) => report.answer.clone(),
    }
}

pub(super) fn result(report: &TurnReport) -> Value {
    let (subtype, reason) = match &report.ending {
        Ending::Completed => ("success", "completed"),
        Ending::Stopped(_) => ("success", "hook_stopped"),
        Ending::Deferred(_) => ("success", "tool_deferred"),
        Ending::ModelFailed(_) => ("success", "api_error"),
        Ending::MaxTurns(_) => ("error_max_turns", "max_turns"),
        Ending::MaxBudget(_) => ("error_max_budget_usd", "budget_exhausted"),
        Ending::NoStructuredOutput => {
            ("error_max_structured_output_retries", "structured_output_retry_exhausted")
        }
        Ending::Interrupted if report.native_stop.as_deref() == Some("interrupted") => {
            ("error_during_execution", "aborted_streaming")
        }
        Ending::Interrupted => ("error_during_execution", "aborted_tools"),
        Ending::ChecksFailed => ("error_during_execution", "checks_failed"),
        Ending::GoalMissed(_) => ("error_during_execution", "goal_missed"),
        Ending::Stuck => ("error_during_execution", "stuck"),
        _ => ("error_during_execution", "error"),
    };
    let denials = report.refusals.iter().map(|refusal| {
        json!({"tool_name": refusal.call.tool, "tool_use_id": refusal.call.id, "tool_input": refusal.call.input})
    });
    let mut message = json!({
        "type": "result",
        "subtype": subtype,
        "is_error": is_error(&report.ending),
        "duration_ms": report.duration.as_millis() as u64,
        "duration_api_ms": report.api_time.as_millis() as u64,
        // The turn that the limit prevented is counted.
        "num_turns": report.steps + u32::from(matches!(report.ending, Ending::MaxTurns(_))),
        "stop_reason": report.native_stop,
        "terminal_reason": reason,
        "total_cost_usd": report.spend.iter().fold(0.0, |sum, spend| sum + spend.cost_usd),
        "usage": usage(report.usage),
        "modelUsage": model_usage(report),
        "permission_denials": denials.collect::<Vec<_>>(),
        "user_message_uuids": report.prompts,
    });
    if subtype != "success" {
        message["errors"] = report.ending.describe().into_iter().collect();
        return message;
    }
    message["result"] = result_text(report).into();
    message["api_error_status"] = match &report.ending {
        Ending::ModelFailed(error) => error.status.into(),
        _ => Value::Null,
    };
    if let Ending::Deferred(call) = &report.ending {
        message["stop_reason"] = reason.into();
        message["deferred_tool_use"] = json!({"id": call.id, "name": call.tool, "input": call.input});
    }
    if let Some(output) = &report.structured_output {
        message["structured_output"] = output.clone();
    }
    message
}

/// For a run or a prompt that the model never saw.
pub(crate) fn bare_result(outcome: Result<(), &str>, prompt_id: Option<&str>) -> Value {
    let mut message = json!({
        "type": "result",
        "subtype": if outcome.is_ok() { "success" } else { "error_during_execution" },
        "is_error": outcome.is_err(),
        "duration_ms": 0,
        "duration_api_ms": 0,
        "num_turns": 0,
        "stop_reason": null,
        "total_cost_usd": 0.0,
        "usage": usage(Default::default()),
        "modelUsage": {},
        "permission_denials": [],
        "user_message_uuids": prompt_id.as_slice(),
    });
    match outcome {
        Ok(()) => message["result"] = "".into(),
        Err(problem) => message["errors"] = json!([problem]),
    }
    message
}

fn model_usage(report: &TurnReport) -> Map<String, Value> {
    let entry = |spend: &nibiru_protocol::Spend| {
        let usage = json!({
            "inputTokens": spend.usage.input,
            "outputTokens": spend.usage.output,
            "cacheReadInputTokens": spend.usage.cache_read,
            "cacheCreationInputTokens": spend.usage.cache_write,
            "webSearchRequests": 0,
            "costUSD": spend.cost_usd,
            "contextWindow": spend.model.window,
            "maxOutputTokens": spend.model.max_output_tokens,
        });
        (spend.model.id.clone(), usage)
    };
    report.spend.iter().map(entry).collect()
}
