//! One try at one task: `nibiru -p` in a copy, with a home of its own, and then the check.

use nibiru_host::platform::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nibiru_host::file;
use nibiru_host::process::{self, End, Finished, Spec};
use nibiru_session::Store;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Arm, Bench, PROJECT, Plan, Run, Task};
use crate::Trajectory;

/// The settings that say how to reach a model. No other of the user's may sway a result.
const CARRIED_SETTINGS: [&str; 7] = [
    "model",
    "modelOverrides",
    "providers",
    "effortLevel",
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
];
const MAX_RESULT_BYTES: usize = 16 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Trial {
    pub task: String,
    #[serde(flatten)]
    pub arm: Arm,
    pub repeat: u32,
    pub outcome: Outcome,
    /// Why the agent stopped: `completed`, `max_turns`, `timed_out` and so on.
    pub ending: String,
    /// The end of the check's output, or the error.
    pub detail: String,
    pub steps: u64,
    pub failed_calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
    pub seconds: f64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    /// The model could not be reached, or the check not run. It counts for nothing, and a resume tries it again.
    #[default]
    Error,
}

impl Bench {
    /// Fills in `trial`, and leaves its trajectory in the run's folder.
    pub(super) async fn try_task(&self, run: &Run, task: &Task, trial: &mut Trial) -> Result<()> {
        let site = self.set_out(task)?;
        let (project, home) = (site.path().join(PROJECT), site.path().join("home"));
        self.furnish(&home, run)?;
        let started = Instant::now();
        let finished = process::run(self.agent(&run.plan, &trial.arm, task, &project, &home)).await?;
        trial.seconds = started.elapsed().as_secs_f64();

        if let Some(session) = Store::new(&home, &project).sessions().first() {
            let trajectory = Trajectory::read(session)?;
            (trial.steps, trial.failed_calls) = (trajectory.replies, trajectory.failed_calls);
            (trial.input_tokens, trial.output_tokens) = (trajectory.usage.prompt(), trajectory.usage.output);
            trial.cost_usd = trajectory.cost_usd;
            let path = run.folder_of(trial).join("trajectory.json");
            file::write_private(&path, format!("{:#}\n", trajectory.to_json()).as_bytes())?;
        }
        let answer;
        (trial.ending, answer) = read_ending(&finished)?;
        let check = self.check(task, site.path(), &answer).await.context("the check could not run")?;
        trial.outcome = if check.succeeded { Outcome::Passed } else { Outcome::Failed };
        trial.detail = check.output;
        Ok(())
    }

    /// The trial's own nibiru home: the run's prompts, the user's downloaded models and sign-in, and the limits.
    fn furnish(&self, home: &Path, run: &Run) -> Result<()> {
        let models = self.config.places.nibiru_home.join("models");
        file::create_private_dir(&models)?;
        file::create_private_dir(home)?;
        symlink(models, home.join("models"))?;
        // Not a copy: a refresh token works once, so all trials must share one file and its lock.
        symlink(nibiru_config::AccountFile::folder(&self.config.places), home.join("accounts"))?;
        symlink(run.prompts(), home.join("prompts"))?;

        // The binary holds the built-in checks.
        let hidden: Vec<PathBuf> =
            [self.private_paths(), run.plan.sources.clone(), vec![self.program.clone()]].concat();
        let mut settings = json!({
            "autoMemoryEnabled": false,
            "permissions": {
                "allow": ["Bash"],
                "deny": ["PowerShell", "WebFetch", "WebSearch"],
                "blockReadsOutsideWorkingDirectories": true,
                "blockWritesOutsideWorkingDirectories": true,
            },
            "sandbox": {
                "enabled": true,
                "failIfUnavailable": true,
                "allowUnsandboxedCommands": false,
                "filesystem": {"denyRead": serde_json::to_value(hidden)?},
            },
        });
        for key in CARRIED_SETTINGS {
            if let Some(entry) = self.config.get(key).filter(|entry| !entry.value.is_null()) {
                settings[key] = entry.value;
            }
        }
        Ok(file::write_private(&home.join("trial.json"), settings.to_string().as_bytes())?)
    }

    fn agent(&self, plan: &Plan, arm: &Arm, task: &Task, project: &Path, home: &Path) -> Spec {
        let mut args = vec![
            "--print".to_owned(),
            "--output-format=json".into(),
            "--permission-mode=acceptEdits".into(),
            "--setting-sources=project".into(),
            format!("--settings={}", home.join("trial.json").display()),
            format!("--max-turns={}", plan.max_turns),
        ];
        args.extend(plan.max_budget_usd.map(|dollars| format!("--max-budget-usd={dollars}")));
        args.extend(arm.profile.iter().map(|name| format!("--profile={name}")));
        let flag =
            |model: &String| format!("--{}={model}", if Arm::is_file(model) { "local" } else { "model" });
        args.extend(arm.model.iter().map(flag));

        let mut env = self.config.env.clone();
        env.set("NIBIRU_HOME", home);
        env.set("CLAUDE_CONFIG_DIR", home.join("claude"));
        env.set("CLAUDE_CODE_DISABLE_FILE_CHECKPOINTING", "1");
        env.remove("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB");
        Spec {
            stdin: task.prompt().into(),
            timeout: Duration::from_secs(plan.timeout_seconds),
            output_limit: MAX_RESULT_BYTES,
            ..Spec::program(&self.program, args, project, &env)
        }
    }
}

/// Why the agent stopped, and its answer. A failure that is not the agent's own is an error.
fn read_ending(finished: &Finished) -> Result<(String, String)> {
    if finished.end == End::TimedOut {
        return Ok(("timed_out".into(), String::new()));
    }
    let result: Value = serde_json::from_slice(&finished.stdout).unwrap_or_default();
    let answer = result["result"].as_str().unwrap_or_default().to_owned();
    match result["terminal_reason"].as_str() {
        Some("api_error") => anyhow::bail!("{answer}"),
        Some(ending) => Ok((ending.into(), answer)),
        None => anyhow::bail!("nibiru gave no result: {}", finished.stderr_text()),
    }
}
