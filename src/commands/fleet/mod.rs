//! The commands that deal with one background session.

mod list;
mod logs;
mod merge;

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nibiru_config::Places;
use nibiru_protocol::{Job, JobAction, JobState, rank};
use nibiru_server::fleet::Fleet;

pub(crate) use self::list::Agents;
use super::console::agrees;
use super::say;

/// What `wait` exits with. 1 is for a failure, as everywhere.
const BLOCKED: i32 = 2;
const STOPPED: i32 = 3;
const TIMED_OUT: i32 = 124;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Open a session in this terminal. It keeps running when you leave
    Attach {
        #[command(flatten)]
        target: Target,
        /// For screen readers: words in place of colour, marks and motion
        #[arg(long, visible_alias = "plain")]
        ax_screen_reader: bool,
    },
    /// Print what a session has said and done
    Logs(Target),
    /// Send a message to a session, and restart it if it has stopped
    Send {
        #[command(flatten)]
        target: Target,
        text: String,
    },
    /// Wait for a session, and print its answer. Exits 0 if done, 1 if failed, 2 if blocked, 3 if stopped
    Wait {
        #[command(flatten)]
        target: Target,
        /// Give up after this many seconds, and exit 124
        #[arg(long, value_name = "SECONDS")]
        timeout: Option<u64>,
    },
    /// Answer the question that a session is waiting on
    Answer {
        #[command(flatten)]
        target: Target,
        #[arg(value_parser = ["allow", "deny"])]
        decision: String,
        /// A note for the model, or the choice that it has asked for
        note: Option<String>,
    },
    /// Merge a session's work into your checkout, keeping your own changes
    Merge(merge::Merge),
    /// Stop a session. Its conversation and its work stay
    #[command(visible_alias = "kill")]
    Stop(Target),
    /// Remove a session from the list and delete its worktree. Its transcript stays
    Rm {
        #[command(flatten)]
        target: Target,
        /// Remove it even if it has unmerged work
        #[arg(short, long)]
        yes: bool,
    },
    /// Restart a session with this version of nibiru
    Respawn {
        /// The session's id, or a part of its name
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        /// Restart every session that is running or was killed
        #[arg(long, conflicts_with = "id")]
        all: bool,
        /// On another machine, through ssh
        #[arg(long)]
        host: Option<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The session's id, or a part of its name
    id: String,
    /// On another machine, through ssh
    #[arg(long)]
    host: Option<String>,
}

impl Command {
    pub(super) async fn run(self, places: &Places) -> Result<i32> {
        let (id, host) = self.target();
        if let Some(host) = host {
            return crate::remote::run(
                host,
                &places.env,
                matches!(self, Self::Attach { .. } | Self::Merge(_) | Self::Rm { .. }),
            );
        }
        let fleet = Fleet::new(places);
        let is_restartable = |job: &Job| job.is_background && (job.pid.is_some() || job.was_killed());
        let jobs = id.map_or_else(
            || Ok(fleet.list().into_iter().filter(is_restartable).collect()),
            |id| fleet.find(id),
        )?;
        match self {
            Self::Attach { ax_screen_reader: plain, .. } => {
                ensure!(
                    io::stdout().is_terminal(),
                    "attach needs a terminal; `nibiru logs` prints a session"
                );
                let job = jobs.iter().find(|job| job.state == JobState::Blocked).unwrap_or(&jobs[0]);
                return crate::interactive::attach(
                    places,
                    job.id.clone(),
                    nibiru_tui::Options { plain, ..Default::default() },
                )
                .await;
            }
            Self::Logs(_) => logs::print(&fleet, &jobs).await?,
            Self::Wait { timeout, .. } => return wait(&fleet, &jobs, timeout).await,
            Self::Merge(merge) => return merge.run(&fleet, &jobs).await,
            Self::Answer { decision, note, .. } => {
                let job = jobs.iter().find(|job| job.state == JobState::Blocked).unwrap_or(&jobs[0]);
                let action = JobAction::Answer {
                    allow: decision == "allow",
                    note: note.unwrap_or_default(),
                    question: None,
                };
                fleet.act(&job.id, action).await?;
            }
            command => {
                for job in &jobs {
                    command.run_on(&fleet, &job.id).await?;
                }
            }
        }
        Ok(0)
    }

    /// For a command that each of several attempts gets.
    async fn run_on(&self, fleet: &Fleet, id: &str) -> Result<()> {
        let done = match self {
            Self::Send { text, .. } => return fleet.act(id, JobAction::Send(text.clone())).await,
            Self::Rm { yes, .. } => remove(fleet, id, *yes).await.map(|()| "removed"),
            Self::Respawn { .. } => fleet.respawn(id).await.map(|()| "restarted"),
            _ => fleet.act(id, JobAction::Stop).await.map(|()| "stopped"),
        };
        Ok(say(format!("{} {id}", done?))?)
    }

    fn target(&self) -> (Option<&str>, Option<&str>) {
        let target = match self {
            Self::Respawn { id, host, .. } => return (id.as_deref(), host.as_deref()),
            Self::Merge(merge) => &merge.target,
            Self::Logs(target) | Self::Stop(target) => target,
            Self::Attach { target, .. }
            | Self::Send { target, .. }
            | Self::Wait { target, .. }
            | Self::Answer { target, .. }
            | Self::Rm { target, .. } => target,
        };
        (Some(&target.id), target.host.as_deref())
    }
}

async fn remove(fleet: &Fleet, id: &str, discard: bool) -> Result<()> {
    let Err(refusal) = fleet.act(id, JobAction::Remove { discard }).await else { return Ok(()) };
    if discard {
        return Err(refusal);
    }
    if !io::stdin().is_terminal() {
        bail!("{refusal:#}. `nibiru merge {id}` merges it, and --yes removes it anyway");
    }
    say(format!("{refusal:#}."))?;
    ensure!(agrees(&mut io::stdout(), "Remove it all the same?")?, "nothing was removed");
    fleet.act(id, JobAction::Remove { discard: true }).await
}

async fn wait(fleet: &Fleet, jobs: &[Job], seconds: Option<u64>) -> Result<i32> {
    let is_over = || {
        let now: Vec<_> = jobs.iter().filter_map(|job| fleet.job(&job.id)).collect();
        (now.iter().any(|job| job.state == JobState::Blocked) || now.iter().all(|job| !job.state.is_busy()))
            .then_some(now)
    };
    let limit = seconds.map_or(Duration::MAX, Duration::from_secs);
    let Ok(mut jobs) = tokio::time::timeout(limit, fleet.wait_until(is_over)).await else {
        crate::report("It is still at work.");
        return Ok(TIMED_OUT);
    };
    rank(&mut jobs);
    if jobs.len() > 1 {
        crate::report(&list::attempts(&jobs));
    }
    let job = jobs
        .iter()
        .find(|job| job.state == JobState::Blocked)
        .or(jobs.first())
        .context("the session has ended")?;
    match job.state {
        JobState::Done => say(&job.detail)?,
        JobState::Blocked => {
            crate::report(&format!("{}\n`nibiru answer {} allow` or `deny` answers it.", job.detail, job.id))
        }
        _ => crate::report(&format!("{} has {}. {}", job.id, job.state.name(), job.detail)),
    }
    Ok(match job.state {
        JobState::Done => 0,
        JobState::Blocked => BLOCKED,
        JobState::Stopped => STOPPED,
        _ => 1,
    })
}
