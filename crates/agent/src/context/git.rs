//! The branch and the uncommitted files. Where git is slow, the model hears of those a step later.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::FutureExt;
use nibiru_config::{Config, HookEvent};
use nibiru_host::Env;
use nibiru_host::process::{self, Repository};
use nibiru_session::Source;
use tokio_util::task::AbortOnDropHandle;

use crate::agent::Agent;
use crate::shared::HEAD_START;
use crate::{Ending, Front, SessionChoice, Setup, lock};

const MAX_LINES: usize = 20;
const PATIENCE: Duration = Duration::from_millis(250);
/// An index of this size lists some 5,000 files, and git needs tens of milliseconds to look at them.
const LARGE_INDEX_BYTES: u64 = 500_000;

pub(crate) type Status = AbortOnDropHandle<Option<String>>;

/// Where the prompt is already at hand, git can run on another core while the session opens.
pub(crate) fn status_ahead(setup: &Setup, config: &Config) -> Option<Status> {
    let may_change_files = |event| !config.hooks.matching(event, None).is_empty();
    let is_wanted = setup.front == Front::Unattended
        && setup.session == SessionChoice::New
        && setup.model.as_deref() != Some(nibiru_model::EMBEDDED)
        && config.settings.include_git_instructions
        && ![HookEvent::Setup, HookEvent::SessionStart].into_iter().any(may_change_files);
    let (root, env) = (setup.places.start.clone(), config.env.clone());
    (is_wanted && !is_large(&Repository::around(&root)?)).then(|| {
        // The session's own thread is busy until the request is ready.
        Status::new(tokio::task::spawn_blocking(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
            runtime.block_on(uncommitted(root, env, false))
        }))
    })
}

fn is_large(repository: &Repository) -> bool {
    repository.git_dir.join("index").metadata().is_ok_and(|index| index.len() > LARGE_INDEX_BYTES)
}

impl Agent {
    pub(super) async fn describe_repository(&self, root: &Path, env: &Env) -> String {
        let Some(repository) = Repository::around(root) else {
            return "This is not a git repository.".into();
        };
        let branch =
            repository.branch().map_or("Git: detached head".into(), |branch| format!("Git branch: {branch}"));
        let is_large = is_large(&repository);
        let ahead = lock(&self.briefing.git_status).take();
        let mut status = ahead.unwrap_or_else(|| {
            Status::new(tokio::spawn(uncommitted(root.to_owned(), env.clone(), is_large)))
        });
        if !is_large && let Ok(done) = tokio::time::timeout(PATIENCE, &mut status).await {
            return done.ok().flatten().map_or(branch.clone(), |status| format!("{branch}\n{status}"));
        }
        *lock(&self.briefing.git_status) = Some(status);
        branch
    }

    pub(super) fn tell_late_git_status(&self) -> Result<(), Ending> {
        if self.is_compact() {
            return Ok(());
        }
        let finished = lock(&self.briefing.git_status).take_if(|status| status.is_finished());
        match finished.and_then(|status| status.now_or_never()?.ok()?) {
            Some(status) => self.remind(Source::Environment, &status),
            None => Ok(()),
        }
    }
}

async fn uncommitted(root: PathBuf, env: Env, after_the_request: bool) -> Option<String> {
    if after_the_request {
        tokio::time::sleep(HEAD_START).await;
    }
    let status = process::git(&root, &env, &["status", "--short"]).await.ok();
    let status = status.filter(|status| status.succeeded())?.stdout_text();
    let shown = status.lines().take(MAX_LINES).collect::<Vec<_>>().join("\n");
    Some(match status.lines().count() {
        0 => "At the start of this context, nothing was uncommitted.".into(),
        count if count <= MAX_LINES => format!("Uncommitted at the start of this context:\n{shown}"),
        count => {
            format!("Uncommitted at the start of this context:\n{shown}\nand {} more", count - MAX_LINES)
        }
    })
}
