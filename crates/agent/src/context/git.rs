//! The branch, the recent commits and the uncommitted files. Where git is slow, the model hears of those a step later.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use nibiru_host::process::Repository;
use nibiru_host::{Env, lock, process};
use nibiru_protocol::Ending;
use nibiru_session::Source;
use tokio_util::task::AbortOnDropHandle;

use super::Context;
use crate::pace::HEAD_START;

const MAX_LINES: usize = 20;
const RECENT_COMMITS: &str = "--max-count=4";
const PATIENCE: Duration = Duration::from_millis(250);
/// A status that was started with the session is used only by a request that follows at once.
const FRESH_FOR: Duration = Duration::from_millis(50);
/// An index of this size lists some 5,000 files, and git needs tens of milliseconds to look at them.
const LARGE_INDEX_BYTES: u64 = 500_000;

/// A `git status` that is under way.
pub(crate) struct GitStatus {
    started: Instant,
    branch: String,
    /// It is not worth waiting for.
    is_large: bool,
    details: AbortOnDropHandle<Option<String>>,
}

impl GitStatus {
    /// `None` in a large repository too, where git would take the cores from the rest of the start.
    pub(crate) async fn start_early(root: &Path, env: &Env) -> Option<Self> {
        Self::start(root, env).await.filter(|status| !status.is_large)
    }

    /// `None` outside a repository.
    async fn start(root: &Path, env: &Env) -> Option<Self> {
        let repository = Repository::around(root)?;
        let is_large =
            repository.git_dir.join("index").metadata().is_ok_and(|index| index.len() > LARGE_INDEX_BYTES);
        let details = AbortOnDropHandle::new(tokio::spawn(details(root.to_owned(), env.clone(), is_large)));
        tokio::task::yield_now().await;
        let branch =
            repository.branch().map_or("Git: detached head".into(), |name| format!("Git branch: {name}"));
        Some(Self { started: Instant::now(), branch, is_large, details })
    }
}

impl Context {
    /// Takes a status that was started with the session, for its first request.
    pub(crate) fn expect_git_status(&self, status: Option<GitStatus>) {
        *lock(&self.early_git_status) = status;
    }

    /// `None` outside a repository, and where the model is told nothing of git.
    pub(super) async fn start_git_status(&self) -> Option<GitStatus> {
        let early = lock(&self.early_git_status).take().filter(|status| status.started.elapsed() < FRESH_FOR);
        match early {
            _ if !self.tells_of_git() => None,
            Some(status) => Some(status),
            None => GitStatus::start(&self.shell.root(), &self.config.loaded().config.env).await,
        }
    }

    pub(super) async fn describe_repository(&self, status: Option<GitStatus>) -> String {
        let Some(mut status) = status else {
            return if self.tells_of_git() { "This is not a git repository.".into() } else { String::new() };
        };
        let branch = status.branch.clone();
        if !status.is_large
            && let Ok(done) = tokio::time::timeout(PATIENCE, &mut status.details).await
        {
            return done.ok().flatten().map_or(branch.clone(), |files| format!("{branch}\n{files}"));
        }
        *lock(&self.late_git_status) = Some(status);
        branch
    }

    pub(super) fn tell_late_git_status(&self) -> Result<(), Ending> {
        let finished = lock(&self.late_git_status).take_if(|status| status.details.is_finished());
        match finished.and_then(|status| status.details.now_or_never()?.ok()?) {
            Some(files) => self.journal.remind(Source::Environment, &files),
            None => Ok(()),
        }
    }

    fn tells_of_git(&self) -> bool {
        !self.model.is_compact() && self.config.loaded().config.settings.include_git_instructions
    }
}

async fn details(root: PathBuf, env: Env, after_the_request: bool) -> Option<String> {
    if after_the_request {
        tokio::time::sleep(HEAD_START).await;
    }
    let (status, log) = tokio::join!(
        process::git(&root, &env, &["status", "--short", "--branch"]),
        process::git(&root, &env, &["log", RECENT_COMMITS, "--format=%<(100,trunc)%s"]),
    );
    let status = status.ok().filter(|status| status.succeeded())?.stdout_text();
    let (head, status) = status.split_once('\n').unwrap_or((&status, ""));
    let upstream =
        head.split_once("...").map(|(_, upstream)| format!("Upstream: {upstream}\n")).unwrap_or_default();
    let log = log.map(|log| log.stdout_text()).unwrap_or_default();
    let subjects: String = log.lines().map(|subject| format!("- {}\n", subject.trim_end())).collect();
    let commits = if subjects.is_empty() { subjects } else { format!("Recent commits:\n{subjects}") };
    let shown = status.lines().take(MAX_LINES).collect::<Vec<_>>().join("\n");
    let files = match status.lines().count() {
        0 => "At the start of this context, nothing was uncommitted.".into(),
        count if count <= MAX_LINES => format!("Uncommitted at the start of this context:\n{shown}"),
        count => {
            format!("Uncommitted at the start of this context:\n{shown}\nand {} more", count - MAX_LINES)
        }
    };
    Some(format!("{upstream}{commits}{files}"))
}
