//! Reports in the shapes that the SDKs give to programs.

use nibiru_protocol::{FilePlan, McpStatus, Report, SlashCommand, UndoAction};
use serde_json::{Value, json};

use super::requests::{Outcome, Response};
use crate::headless::messages::{COMPATIBLE_VERSION, Messages, usage};

const NO_REPORT: &str = "the session gave no report";
/// The SDKs give up unless they hear that these parts of `initialize` took effect.
const ACKNOWLEDGEMENTS: [&str; 6] = [
    "hooks_applied",
    "mcp_servers_applied",
    "settings_applied",
    "plugins_applied",
    "disallowed_tools_applied",
    "additional_directories_applied",
];

pub(super) fn initialize(outcome: Outcome, known: &Messages, is_applied: bool) -> Response {
    let mut response = offers(outcome, known)?;
    ACKNOWLEDGEMENTS.iter().for_each(|field| response[field] = is_applied.into());
    response["hook_on_failure_supported"] = true.into();
    response["account"] = json!({});
    response["claude_code_version"] = COMPATIBLE_VERSION.into();
    response["nibiru_version"] = env!("CARGO_PKG_VERSION").into();
    Ok(response)
}

pub(super) fn offers(outcome: Outcome, known: &Messages) -> Response {
    let (Some(Report::Choices(choices)), Some(session)) = (outcome?, &known.view.info) else {
        return Err(NO_REPORT.into());
    };
    let command = |it: &SlashCommand| json!({"name": it.name, "description": it.description, "argumentHint": it.argument_hint});
    let commands = known.view.commands(false).map(command);
    let skills = session.commands.iter().map(command);
    let agents =
        choices.agents.iter().map(|(name, description)| json!({"name": name, "description": description}));
    let models = choices.models.iter().map(|model| {
        let description = format!("{}, with a window of {} tokens", model.provider, model.window);
        json!({"value": model.qualified_id(), "displayName": model.display_name(), "description": description})
    });
    let plugins =
        session.plugins.iter().map(|(name, path)| json!({"name": name, "path": path.to_string_lossy()}));
    Ok(json!({
        "commands": commands.collect::<Value>(),
        "skills": skills.collect::<Value>(),
        "agents": agents.collect::<Value>(),
        "models": models.collect::<Value>(),
        "plugins": plugins.collect::<Value>(),
        "mcpServers": servers(known),
        "output_style": session.output_style,
        "available_output_styles": choices.output_styles,
    }))
}

pub(super) fn servers(known: &Messages) -> Value {
    known.view.info.iter().flat_map(|session| &session.mcp_servers).map(McpStatus::to_json).collect()
}

pub(super) fn rewind_preview(outcome: Outcome) -> Value {
    let Ok(Some(Report::RewindPreview(preview))) = outcome else {
        return json!({"canRewind": false, "error": outcome.err().unwrap_or_else(|| NO_REPORT.into())});
    };
    let (conflicts, files): (Vec<_>, Vec<_>) =
        preview.files.iter().partition(|file| file.action == UndoAction::Conflict);
    let paths = |files: &[&FilePlan]| -> Vec<_> {
        files.iter().map(|file| file.change.path.to_string_lossy().into_owned()).collect()
    };
    let mut response = json!({
        "canRewind": conflicts.is_empty(),
        "filesChanged": paths(&files),
        "insertions": files.iter().map(|file| file.change.added).sum::<usize>(),
        "deletions": files.iter().map(|file| file.change.removed).sum::<usize>(),
    });
    if !conflicts.is_empty() {
        response["error"] =
            format!("Someone else has changed these too: {}", paths(&conflicts).join(", ")).into();
    }
    response
}

/// A file that stays is an error, since the Python SDK shows a program nothing else of the response.
pub(super) fn rewound(outcome: Outcome) -> Response {
    match outcome? {
        Some(Report::Restored(restored)) if !restored.is_complete() => Err(restored.to_string()),
        _ => Ok(json!({"canRewind": true})),
    }
}

pub(super) fn context_usage(outcome: Outcome, known: &Messages) -> Response {
    let Some(Report::Context(report)) = outcome? else { return Err(NO_REPORT.into()) };
    let category = |name: &str, tokens: u64, kind: &str| json!({"name": name, "tokens": tokens, "color": "", "kind": kind});
    let used = report.categories.iter().map(|it| category(&it.name, it.tokens, "used"));
    let free = category("Free space", report.window.saturating_sub(report.used), "free");
    let tools = known.view.info.iter().flat_map(|session| &session.mcp_servers).flat_map(|server| {
        server.tools.iter().map(|tool| {
            json!({"name": tool.name, "serverName": server.name, "tokens": tool.tokens, "isLoaded": tool.is_listed})
        })
    });
    Ok(json!({
        "categories": used.chain([free]).collect::<Value>(),
        "totalTokens": report.used,
        "maxTokens": report.window,
        "rawMaxTokens": report.window,
        "percentage": (report.used as f64 * 100.0 / report.window as f64).round(),
        "model": report.model,
        "isAutoCompactEnabled": report.compacts_by_itself,
        "autoCompactThreshold": report.compacts_at,
        "mcpTools": tools.collect::<Value>(),
        "apiUsage": known.view.status.as_ref().and_then(|status| status.usage).map(usage),
        // The SDKs' types promise these lists.
        "gridRows": [],
        "memoryFiles": [],
        "agents": [],
    }))
}
