//! Starts background sessions, and brings one back that has left memory.

use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nibiru_agent::{SessionChoice, Setup};
use nibiru_config::{Config, Isolation};
use nibiru_host::worktree::{Checkout, Worktree};
use nibiru_host::{file, process, socket};
use nibiru_protocol::{Capabilities, Client, HookEvent, Job, JobState};

use super::record::Record;
use super::tracker::title_of;
use super::work::{base_reference, picture_of};
use super::{Fleet, wire};

/// A start that fails usually fails at once, and the launcher should say so.
const FIRST_NEWS: Duration = Duration::from_millis(500);
const LOOK_AGAIN: Duration = Duration::from_millis(10);

/// One task to run in the background.
pub struct Launch<'a> {
    /// What `arguments` say.
    pub setup: &'a Setup,
    /// Eight hex digits. `None` makes some up.
    pub id: Option<String>,
    /// The options, without the prompt.
    pub arguments: Vec<String>,
    pub prompt: Option<String>,
    pub attempts: usize,
    /// For the attempts, in turn.
    pub models: Vec<String>,
}

pub(super) fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..8].into()
}

impl Fleet {
    /// Gives the task's id.
    pub async fn launch(&self, launch: Launch<'_>) -> Result<String> {
        let Launch { setup, id, arguments, prompt, attempts, models } = launch;
        let (config, task_id, places) =
            (Config::load(&setup.places, &setup.flags), id.unwrap_or_else(new_id), &setup.places);
        let may_isolate = setup.session == SessionChoice::New && setup.worktree.is_none();
        let is_wanted =
            may_isolate && (attempts > 1 || config.settings.worktree.bg_isolation == Isolation::Worktree);
        let is_by_hook = config.hooks.iter().any(|hook| hook.event == HookEvent::WorktreeCreate);
        let checkout = places
            .repo_root
            .as_deref()
            .filter(|root| is_wanted && !is_by_hook && !places.home.starts_with(root));
        let checkout = checkout.map(|root| Checkout::new(root, &config.env));
        let picture = match &checkout {
            Some(checkout) if checkout.id_of("HEAD").await.is_some() => {
                Some(picture_of(checkout, &config).await?)
            }
            _ => None,
        };
        let is_isolated = picture.is_some() || is_wanted && is_by_hook;
        if attempts > 1 && !is_isolated {
            bail!(
                "--attempts needs a git repository with a commit, and cannot be combined with -w, -c or -r"
            );
        }
        file::create_private_dir(&self.folder)?;
        let mut ids = Vec::new();
        for number in 1..=attempts {
            let id = if attempts > 1 { format!("{task_id}-{number}") } else { task_id.clone() };
            let job = Job {
                id: id.clone(),
                is_background: true,
                cwd: places.start.clone(),
                name: setup.title.clone(),
                title: nibiru_agent::without_secrets(setup, &title_of(prompt.as_deref().unwrap_or_default())),
                started: jiff::Timestamp::now(),
                model: models.iter().cycle().nth(number - 1).cloned(),
                ..Job::default()
            };
            let mut record = Record::new(job, arguments.clone());
            (record.prompt, record.worktree_name) = (prompt.clone(), is_isolated.then(|| id.clone()));
            record.budget_usd = setup.max_budget_usd.map(|budget| budget / attempts as f64);
            if let Some((checkout, picture)) = checkout.as_ref().zip(picture.as_ref()) {
                // A worktree starts from its branch, where that exists.
                let base =
                    checkout.keep(picture, &base_reference(&id, 0)).await.map_err(anyhow::Error::msg)?;
                let branch = format!("refs/heads/{}", Worktree::named(&checkout.root, &id).own_branch());
                checkout.set_reference(&branch, &base).await.map_err(anyhow::Error::msg)?;
                record.bases.push(base);
            }
            self.write(&record)?;
            self.spawn(&record.job)?;
            ids.push(id);
        }
        self.await_first_news(ids).await.map(|()| task_id)
    }

    async fn await_first_news(&self, ids: Vec<String>) -> Result<()> {
        let has_news = |job: &Job| job.session_id.is_some() || job.state == JobState::Failed;
        let jobs = || {
            Some(ids.iter().filter_map(|id| self.job(id)).collect::<Vec<_>>())
                .filter(|jobs| jobs.iter().all(has_news))
        };
        let jobs = tokio::time::timeout(FIRST_NEWS, self.wait_until(jobs)).await.unwrap_or_default();
        match jobs.first() {
            Some(first) if jobs.iter().all(|job| job.session_id.is_none()) => {
                for id in &ids {
                    self.remove(id, true).await?;
                }
                bail!("{}", first.detail)
            }
            _ => Ok(()),
        }
    }

    /// Attaches to a job. One that is not in memory is started first, with this process's environment.
    pub async fn connect(&self, id: &str, capabilities: Capabilities) -> Result<Client> {
        let mut own = None;
        loop {
            if let Ok(stream) = socket::connect(&self.file(id, "sock")).await
                && let Some(client) = wire::attach(stream, capabilities, id).await?
            {
                return Ok(client);
            }
            let job = self.job(id).context("the session has ended")?;
            if !self.is_alive(id) {
                match own.as_mut().map(tokio::sync::oneshot::Receiver::try_recv) {
                    None => own = Some(self.spawn(&job)?),
                    Some(Ok(())) => bail!("the session cannot start: {}", self.why_it_ended(id)),
                    Some(Err(_)) => {}
                }
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }

    /// Where a job's process writes its errors.
    pub fn open_log(&self, id: &str) -> Result<File> {
        file::create_private_dir(&self.folder)?;
        Ok(nibiru_host::platform::private_options()
            .create(true)
            .write(true)
            .truncate(true)
            .open(self.file(id, "log"))?)
    }

    fn spawn(&self, job: &Job) -> Result<tokio::sync::oneshot::Receiver<()>> {
        let mut env = self.places.env.clone();
        // A relative one would mean another folder there.
        if env.path("NIBIRU_HOME").is_some() {
            env.set("NIBIRU_HOME", &self.places.nibiru_home);
        }
        let spawned = process::spawn_detached(&["host", &job.id], &job.cwd, &env, self.open_log(&job.id)?);
        spawned.with_context(|| format!("cannot start a session in {}", job.cwd.display()))
    }

    fn why_it_ended(&self, id: &str) -> String {
        let logged = file::read_text(&self.file(id, "log"), 1 << 20).unwrap_or_default();
        if logged.trim().is_empty() { self.job(id).unwrap_or_default().detail } else { logged.trim().into() }
    }
}
