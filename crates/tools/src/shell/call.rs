//! The Bash and PowerShell tools: one call, from its input to its result.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use nibiru_host::Env;
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use nibiru_protocol::advice::{FOR_LONG_WORK, NO_OUTPUT};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::capture::{Excerpt, MOST_INLINE};
use super::line::Line;
use super::running::Running;
use super::{NewTask, Shell};
use crate::{Context, Exit, Failure, Intent, Output, Tool, parse_input, schema_of};

const DEFAULT_TIMEOUT_MS: u64 = 120_000;
const MAX_TIMEOUT_MS: u64 = 600_000;
const INLINE_LIMIT: u64 = 30_000;
/// What is shown of output that does not fit; the file has the rest.
const EXCERPT_LIMIT: usize = 10_000;
const DESCRIPTION_LIMIT: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Posix,
    PowerShell,
}

pub(super) struct CommandTool {
    pub(super) shell: Shell,
    pub(super) language: Language,
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    command: String,
    /// What it does, in a few plain words, for the user
    description: Option<String>,
    /// Milliseconds, 600000 at most
    timeout: Option<f64>,
    run_in_background: Option<bool>,
    /// Ask to run outside the sandbox
    #[serde(rename = "dangerouslyDisableSandbox")]
    leave_sandbox: Option<bool>,
}

/// Why the wait for a command is over.
enum Stop {
    Exited(i32),
    TimedOut(Duration),
    Interrupted,
}

/// Why a command goes on in the background.
#[derive(Clone, Copy)]
enum Detached {
    /// With the call's own timeout, if it has one.
    OnRequest(Option<Duration>),
    ByUser,
    Overdue(Duration),
}

#[async_trait]
impl Tool for CommandTool {
    fn name(&self) -> &str {
        match self.language {
            Language::Posix => "Bash",
            Language::PowerShell => "PowerShell",
        }
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Command
    }

    fn description(&self) -> &str {
        match self.language {
            Language::Posix => include_str!("../../prompts/Bash.md"),
            Language::PowerShell => include_str!("../../prompts/PowerShell.md"),
        }
    }

    fn is_available(&self) -> bool {
        !nibiru_host::platform::IS_WINDOWS
            || matches!(self.language, Language::PowerShell)
            || self.shell.has_posix_shell()
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, cwd: &Path) -> Result<Intent, Failure> {
        let input = Input::parse(input)?;
        let (text, leave_sandbox) = (input.command.clone(), input.leave_sandbox == Some(true));
        let effect = match self.language {
            Language::Posix => Effect::Command { text, cwd: cwd.to_owned(), leave_sandbox },
            Language::PowerShell => Effect::PowerShell { text, cwd: cwd.to_owned() },
        };
        Ok(Intent { subject: input.command, effects: vec![effect] })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let input = Input::parse(&input)?;
        self.shell.require_directory(&context.cwd)?;
        let launch = self.shell.launch(self.language, &input.command, &context.cwd);
        let launch =
            context.cancel.run_until_cancelled(launch).await.ok_or("Interrupted before it ran.")??;
        let mut running = Running::start(&launch, &context)
            .map_err(|error| format!("The command cannot start: {error}."))?;

        let env = &launch.env;
        let may_detach = !env.is_on("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS");
        let named = named_timeout(input.timeout);
        if input.run_in_background == Some(true) && may_detach {
            return Ok(self.detach(running, &input, &context, Detached::OnRequest(named)));
        }
        let timeout = timeout(named, env);
        let stop = tokio::select! {
            code = running.follow(|capture| (context.progress)(capture.last_lines())) => {
                Stop::Exited(code.map_err(|error| format!("The command was lost: {error}."))?)
            }
            () = nibiru_host::time::sleep(timeout) => Stop::TimedOut(timeout),
            () = context.cancel.cancelled() => Stop::Interrupted,
            () = context.background.cancelled(), if may_detach => {
                return Ok(self.detach(running, &input, &context, Detached::ByUser));
            }
        };
        match stop {
            Stop::TimedOut(_) if named.is_none() && may_detach && Line::new(&input.command).may_run_on() => {
                let mut output = self.detach(running, &input, &context, Detached::Overdue(timeout));
                output.structured["timedOutAfterMs"] = json!(timeout.as_millis());
                return Ok(output);
            }
            Stop::TimedOut(_) | Stop::Interrupted => running.end().await,
            Stop::Exited(_) => running.allow_daemons(),
        }
        self.conclude(running, &stop, &input, &context, env)
    }
}

impl CommandTool {
    fn detach(&self, running: Running, input: &Input, context: &Context, how: Detached) -> Output {
        let (why, limit) = match how {
            Detached::OnRequest(limit) => ("The command is running in the background".into(), limit),
            Detached::ByUser => ("The user moved the command to the background".into(), None),
            Detached::Overdue(after) => {
                (format!("Still running after {after:?}, the command was moved to the background"), None)
            }
        };
        let description = brief(input.description.as_deref().unwrap_or(&input.command));
        let about = NewTask {
            agent_type: None,
            description: description.clone(),
            command: Some(input.command.clone()),
            call_id: context.call_id.clone(),
            owner: self.shell.owner.clone(),
            is_awaited: matches!(how, Detached::Overdue(_)),
            takes_keys: false,
        };
        let task = self.shell.tasks.start(about, &context.output_dir);
        let so_far = running.capture.last_lines();
        let mut text = format!(
            "{why}, with ID: {}. You will be told when it ends. Its output goes to {}",
            task.id,
            task.output_file.display()
        );
        if !so_far.is_empty() {
            text += &format!("\n\nIts last lines so far:\n{so_far}");
        }
        let mut structured = structured(&so_far, false);
        structured["backgroundTaskId"] = task.id.as_str().into();
        let output = Output::text(text, structured).summarised(format!("in the background as {}", task.id));
        let id = task.id.clone();
        running.detach(task, description, limit);
        Output { task: Some(id), ..output }
    }

    fn conclude(
        &self,
        running: Running,
        stop: &Stop,
        input: &Input,
        context: &Context,
        env: &Env,
    ) -> Result<Output, Failure> {
        let mut ended = running.finish();
        // After `exit` or under `set -e`, the shell ends without a report, and the code may be any command's.
        let is_last_code = ended.cwd.is_some() && !input.command.contains("pipefail");
        let moved = ended.cwd.and_then(|to| self.shell.arrive(&context.cwd, &to));
        let limit = env.number("BASH_MAX_OUTPUT_LENGTH").unwrap_or(INLINE_LIMIT) as usize;
        let limit = limit.min(MOST_INLINE).min(context.output_limit);
        let Excerpt { text, saved } = ended.capture.excerpt(limit, limit.min(EXCERPT_LIMIT));

        let line = Line::new(&input.command);
        let (failure, meaning) = match *stop {
            Stop::Exited(0) => (None, None),
            Stop::Exited(code) => match line.meaning_of_one(&text).filter(|_| code == 1 && is_last_code) {
                Some(meaning) => (None, Some(meaning)),
                None => (Some(format!("Exit code {code}")), None),
            },
            Stop::TimedOut(after) => (Some(timed_out(after)), None),
            Stop::Interrupted => (Some("Interrupted by the user".to_owned()), None),
        };
        let shown = match (text.as_str(), &failure) {
            ("", None) => meaning.unwrap_or(NO_OUTPUT),
            (text, _) => text,
        };
        let blocked =
            context.confinement.as_ref().and_then(|sandbox| sandbox.explain(&text, failure.is_some()));
        let parts = [failure.as_deref(), Some(shown), blocked.as_deref(), moved.as_deref()];
        let message =
            parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
        if failure.is_some() {
            return Err(Failure { message, saved: saved.map(|(path, _)| path) });
        }

        let mut structured = structured(&text, line.is_silent());
        if let Some(meaning) = meaning {
            structured["returnCodeInterpretation"] = meaning.into();
        }
        if let Some((path, size)) = &saved {
            structured["persistedOutputPath"] = path.to_string_lossy().into();
            structured["persistedOutputSize"] = (*size).into();
        }
        let output = Output::text(message, structured).summarised(meaning.unwrap_or("exit 0"));
        let output = Output {
            exit: Some(Exit { code: meaning.is_some().into(), has_printed: !text.is_empty() }),
            ..output
        };
        Ok(Output { saved: saved.map(|(path, _)| path), ..output })
    }
}

impl Input {
    fn parse(input: &Value) -> Result<Self, Failure> {
        let input: Self = parse_input(input)?;
        require_runnable(&input.command)?;
        Ok(input)
    }
}

/// A task's description, on one short line.
pub(super) fn brief(text: &str) -> String {
    text[..text.floor_char_boundary(DESCRIPTION_LIMIT)].replace('\n', " ")
}

/// Models send 0 for none.
pub(super) fn named_timeout(ms: Option<f64>) -> Option<Duration> {
    ms.filter(|ms| *ms >= 1.0).map(|ms| Duration::from_millis(ms as u64))
}

pub(super) fn timeout(named: Option<Duration>, env: &Env) -> Duration {
    let setting = |name, or| Duration::from_millis(env.number(name).filter(|ms| *ms > 0).unwrap_or(or));
    let default = setting("BASH_DEFAULT_TIMEOUT_MS", DEFAULT_TIMEOUT_MS);
    named.map_or(default, |named| named.min(setting("BASH_MAX_TIMEOUT_MS", MAX_TIMEOUT_MS).max(default)))
}

fn timed_out(after: Duration) -> String {
    format!("The command timed out after {after:?} and was ended, with all that it started. {FOR_LONG_WORK}")
}

fn structured(stdout: &str, silent: bool) -> Value {
    json!({"stdout": stdout, "stderr": "", "interrupted": false, "isImage": false, "noOutputExpected": silent})
}

pub(super) fn require_runnable(command: &str) -> Result<(), Failure> {
    if command.trim().is_empty() {
        return Err("Invalid input in `command`: it is empty.".into());
    }
    if command.contains('\0') {
        return Err(r"Invalid input in `command`: a shell cannot take a NUL; use printf '\0'.".into());
    }
    Ok(())
}
