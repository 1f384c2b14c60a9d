//! Where sessions live: `<home>/projects/<key>/<id>.jsonl`, with a folder `<id>/` beside each log.

use std::fs;
use std::path::{Path, PathBuf};

use nibiru_host::worktree::Worktree;

use crate::{Error, Summary};

const LONGEST_KEY_STEM: usize = 120;

/// The sessions that were started in one folder.
#[derive(Debug, Clone)]
pub struct Store {
    folder: PathBuf,
}

/// The files of one session or subagent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SessionPaths {
    log: PathBuf,
}

/// A folder name for a path. The hash keeps `a-b` and `a/b` apart.
pub fn project_key(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let readable = |byte: &u8| if byte.is_ascii_alphanumeric() { char::from(*byte) } else { '-' };
    let stem: String = bytes[bytes.len().saturating_sub(LONGEST_KEY_STEM)..].iter().map(readable).collect();
    format!("{}-{}", stem.trim_start_matches('-'), &blake3::hash(bytes).to_hex()[..8])
}

impl Store {
    pub fn new(nibiru_home: &Path, start_dir: &Path) -> Self {
        Self { folder: nibiru_home.join("projects").join(project_key(start_dir)) }
    }

    /// The logs of the merges into a checkout. Each holds one checkpoint, and is no conversation to resume.
    pub fn of_merges(nibiru_home: &Path, checkout: &Path) -> Self {
        Self { folder: nibiru_home.join("merges").join(project_key(checkout)) }
    }

    /// The stores of all folders that have sessions.
    pub fn all(nibiru_home: &Path) -> Vec<Self> {
        children(&nibiru_home.join("projects")).map(|folder| Self { folder }).collect()
    }

    /// The stores of the worktrees of the repository around `start_dir`, but for this one.
    pub fn of_worktrees(&self, start_dir: &Path) -> Vec<Self> {
        let store =
            |worktree: &Worktree| Self { folder: self.folder.with_file_name(project_key(&worktree.path)) };
        Worktree::all_of(start_dir).iter().map(store).filter(|store| store.folder != self.folder).collect()
    }

    pub fn paths(&self, id: &str) -> SessionPaths {
        SessionPaths { log: self.folder.join(format!("{id}.jsonl")) }
    }

    /// Most recently used first.
    pub fn sessions(&self) -> Vec<SessionPaths> {
        let modified = |paths: &SessionPaths| fs::metadata(&paths.log).and_then(|meta| meta.modified()).ok();
        let mut sessions: Vec<_> = logs_in(&self.folder).collect();
        sessions.sort_by_cached_key(|paths| std::cmp::Reverse(modified(paths)));
        sessions
    }

    /// The sessions that hold a prompt, most recently used first. Each is read when it is reached.
    pub fn list(&self) -> impl Iterator<Item = Summary> + use<> {
        self.sessions().into_iter().filter_map(Summary::read)
    }

    /// Finds a session by its id in any project, or here by its title or the start of its id.
    pub fn find(&self, name: &str) -> Result<SessionPaths, Error> {
        let by_id = || {
            let others = self.folder.parent().into_iter().flat_map(children).map(|folder| Self { folder });
            [self.clone()]
                .into_iter()
                .chain(others)
                .map(|store| store.paths(name))
                .find(|paths| paths.log.is_file())
        };
        let found = match uuid::Uuid::try_parse(name) {
            Ok(_) => by_id(),
            Err(_) => self.list().find(|summary| summary.is_named(name)).map(|summary| summary.paths),
        };
        found.ok_or_else(|| Error::NotFound(name.to_owned()))
    }
}

impl SessionPaths {
    pub fn of_log(log: PathBuf) -> Self {
        Self { log }
    }

    /// For a subagent's log, the id by which the model and hooks know it.
    #[doc(hidden)]
    pub fn agent_id(&self) -> &str {
        self.id().trim_start_matches("agent-")
    }

    pub fn id(&self) -> &str {
        self.log.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
    }

    pub fn log(&self) -> &Path {
        &self.log
    }

    pub fn folder(&self) -> PathBuf {
        self.log.with_extension("")
    }

    /// Output that was too large to send. The model may read it.
    pub fn outputs(&self) -> PathBuf {
        self.folder().join("tool-results")
    }

    pub fn plan(&self) -> PathBuf {
        self.folder().join("plan.md")
    }

    pub fn subagent(&self, agent_id: &str) -> Self {
        Self { log: self.folder().join("subagents").join(format!("agent-{agent_id}.jsonl")) }
    }

    pub fn subagents(&self) -> Vec<Self> {
        logs_in(&self.folder().join("subagents")).collect()
    }

    /// Removes the log and all that is stored beside it. The caller holds the [`Log`](crate::Log).
    pub fn delete(&self) -> Result<(), Error> {
        let folder = self.folder();
        nibiru_host::file::unless_missing(fs::remove_dir_all(&folder))
            .map_err(Error::io("delete", &folder))?;
        fs::remove_file(&self.log).map_err(Error::io("delete", &self.log))
    }

    pub(crate) fn blobs(&self) -> PathBuf {
        self.folder().join("blobs")
    }
}

pub(crate) fn logs_in(folder: &Path) -> impl Iterator<Item = SessionPaths> + use<> {
    children(folder)
        .filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
        .map(SessionPaths::of_log)
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
