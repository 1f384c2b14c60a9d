//! Makes a session one of the fleet: holds its lock, serves its socket, keeps its record true, and ends it when idle.

use std::io;
use std::time::Duration;

use anyhow::{Context, Result};
use nibiru_agent::{SessionChoice, Setup};
use nibiru_config::Config;
use nibiru_host::file::{self, Claim};
use nibiru_host::signals::Signals;
use nibiru_host::socket::Listener;
use nibiru_protocol::request::Start;
use nibiru_protocol::{
    Capabilities, Client, CloseReason, Command, Delivery, Event, Job, JobState, Message, Mode, Prompt,
    RequestId, WorktreeChoice,
};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::Instant;

use super::record::Record;
use super::tracker::Tracker;
use super::{Fleet, launch, wire};
use crate::{Server, ServerOptions};

/// Figures that only grow, such as the cost, are written no more often.
const SAVE_EVERY: Duration = Duration::from_secs(2);
/// How long clients get to read their last messages.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Keeps a session that a terminal has started.
pub struct Keeper {
    pub id: String,
    is_background: watch::Sender<bool>,
    task: JoinHandle<()>,
}

struct Kept {
    fleet: Fleet,
    server: Server,
    client: Client,
    tracker: Tracker,
    /// As it was last written.
    saved: Job,
    sequence: u64,
    connections: JoinSet<io::Result<()>>,
    /// The newest question whether the agent is idle.
    idle_probe: Option<RequestId>,
    config: Config,
}

impl Keeper {
    /// The session joins the fleet once it has started. `arguments` are its options, without the prompt.
    pub fn of_terminal(server: &Server, setup: &Setup, arguments: Vec<String>) -> Self {
        let (fleet, id, (is_background, detached)) =
            (Fleet::new(&setup.places), launch::new_id(), watch::channel(false));
        let (server, setup, mut client) =
            (server.clone(), setup.clone(), server.attach(Capabilities::default()));
        let job = Job {
            id: id.clone(),
            cwd: setup.places.start.clone(),
            started: jiff::Timestamp::now(),
            state: JobState::Done,
            ..Job::default()
        };
        let keep = async move {
            let mut tracker = Tracker::new(job);
            while tracker.job.session_id.is_none() {
                if let Message::Update(update) = client.next().await? {
                    tracker.apply(update.event);
                }
            }
            // The session works without a row, as on a read-only disk.
            let claim = fleet.claim(&tracker.job.id).ok()??;
            fleet.write(&Record::new(tracker.job.clone(), arguments)).ok()?;
            let config = Config::load(&setup.places, &setup.flags);
            Kept::new(fleet, server, client, tracker, config).run(claim, detached).await.ok()
        };
        Self { id, is_background, task: tokio::spawn(async { _ = keep.await }) }
    }

    /// From now on it outlives the terminal.
    pub fn send_to_background(&self) {
        self.is_background.send_replace(true);
    }

    /// Returns once the session has ended.
    pub async fn ended(self) {
        let _ = self.task.await;
    }
}

impl Fleet {
    /// The options that the job was launched with.
    pub fn arguments(&self, id: &str) -> Result<Vec<String>> {
        Ok(self.read(id)?.arguments)
    }

    /// Runs the job in this process, until it is stopped or idle. `setup` is what its arguments say.
    pub async fn host(&self, id: &str, setup: Result<Setup>, options: ServerOptions) -> Result<()> {
        let Some(claim) = self.claim(id)? else { return Ok(()) };
        let (record, mut signals) = (self.read(id)?, Signals::that_end_a_run()?);
        let mut job = record.job.clone();
        (job.state, job.detail) = match job.state {
            JobState::Queued if record.prompt.is_some() => (JobState::Queued, job.detail),
            JobState::Queued if job.pid.is_none() => (JobState::Done, job.detail),
            JobState::Queued | JobState::Working | JobState::Blocked => {
                (JobState::Failed, nibiru_protocol::KILLED.into())
            }
            state => (state, job.detail),
        };
        let mut setup = setup.or_else(|error| self.fail(id, format!("{error:#}")).and(Err(error)))?;
        let config = Config::load(&setup.places, &setup.flags);
        adapt(&mut setup, &record);
        setup.turn_permit = Some(self.turn_permit(id, config.settings.background.max_working));
        self.update(id, |record| record.job = Job { pid: Some(std::process::id()), ..job.clone() })?;

        let server = Server::new(setup, options);
        let mut client = server.attach(Capabilities::default());
        let unsent = match signals.during_start(client.call(Start)).await {
            Ok(Ok(unsent)) => unsent,
            Ok(Err(error)) => return self.fail(id, error.to_string()),
            Err(_) => {
                return self
                    .update(id, |record| (record.job.state, record.job.pid) = (JobState::Stopped, None));
            }
        };
        let prompts = if unsent.is_empty() { Vec::from_iter(record.prompt) } else { unsent };
        for text in prompts {
            client.requests.submit(Prompt::new(text), Delivery::NextStep);
        }
        let requests = client.requests.clone();
        let closer = tokio::spawn(async move {
            signals.next().await;
            requests.run(Command::Close(CloseReason::Other));
        });
        let (_always, detached) = watch::channel(true);
        let outcome =
            Kept::new(self.clone(), server, client, Tracker::new(job), config).run(claim, detached).await;
        closer.abort();
        outcome
    }

    fn fail(&self, id: &str, why: String) -> Result<()> {
        self.update(id, |record| {
            (record.job.state, record.job.detail, record.job.pid) = (JobState::Failed, why, None)
        })
    }

    fn claim(&self, id: &str) -> Result<Option<Claim>> {
        file::create_private_dir(&self.folder)?;
        Claim::take(&self.file(id, "lock"))
            .with_context(|| format!("cannot lock {}", self.file(id, "lock").display()))
    }
}

/// Makes the set-up of a first launch fit a job that may have run before.
fn adapt(setup: &mut Setup, record: &Record) {
    let job = &record.job;
    setup.options.asks_for_trust = false;
    setup.model = job.model.clone().or(setup.model.take());
    setup.max_budget_usd = record.budget_usd.or(setup.max_budget_usd).map(|budget| budget - job.cost_usd);
    setup.worktree = record.worktree_name.clone().or(setup.worktree.take());
    if let Some(id) =
        job.session_id.clone().filter(|_| record.transcript.as_ref().is_some_and(|log| log.exists()))
    {
        setup.take_over(None, None);
        // The session brings back its own mode and its worktree.
        setup.allow_bypass |= setup.mode.take() == Some(Mode::BypassPermissions);
        (setup.session, setup.worktree) = (SessionChoice::Named(id), None);
    }
}

impl Kept {
    fn new(fleet: Fleet, server: Server, client: Client, mut tracker: Tracker, config: Config) -> Self {
        tracker.job.pid = Some(std::process::id());
        let (saved, connections) = (tracker.job.clone(), JoinSet::new());
        Self { fleet, server, client, tracker, saved, sequence: 0, connections, idle_probe: None, config }
    }

    async fn run(mut self, claim: Claim, mut detached: watch::Receiver<bool>) -> Result<()> {
        self.save().await;
        let listener = Listener::bind(&self.fleet.file(&self.saved.id, "sock"))
            .context("cannot open the session's socket")?;
        let mut listener = Some(listener);
        let idle_limit = Duration::from_secs(self.config.settings.background.idle_seconds.max(1));
        let (mut save_at, mut idle_since) = (None, None);
        loop {
            let is_unused =
                self.saved.is_background && self.tracker.has_nothing_to_do() && self.connections.is_empty();
            idle_since =
                idle_since.or_else(|| Some(Instant::now())).filter(|_| is_unused && listener.is_some());
            save_at = save_at
                .or_else(|| Some(Instant::now() + SAVE_EVERY))
                .filter(|_| self.tracker.job != self.saved);
            tokio::select! {
                biased;
                message = self.client.next() => match message {
                    Some(message) => self.hear(message).await,
                    None => break,
                },
                Ok(()) = detached.changed() => {
                    self.tracker.job.is_background = true;
                    self.client.requests.run(Command::LeaveWorktree(WorktreeChoice::Keep));
                    self.save().await;
                }
                Some(Ok(stream)) = async { Some(listener.as_ref()?.accept().await) } => {
                    self.connections.spawn(wire::serve(stream, self.server.clone()));
                }
                Some(_) = self.connections.join_next() => {}
                () = sleep_until(save_at) => self.save().await,
                () = sleep_until(idle_since.and_then(|since| since.checked_add(idle_limit))) => {
                    listener = None;
                    self.client.requests.run(Command::Close(CloseReason::Other));
                }
            }
        }
        drop(listener);
        self.tracker.end();
        if self.saved.is_background {
            self.measure().await;
            self.save().await;
        } else {
            self.fleet.forget(&self.saved.id);
        }
        drop(claim);
        let _ = tokio::time::timeout(LAST_WORDS, self.connections.join_all()).await;
        Ok(())
    }

    async fn hear(&mut self, message: Message) {
        match message {
            Message::Update(update) => {
                let is_awaited = matches!(
                    update.event,
                    Event::Session(_) | Event::Queued(_) | Event::Prompted { .. } | Event::Settled(_)
                );
                if matches!(update.event, Event::Session(_)) && self.saved.is_background {
                    self.client.requests.run(Command::LeaveWorktree(WorktreeChoice::Keep));
                }
                self.sequence = update.sequence;
                self.tracker.apply(update.event);
                self.idle_probe = match self.idle_probe {
                    _ if !self.tracker.may_be_idle() => None,
                    None => Some(self.client.requests.run(Command::AwaitIdle)),
                    probe => probe,
                };
                if is_awaited || self.tracker.job.state != self.saved.state {
                    self.save().await;
                }
            }
            Message::Response { id, .. } if self.idle_probe == Some(id) => {
                self.idle_probe = None;
                self.tracker.become_idle();
                self.measure().await;
                self.save().await;
            }
            _ => {}
        }
    }

    /// A sum of edits overstates a change, so git has the last word.
    async fn measure(&mut self) {
        if self.saved.is_background {
            let _ = self.fleet.measure(&mut self.tracker.job, &self.config).await;
        }
    }

    async fn save(&mut self) {
        let (fleet, job, sequence) = (self.fleet.clone(), self.tracker.job.clone(), self.sequence);
        let (transcript, was_prompted) = (self.tracker.transcript.clone(), self.tracker.was_prompted);
        if job.is_background && job.state != self.saved.state {
            self.notify(&job);
        }
        self.saved = job.clone();
        let write = move || {
            fleet.update(&job.id.clone(), |record| {
                // After `/cd`, a yes that was given for the first folder does not count.
                if record.job.cwd != job.cwd {
                    record.arguments.retain(|word| word != "--trust");
                }
                // A merge may have happened meanwhile. It stands until the files change again.
                let is_merged = job.is_merged
                    || record.job.is_merged
                        && (record.job.added, record.job.removed) == (job.added, job.removed);
                let is_merged = is_merged && record.merged.as_ref().is_some_and(|merge| !merge.is_undone);
                (record.job, record.sequence) = (Job { is_merged, ..job }, sequence);
                record.transcript = transcript.or(record.transcript.take());
                record.prompt.take_if(|_| was_prompted);
            })
        };
        // The work matters more than its row.
        let _ = tokio::task::spawn_blocking(write).await;
    }

    fn notify(&self, job: &Job) {
        let (kind, news) = match job.state {
            JobState::Blocked => ("agent_needs_input", "needs your answer"),
            JobState::Done => ("agent_completed", "is done"),
            JobState::Failed => ("agent_completed", "has failed"),
            _ => return,
        };
        let message = format!("{} ({}) {news}", job.label(), job.id);
        self.client.requests.run(Command::Notify { kind: kind.into(), message: message.clone() });
        if self.config.settings.preferred_notif_channel.as_deref() != Some("notifications_disabled") {
            let env = self.config.child_env.clone();
            tokio::spawn(async move { nibiru_host::notify_desktop("nibiru", &message, &env).await });
        }
    }
}

async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
