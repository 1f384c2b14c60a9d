//! `command` hooks.

use std::path::Path;
use std::time::Duration;

use nibiru_config::{Config, Hook, Shell};
use nibiru_host::process::{End, Spec};
use nibiru_host::{Env, process};
use serde_json::Value;

use super::handlers::Exit;

/// Longer than any hook's own timeout, which ends the process by dropping its future.
const NO_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub(super) struct Line<'a> {
    pub command: &'a str,
    pub args: Option<&'a [String]>,
    pub shell: Option<Shell>,
}

impl Line<'_> {
    pub(super) async fn run(&self, project: &Path, env: &Env, payload: &Value) -> Result<Exit, String> {
        let (command, current) = (self.command, payload["cwd"].as_str().map_or(project, Path::new));
        let cwd = if self.needs_project(current, project) { project } else { current };
        let spec = match (self.args, self.shell) {
            (Some(args), _) => {
                Spec::program(expand(command, env), args.iter().map(|arg| expand(arg, env)), cwd, env)
            }
            (None, Some(Shell::PowerShell)) => Spec::powershell(command, cwd, env),
            (None, Some(Shell::Bash)) => {
                Spec::program(process::bash(env).unwrap_or("bash".into()), ["-c", command], cwd, env)
            }
            (None, None) => Spec::shell(command, cwd, env),
        };
        // What a hook leaves behind with `&`, such as a sound or an upload, is meant to go on.
        let stdin = format!("{payload}\n").into_bytes();
        let spec = Spec { stdin, timeout: NO_TIMEOUT, leftovers_outlive: true, ..spec };
        let finished = process::run(spec).await.map_err(|error| error.to_string())?;
        match finished.end {
            End::Exited(code) => {
                Ok(Exit { code, stdout: finished.stdout_text(), stderr: finished.stderr_text() })
            }
            End::TimedOut | End::Cancelled => Err("it was stopped".into()),
        }
    }

    /// Whether the shell's folder is gone, or the hook names a relative file that only the project's has.
    fn needs_project(&self, current: &Path, project: &Path) -> bool {
        let is_separator = |c: char| c.is_whitespace() || "\"';&|()<`".contains(c);
        let quoted = shlex::split(self.command).unwrap_or_default();
        let listed = quoted.iter().chain(self.args.unwrap_or_default()).map(String::as_str);
        let mut words = self.command.split(is_separator).chain(listed);
        let is_only_there = |word: &str| project.join(word).is_file() && !current.join(word).exists();
        current != project && (!current.is_dir() || words.any(is_only_there))
    }
}

/// What every hook gets, whether or not there is a session.
pub(super) fn environment(config: &Config, hook: &Hook) -> Env {
    let mut env = config.hook_env(hook);
    env.texts().keys().filter(|name| name.starts_with("OTEL_")).for_each(|name| env.remove(name));
    // These may be inherited from an agent that started this one.
    ["CLAUDE_ENV_FILE", "CLAUDE_EFFORT"].into_iter().for_each(|name| env.remove(name));
    env.set("CLAUDECODE", "1");
    env.set("CLAUDE_PROJECT_DIR", hook.project_dir.as_ref().unwrap_or(&config.places.start));
    crate::children::name_process(&mut env);
    env
}

/// With no shell to do it, `${CLAUDE_…}` is replaced as text.
fn expand(text: &str, env: &Env) -> String {
    let own = env.texts().into_iter().filter(|(name, _)| name.starts_with("CLAUDE_"));
    own.fold(text.to_owned(), |text, (name, value)| text.replace(&format!("${{{name}}}"), &value))
}
