//! Reminders: before each step, the model is told whatever has changed since it was last told.
//!
//! The log holds a digest of each standing fact as it was told. Compaction forgets the digests, so the same
//! code that reports an edit also rebuilds the context from its sources.

use std::path::PathBuf;

use jiff::tz::TimeZone;
use nibiru_host::sandbox::Sandbox;
use nibiru_model::Message;
use nibiru_policy::Mode;
use nibiru_protocol::Ending;
use nibiru_session::{Conversation, Source, Todo, TodoStatus};

use super::Context;
use crate::plan_file::read_plan;
use crate::prompts;
use crate::text::{bytes_in, clip};
use crate::tool_names::TODO_WRITE;

const MAX_PATHS_NAMED: usize = 50;
/// An unfinished todo list is shown again after this many replies that have not touched it.
const TODO_PATIENCE: usize = 10;
const MAX_SKILL_TOKENS: u64 = 5000;

impl Context {
    pub(crate) async fn brief(&self) -> Result<(), Ending> {
        let is_fresh_context = !self.journal.view().told().contains_key("environment");
        // git runs on another core while the frame is made and the instructions are read.
        let git_status = if is_fresh_context { self.start_git_status().await } else { None };
        self.update_frame()?;
        let touched = self.touched.take();
        let has_new_instructions = self.update_sources(&touched);
        if is_fresh_context {
            self.journal.tell(
                Source::Environment,
                "environment",
                &self.describe_environment(git_status).await,
            )?;
            self.tell_work_in_progress()?;
        }
        self.tell_late_git_status()?;
        self.tell_listings(&touched)?;
        self.toolbox.tell_servers()?;
        if has_new_instructions || is_fresh_context {
            self.tell_instructions()?;
        }
        self.tell_situation()?;
        self.tell_shell_folder()?;
        self.tell_outside_changes()?;
        self.tell_forgotten_todos()
    }

    fn tell_situation(&self) -> Result<(), Ending> {
        let (loaded, mode) = (self.config.loaded(), self.access.mode());
        let was_told = self.journal.view().told().contains_key("situation");
        if self.model.is_compact() && mode != Mode::Plan && !was_told {
            return Ok(());
        }
        let zone = self.time_zone.get_or_init(|| time_zone(&loaded.config.places.env));
        let mut lines = vec![format!("Today is {}.", zone.to_datetime(jiff::Timestamp::now()).date())];
        for folder in &self.access.policy().setup().working_directories {
            lines.push(format!("You may also work in {}.", folder.display()));
        }
        lines.push(match mode {
            Mode::Manual => {
                "Permission mode: edits, and commands that do more than read, need approval.".into()
            }
            Mode::AcceptEdits => {
                "Permission mode: edits in the project just run; other commands need approval.".into()
            }
            Mode::Auto if !self.confiner.is_expected() => prompts::NO_SANDBOX.into(),
            Mode::Auto if !Sandbox::reports_changes() => prompts::SANDBOX_WITHOUT_GIT.into(),
            Mode::Auto => prompts::SANDBOX.into(),
            Mode::DontAsk => "Permission mode: whatever the user's rules don't allow is refused.".into(),
            Mode::BypassPermissions => "Permission mode: calls run without approval, so take care.".into(),
            Mode::Plan if !self.role.is_main() => {
                "Plan mode is on: read and search, but change nothing.".into()
            }
            Mode::Plan => {
                let finish = if self.config.can_ask() {
                    "Then call ExitPlanMode."
                } else {
                    "Give it as your answer too."
                };
                let plan = self.config.paths.plan();
                prompts::fill(
                    &loaded.prompts.get("notes/plan-mode"),
                    &[("plan", &plan.to_string_lossy()), ("finish", finish)],
                )
            }
        });
        if !self.config.can_ask() {
            lines.push("Nobody can answer a question or approve a call during this turn.".into());
        }
        self.journal.tell(Source::Reminder("date and mode".into()), "situation", &lines.join("\n")).map(drop)
    }

    /// A resumed session's shell starts over, and a summary may leave out where it went.
    fn tell_shell_folder(&self) -> Result<(), Ending> {
        let (topic, cwd) = ("shell folder", self.shell.cwd());
        if self.model.is_compact()
            || cwd == self.shell.root() && !self.journal.view().told().contains_key(topic)
        {
            return Ok(());
        }
        let text = format!("The shell is in {}.", cwd.display());
        self.journal.tell(Source::Reminder(topic.into()), topic, &text).map(drop)
    }

    /// After a compaction: what the summary is not trusted to keep.
    fn tell_work_in_progress(&self) -> Result<(), Ending> {
        let conversation = self.journal.view();
        if conversation.summary.is_none() {
            return Ok(());
        }
        let share = bytes_in(self.model.window() / 10);
        let mut notes = invoked_skills(&conversation, share);
        let mut note = |topic: &str, heading: &str, body: String| {
            if !body.trim().is_empty() {
                notes.push((
                    Source::Reminder(topic.into()),
                    topic.into(),
                    format!("{heading}\n{}", clip(&body, share / 2)),
                ));
            }
        };
        let plan = self.config.paths.plan();
        let plan_text = read_plan(&plan).filter(|_| self.role.is_main());
        note("plan", &format!("The plan, from {}:", plan.display()), plan_text.unwrap_or_default());
        note("todos", "Your todo list:", checklist(&conversation.todos));
        let tasks =
            self.tasks.running().into_iter().filter(|task| task.about.owner.as_deref() == self.role.id());
        let tasks = tasks.map(|task| {
            format!("- {}: {} ({})\n", task.id, task.about.description, task.output_file.display())
        });
        note("tasks", "Still running in the background:", tasks.collect());
        note(
            "changed files",
            "Files that you have changed:",
            self.list_paths(conversation.changed_files.iter()),
        );
        drop(conversation);
        notes
            .into_iter()
            .try_for_each(|(source, topic, text)| self.journal.tell(source, &topic, &text).map(drop))
    }

    fn tell_outside_changes(&self) -> Result<(), Ending> {
        let (stale, changed) = (self.seen.changed_outside(), self.changed_by_commands.take());
        // Both lists are sorted. A small model has no room for this one.
        let others = self.list_paths(changed.iter().filter(|path| stale.binary_search(path).is_err()));
        if !others.is_empty() && !self.model.is_compact() {
            self.journal
                .remind(Source::Reminder("changed".into()), &format!("Your commands changed:\n{others}"))?;
        }
        match self.list_paths(stale.iter()).as_str() {
            "" => Ok(()),
            paths => self.journal.remind(
                Source::Reminder("changed outside".into()),
                &format!("These files have changed since you saw them, by a command or by the user. Read one again before you rely on it, and don't undo its changes:\n{paths}"),
            ),
        }
    }

    fn tell_forgotten_todos(&self) -> Result<(), Ending> {
        let source = Source::Reminder("todos".into());
        let conversation = self.journal.view();
        if conversation.todos.iter().all(|todo| todo.status == TodoStatus::Completed) {
            return Ok(());
        }
        let since = conversation.messages().iter().zip(conversation.origins()).rev().take_while(
            |(message, origin)| {
                origin.source.as_ref() != Some(&source)
                    && !matches!(message, Message::Result { tool, .. } if tool == TODO_WRITE)
            },
        );
        if since.filter(|(message, _)| matches!(message, Message::Assistant { .. })).count() < TODO_PATIENCE {
            return Ok(());
        }
        let text = format!(
            "Your todo list may be out of date. Update it if so:\n{}",
            checklist(&conversation.todos)
        );
        drop(conversation);
        self.journal.remind(source, &text)
    }

    fn list_paths<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> String {
        let (root, policy) = (self.shell.root(), self.access.policy());
        let mut paths = paths.filter(|path| !policy.hides(path));
        let line = |path: &PathBuf| format!("- {}\n", path.strip_prefix(&root).unwrap_or(path).display());
        let named: String = paths.by_ref().take(MAX_PATHS_NAMED).map(line).collect();
        match paths.count() {
            0 => named,
            rest => format!("{named}and {rest} more"),
        }
    }
}

/// The newest skills that fit in `budget` bytes, unless they are still in the context.
fn invoked_skills(conversation: &Conversation, mut budget: usize) -> Vec<(Source, String, String)> {
    budget = budget.min(bytes_in(5 * MAX_SKILL_TOKENS));
    let mut notes = Vec::new();
    for (name, body) in conversation.skills.iter().rev() {
        let source = Source::Skill(name.clone());
        if conversation.origins().iter().any(|origin| origin.source.as_ref() == Some(&source)) {
            continue;
        }
        let body = clip(body, budget.min(bytes_in(MAX_SKILL_TOKENS)));
        budget = budget.saturating_sub(body.len());
        notes.push((
            source,
            format!("skill:{name}"),
            format!("The skill `{name}` was invoked earlier:\n\n{body}"),
        ));
    }
    notes
}

fn checklist(todos: &[Todo]) -> String {
    let mark = |todo: &Todo| match todo.status {
        TodoStatus::Pending => "pending",
        TodoStatus::InProgress => "in progress",
        TodoStatus::Completed => "completed",
    };
    todos.iter().map(|todo| format!("- [{}] {}\n", mark(todo), todo.content)).collect()
}

/// jiff would first list every zone on the disk, and the first request would wait for that.
fn time_zone(env: &nibiru_host::Env) -> TimeZone {
    let file = env.get("TZ").is_none().then(|| std::fs::read("/etc/localtime").ok()).flatten();
    file.and_then(|file| TimeZone::tzif("local", &file).ok()).unwrap_or_else(TimeZone::system)
}
