//! Checkpoints: records what each step changes in the working directories, and takes those changes back.
//!
//! ```text
//! baseline()                            at each prompt, in the background
//! before_step() … after_step()          around a call that may change anything
//! before_write(path) … after_write()    around a call that changes one known file
//! plan_undo(steps), apply(plan)         the step that `apply` returns, undone in turn, is the redo
//! ```
//!
//! Everything here blocks. Only `git/undo.rs` changes a repository.

mod activity;
mod apply;
mod coverage;
mod display;
mod forget;
mod gap;
mod git;
mod history;
mod identity;
mod journal;
mod keeper;
mod leaf;
mod merge;
mod moves;
mod owner;
mod plan;
mod project;
mod prune;
mod record;
mod recorder;
mod safeguards;
mod scan;
mod step;
mod store;
mod tracked;
mod tree;
mod vault;
mod watch;
mod witness;
mod write;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use activity::Board;
pub use apply::{Applied, Resolution};
#[doc(hidden)]
pub use coverage::is_generated;
pub use git::{GitChange, GitPlan};
pub use identity::Identity;
pub use plan::{Outcome, Plan, PlannedFile};
pub use record::{Hints, OpenStep};
use recorder::Recorder;
pub use step::{Blob, Change, LeftOut, Origin, Project, Reason, Skipped, State, Step};
use store::Store;
use vault::Vault;
pub use witness::{Touch, Witness};
pub use write::OpenWrite;

use crate::{Env, lock};

#[derive(Debug, Clone, Default)]
pub struct Config {
    /// The folder for saved files, which all projects and processes may share.
    pub store: PathBuf,
    /// Where the sessions of this machine tell each other what they change.
    pub shared: PathBuf,
    /// The working directories. The first one names the project.
    pub roots: Vec<PathBuf>,
    /// The user's home folder. A root that holds it is not scanned.
    pub home: Option<PathBuf>,
    /// Folders that scans pass over in silence, such as nibiru's own. The store always is one.
    pub private: Vec<PathBuf>,
    /// For git.
    pub env: Env,
    pub limits: Limits,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub file_bytes: u64,
    /// For a file that `.gitignore` names, unless a file tool changes it.
    pub ignored_file_bytes: u64,
    /// Files and folders under one root.
    pub entries: usize,
    /// Files and folders under one ignored folder.
    pub ignored_entries: usize,
    /// A larger tree is watched, which saves the scan before each step.
    pub unwatched_entries: usize,
    pub store_bytes: u64,
    /// How long a saved file outlives its last use.
    pub age: Duration,
    /// During a step that runs longer, the user may well have been editing too.
    pub long_step: Duration,
    /// The left-out files that one step may remove or move, and still be undone.
    pub kept_entries: usize,
    /// The largest left-out file that is copied before it is replaced. One that is removed needs no copy.
    pub kept_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            file_bytes: 10 << 20,
            ignored_file_bytes: 256 << 10,
            entries: 300_000,
            ignored_entries: 1000,
            // Closing a watcher holds up the exit for longer than a few scans of a small tree take.
            unwatched_entries: 2000,
            store_bytes: 4 << 30,
            age: Duration::from_secs(30 * 24 * 60 * 60),
            long_step: Duration::from_secs(10),
            kept_entries: 100_000,
            kept_bytes: 256 << 20,
        }
    }
}

/// The checkpoints of one set of working directories. Share it between all the agents that work there.
pub struct Snapshots {
    config: Config,
    store: Store,
    vault: Vault,
    board: Board,
    recorder: Mutex<Recorder>,
    /// Apart from the recorder, so that the gate never waits for a scan.
    findings: Mutex<gap::Findings>,
    is_stopped: AtomicBool,
}

impl Snapshots {
    /// Touches no file.
    pub fn open(config: Config) -> Self {
        let store = Store::new(&config.store, config.limits.store_bytes);
        Self {
            vault: Vault::new(store.path("kept")),
            store,
            board: Board::new(&config.shared),
            recorder: Mutex::new(Recorder::new(config.roots.clone())),
            findings: Mutex::default(),
            is_stopped: AtomicBool::default(),
            config,
        }
    }

    /// Ends any scan or clean-up soon, so that the process can exit. Later scans record nothing.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    /// After [`Self::stop`], returns once no scan writes to the store any more.
    pub fn wait_for_scans(&self) {
        drop(self.recorder());
    }

    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    fn recorder(&self) -> MutexGuard<'_, Recorder> {
        lock(&self.recorder)
    }
}

/// In microseconds since 1970.
fn now() -> u64 {
    micros(SystemTime::now())
}

fn micros(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_micros() as u64
}
