//! Works out a job's row from its session's events.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nibiru_protocol::words::start_of;
use nibiru_protocol::{Ending, Event, Job, JobState, Question, ResultRecord, TaskState, TurnReport};

const TITLE_CHARS: usize = 200;
const MAX_FILES: usize = 2000;

pub(super) struct Tracker {
    pub job: Job,
    pub transcript: Option<PathBuf>,
    /// The session has taken a prompt since this process started.
    pub was_prompted: bool,
    questions: Vec<Question>,
    queue: HashSet<String>,
    tasks: HashSet<String>,
    is_in_turn: bool,
    /// From a prompt or a turn until the agent says that it is idle.
    is_busy: bool,
    /// How its last turn ended, with the answer or the reason.
    outcome: (JobState, String),
}

impl Tracker {
    pub(super) fn new(job: Job) -> Self {
        Self {
            outcome: (job.state, job.detail.clone()),
            job,
            transcript: None,
            was_prompted: false,
            questions: Vec::new(),
            queue: HashSet::new(),
            tasks: HashSet::new(),
            is_in_turn: false,
            is_busy: false,
        }
    }

    pub(super) fn apply(&mut self, event: Event) {
        let job = &mut self.job;
        match event {
            Event::Session(info) => {
                (job.session_id, job.worktree, self.transcript) =
                    (Some(info.id), info.worktree, Some(info.transcript));
            }
            Event::Status(status) => {
                (job.model, job.cost_usd) = (Some(status.model_name()), status.cost_usd);
                (job.name, job.branch) = (status.title.or(job.name.take()), status.branch);
            }
            Event::Switched { how: nibiru_protocol::Switch::Folder(folder), .. } => job.cwd = folder,
            Event::Queued(queued) => {
                self.queue.insert(queued.id);
                self.is_busy = true;
            }
            Event::Unqueued(id) => _ = self.queue.remove(&id),
            Event::TurnStarted => (self.is_in_turn, self.is_busy) = (true, true),
            Event::Prompted { id, text, .. } => {
                self.queue.remove(&id);
                self.was_prompted = true;
                if job.title.is_empty() {
                    job.title = title_of(&text);
                }
            }
            Event::CallEnded(finished) => self.count(&finished.result),
            Event::Subagent(_, event) if matches!(*event, Event::CallEnded(_)) => self.apply(*event),
            Event::Asked(question) => self.questions.push(question),
            Event::Settled(id) => self.questions.retain(|question| question.id != id),
            Event::Task(task) if task.state == TaskState::Running => _ = self.tasks.insert(task.id),
            Event::Task(task) => _ = self.tasks.remove(&task.id),
            Event::TurnEnded(report) => self.end_turn(report),
            Event::Closed => (self.is_in_turn, self.tasks) = (false, HashSet::new()),
            _ => return,
        }
        self.settle();
    }

    /// Whether it is between turns, and only the agent knows if another is due.
    pub(super) fn may_be_idle(&self) -> bool {
        self.is_busy && !self.is_in_turn && self.queue.is_empty()
    }

    pub(super) fn become_idle(&mut self) {
        self.is_busy = false;
        self.settle();
    }

    /// Whether nothing would be lost if its process ended.
    pub(super) fn has_nothing_to_do(&self) -> bool {
        !self.is_busy && self.questions.is_empty() && self.tasks.is_empty()
    }

    pub(super) fn end(&mut self) {
        if self.is_in_turn || !self.queue.is_empty() {
            self.outcome = (JobState::Stopped, String::new());
        }
        self.questions.clear();
        self.job.pid = None;
        self.become_idle();
    }

    fn end_turn(&mut self, report: TurnReport) {
        self.is_in_turn = false;
        self.queue.retain(|id| !report.prompts.contains(id));
        if report.last_check.is_some() || !report.changes.is_empty() {
            self.job.checks_passed = report.last_check.map(|check| check.passed);
        }
        self.outcome = match report.ending.describe() {
            None => (JobState::Done, report.answer),
            Some(why) if report.ending == Ending::Interrupted => (JobState::Stopped, why),
            Some(why) => (JobState::Failed, why),
        };
    }

    fn count(&mut self, result: &ResultRecord) {
        let job = &mut self.job;
        for change in &result.changes {
            let in_checkout = |path: &Path| match &job.worktree {
                Some(worktree) => Some(worktree.checkout.join(path.strip_prefix(&worktree.path).ok()?)),
                None => Some(path.into()),
            };
            let Some(file) = in_checkout(&change.path) else { continue };
            (job.added, job.removed, job.is_merged) =
                (job.added + change.added, job.removed + change.removed, false);
            if job.files.len() < MAX_FILES && !job.files.contains(&file) {
                job.files.push(file);
            }
        }
    }

    fn settle(&mut self) {
        let (job, asked) = (&mut self.job, self.questions.first().map(|question| question.ask.summary()));
        job.waiting_for = asked.as_ref().map(|(kind, _)| (*kind).into());
        (job.state, job.detail) = match asked {
            Some((_, question)) => (JobState::Blocked, question),
            None if self.is_busy && !self.is_in_turn && !self.queue.is_empty() => {
                (JobState::Queued, String::new())
            }
            None if self.is_busy => (JobState::Working, String::new()),
            None => self.outcome.clone(),
        };
    }
}

pub(super) fn title_of(prompt: &str) -> String {
    start_of(prompt.trim_start().lines().next().unwrap_or_default(), TITLE_CHARS)
}
