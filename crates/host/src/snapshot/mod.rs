//! Checkpoints: records what each step changes in the working directories, and takes those changes back.
//!
//! ```text
//! baseline()                            at each prompt, in the background
//! before_step() … after_step()          around a call that may change anything
//! before_write(path) … after_write()    around a call that changes one known file
//! plan_undo(steps), apply(plan)         the step that `apply` returns, undone in turn, is the redo
//! ```
//!
//! Everything here blocks. Nothing here runs git or writes inside a `.git`.

mod apply;
mod coverage;
mod display;
mod journal;
mod leaf;
mod merge;
mod moves;
mod plan;
mod prune;
mod record;
mod scan;
mod step;
mod store;
mod tree;
mod watch;

use crate::lock;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub use apply::{Applied, Resolution};
#[doc(hidden)]
pub use coverage::is_generated;
pub use plan::{Outcome, Plan, PlannedFile};
use record::Recorder;
pub use record::{OpenStep, OpenWrite};
pub use step::{Blob, Change, Reason, Skipped, State, Step};
use store::Store;

#[derive(Debug, Clone)]
pub struct Config {
    /// The folder for saved files, which all projects and processes may share.
    pub store: PathBuf,
    /// The working directories. The first one names the project.
    pub roots: Vec<PathBuf>,
    /// The user's home folder. A root that holds it is not scanned.
    pub home: Option<PathBuf>,
    /// Folders that scans pass over in silence, such as nibiru's own. The store always is one.
    pub private: Vec<PathBuf>,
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
        }
    }
}

/// The checkpoints of one set of working directories. Share it between all the agents that work there.
pub struct Snapshots {
    config: Config,
    store: Store,
    recorder: Mutex<Recorder>,
    /// Each open step holds a clone.
    open_steps: Arc<()>,
    is_stopped: AtomicBool,
}

impl Snapshots {
    /// Touches no file.
    pub fn open(config: Config) -> Self {
        let recorder = Mutex::new(Recorder::new(config.roots.clone()));
        Self {
            store: Store::new(&config.store),
            config,
            recorder,
            open_steps: Arc::default(),
            is_stopped: AtomicBool::default(),
        }
    }

    /// Ends any scan or clean-up soon, so that the process can exit. Later scans record nothing.
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    fn recorder(&self) -> MutexGuard<'_, Recorder> {
        lock(&self.recorder)
    }
}
