//! The user's `statusLine` command. It is given the JSON that Claude Code gives it.

use std::time::{Duration, Instant};

use futures_util::future::LocalBoxFuture;
use nibiru_host::process::{self, Spec};
use serde_json::{Value, json};

use crate::format;
use crate::terminal::Size;
use crate::text::{Line, parse_ansi};
use crate::ui::Ui;
use crate::view::{Area, indent};

const LONGEST_INTERVAL_SECONDS: f64 = 86_400.0;
const DEBOUNCE: Duration = Duration::from_millis(300);
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: usize = 16 << 10;
const MAX_ROWS: usize = 5;
const LARGE_CONTEXT: u64 = 200_000;

pub(super) struct StatusLine {
    /// Dropping it ends the command.
    run: Option<LocalBoxFuture<'static, Result<String, String>>>,
    /// The output, or why there is none.
    shown: Option<Result<String, String>>,
    began: Instant,
}

impl Default for StatusLine {
    fn default() -> Self {
        Self { run: None, shown: None, began: Instant::now() }
    }
}

impl StatusLine {
    /// The status has changed.
    pub(super) fn update(&mut self, ui: &Ui, size: Size) {
        self.schedule(if self.shown.is_some() { DEBOUNCE } else { Duration::ZERO }, ui, size);
    }

    /// A run has finished, and the setting may ask for another.
    pub(super) fn repeat(&mut self, ui: &Ui, size: Size) {
        let seconds = ui.config.settings.status_line.as_ref().and_then(|setting| setting.refresh_interval);
        if let Some(Ok(wait)) =
            seconds.map(|seconds| Duration::try_from_secs_f64(seconds.clamp(1.0, LONGEST_INTERVAL_SECONDS)))
        {
            self.schedule(wait, ui, size);
        }
    }

    /// Cancel-safe.
    pub(super) async fn finished(&mut self) {
        let Some(run) = &mut self.run else { return std::future::pending().await };
        self.shown = Some(run.await);
        self.run = None;
    }

    pub(super) fn lines(&self, ui: &Ui, area: &Area) -> Vec<Line> {
        let (Some(setting), Some(shown)) = (&ui.config.settings.status_line, &self.shown) else {
            return Vec::new();
        };
        let mut lines = match shown {
            Ok(output) => parse_ansi(output, &area.theme),
            Err(problem) => vec![Line::new(format!("statusLine failed: {problem}"), area.theme.warning)],
        };
        lines.truncate(MAX_ROWS);
        indent(2 + usize::from(setting.padding).min(area.width), lines)
    }

    fn schedule(&mut self, wait: Duration, ui: &Ui, size: Size) {
        let Some(setting) = &ui.config.settings.status_line else { return self.run = None };
        let Some(input) = payload(ui, self.began.elapsed() + wait) else { return };
        let (mut env, project) = (ui.config.child_env.clone(), &ui.chat.roots.project);
        env.set("COLUMNS", size.columns.to_string());
        env.set("LINES", size.rows.to_string());
        env.set("CLAUDE_PROJECT_DIR", project);
        let spec = Spec {
            stdin: input.to_string().into_bytes(),
            timeout: TIME_LIMIT,
            output_limit: MAX_OUTPUT_BYTES,
            ..Spec::shell(&setting.command, project, &env)
        };
        self.run = Some(Box::pin(async move {
            tokio::time::sleep(wait).await;
            match process::run(spec).await.map_err(|error| error.to_string())? {
                done if done.succeeded() || !done.stdout.is_empty() => Ok(done.stdout_text()),
                done => Err(match done.end {
                    process::End::Exited(code) => {
                        format!("exit {code} {}", done.stderr_text().replace('\n', " "))
                    }
                    _ => format!("no answer in {}", format::duration(TIME_LIMIT)),
                }),
            }
        }));
    }
}

fn payload(ui: &Ui, elapsed: Duration) -> Option<Value> {
    let (info, status) = (ui.info.as_ref()?, ui.status.as_ref()?);
    let (usage, window) = (status.usage.unwrap_or_default(), status.model.window);
    let used = status.usage.map(|usage| format::percent(usage.prompt(), window).min(100));
    let text = |path: &std::path::PathBuf| path.to_string_lossy().into_owned();
    let mut payload = json!({
        "session_id": info.id,
        "transcript_path": text(&info.transcript),
        "cwd": text(&status.cwd),
        "version": env!("CARGO_PKG_VERSION"),
        "exceeds_200k_tokens": usage.prompt().saturating_add(usage.output) > LARGE_CONTEXT,
        "fast_mode": false,
        "model": {"id": status.model.id, "display_name": status.model.id},
        "output_style": {"name": info.output_style},
        "thinking": {"enabled": ui.config.settings.always_thinking_enabled.unwrap_or(true)},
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
        ("vim", ui.editor.vim_mode().map(|mode| json!({"mode": mode}))),
        (
            "worktree",
            info.worktree.as_ref().map(|worktree| {
                json!({
                    "name": worktree.name,
                    "path": text(&worktree.path),
                    "branch": worktree.branch(),
                    "original_cwd": text(&ui.launch.start),
                })
            }),
        ),
        ("agent", ui.setup.agent.as_ref().map(|name| json!({"name": name}))),
    ];
    payload
        .as_object_mut()?
        .extend(optional.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
    Some(payload)
}
