//! `nibiru agents`

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result};
use nibiru_agent::Front;
use nibiru_config::Places;
use nibiru_host::platform::Canonical;
use nibiru_protocol::words::visible;
use nibiru_protocol::{Job, JobGroup, JobState};
use nibiru_server::fleet::Fleet;
use serde_json::{Value, json};

use crate::args::ConfigArgs;
use crate::commands::console::{table, write_json};
use crate::commands::say;
use crate::remote;

#[derive(clap::Args)]
pub(crate) struct Agents {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
    /// Print finished sessions too
    #[arg(long)]
    all: bool,
    /// Print only the sessions that were started in this folder or under it
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<PathBuf>,
    /// On another machine, through ssh. Repeat it to list several; `local` is this one
    #[arg(long)]
    host: Vec<String>,
    /// For screen readers: words in place of colour, marks and motion
    #[arg(long, visible_alias = "plain")]
    ax_screen_reader: bool,
    /// The model of the sessions that the dashboard starts. The options below are for them too
    #[arg(long)]
    model: Option<String>,
    /// How hard their model thinks
    #[arg(long, value_name = "LEVEL")]
    effort: Option<nibiru_model::Effort>,
    /// The subagent that they run as
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Agents {
    pub(in crate::commands) async fn run(self, places: Places) -> Result<i32> {
        let is_a_list =
            self.json || self.all || self.cwd.is_some() || self.host.len() > 1 || !io::stdout().is_terminal();
        match (is_a_list, self.host.first()) {
            (true, _) => self.print(&places),
            (false, Some(host)) => remote::run(host, &places.env, true),
            (false, None) => {
                let arguments: Vec<_> =
                    std::env::args_os().skip(2).map(|word| word.to_string_lossy().into_owned()).collect();
                crate::interactive::dashboard(
                    self.config.setup(places, Front::Terminal)?,
                    &arguments,
                    self.ax_screen_reader,
                )
                .await
            }
        }
    }

    /// A host that does not answer costs only its own rows, and the exit code.
    fn print(&self, places: &Places) -> Result<i32> {
        let (mut rows, mut code) = (if self.host.is_empty() { self.own_rows(places) } else { Vec::new() }, 0);
        for host in &self.host {
            match if host == "local" { Ok(self.own_rows(places)) } else { self.rows_of(host, places) } {
                Ok(found) => rows.extend(found.into_iter().map(|row| with_host(row, host))),
                Err(error) => {
                    crate::report(&format!("nibiru: {error:#}"));
                    code = 1;
                }
            }
        }
        if self.json {
            write_json(&rows.into())?;
        } else if rows.is_empty() {
            say(
                "There are no sessions. `nibiru --bg \"PROMPT\"` starts one, and --all lists finished ones.",
            )?;
        } else {
            say(table(rows.iter().map(cells)).trim_end())?;
        }
        Ok(code)
    }

    fn own_rows(&self, places: &Places) -> Vec<Value> {
        let under = self
            .cwd
            .as_ref()
            .map(|folder| places.start.join(folder).canonical().unwrap_or_else(|_| folder.clone()));
        let is_open = |job: &Job| job.pid.is_some() && !job.is_background || job.group() != JobGroup::Done;
        let is_wanted = |job: &&Job| {
            (self.all || is_open(job)) && under.as_ref().is_none_or(|folder| job.cwd.starts_with(folder))
        };
        Fleet::new(places).list().iter().filter(is_wanted).map(as_json).collect()
    }

    fn rows_of(&self, host: &str, places: &Places) -> Result<Vec<Value>> {
        let mut arguments = vec!["agents".to_owned(), "--json".into()];
        arguments.extend(self.all.then(|| "--all".into()));
        arguments.extend(self.cwd.iter().map(|folder| format!("--cwd={}", folder.display())));
        let output = remote::output(host, &arguments, &places.env)?;
        // A login shell may print a greeting first.
        let starts =
            (0..output.len()).filter(|at| output[*at] == b'[' && (*at == 0 || output[at - 1] == b'\n'));
        starts
            .take(100)
            .find_map(|at| serde_json::from_slice(&output[at..]).ok())
            .with_context(|| format!("{host} printed no list"))
    }
}

fn with_host(mut row: Value, host: &str) -> Value {
    if let Some(fields) = row.as_object_mut() {
        fields.insert("host".into(), host.into());
    }
    row
}

/// Claude Code's fields, and then nibiru's own.
fn as_json(job: &Job) -> Value {
    let status = match job.state {
        JobState::Blocked => "waiting",
        state if state.is_busy() => "busy",
        _ => "idle",
    };
    let words = [job.label(), job.overlap_warning().unwrap_or_default()];
    let summary = [&[job.status().to_owned()][..], &job.figures(), &words].concat();
    let mut row = json!({
        "id": job.id,
        "cwd": job.cwd.to_string_lossy(),
        "kind": if job.is_background { "background" } else { "interactive" },
        "startedAt": job.started.as_millisecond(),
        "state": if job.state.is_busy() { "working" } else { job.state.name() },
        "pid": job.pid,
        "status": job.pid.map(|_| status),
        "waitingFor": job.waiting_for,
        "sessionId": job.session_id,
        "name": job.name,
        "title": job.title,
        "queued": job.state == JobState::Queued,
        "detail": job.detail,
        "model": job.model,
        "costUsd": job.cost_usd,
        "checksPassed": job.checks_passed,
        "worktree": job.worktree.as_ref().map(|worktree| worktree.path.to_string_lossy()),
        "branch": job.branch,
        "filesChanged": job.files.len(),
        "linesAdded": job.added,
        "linesRemoved": job.removed,
        "merged": job.is_merged,
        "overlapsWith": job.overlaps.iter().map(|(id, _)| id).collect::<Vec<_>>(),
        "summary": summary,
    });
    if let Some(fields) = row.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    row
}

fn cells(row: &Value) -> Vec<String> {
    let values = row
        .get("host")
        .into_iter()
        .chain([&row["id"]])
        .chain(row["summary"].as_array().into_iter().flatten());
    values.map(|value| visible(value.as_str().unwrap_or_default())).collect()
}

/// Attempts at one task, side by side.
pub(super) fn attempts(jobs: &[Job]) -> String {
    let row = |job: &Job| {
        let [lines, checks, cost, _] = job.figures();
        vec![job.id.clone(), job.status().into(), checks, lines, cost, job.model.clone().unwrap_or_default()]
    };
    let head = ["Attempt", "State", "Checks", "Lines", "Cost", "Model"].map(String::from).to_vec();
    table([head].into_iter().chain(jobs.iter().map(row))).trim_end().into()
}
