//! The parts that a session has only one of. They are built on the main conversation, and serve its subagents too.

use std::sync::{Arc, Mutex};

use nibiru_host::lock;
use tokio_util::sync::CancellationToken;

use crate::asker::Asker;
use crate::base::Base;
use crate::buffers::KnownVersions;
use crate::children::ShellEnv;
use crate::hooks::Hooks;
use crate::journal::Journal;
use crate::mcp::Servers;
use crate::network::NetworkGuard;
use crate::path_set::PathSet;
use crate::permit::PermissionEditor;
use crate::reload::Reloader;
use crate::rewind::Checkpoints;
use crate::sandbox::Confiner;
use crate::tested::Tested;

pub(crate) struct Shared {
    pub servers: Arc<Servers>,
    pub shell_env: Arc<ShellEnv>,
    pub reloader: Arc<Reloader>,
    pub permit: Arc<PermissionEditor>,
    pub confiner: Arc<Confiner>,
    pub checkpoints: Arc<Checkpoints>,
    pub language_servers: Arc<nibiru_code::lsp::Servers>,
    pub buffer_versions: Arc<KnownVersions>,
    /// The files that any agent has changed since the checks last passed.
    pub unverified: Arc<PathSet>,
    pub tested: Arc<Mutex<Tested>>,
    pub background: Arc<BackgroundSignal>,
    /// Ends the requests that no turn waits for.
    pub closing: CancellationToken,
    /// Only this one has the user's own words.
    pub main_journal: Arc<Journal>,
}

impl Shared {
    pub(crate) fn new(main: &Base, hooks: &Arc<Hooks>) -> Self {
        let servers = Arc::new(Servers::new(main, hooks.clone()));
        let shell_env = Arc::new(ShellEnv::new(main));
        let permit = Arc::new(PermissionEditor::new(main, hooks.clone(), servers.clone(), shell_env.clone()));
        let asker = Asker::new(main, hooks.clone(), servers.clone());
        let network = Arc::new(NetworkGuard::new(main, asker, permit.clone()));
        Self {
            reloader: Arc::new(Reloader::new(main, hooks.clone(), shell_env.clone())),
            confiner: Arc::new(Confiner::new(main, network)),
            checkpoints: Arc::new(Checkpoints::new(main)),
            buffer_versions: Arc::default(),
            language_servers: Arc::default(),
            unverified: Arc::default(),
            tested: Arc::default(),
            closing: CancellationToken::new(),
            background: Arc::default(),
            main_journal: main.journal.clone(),
            servers,
            shell_env,
            permit,
        }
    }
}

/// How the user sends the running commands to the background.
#[derive(Default)]
pub(crate) struct BackgroundSignal(Mutex<CancellationToken>);

impl BackgroundSignal {
    /// Fires the next time that they do.
    pub(crate) fn next(&self) -> CancellationToken {
        lock(&self.0).clone()
    }

    pub(crate) fn fire(&self) {
        std::mem::take(&mut *lock(&self.0)).cancel();
    }
}
