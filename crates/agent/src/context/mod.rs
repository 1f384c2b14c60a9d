//! What the model has in its context: what goes in, and what happens when it is full.

mod briefing;
mod compaction;
mod environment;
mod frame;
mod git;
mod images;
mod instructions;
mod listings;
mod report;
mod summary;
mod typed;

use std::sync::{Arc, Mutex, OnceLock};

use jiff::tz::TimeZone;
use nibiru_tools::files::SeenFiles;
use nibiru_tools::shell::{Shell, Tasks};

use crate::access::Access;
use crate::base::Base;
use crate::choice::ModelChoice;
use crate::events::Events;
use crate::hooks::Hooks;
use crate::journal::Journal;
use crate::path_set::PathSet;
use crate::role::Role;
use crate::sandbox::Confiner;
use crate::session_config::SessionConfig;
use crate::side::SideRequests;
use crate::toolbox::Toolbox;

pub(crate) use git::GitStatus;
pub(crate) use images::Removal;
pub(crate) use listings::purpose;

pub(crate) struct Context {
    config: Arc<SessionConfig>,
    events: Events,
    role: Arc<Role>,
    journal: Arc<Journal>,
    model: Arc<ModelChoice>,
    access: Arc<Access>,
    shell: Shell,
    seen: Arc<SeenFiles>,
    touched: Arc<PathSet>,
    /// Since the last step.
    pub changed_by_commands: PathSet,
    side: Arc<SideRequests>,
    tasks: Tasks,
    hooks: Arc<Hooks>,
    toolbox: Arc<Toolbox>,
    confiner: Arc<Confiner>,
    /// The system prompt that the settings called for at the last step.
    wanted_system: Mutex<Option<String>>,
    time_zone: OnceLock<TimeZone>,
    sources: Mutex<Option<instructions::Sources>>,
    early_git_status: Mutex<Option<GitStatus>>,
    /// A `git status` that the model has not been told yet.
    late_git_status: Mutex<Option<GitStatus>>,
}

impl Context {
    pub(crate) fn new(
        base: &Base,
        hooks: Arc<Hooks>,
        toolbox: Arc<Toolbox>,
        confiner: Arc<Confiner>,
    ) -> Self {
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            role: base.role.clone(),
            journal: base.journal.clone(),
            model: base.model.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
            seen: base.seen.clone(),
            touched: base.touched.clone(),
            changed_by_commands: PathSet::default(),
            side: base.side.clone(),
            tasks: base.tasks.clone(),
            hooks,
            toolbox,
            confiner,
            wanted_system: Mutex::default(),
            time_zone: OnceLock::new(),
            sources: Mutex::default(),
            early_git_status: Mutex::default(),
            late_git_status: Mutex::default(),
        }
    }

    /// The end of the conversation as plain text, in at most `bytes`.
    pub(crate) fn recent_transcript(&self, mut bytes: usize) -> String {
        let conversation = self.journal.view();
        let lines = summary::transcript(&conversation, conversation.messages().len());
        let fits = |line: &String| bytes.checked_sub(line.len() + 1).inspect(|left| bytes = *left).is_some();
        let mut recent: Vec<_> = lines.into_iter().rev().take_while(fits).collect();
        recent.reverse();
        recent.join("\n")
    }
}
