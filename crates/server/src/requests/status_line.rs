//! The user's `statusLine` command. It is given the JSON that Claude Code gives it.

use std::time::Duration;

use nibiru_host::process;
use nibiru_host::process::Spec;
use nibiru_protocol::RequestError;
use nibiru_protocol::request::RunStatusLine;
use nibiru_protocol::words::{percent, whole_seconds};
use serde_json::{Value, json};

use super::{Context, Outcome, failed};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: usize = 16 << 10;
const LARGE_CONTEXT: u64 = 200_000;

pub(crate) async fn run(
    request: RunStatusLine,
    context: Context,
    elapsed: Duration,
) -> Outcome<RunStatusLine> {
    let setting = context.config.settings.status_line.as_ref().ok_or(RequestError::Cancelled)?;
    let input = payload(&context, request.vim_mode, elapsed)?;
    let (mut env, project) = (context.config.child_env.clone(), &context.folders.start);
    env.set("COLUMNS", request.columns.to_string());
    env.set("LINES", request.rows.to_string());
    env.set("CLAUDE_PROJECT_DIR", project);
    let spec = Spec {
        stdin: input.to_string().into_bytes(),
        timeout: TIME_LIMIT,
        output_limit: MAX_OUTPUT_BYTES,
        ..Spec::shell(&setting.command, project, &env)
    };
    match process::run(spec).await.map_err(failed)? {
        done if done.succeeded() || !done.stdout.is_empty() => Ok(done.stdout_text()),
        done => Err(failed(match done.end {
            process::End::Exited(code) => format!("exit {code} {}", done.stderr_text().replace('\n', " ")),
            _ => format!("no answer in {}", whole_seconds(TIME_LIMIT.as_secs())),
        })),
    }
}

fn payload(context: &Context, vim_mode: Option<String>, elapsed: Duration) -> Result<Value, RequestError> {
    let (info, status) = context.started()?;
    let (usage, window) = (status.usage.unwrap_or_default(), status.model.window);
    let used = status.usage.map(|usage| percent(usage.prompt(), window).min(100));
    let text = |path: &std::path::PathBuf| path.to_string_lossy().into_owned();
    let mut payload = json!({
        "session_id": info.id,
        "transcript_path": text(&info.transcript),
        "cwd": text(&status.cwd),
        "version": env!("CARGO_PKG_VERSION"),
        "exceeds_200k_tokens": usage.prompt().saturating_add(usage.output) > LARGE_CONTEXT,
        "fast_mode": false,
        "model": {"id": status.model.id, "display_name": status.model.display_name()},
        "output_style": {"name": info.output_style},
        "thinking": {"enabled": context.config.settings.always_thinking_enabled.unwrap_or(true)},
        "workspace": {
            "current_dir": text(&status.cwd),
            "project_dir": text(&info.project_dir),
            "added_dirs": status.added_dirs.iter().map(text).collect::<Vec<_>>(),
        },
        "cost": {
            "total_cost_usd": status.cost_usd,
            "total_duration_ms": elapsed.as_millis(),
            "total_api_duration_ms": status.api_time.as_millis(),
            "total_lines_added": status.lines_added,
            "total_lines_removed": status.lines_removed,
        },
        "context_window": {
            "total_input_tokens": usage.prompt(),
            "total_output_tokens": usage.output,
            "context_window_size": window,
            "used_percentage": used,
            "remaining_percentage": used.map(|used| 100 - used),
            "current_usage": status.usage.map(|usage| json!({
                "input_tokens": usage.input,
                "output_tokens": usage.output,
                "cache_creation_input_tokens": usage.cache_write,
                "cache_read_input_tokens": usage.cache_read,
            })),
        },
    });
    let optional = [
        ("session_name", status.title.as_ref().map(|title| json!(title))),
        ("effort", status.effort.map(|effort| json!({"level": effort.name()}))),
        ("vim", vim_mode.map(|mode| json!({"mode": mode}))),
        (
            "worktree",
            info.worktree.as_ref().map(|worktree| {
                json!({
                    "name": worktree.name,
                    "path": text(&worktree.path),
                    "branch": worktree.branch(),
                    "original_cwd": text(&context.launch.start),
                })
            }),
        ),
        ("agent", context.setup.agent.as_ref().map(|name| json!({"name": name}))),
    ];
    for (key, value) in optional {
        if let Some(value) = value {
            payload[key] = value;
        }
    }
    Ok(payload)
}
