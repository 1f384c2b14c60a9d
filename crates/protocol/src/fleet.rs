//! All of a user's sessions, as the dashboard and `nibiru agents` list them.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::words::{cost, counted, start_of, visible};
use crate::{Ask, CheckRun, FileChange, Worktree};

pub const KILLED: &str = "Its process ended in the middle of its work, by a kill or a reboot.";
pub const PLAN_QUESTION: &str = "Go ahead with this plan?";

/// One session of the fleet. It is stored too, so its JSON form is stable.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Job {
    /// Eight hex digits, and for one of several attempts `-` and its number.
    pub id: String,
    /// False while a terminal owns it.
    pub is_background: bool,
    /// Where it was launched.
    pub cwd: PathBuf,
    pub session_id: Option<String>,
    /// The one that the user gave it.
    pub name: Option<String>,
    /// Its first prompt's first line.
    pub title: String,
    pub started: Timestamp,
    pub state: JobState,
    /// The kind of question that blocks it, in Claude Code's words.
    pub waiting_for: Option<String>,
    /// The open question, the last answer, or why it has failed.
    pub detail: String,
    /// Set while it is in memory.
    pub pid: Option<u32>,
    pub model: Option<String>,
    pub cost_usd: f64,
    /// Whether the last turn's last check or test passed, if it ran one.
    pub checks_passed: Option<bool>,
    pub worktree: Option<Worktree>,
    pub branch: Option<String>,
    /// Those that it has changed, as paths in the main checkout.
    pub files: Vec<PathBuf>,
    pub added: usize,
    pub removed: usize,
    /// All its work has been merged.
    pub is_merged: bool,
    /// The other jobs with unmerged changes to one of its files, each with such a file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overlaps: Vec<(String, PathBuf)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    /// It is starting, or waits until fewer sessions are at work.
    #[default]
    Queued,
    Working,
    Blocked,
    Done,
    Failed,
    Stopped,
}

/// In the order in which they are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum JobGroup {
    NeedsYou,
    Ready,
    Working,
    Done,
}

/// What the dashboard can have done to a job.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum JobAction {
    Send(String),
    /// `question` is the job's `detail` as it was shown, so that a later question is not answered unseen.
    Answer {
        allow: bool,
        note: String,
        question: Option<String>,
    },
    Stop,
    /// Fails if that would lose work, unless `discard` is set.
    Remove {
        discard: bool,
    },
    /// Asks the session to resolve its conflicts with the checkout.
    HandBack,
}

/// What merging a job would do.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct MergePreview {
    pub id: String,
    /// To the checkout's files as they are now. With conflicts, these are the session's own changes.
    pub changes: Vec<FileChange>,
    /// The subjects of the commits that would go on the checkout's branch.
    pub commits: Vec<String>,
    pub conflicts: Vec<PathBuf>,
    pub remark: Option<String>,
    /// Stands for exactly this result.
    pub fingerprint: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum MergeOutcome {
    Merged {
        checks: Vec<CheckRun>,
    },
    /// Nothing was changed.
    CheckFailed(CheckRun),
}

impl MergePreview {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.commits.is_empty() && self.conflicts.is_empty()
    }

    /// A line for each conflict, or else for each commit and file. `name` shortens a path.
    pub fn describe(&self, name: &dyn Fn(&std::path::Path) -> String) -> String {
        let mut lines: Vec<_> =
            self.conflicts.iter().map(|path| format!("Conflict in {}", path.display())).collect();
        if lines.is_empty() {
            lines.extend(self.commits.iter().map(|subject| format!("Commit: {subject}")));
            lines.extend(
                self.changes.iter().map(|it| format!("{}  +{} -{}", name(&it.path), it.added, it.removed)),
            );
            lines.extend(self.remark.clone());
        }
        lines.iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n")
    }
}

impl JobState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Working => "working",
            Self::Blocked => "blocked",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
        }
    }

    /// Whether it will go on by itself.
    pub fn is_busy(self) -> bool {
        matches!(self, Self::Queued | Self::Working)
    }
}

impl JobGroup {
    pub fn title(self) -> &'static str {
        match self {
            Self::NeedsYou => "Needs you",
            Self::Ready => "Ready for review",
            Self::Working => "Working",
            Self::Done => "Done",
        }
    }
}

impl Job {
    /// Whether its open question needs more than a yes.
    pub fn asks_for_a_choice(&self) -> bool {
        self.waiting_for.as_deref() == Some("input needed") && !self.detail.starts_with(PLAN_QUESTION)
    }

    /// The id that it shares with the other attempts at its task.
    pub fn task_id(&self) -> &str {
        self.id.split('-').next().unwrap_or_default()
    }

    pub fn was_killed(&self) -> bool {
        self.state == JobState::Failed && self.detail == KILLED
    }

    pub fn has_unmerged_work(&self) -> bool {
        self.worktree.is_some() && !self.files.is_empty() && !self.is_merged
    }

    pub fn group(&self) -> JobGroup {
        match self.state {
            JobState::Blocked | JobState::Failed if !self.is_merged => JobGroup::NeedsYou,
            JobState::Blocked => JobGroup::NeedsYou,
            JobState::Queued | JobState::Working => JobGroup::Working,
            _ if self.has_unmerged_work() => JobGroup::Ready,
            _ => JobGroup::Done,
        }
    }

    pub fn label(&self) -> String {
        let label = self.name.as_deref().unwrap_or(&self.title);
        visible(&start_of(if label.is_empty() { "(no prompt yet)" } else { label }, 80))
    }

    pub fn status(&self) -> &'static str {
        match self.state {
            JobState::Done if self.is_merged => "merged",
            JobState::Done if !self.is_background => "idle",
            state => state.name(),
        }
    }

    /// Its changed lines, its checks, its cost and its age. What does not apply is empty.
    pub fn figures(&self) -> [String; 4] {
        let lines =
            if self.files.is_empty() { String::new() } else { format!("+{} -{}", self.added, self.removed) };
        let checks = self.checks_passed.map_or("", |passed| if passed { "passed" } else { "failed" });
        let spent = if self.cost_usd > 0.0 { cost(self.cost_usd) } else { String::new() };
        let age = match Timestamp::now().duration_since(self.started).as_mins().max(0) {
            minutes @ ..60 => format!("{minutes}m"),
            minutes @ ..2880 => format!("{}h", minutes / 60),
            minutes => format!("{}d", minutes / 1440),
        };
        [lines, checks.into(), spent, age]
    }

    pub fn overlap_warning(&self) -> Option<String> {
        let ((other, file), rest) = self.overlaps.split_first()?;
        let more =
            if rest.is_empty() { String::new() } else { format!(", and {}", counted(rest.len(), "other")) };
        Some(visible(&format!("{} is also changed by {other}{more}", file.file_name()?.display())))
    }
}

/// Puts attempts at one task in order, the best first: by their checks, and then by the size of the change and the cost.
pub fn rank(attempts: &mut [Job]) {
    let key = |job: &Job| {
        let checks = job.checks_passed.map_or(1, |passed| if passed { 0 } else { 2 });
        (job.files.is_empty(), checks, job.state != JobState::Done, job.added + job.removed)
    };
    attempts.sort_by(|one, other| key(one).cmp(&key(other)).then(one.cost_usd.total_cmp(&other.cost_usd)));
}

impl Ask {
    /// Its kind in Claude Code's words, and all that it asks about.
    pub fn summary(&self) -> (&'static str, String) {
        match self {
            Self::Approval(approval) => {
                let (call, reason) = (&approval.call, approval.verdict.reason());
                let diff: String = approval
                    .preview
                    .iter()
                    .flat_map(|change| &change.hunks)
                    .map(|hunk| format!("\n{hunk}"))
                    .collect();
                let what =
                    if call.subject.is_empty() { call.input.to_string() } else { call.subject.clone() };
                ("permission prompt", format!("{} {what}\n{reason}{diff}", call.tool))
            }
            Self::Network(access) => ("sandbox request", access.verdict.reason()),
            Self::Plan(review) => ("input needed", format!("{PLAN_QUESTION}\n{}", review.plan)),
            Self::Interview(interview) => {
                let describe = |asked: &crate::MultipleChoice| {
                    let labels: Vec<_> = asked.options.iter().map(|option| option.label.as_str()).collect();
                    format!("{} ({})", asked.question, labels.join(", "))
                };
                ("input needed", interview.questions.iter().map(describe).collect::<Vec<_>>().join("\n"))
            }
            Self::Form(form) => ("dialog open", format!("{} has a form to fill in.", form.server)),
            Self::Login(_) => ("dialog open", "An MCP server needs a login.".into()),
            Self::Pause(step) => ("dialog open", step.title.clone()),
        }
    }
}
