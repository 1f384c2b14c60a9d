//! Language servers: started when first needed, asked for the errors that a change has brought in, and stopped when idle.

mod diagnostics;
mod documents;
mod known;
mod navigation;
mod rename;
mod rpc;
mod server;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use nibiru_config::LspServer;
use nibiru_host::Env;
use nibiru_host::process::{Child, Program};
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

pub use known::installed_servers;
pub use navigation::{Operation, Place, Query};

use crate::{Fault, Revision};
use server::Server;

const IDLE_LIMIT: Duration = Duration::from_secs(600);
/// The most that a batch of edits waits for one server.
const CHECK_LIMIT: Duration = Duration::from_secs(5);
/// A query may have to wait until the project is indexed.
const QUERY_LIMIT: Duration = Duration::from_secs(60);
const DEFAULT_RESTARTS: u32 = 2;

/// Why a server gave no answer. It reads as the rest of a sentence that starts with the server's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("could not start: {0}")]
    Start(String),
    #[error("stopped: {0}")]
    Crashed(String),
    #[error("did not answer within {} s", .0.as_secs())]
    Silent(Duration),
    #[error("is still loading the project")]
    Loading,
    #[error("has failed too often, and stays off in this session")]
    GivenUp,
    #[error("says: {0}")]
    Refused(String),
    /// The question itself is at fault. This one is a whole sentence.
    #[error("{0}")]
    Invalid(String),
}

/// A server for one folder, and how to start it.
pub struct Launch<'a> {
    pub name: &'a str,
    pub definition: &'a LspServer,
    pub root: &'a Path,
    pub env: &'a Env,
    pub spawn: &'a (dyn Fn(Program) -> io::Result<Child> + Sync),
}

type NameAndRoot = (String, PathBuf);

/// A session's servers. Making it costs nothing.
pub struct Servers {
    slots: std::sync::Mutex<HashMap<NameAndRoot, Arc<Mutex<Slot>>>>,
    idle_limit: Duration,
}

#[derive(Default)]
struct Slot {
    server: Option<Server>,
    /// Since it last gave an answer.
    failures: u32,
    idle: Option<AbortOnDropHandle<()>>,
}

impl Default for Servers {
    fn default() -> Self {
        Self::stopping_after(IDLE_LIMIT)
    }
}

impl Servers {
    pub fn stopping_after(idle_limit: Duration) -> Self {
        Self { slots: Default::default(), idle_limit }
    }

    /// The errors that `revisions` have brought into the revised files and into `others`, by file.
    pub async fn new_errors(
        &self,
        launch: &Launch<'_>,
        revisions: &[Revision],
        others: &[PathBuf],
    ) -> Result<Vec<(PathBuf, Vec<Fault>)>, Error> {
        let mut slot = self.slot(launch).lock_owned().await;
        let server = slot.running(launch)?;
        let outcome = server.within(CHECK_LIMIT, server.new_errors(revisions, others)).await;
        self.settle(slot, launch, outcome)
    }

    /// The answer, as text for a model. Files that fail `is_shown` are left out.
    pub async fn navigate(
        &self,
        launch: &Launch<'_>,
        query: &Query,
        is_shown: &(dyn Fn(&Path) -> bool + Sync),
    ) -> Result<String, Error> {
        let mut slot = self.slot(launch).lock_owned().await;
        let server = slot.running(launch)?;
        let outcome = server.within(QUERY_LIMIT, server.navigate(query, is_shown)).await;
        self.settle(slot, launch, outcome)
    }

    /// What renaming the symbol at `place` would make of each file. Nothing is written.
    pub async fn rename(
        &self,
        launch: &Launch<'_>,
        place: &Place,
        name: &str,
    ) -> Result<Vec<Revision>, Error> {
        let mut slot = self.slot(launch).lock_owned().await;
        let server = slot.running(launch)?;
        let outcome = server.within(QUERY_LIMIT, server.rename(place, name)).await;
        self.settle(slot, launch, outcome)
    }

    /// Tells the running servers of files that were made, changed or removed.
    pub async fn files_changed(&self, paths: &[PathBuf]) {
        let slots: Vec<_> = nibiru_host::lock(&self.slots).values().cloned().collect();
        for slot in slots {
            if let Some(server) = &slot.lock().await.server {
                server.files_changed(paths);
            }
        }
    }

    /// Ends every server.
    pub fn stop(&self) {
        nibiru_host::lock(&self.slots).clear();
    }

    fn slot(&self, launch: &Launch) -> Arc<Mutex<Slot>> {
        nibiru_host::lock(&self.slots).entry((launch.name.into(), launch.root.into())).or_default().clone()
    }

    fn settle<T>(
        &self,
        mut slot: tokio::sync::OwnedMutexGuard<Slot>,
        launch: &Launch,
        outcome: Result<T, Error>,
    ) -> Result<T, Error> {
        match &outcome {
            Ok(_) => slot.failures = 0,
            Err(Error::Crashed(_) | Error::Start(_)) => {
                (slot.server, slot.failures) = (None, slot.failures + 1)
            }
            Err(Error::Silent(_)) => slot.failures += 1,
            Err(_) => {}
        }
        if slot.failures > restarts(launch.definition) {
            slot.server = None;
        }
        let (weak, limit) = (Arc::downgrade(tokio::sync::OwnedMutexGuard::mutex(&slot)), self.idle_limit);
        slot.idle = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(limit).await;
            if let Some(slot) = weak.upgrade() {
                slot.lock().await.server = None;
            }
        })));
        outcome
    }
}

impl Slot {
    fn running(&mut self, launch: &Launch) -> Result<&Server, Error> {
        if self.failures > restarts(launch.definition) {
            return Err(Error::GivenUp);
        }
        self.idle = None;
        let server = match self.server.take().filter(|server| server.definition == *launch.definition) {
            Some(server) => server,
            None => Server::start(launch).inspect_err(|_| self.failures += 1)?,
        };
        Ok(self.server.insert(server))
    }
}

fn restarts(definition: &LspServer) -> u32 {
    if definition.restart_on_crash { definition.max_restarts.unwrap_or(DEFAULT_RESTARTS) } else { 0 }
}
