//! `nibiru eval`

mod tables;

use anyhow::Result;
use clap::value_parser;
use nibiru_config::{Config, Places};
use nibiru_host::signals::Signals;
use nibiru_ops::eval::{Bench, Outcome, Plan, Report, Run, Task, Trial, choose_tasks};

use super::{load_config, say, say_json};
use crate::args::ConfigArgs;

const BUILT_IN_TASKS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/tasks.rs"));

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Command {
    #[command(subcommand)]
    other: Option<Other>,
    #[command(flatten)]
    tasks: Tasks,
    #[command(flatten)]
    design: Design,
    /// Resume this run, with the tasks, prompts and limits that it began with
    #[arg(long, value_name = "NAME", conflicts_with_all = ["Tasks", "Design"])]
    resume: Option<String>,
    /// How many trials run side by side. With the embedded model it is one
    #[arg(short, long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Extra settings. Trials use only those about models and providers
    #[arg(long, value_name = "FILE|JSON")]
    settings: Option<String>,
    /// Use this folder's prompts and settings, though it is not trusted
    #[arg(long)]
    trust: bool,
}

#[derive(clap::Subcommand)]
enum Other {
    /// List tasks
    List(Tasks),
    /// Show that each check fails on the starting files and passes after solution.sh
    Verify(Tasks),
    /// Print a run's report, or list the runs
    Report {
        /// A run's name
        run: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Compare two runs task by task. Each is a name or a JSON report; RUN:X takes only the model or profile X
    Compare {
        /// The run to compare against
        before: String,
        /// The run with the change
        after: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
struct Tasks {
    /// Built-in tasks, task folders, or folders of those. All built-in tasks if none is named
    #[arg(value_name = "TASK")]
    names: Vec<String>,
    /// Only the tasks with one of these tags
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tag: Vec<String>,
}

#[derive(clap::Args)]
struct Design {
    /// Models as for nibiru's --model, `local`, or .gguf files
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    model: Vec<String>,
    /// Prompt profiles; each model's own if none is named
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    profile: Vec<String>,
    /// How often each is tried
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    repeats: Option<u32>,
    /// The most replies in one trial [default: 40]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_turns: Option<u32>,
    /// The longest that one trial may take [default: 900]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// The most that one trial may spend
    #[arg(long, value_name = "DOLLARS", value_parser = crate::args::dollars)]
    max_budget_usd: Option<f64>,
    /// The run's name; the date and time if none is given
    #[arg(long)]
    name: Option<String>,
}

impl Command {
    pub(super) async fn run(self, places: &Places) -> Result<i32> {
        match &self.other {
            None => return until_signalled(self.evaluate(places)).await,
            Some(Other::Verify(tasks)) => return until_signalled(self.verify(tasks, places)).await,
            Some(Other::List(tasks)) => say(tables::tasks(&tasks.chosen(places)?))?,
            Some(Other::Report { run: None, .. }) => Run::names(places).iter().try_for_each(say)?,
            Some(Other::Report { run: Some(name), json }) => print(&Report::find(places, name)?, *json)?,
            Some(Other::Compare { before, after, json }) => {
                let comparison = Report::find(places, before)?.compare(&Report::find(places, after)?)?;
                match json {
                    true => say_json(serde_json::to_string_pretty(&comparison)?)?,
                    false => say(tables::comparison(&comparison, before, after))?,
                }
            }
        }
        Ok(0)
    }

    fn config(&self, places: &Places) -> Result<Config> {
        let settings = self.settings.clone();
        load_config(places, &ConfigArgs { settings, trust: self.trust, ..ConfigArgs::default() })
    }

    async fn evaluate(&self, places: &Places) -> Result<i32> {
        let config = self.config(places)?;
        let bench = Bench::new(config.clone(), std::env::current_exe()?).await?;
        let run = match &self.resume {
            Some(name) => Run::open(places, name)?,
            None => {
                let now = || jiff::Zoned::now().strftime("%Y%m%d-%H%M%S").to_string();
                let name = self.design.name.clone().unwrap_or_else(now);
                Run::create(&config, &name, self.design.plan(places), self.tasks.chosen(places)?)?
            }
        };
        let (name, folder) = (&run.name, run.folder.display());
        crate::report(&format!(
            "Results go to {folder}. If stopped, go on with: nibiru eval --resume {name}"
        ));
        run.go(&bench, self.jobs.into(), show_progress).await?;
        let report = run.report();
        print(&report, self.json)?;
        Ok((report.missing() > 0).into())
    }

    async fn verify(&self, tasks: &Tasks, places: &Places) -> Result<i32> {
        let bench = Bench::new(self.config(places)?, std::env::current_exe()?).await?;
        let mut code = 0;
        for task in tasks.chosen(places)? {
            match bench.verify(&task).await {
                Ok(()) => say(format!("ok    {}", task.name))?,
                Err(error) => {
                    say(format!("wrong {}: {error:#}", task.name))?;
                    code = 1;
                }
            }
        }
        Ok(code)
    }
}

impl Tasks {
    fn chosen(&self, places: &Places) -> Result<Vec<Task>> {
        choose_tasks(&self.names, &self.tag, &places.start, BUILT_IN_TASKS)
    }
}

impl Design {
    fn plan(&self, places: &Places) -> Plan {
        let mut plan = Plan::new(&self.model, &self.profile, &places.start);
        plan.repeats = self.repeats.unwrap_or(plan.repeats);
        plan.max_turns = self.max_turns.unwrap_or(plan.max_turns);
        plan.timeout_seconds = self.timeout.map_or(plan.timeout_seconds, u64::from);
        plan.max_budget_usd = self.max_budget_usd;
        plan
    }
}

/// A signal drops `work`, which ends its processes and removes their folders.
async fn until_signalled(work: impl Future<Output = Result<i32>>) -> Result<i32> {
    let mut signals = Signals::that_end_a_run()?;
    tokio::select! {
        code = work => code,
        signal = signals.next() => Ok(signal.exit_code()),
    }
}

fn show_progress(trial: &Trial, done: usize, total: usize) {
    let (word, why) = match trial.outcome {
        Outcome::Passed => ("pass ", None),
        Outcome::Failed if trial.ending == "completed" => ("fail ", trial.detail.lines().last()),
        Outcome::Failed => ("fail ", Some(&*trial.ending)),
        Outcome::Error => ("error", Some(&*trial.detail)),
    };
    let (Trial { task, arm, steps, seconds, .. }, why) = (trial, why.map(|why| format!(": {why}")));
    let why = why.unwrap_or_default();
    crate::report(&format!("[{done}/{total}] {word} {task}, {arm}, {steps} steps, {seconds:.1} s{why}"));
}

fn print(report: &Report, as_json: bool) -> Result<()> {
    Ok(if as_json { say_json(serde_json::to_string_pretty(report)?) } else { say(tables::report(report)) }?)
}
