//! Evals: tasks × models × profiles × repeats, each tried by nibiru itself on a copy, in the sandbox.

mod check;
mod report;
mod run;
mod statistics;
mod task;
mod trial;

use nibiru_host::platform;
use nibiru_host::platform::Canonical;
use std::path::PathBuf;

use anyhow::{Result, bail};
use nibiru_config::Config;
use nibiru_policy::SandboxSupport;

pub use self::report::{Change, Comparison, Report, Score, Summary};
pub use self::run::{Arm, Plan, Run};
pub use self::task::{Task, choose_tasks};
pub use self::trial::{Outcome, Trial};

/// Where trials and checks run.
pub struct Bench {
    config: Config,
    /// nibiru's own binary: the agent under test, and the sandbox's helper.
    program: PathBuf,
    /// It holds each trial's folder, and is hidden from all of them.
    scratch: tempfile::TempDir,
}

impl Bench {
    /// Fails where there is no sandbox, since nobody watches what a trial runs.
    pub async fn new(config: Config, program: PathBuf) -> Result<Self> {
        if nibiru_agent::probe_sandbox(&config.places, &program).await != SandboxSupport::Full {
            bail!(
                "evals need the sandbox, which does not work here; see docs/reference/sandbox.md for what it needs"
            );
        }
        let parent = platform::temp_dir(&config.places.env).canonical()?;
        let scratch = tempfile::Builder::new().prefix("eval-").tempdir_in(parent)?;
        platform::set_mode(scratch.path(), 0o700)?;
        Ok(Self { config, program, scratch })
    }

    /// A new folder, with the task's starting files in its `project`.
    fn set_out(&self, task: &Task) -> Result<tempfile::TempDir> {
        let site = tempfile::Builder::new().prefix("t").rand_bytes(3).tempdir_in(&self.scratch)?;
        task.write_starting_files(&site.path().join(PROJECT))?;
        Ok(site)
    }
}

const PROJECT: &str = "project";

/// Accepts what is safe as a folder's name and in a list.
pub fn plain_name(name: &str) -> Result<String, String> {
    let is_plain = name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    if !is_plain || !name.starts_with(char::is_alphanumeric) || name.len() > 100 {
        return Err(format!("`{name}` must be up to 100 letters, digits, `-`, `_` and `.`"));
    }
    Ok(name.to_owned())
}
