//! What the parts of one conversation are built from. Each part keeps only the handles that it needs.

use std::sync::Arc;

use nibiru_tools::files::SeenFiles;
use nibiru_tools::shell::{Shell, ShellSettings, Tasks};

use crate::access::Access;
use crate::assignment::Subagents;
use crate::choice::ModelChoice;
use crate::code::Originals;
use crate::events::Events;
use crate::inbox::Inbox;
use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::path_set::PathSet;
use crate::permissions::Permissions;
use crate::role::Role;
use crate::scan::SecretScanner;
use crate::session_config::SessionConfig;
use crate::side::SideRequests;
use crate::step::Stepper;
use crate::tasks;

pub(crate) struct Base {
    pub config: Arc<SessionConfig>,
    pub events: Events,
    pub role: Arc<Role>,
    pub journal: Arc<Journal>,
    pub inbox: Arc<Inbox>,
    pub model: Arc<ModelChoice>,
    pub access: Arc<Access>,
    pub shell: Shell,
    pub seen: Arc<SeenFiles>,
    /// The files that tools have read or written since the last step.
    pub touched: Arc<PathSet>,
    pub originals: Arc<Originals>,
    pub side: Arc<SideRequests>,
    pub stepper: Arc<Stepper>,
    pub scanner: SecretScanner,
    /// This and what follows is the same for all agents of a session.
    pub ledger: Arc<Ledger>,
    pub tasks: Tasks,
    pub subagents: Arc<Subagents>,
}

impl Base {
    pub(crate) fn main(
        config: Arc<SessionConfig>,
        events: Events,
        journal: Arc<Journal>,
        permissions: Permissions,
        role: Role,
        model: ModelChoice,
    ) -> Self {
        let role = Arc::new(role);
        let inbox = Arc::new(Inbox::default());
        let subagents = Arc::new(Subagents::default());
        let ledger = Arc::new(Ledger::default());
        let tasks = tasks::registry(&config, events.clone(), inbox.clone(), subagents.clone());
        let shell = Shell::new(&config.setup.places.start, ShellSettings::default(), tasks.clone());
        let access = Arc::new(Access::new(Arc::new(permissions), config.clone(), role.clone()));
        let stepper = Arc::new(Stepper::new(events.clone(), role.clone(), config.setup.step));
        let side = SideRequests {
            config: config.clone(),
            events: events.clone(),
            journal: journal.clone(),
            ledger: ledger.clone(),
            stepper: stepper.clone(),
        };
        Self {
            scanner: SecretScanner::new(config.clone(), access.clone(), shell.clone()),
            seen: seen_files(&journal),
            touched: Arc::default(),
            originals: Arc::default(),
            model: Arc::new(model),
            side: Arc::new(side),
            config,
            events,
            role,
            journal,
            inbox,
            access,
            shell,
            stepper,
            ledger,
            tasks,
            subagents,
        }
    }

    pub(crate) fn for_subagent(
        &self,
        role: Role,
        journal: Journal,
        shell: Shell,
        model: ModelChoice,
    ) -> Self {
        let (role, journal) = (Arc::new(role), Arc::new(journal));
        let events = self.events.of_subagent(role.identity.clone());
        let access = Arc::new(Access::new(self.access.session.clone(), self.config.clone(), role.clone()));
        access.set_grants(self.access.grants());
        let stepper = Arc::new(self.stepper.for_subagent(events.clone(), role.clone()));
        let side = SideRequests {
            config: self.config.clone(),
            events: events.clone(),
            journal: journal.clone(),
            ledger: self.ledger.clone(),
            stepper: stepper.clone(),
        };
        Self {
            config: self.config.clone(),
            scanner: self.scanner.for_subagent(access.clone(), shell.clone()),
            seen: seen_files(&journal),
            inbox: Arc::default(),
            touched: Arc::default(),
            originals: Arc::default(),
            model: Arc::new(model),
            side: Arc::new(side),
            ledger: self.ledger.clone(),
            tasks: self.tasks.clone(),
            subagents: self.subagents.clone(),
            events,
            role,
            journal,
            access,
            shell,
            stepper,
        }
    }
}

fn seen_files(journal: &Journal) -> Arc<SeenFiles> {
    let seen = Arc::new(SeenFiles::default());
    for (path, fingerprint) in &journal.view().seen_files {
        seen.restore(path, fingerprint);
    }
    seen
}
