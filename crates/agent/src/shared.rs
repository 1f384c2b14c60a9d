//! What the main agent and its subagents have in common.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use nibiru_policy::Policy;
use nibiru_session::SessionPaths;
use nibiru_tools::shell::Tasks;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use crate::agent::Agent;
use crate::gate::{Buffers, Confiner};
use crate::hooks::HookState;
use crate::ledger::Ledger;
use crate::loaded::Loaded;
use crate::permissions::Permissions;
use crate::rewind::Checkpoints;
use crate::secrets::FolderSearch;
use crate::step::Stepper;
use crate::subagent::Subagents;
use crate::{Event, Level, Notice, Setup, lock};

/// How long the first request has the machine to itself.
pub(crate) const HEAD_START: Duration = Duration::from_millis(10);

pub(crate) struct Shared {
    pub setup: Setup,
    /// The main session's files.
    pub paths: SessionPaths,
    pub permissions: Permissions,
    pub ledger: Ledger,
    /// The files that any agent has changed since the checks last passed.
    pub unverified: Mutex<BTreeSet<PathBuf>>,
    pub tasks: Tasks,
    pub hooks: HookState,
    pub checkpoints: Checkpoints,
    pub buffers: Buffers,
    pub mcp: crate::mcp::Servers,
    pub confiner: Confiner,
    pub subagents: Subagents,
    pub stepper: Stepper,
    pub env_search: Mutex<FolderSearch>,
    pub main: OnceLock<Weak<Agent>>,
    loaded: Mutex<Arc<Loaded>>,
    is_warm: AtomicBool,
    background: Mutex<CancellationToken>,
    events: Mutex<Option<UnboundedSender<Event>>>,
}

impl Shared {
    pub(crate) fn new(
        setup: Setup,
        paths: SessionPaths,
        loaded: Loaded,
        permissions: Permissions,
        events: UnboundedSender<Event>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            Self {
                confiner: Confiner::new(&setup.places, setup.sandbox_helper.as_deref(), this.clone()),
                checkpoints: Checkpoints::new(&setup, &paths),
                buffers: Buffers::default(),
                subagents: Subagents::default(),
                stepper: Stepper::new(setup.step),
                env_search: Mutex::default(),
                setup,
                paths,
                permissions,
                ledger: Ledger::default(),
                unverified: Mutex::default(),
                tasks: Tasks::new(move |task| {
                    this.upgrade().iter().for_each(|shared| shared.task_ended(&task))
                }),
                hooks: HookState::default(),
                mcp: Default::default(),
                main: OnceLock::new(),
                loaded: Mutex::new(Arc::new(loaded)),
                is_warm: AtomicBool::new(false),
                background: Mutex::default(),
                events: Mutex::new(Some(events)),
            }
        })
    }

    pub(crate) fn main(&self) -> Option<Arc<Agent>> {
        self.main.get()?.upgrade()
    }

    pub(crate) fn loaded(&self) -> Arc<Loaded> {
        lock(&self.loaded).clone()
    }

    pub(crate) fn replace_loaded(&self, loaded: Loaded) {
        *lock(&self.loaded) = Arc::new(loaded);
        self.permissions.forget_policy();
    }

    pub(crate) fn policy(&self) -> Policy {
        self.permissions.policy(&self.loaded(), &self.paths, &self.checkpoints)
    }

    /// Once the first request is on its way, prepares what the first call would otherwise wait for.
    pub(crate) fn warm_up(&self) {
        let Some(main) = self.main().filter(|_| !self.is_warm.swap(true, Ordering::Relaxed)) else { return };
        tokio::spawn(async move {
            tokio::time::sleep(HEAD_START).await;
            if main.mode() == nibiru_policy::Mode::Auto {
                main.shared.sandbox_support().await;
            }
            main.shell.warm_up().await.into_iter().for_each(|warning| main.warn(warning));
        });
    }

    /// Fires when the user next sends the running commands to the background.
    pub(crate) fn background_signal(&self) -> CancellationToken {
        lock(&self.background).clone()
    }

    pub(crate) fn send_to_background(&self) {
        std::mem::take(&mut *lock(&self.background)).cancel();
    }

    /// A front end that has gone away is noticed by its closed command channel.
    pub(crate) fn emit(&self, event: Event) {
        if let Some(events) = &*lock(&self.events) {
            let _ = events.send(event);
        }
    }

    /// Ends the event stream, even if a detached hook still holds on to the session.
    pub(crate) fn close_events(&self) {
        lock(&self.events).take();
    }

    pub(crate) fn warn(&self, text: impl Into<String>) {
        self.emit(Event::Notice(Notice { level: Level::Warning, text: text.into() }));
    }
}
