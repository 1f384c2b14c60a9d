//! What a job has changed in its worktree.

use std::path::Path;

use anyhow::{Context, Error, Result};
use nibiru_config::{Config, Flags, Places};
use nibiru_host::worktree::{Checkout, Picture};
use nibiru_policy::Policy;
use nibiru_protocol::Job;

use super::Fleet;
use super::record::Record;

const MAX_FILES: usize = 2000;

/// Keeps one of a job's bases from git's garbage collection.
pub(super) fn base_reference(id: &str, number: usize) -> String {
    format!("refs/nibiru/bases/{id}/{number}")
}

/// A denied file stays out, or a command could read it from git.
pub(super) async fn picture_of(checkout: &Checkout, config: &Config) -> Result<Picture> {
    let (policy, top) = (Policy::new(nibiru_agent::policy_setup(config)), config.places.repo_root.as_deref());
    let is_denied = |path: &Path| {
        let twin = top.zip(path.strip_prefix(&checkout.root).ok()).map(|(top, rest)| top.join(rest));
        policy.hides(twin.as_deref().unwrap_or(path))
    };
    checkout.picture(&is_denied).await.map_err(Error::msg)
}

/// Where a session's own work begins.
pub(super) struct Base {
    /// The commits after this one are the session's.
    pub commit: String,
    /// What its files are compared with: the same, unless it has taken in later commits of the user's.
    pub files: String,
}

pub(super) async fn base_of(record: &Record, checkout: &Checkout, tip: &str) -> Result<Base> {
    let shared = match checkout.id_of("HEAD").await {
        Some(head) => checkout.merge_base(tip, &head).await,
        None => None,
    };
    for base in record.bases.iter().rev() {
        if checkout.is_ancestor(base, tip).await {
            let files = match shared {
                Some(shared) if !checkout.is_ancestor(&shared, base).await => shared,
                _ => base.clone(),
            };
            return Ok(Base { commit: base.clone(), files });
        }
    }
    let shared = shared.context("its branch and yours have no commit in common")?;
    Ok(Base { commit: shared.clone(), files: shared })
}

impl Fleet {
    /// The settings of the folder that the job was launched in.
    pub(super) fn config_of(&self, record: &Record) -> Result<Config> {
        let places = Places::find(&self.places.env, &record.job.cwd).map_err(Error::msg)?;
        Ok(Config::load(
            &Places { nibiru_home: self.places.nibiru_home.clone(), ..places },
            &Flags::default(),
        ))
    }

    /// Sets the job's files and lines to what its worktree holds.
    pub(super) async fn measure(&self, job: &mut Job, config: &Config) -> Result<()> {
        let Some(worktree) = job.worktree.as_ref().filter(|worktree| worktree.exists()) else {
            return Ok(());
        };
        let (record, own) = (self.read(&job.id)?, Checkout::new(&worktree.path, &config.env));
        let picture = picture_of(&own, config).await?;
        job.is_merged =
            record.merged.as_ref().is_some_and(|merge| merge.tree == picture.tree && !merge.is_undone);
        if job.is_merged {
            (job.files, job.added, job.removed) = (record.job.files, record.job.added, record.job.removed);
            return Ok(());
        }
        let users =
            Checkout::new(config.places.repo_root.as_deref().unwrap_or(&worktree.checkout), &config.env);
        let tallies = own
            .tallies(&base_of(&record, &users, &picture.head).await?.files, &picture.tree)
            .await
            .map_err(Error::msg)?;
        job.files = tallies.iter().take(MAX_FILES).map(|tally| worktree.checkout.join(&tally.path)).collect();
        job.added = tallies.iter().map(|tally| tally.added).sum();
        job.removed = tallies.iter().map(|tally| tally.removed).sum();
        Ok(())
    }
}
