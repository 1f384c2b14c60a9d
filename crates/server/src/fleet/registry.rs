//! Lists the jobs as they really are, finds one by what the user has typed, and waits for a change.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};
use nibiru_host::file::{self, Claim, FolderWatch};
use nibiru_protocol::{Job, JobState, KILLED, rank};

use super::Fleet;
use super::record::Record;

/// How long a new job may be without its process.
const START_PATIENCE: SignedDuration = SignedDuration::from_secs(30);

impl Fleet {
    /// Those that need the user come first, and within a group the newest.
    pub fn list(&self) -> Vec<Job> {
        let mut jobs: Vec<_> = self.ids().iter().filter_map(|id| self.job(id)).collect();
        jobs.sort_by(|one, other| {
            (one.group(), other.started, &one.id).cmp(&(other.group(), one.started, &other.id))
        });
        note_overlaps(&mut jobs);
        jobs
    }

    /// The job with this id, start of an id, session id, or part of a name; or a task's attempts, the best first.
    pub fn find(&self, typed: &str) -> Result<Vec<Job>> {
        let (jobs, lower) = (self.list(), typed.to_lowercase());
        let tests: [&dyn Fn(&Job) -> bool; 3] = [
            &|job| job.id == typed || job.task_id() == typed || job.session_id.as_deref() == Some(typed),
            &|job| job.name.as_deref() == Some(typed),
            &|job| job.id.starts_with(typed) || job.label().to_lowercase().contains(&lower),
        ];
        let matching =
            |test: &&dyn Fn(&Job) -> bool| jobs.iter().filter(|job| test(job)).cloned().collect::<Vec<_>>();
        let Some(mut found) = tests.iter().map(matching).find(|found| !found.is_empty() && !typed.is_empty())
        else {
            bail!("no session is named `{typed}`; `nibiru agents --all` lists them");
        };
        if found.iter().any(|job| job.task_id() != found[0].task_id()) {
            let ids: Vec<_> = found.iter().map(|job| job.id.as_str()).collect();
            bail!("`{typed}` fits several sessions; give one of {}", ids.join(", "));
        }
        rank(&mut found);
        Ok(found)
    }

    /// Returns once `is_over` gives something. It is asked again whenever a job has changed, and never by a timer.
    pub async fn wait_until<T>(&self, mut is_over: impl FnMut() -> Option<T>) -> T {
        let _ = file::create_private_dir(&self.folder);
        let watch = FolderWatch::new(&self.folder);
        loop {
            if let Some(outcome) = is_over() {
                return outcome;
            }
            watch.changed().await;
        }
    }

    /// Gives the list whenever it has changed, until the receiver is dropped.
    pub fn follow(&self) -> tokio::sync::mpsc::Receiver<Vec<Job>> {
        let (fleet, (sender, receiver)) = (self.clone(), tokio::sync::mpsc::channel(1));
        tokio::spawn(async move {
            let mut known = None;
            while let Ok(room) = sender.reserve().await {
                tokio::select! {
                    jobs = fleet.list_unlike(known.as_ref()) => room.send(known.insert(jobs).clone()),
                    () = sender.closed() => return,
                }
            }
        });
        receiver
    }

    pub(crate) async fn list_unlike(&self, known: Option<&Vec<Job>>) -> Vec<Job> {
        self.wait_until(|| Some(self.list()).filter(|jobs| known != Some(jobs))).await
    }

    /// `None` once it has been removed.
    pub fn job(&self, id: &str) -> Option<Job> {
        let (was_alive, record) = (self.is_alive(id), self.read(id));
        let Record { mut job, .. } = match record {
            Ok(record) => record,
            Err(_) if !self.file(id, "json").exists() => return None,
            Err(error) => {
                let (title, detail) = ("(its record cannot be read)".into(), format!("{error:#}"));
                return Some(Job {
                    id: id.into(),
                    is_background: true,
                    title,
                    state: JobState::Failed,
                    detail,
                    ..Job::default()
                });
            }
        };
        let is_starting = job.pid.is_none()
            && job.state == JobState::Queued
            && Timestamp::now() < job.started + START_PATIENCE;
        if was_alive || is_starting || self.is_alive(id) {
            return Some(job);
        }
        if !job.is_background {
            self.forget(id);
            return None;
        }
        if job.state.is_busy() || job.state == JobState::Blocked {
            (job.state, job.waiting_for, job.detail) = (JobState::Failed, None, KILLED.into());
        }
        Some(Job { pid: None, ..job })
    }

    pub(super) fn is_alive(&self, id: &str) -> bool {
        Claim::is_held(&self.file(id, "lock"))
    }

    pub(super) fn ids(&self) -> Vec<String> {
        let names =
            std::fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
        names
            .filter_map(|name| Some(name.to_str()?.strip_suffix(".json")?.to_owned()))
            .filter(|id| !id.starts_with('.'))
            .collect()
    }
}

/// Attempts at one task are meant to change the same files.
fn note_overlaps(jobs: &mut [Job]) {
    let mut by_file: HashMap<&Path, Vec<&Job>> = HashMap::new();
    let is_at_work =
        |job: &&Job| job.has_unmerged_work() || job.state.is_busy() || job.state == JobState::Blocked;
    for job in jobs.iter().filter(is_at_work) {
        for file in &job.files {
            by_file.entry(file).or_default().push(job);
        }
    }
    let overlaps_of = |job: &Job| {
        let mut found: Vec<(String, _)> = Vec::new();
        for file in job.files.iter().filter(|_| is_at_work(&job)) {
            for other in by_file[file.as_path()].iter().filter(|other| other.task_id() != job.task_id()) {
                if found.iter().all(|(id, _)| *id != other.id) {
                    found.push((other.id.clone(), file.clone()));
                }
            }
        }
        found
    };
    let overlaps: Vec<_> = jobs.iter().map(overlaps_of).collect();
    for (job, overlaps) in jobs.iter_mut().zip(overlaps) {
        job.overlaps = overlaps;
    }
}
