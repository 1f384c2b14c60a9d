//! The providers that a configuration sets up, and the running of its credential commands.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use nibiru_config::Config;
use nibiru_host::process::{End, Spec};
use nibiru_host::{Env, process};
use nibiru_login::ChatGpt;
use nibiru_model::{Commands, Models, Runner};

/// Long enough to sign in through a browser.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(180);

/// It runs nothing and calls nobody until a model is asked.
pub fn models(config: &Config) -> Models {
    let settings = &config.settings;
    // Not `child_env`: an untrusted folder's variables can reach that in a headless run.
    let runner = Shell { folder: config.places.start.clone(), env: config.env.clone() };
    let models = Models::new(nibiru_login::provider_variables(config));
    let chatgpt = Arc::new(ChatGpt::with_http(config, models.http().clone()));
    models
        .with_account(ChatGpt::PROVIDER, chatgpt)
        .with_overrides(settings.model_overrides.clone())
        .with_lists_in(config.places.nibiru_home.join("model-lists"))
        .with_providers(settings.providers.clone())
        .with_allowed(config.allowed_providers())
        .with_commands(Commands {
            runner: Some(Arc::new(runner)),
            key_helper: settings.api_key_helper.clone(),
            aws_export: settings.aws_credential_export.clone(),
            aws_refresh: settings.aws_auth_refresh.clone(),
        })
}

struct Shell {
    folder: PathBuf,
    env: Env,
}

#[async_trait]
impl Runner for Shell {
    async fn run(&self, command: &str) -> Result<String, String> {
        let spec = Spec::shell(command, &self.folder, &self.env);
        let spec = Spec { timeout: COMMAND_TIMEOUT, leftovers_outlive: true, ..spec };
        let finished = process::run(spec).await.map_err(|error| error.to_string())?;
        // Only the last line, as a script that traces itself prints its keys.
        let errors = finished.stderr_text();
        let last_words = errors.lines().next_back().unwrap_or_default();
        match finished.end {
            End::Exited(0) => Ok(finished.stdout_text()),
            End::Exited(code) => Err(format!("it exited with {code}. {last_words}")),
            End::TimedOut | End::Cancelled => {
                Err(format!("it did not end within {} s", COMMAND_TIMEOUT.as_secs()))
            }
        }
    }
}
