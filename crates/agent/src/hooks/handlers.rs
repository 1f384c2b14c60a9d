//! Calls one handler. Each kind's answer is put in the terms of a command's.

use std::sync::Arc;
use std::time::Duration;

use nibiru_config::{Config, Handler, Hook, HookEvent};
use nibiru_host::{Env, file};
use nibiru_model::http::Http;
use nibiru_protocol::HookInput;
use serde_json::{Value, json};

use super::payload::merged;
use super::template::fill_in;
use super::{Handlers, Hooks, command, http, origin};
use crate::api::Event;
use crate::children::name_session;

pub(super) struct Exit {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Why a handler gave no answer.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("it timed out after {} s", .0.as_secs_f64())]
    TimedOut(Duration),
    #[error("{0}")]
    Other(String),
}

impl Exit {
    pub(super) fn success(stdout: String) -> Self {
        Self { code: 0, stdout, stderr: String::new() }
    }
}

impl Hooks {
    pub(super) async fn call_handler(
        self: &Arc<Self>,
        hook: &Hook,
        payload: &Value,
    ) -> Result<Exit, Failure> {
        let loaded = self.config.loaded();
        let call = async {
            match &hook.handler {
                Handler::Prompt { prompt, model, .. } | Handler::Agent { prompt, model } => {
                    self.ask_judge(hook, prompt, model.as_deref(), payload).await
                }
                Handler::McpTool { server, tool, input } => {
                    let input = fill_in(&input.clone().into(), payload);
                    self.handlers()?.call_server_tool(server, tool, input).await.map(Exit::success)
                }
                Handler::Callback { .. } => self.call_back(hook, payload).await,
                _ => {
                    call_outside(&loaded.config, loaded.models.http(), hook, payload, self.hook_env(hook))
                        .await
                }
            }
        };
        let is_last = hook.event == HookEvent::SessionEnd;
        within(if is_last { self.time_to_end() } else { hook.timeout }, call).await
    }

    pub(super) fn handlers(&self) -> Result<Arc<dyn Handlers>, String> {
        self.handlers.upgrade().ok_or_else(|| "the session has ended".into())
    }

    async fn call_back(&self, hook: &Hook, payload: &Value) -> Result<Exit, String> {
        let callbacks = &self.config.setup.callback_hooks;
        let own = callbacks.iter().find(|callback| callback.hook == *hook).ok_or("it has no callback")?;
        let output = match &own.callback {
            Some(callback) => callback(payload.clone()).await?,
            None => {
                let input = HookInput { callback_id: own.id.clone(), payload: payload.clone() };
                self.events
                    .main()
                    .ask(Event::HookCallback, input)
                    .await
                    .map_err(|_| "nobody answers it")??
            }
        };
        Ok(Exit::success(if output.is_null() { String::new() } else { output.to_string() }))
    }

    fn hook_env(&self, hook: &Hook) -> Env {
        use HookEvent::{CwdChanged, FileChanged, SessionStart, Setup};
        let loaded = self.config.loaded();
        let mut env = command::environment(&loaded.config, hook);
        if loaded.config.env.is_on("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB") {
            loaded.secret_variables().for_each(|name| env.remove(&name));
        }
        name_session(&mut env, self.config.paths.id(), self.model.effort());
        if matches!(hook.event, SessionStart | Setup | CwdChanged | FileChanged)
            && file::create_private_dir(&self.config.paths.folder()).is_ok()
        {
            env.set("CLAUDE_ENV_FILE", self.config.env_file());
        }
        env
    }
}

/// The two worktree hooks take git's place, also before there is a session, so only the last one runs.
/// Returns the folder that it names, which may be empty, or `None` if there is no such hook.
pub(crate) async fn run_worktree_hook(
    config: &Config,
    event: HookEvent,
    session: &Value,
    fields: Value,
) -> Result<Option<String>, String> {
    let Some(hook) = config.hooks.matching(event, None).pop() else { return Ok(None) };
    let failed =
        |why| format!("the {event} hook `{}` from {} failed: {why}", hook.handler.summary(), origin(hook));
    let mut env = command::environment(config, hook);
    session["session_id"].as_str().into_iter().for_each(|id| env.set("CLAUDE_CODE_SESSION_ID", id));
    let payload = merged(json!({"cwd": config.places.start.to_string_lossy()}), session.clone());
    let payload = merged(merged(payload, fields), json!({"hook_event_name": event.name()}));
    let http = Http::new(&config.env.texts());
    let exit = within(hook.timeout, call_outside(config, &http, hook, &payload, env)).await;
    let exit = exit.map_err(|failure| failed(failure.to_string()))?;
    if exit.code != 0 {
        return Err(failed(format!("exit code {}. {}", exit.code, exit.stderr)));
    }
    let json: Value = nibiru_model::foreign_json::parse(exit.stdout.as_bytes()).unwrap_or_default();
    let named = json["hookSpecificOutput"]["worktreePath"].as_str().or(exit.stdout.lines().next_back());
    Ok(Some(named.unwrap_or_default().trim().to_owned()))
}

/// The handlers that need no session.
async fn call_outside(
    config: &Config,
    http: &Http,
    hook: &Hook,
    payload: &Value,
    env: Env,
) -> Result<Exit, String> {
    match &hook.handler {
        Handler::Command { command, args, shell, .. } => {
            let line = command::Line { command, args: args.as_deref(), shell: *shell };
            line.run(hook.project_dir.as_ref().unwrap_or(&config.places.start), &env, payload).await
        }
        Handler::Http { url, headers, allowed_env_vars } => {
            let target = http::Target { url, headers, allowed_env_vars };
            target.post(&config.settings, http, &env, payload).await
        }
        other => Err(format!("{} takes no `{}` hook; use a command", hook.event, other.kind())),
    }
}

async fn within(time: Duration, call: impl Future<Output = Result<Exit, String>>) -> Result<Exit, Failure> {
    nibiru_host::time::timeout(time, call).await.ok_or(Failure::TimedOut(time))?.map_err(Failure::Other)
}
