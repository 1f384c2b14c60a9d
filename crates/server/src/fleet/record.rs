//! What is stored about one job. It never holds the environment.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use nibiru_host::file::{self, Lock};
use nibiru_protocol::Job;
use serde::{Deserialize, Serialize};

use super::Fleet;

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    pub version: u32,
    pub job: Job,
    /// The options that it was launched with, which it gets again whenever it comes back.
    pub arguments: Vec<String>,
    /// The first prompt, until the session has it.
    pub prompt: Option<String>,
    /// The worktree to make for it.
    pub worktree_name: Option<String>,
    /// Its share of a budget that several attempts have.
    pub budget_usd: Option<f64>,
    pub transcript: Option<PathBuf>,
    /// Of the last update that `job` takes into account.
    pub sequence: u64,
    /// The commits that hold the user's checkout as the session got it: at its start, and at each hand-back.
    pub bases: Vec<String>,
    pub merged: Option<LastMerge>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LastMerge {
    /// The session's files and its last commit, as they were then.
    pub tree: String,
    pub tip: String,
    /// Where the user's branch was afterwards.
    pub head: String,
    /// The id of the log with its checkpoint.
    pub log: String,
    pub is_undone: bool,
}

impl Record {
    pub(super) fn new(job: Job, arguments: Vec<String>) -> Self {
        Self { version: VERSION, job, arguments, ..Self::default() }
    }
}

impl Fleet {
    pub(super) fn read(&self, id: &str) -> Result<Record> {
        let path = self.file(id, "json");
        let read = || {
            let record: Record = serde_json::from_slice(&file::read(&path, MAX_BYTES)?)?;
            ensure!(record.version <= VERSION, "a newer release of nibiru wrote it; upgrade this one");
            Ok(record)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub(super) fn write(&self, record: &Record) -> io::Result<()> {
        file::write_private(&self.file(&record.job.id, "json"), &serde_json::to_vec(record)?)
    }

    /// A session and a merge may both change its record, so they take turns. It blocks.
    pub(super) fn update(&self, id: &str, change: impl FnOnce(&mut Record)) -> Result<()> {
        let _turn = Lock::for_editing([&*self.file(id, "json")]);
        let mut record = self.read(id)?;
        change(&mut record);
        Ok(self.write(&record)?)
    }

    pub(super) fn forget(&self, id: &str) {
        for extension in ["json", "sock", "log", "lock"] {
            let _ = std::fs::remove_file(self.file(id, extension));
        }
    }
}
