//! A run is a folder under nibiru's home: its plan, its own copy of the tasks and prompts, and each result.

use std::fs;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::{StreamExt, stream};
use nibiru_agent::Prompts;
use nibiru_config::{Config, Places};
use nibiru_host::file;
use nibiru_host::platform::Advisory;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Bench, Outcome, Report, Task, Trial, plain_name};

pub(super) const FORMAT_VERSION: u32 = 1;
const MAX_TRIALS: usize = 100_000;
const MAX_JSON_BYTES: u64 = 1 << 30;

/// One model with one profile. `None` leaves the choice to nibiru.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arm {
    pub model: Option<String>,
    pub profile: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    version: u32,
    pub arms: Vec<Arm>,
    pub repeats: u32,
    pub max_turns: u32,
    pub timeout_seconds: u64,
    pub max_budget_usd: Option<f64>,
    /// Where the tasks came from, with their repositories' history. No trial may read there.
    pub(super) sources: Vec<PathBuf>,
}

pub struct Run {
    pub name: String,
    pub folder: PathBuf,
    pub(super) plan: Plan,
    tasks: Vec<Task>,
}

impl Plan {
    /// Each model with each profile, once, within the default limits. A model may be a `.gguf` file.
    pub fn new(models: &[String], profiles: &[String], start: &Path) -> Self {
        let or_default = |names: Vec<String>| match names.is_empty() {
            true => vec![None],
            false => names.into_iter().map(Some).collect(),
        };
        let located = |model: &String| match Arm::is_file(model) {
            true => start.join(model).to_string_lossy().into_owned(),
            false => model.clone(),
        };
        let mut arms = Vec::new();
        for model in or_default(models.iter().map(located).collect()) {
            for profile in or_default(profiles.to_vec()) {
                let arm = Arm { model: model.clone(), profile };
                if !arms.contains(&arm) {
                    arms.push(arm);
                }
            }
        }
        let (version, sources) = (FORMAT_VERSION, Vec::new());
        Self { version, arms, repeats: 1, max_turns: 40, timeout_seconds: 900, max_budget_usd: None, sources }
    }
}

impl Run {
    pub fn create(config: &Config, name: &str, mut plan: Plan, tasks: Vec<Task>) -> Result<Self> {
        let count = (tasks.len() * plan.arms.len()).saturating_mul(plan.repeats as usize);
        ensure!(count <= MAX_TRIALS, "that is {count} trials, and a run holds up to {MAX_TRIALS}");
        let prompts = Prompts::new(config);
        for name in plan.arms.iter().filter_map(|arm| arm.profile.as_ref()) {
            prompts.profile(name).map_err(anyhow::Error::msg)?;
        }
        for folder in tasks.iter().filter_map(|task| task.folder.as_ref()) {
            plan.sources.push(folder.clone());
            plan.sources.extend(folder.ancestors().map(|above| above.join(".git")).find(|git| git.exists()));
        }
        plan.sources.sort();
        plan.sources.dedup();

        let run = Self { name: name.into(), folder: folder_for(&config.places, name)?, plan, tasks };
        let plan_file = run.folder.join("plan.json");
        ensure!(!run.folder.exists(), "there already is a run named {name}; --resume {name} goes on with it");
        file::create_private_dir(&run.prompts())?;
        for own in prompts.files().iter().filter(|prompt| prompt.path.is_some()) {
            file::write_private(&run.prompts().join(&own.name), own.text.as_bytes())?;
        }
        run.tasks.iter().try_for_each(|task| task.write(&run.folder.join("tasks").join(&task.name)))?;
        write_json(&plan_file, &run.plan)?;
        Ok(run)
    }

    pub fn open(places: &Places, name: &str) -> Result<Self> {
        let folder = folder_for(places, name)?;
        ensure!(folder.exists(), "there is no run named {name}; `nibiru eval report` lists them");
        let plan = read_versioned(&folder.join("plan.json"))?;
        Ok(Self { name: name.into(), tasks: Task::read_all(&folder.join("tasks"))?, folder, plan })
    }

    pub fn names(places: &Places) -> Vec<String> {
        let folders = fs::read_dir(places.nibiru_home.join("evals")).into_iter().flatten().flatten();
        let mut names: Vec<_> = folders.filter_map(|folder| folder.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// Runs the trials that have no verdict yet. `progress` gets each, with how many are done and planned.
    /// Dropping the future ends those under way, and loses none that has finished.
    pub async fn go(
        &self,
        bench: &Bench,
        jobs: usize,
        mut progress: impl FnMut(&Trial, usize, usize),
    ) -> Result<()> {
        let lock = nibiru_host::platform::open_to_lock(&self.folder)?;
        lock.try_hold().map_err(|_| anyhow!("another nibiru is working on the run {}", self.name))?;
        let mut waiting = self.planned();
        let total = waiting.len();
        waiting.retain(|(_, trial)| self.result_of(trial).is_none_or(|done| done.outcome == Outcome::Error));
        let mut done = total - waiting.len();

        // The embedded model takes every core and gigabytes of memory.
        let configured = bench.config.env.get("ANTHROPIC_MODEL").or(bench.config.settings.model.as_deref());
        let mut models = self.plan.arms.iter().filter_map(|arm| arm.model.as_deref().or(configured));
        let is_embedded =
            |model: &str| Arm::is_file(model) || model.split('/').next() == Some(nibiru_model::EMBEDDED);
        let jobs = if models.any(is_embedded) { 1 } else { jobs.max(1) };

        let trials = stream::iter(waiting).map(async |(task, mut trial)| {
            if let Err(error) = bench.try_task(self, task, &mut trial).await {
                trial.detail = format!("{error:#}");
            }
            trial
        });
        let mut trials = std::pin::pin!(trials.buffer_unordered(jobs));
        while let Some(trial) = trials.next().await {
            write_json(&self.folder_of(&trial).join("result.json"), &trial)?;
            done += 1;
            progress(&trial, done, total);
        }
        Ok(())
    }

    pub fn report(&self) -> Report {
        let planned = self.planned();
        let trials = planned.iter().filter_map(|(_, trial)| self.result_of(trial)).collect();
        Report::new(&self.name, &self.plan.arms, planned.len(), trials)
    }

    pub(super) fn prompts(&self) -> PathBuf {
        self.folder.join("prompts")
    }

    pub(super) fn folder_of(&self, trial: &Trial) -> PathBuf {
        let arm = self.plan.arms.iter().position(|arm| *arm == trial.arm).unwrap_or_default() + 1;
        self.folder.join("trials").join(format!("{}.{arm}.{}", trial.task, trial.repeat))
    }

    /// Arms take turns, so that an unfinished run is still a fair comparison.
    fn planned(&self) -> Vec<(&Task, Trial)> {
        let mut all = Vec::new();
        for repeat in 1..=self.plan.repeats {
            for task in &self.tasks {
                let blank = |arm: &Arm| Trial {
                    task: task.name.clone(),
                    arm: arm.clone(),
                    repeat,
                    ..Trial::default()
                };
                all.extend(self.plan.arms.iter().map(|arm| (task, blank(arm))));
            }
        }
        all
    }

    fn result_of(&self, trial: &Trial) -> Option<Trial> {
        serde_json::from_slice(&file::read(&self.folder_of(trial).join("result.json"), MAX_JSON_BYTES).ok()?)
            .ok()
    }
}

impl Arm {
    pub(super) fn is_file(model: &str) -> bool {
        model.ends_with(".gguf")
    }
}

impl fmt::Display for Arm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = self.model.as_deref().unwrap_or("default model");
        f.pad(&self.profile.iter().fold(model.to_owned(), |model, profile| format!("{model} ({profile})")))
    }
}

fn folder_for(places: &Places, name: &str) -> Result<PathBuf> {
    Ok(places.nibiru_home.join("evals").join(plain_name(name).map_err(|why| anyhow!("a run's name: {why}"))?))
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec_pretty(value).map_err(io::Error::from);
    bytes
        .and_then(|bytes| file::write_private(path, &bytes))
        .with_context(|| format!("cannot write {}", path.display()))
}

pub(super) fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || {
        let value: serde_json::Value = serde_json::from_str(&file::read_text(path, MAX_JSON_BYTES)?)?;
        ensure!(
            value["version"] == FORMAT_VERSION,
            "its version is {}, not {FORMAT_VERSION}",
            value["version"]
        );
        Ok(serde_json::from_value(value)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
