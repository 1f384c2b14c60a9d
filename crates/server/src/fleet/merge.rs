//! Brings a job's work into the checkout that it was launched in, beside the user's own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use nibiru_agent::{Front, Setup};
use nibiru_config::Config;
use nibiru_host::file::Lock;
use nibiru_host::snapshot::Touch;
use nibiru_host::worktree::{Checkout, Merged, Picture};
use nibiru_protocol::{ChangeKind, CheckRun, FileChange, JobState, MergeOutcome, MergePreview};

use super::Fleet;
use super::record::{LastMerge, Record};
use super::work::{base_of, base_reference, picture_of};
use crate::checkpoint::undoably;

/// The rest are listed with their counts alone.
const MAX_DIFFS: usize = 100;
const UNCOMMITTED: &str =
    "Its commits do not apply without your uncommitted work, so all of it arrives uncommitted.";

/// A merge that has been worked out, and has changed nothing yet.
pub struct MergePlan {
    pub preview: MergePreview,
    /// Nothing has been added since it was last merged.
    pub(super) is_spent: bool,
    title: String,
    config: Config,
    checkout: Checkout,
    ours: Picture,
    theirs: Picture,
    /// The merged files, and where the branch will be. `None` after a conflict.
    result: Option<(String, String)>,
}

impl Fleet {
    pub async fn plan_merge(&self, id: &str) -> Result<MergePlan> {
        let record = self.read(id)?;
        let (config, checkout, session) = self.checkouts(&record).await?;
        let (ours, theirs) = (picture_of(&checkout, &config).await?, picture_of(&session, &config).await?);
        let base = base_of(&record, &checkout, &theirs.head).await?;
        let merge = async |base: &str, theirs: &str| {
            checkout.merge(base, &ours.tree, theirs).await.map_err(Error::msg)
        };
        let (mut files_base, mut commits_base) = (base.files.clone(), base.commit);
        let earlier = record.merged.as_ref().filter(|merge| !merge.is_undone);
        if let Some(earlier) = earlier {
            // The user may have thrown that merge away by other means. Then bringing it again would change something.
            if !matches!(merge(&base.files, &earlier.tree).await?, Merged::Clean(tree) if tree != ours.tree) {
                files_base = earlier.tree.clone();
            }
            if checkout.is_ancestor(&earlier.head, &ours.head).await
                && checkout.is_ancestor(&earlier.tip, &theirs.head).await
            {
                commits_base = earlier.tip.clone();
            }
        }
        let (mut preview, mut result) = (MergePreview { id: id.into(), ..MergePreview::default() }, None);
        match merge(&files_base, &theirs.tree).await? {
            Merged::Conflicts(files) => {
                preview.changes = changes(&checkout, &files_base, &theirs.tree).await?;
                preview.conflicts = files;
            }
            Merged::Clean(tree) => {
                let replayed =
                    checkout.replay(&commits_base, &theirs.head, &ours.head).await.map_err(Error::msg)?;
                preview.remark = replayed.is_none().then(|| UNCOMMITTED.into());
                let (head, commits) =
                    replayed.map_or((ours.head.clone(), Vec::new()), |it| (it.head, it.subjects));
                preview.changes = changes(&checkout, &ours.tree, &tree).await?;
                (preview.commits, preview.fingerprint) =
                    (commits, [&*ours.head, &ours.tree, &theirs.head, &tree].join(" "));
                result = Some((tree, head));
            }
        }
        let is_spent =
            files_base == theirs.tree || result.as_ref().is_some_and(|(tree, _)| *tree == ours.tree);
        Ok(MergePlan { preview, is_spent, title: record.job.label(), config, checkout, ours, theirs, result })
    }

    /// Changes the checkout, unless a check fails on the result.
    pub async fn merge(&self, plan: MergePlan, runs_checks: bool) -> Result<MergeOutcome> {
        let id = &plan.preview.id;
        let job = self.job(id).context("the session has been removed")?;
        ensure!(
            !job.state.is_busy() && job.state != JobState::Blocked,
            "{id} is still working; wait for it, or stop it"
        );
        let (tree, head) = plan.result.as_ref().context("it conflicts with the checkout")?;
        let checks = if runs_checks { plan.run_checks(tree, head).await? } else { Vec::new() };
        if let Some(failed) = checks.iter().find(|check| !check.passed) {
            return Ok(MergeOutcome::CheckFailed(failed.clone()));
        }
        // Two merges into one checkout take turns, and the second then finds it changed.
        let merges = self.places.nibiru_home.join("merges");
        nibiru_host::file::create_private_dir(&merges)?;
        let _turn = Lock::for_editing([&*merges.join("turn")]);
        let log = plan.apply(tree, head).await?;
        let merged = LastMerge {
            tree: plan.theirs.tree,
            tip: plan.theirs.head,
            head: head.clone(),
            log,
            is_undone: false,
        };
        self.update(id, |record| (record.merged, record.job.is_merged) = (Some(merged), true))?;
        Ok(MergeOutcome::Merged { checks })
    }

    /// Call it once `nibiru undo` or `redo` has dealt with the merge that has this log.
    pub fn note_undo(&self, log: &str, is_undone: bool) -> Result<()> {
        let is_its = |id: &&String| {
            self.read(id).is_ok_and(|record| record.merged.is_some_and(|merge| merge.log == log))
        };
        self.ids().iter().filter(is_its).try_for_each(|id| {
            self.update(id, |record| {
                record.job.is_merged = !is_undone;
                record.merged = record.merged.take().map(|merge| LastMerge { is_undone, ..merge });
            })
        })
    }

    /// Gives the session the checkout as it is now, and asks it to put its work on top of that.
    pub(super) async fn hand_back(&self, id: &str) -> Result<()> {
        let record = self.read(id)?;
        let (config, checkout, session) = self.checkouts(&record).await?;
        let old = base_of(&record, &checkout, &picture_of(&session, &config).await?.head).await?.commit;
        let reference = base_reference(id, record.bases.len());
        let new =
            checkout.keep(&picture_of(&checkout, &config).await?, &reference).await.map_err(Error::msg)?;
        self.update(id, |record| record.bases.push(new.clone()))?;
        let prompt = format!(
            "Your work conflicts with changes that I have made since you started. Run `git rebase --autostash --onto {new} {old}`, \
             and resolve each conflict so that both sides keep their purpose. Mark resolved files with `git add`, finish the \
             rebase, and run the tests. Do not push."
        );
        self.send(id, prompt).await
    }

    /// The settings, the user's checkout and the session's.
    async fn checkouts(&self, record: &Record) -> Result<(Config, Checkout, Checkout)> {
        let (id, config) = (&record.job.id, self.config_of(record)?);
        let top = config
            .places
            .repo_root
            .as_deref()
            .with_context(|| format!("{} is not in a git repository", record.job.cwd.display()))?;
        let worktree = record.job.worktree.as_ref().filter(|worktree| worktree.path != top);
        let worktree = worktree.with_context(|| {
            format!("{id} has no worktree of its own, so its changes are in place already")
        })?;
        ensure!(worktree.exists(), "its worktree {} is gone", worktree.path.display());
        let (checkout, session) =
            (Checkout::new(top, &config.env), Checkout::new(&worktree.path, &config.env));
        for unfinished in [&checkout, &session] {
            if unfinished.is_midway().await {
                bail!("a merge or a rebase is unfinished in {}; finish it first", unfinished.root.display());
            }
        }
        Ok((config, checkout, session))
    }
}

impl MergePlan {
    /// The top of the checkout.
    pub fn root(&self) -> &Path {
        &self.checkout.root
    }

    /// Whether a merge brings this uncommitted file of the worktree.
    pub(super) fn takes(&self, path: &Path) -> bool {
        self.theirs.uncommitted.iter().any(|file| file == path)
    }

    async fn run_checks(&self, tree: &str, head: &str) -> Result<Vec<CheckRun>> {
        let mut setup = Setup::new(self.config.places.clone(), Front::Terminal);
        setup.sandbox_helper = std::env::current_exe().ok();
        let commit =
            self.checkout.commit(tree, Some(head), "The result of a merge").await.map_err(Error::msg)?;
        let changed: Vec<PathBuf> = self.preview.changes.iter().map(|change| change.path.clone()).collect();
        nibiru_agent::check_commit(&setup, &commit, &changed)
            .await
            .map_err(Error::msg)
            .context("the checks could not run")
    }

    /// Gives the id of the log that has its checkpoint.
    async fn apply(&self, tree: &str, head: &str) -> Result<String> {
        let what = format!("merge {} ({})", self.preview.id, self.title);
        let touches = self.preview.changes.iter().map(|change| match change.kind {
            ChangeKind::Deleted => Touch::Remove(change.path.clone()),
            _ => Touch::Replace(change.path.clone()),
        });
        let log = undoably(
            &self.config.places,
            &what,
            touches.collect(),
            self.checkout.advance(&self.ours, tree, head, &what),
        )
        .await;
        Ok(log.context("the checkout may have changed since the preview; try again")?.id().into())
    }
}

async fn changes(checkout: &Checkout, from: &str, to: &str) -> Result<Vec<FileChange>> {
    let mut changes = Vec::new();
    for tally in checkout.tallies(from, to).await.map_err(Error::msg)? {
        let (path, added, removed) = (checkout.root.join(&tally.path), tally.added, tally.removed);
        changes.push(match changes.len() {
            ..MAX_DIFFS => {
                let (old, new) =
                    tokio::join!(checkout.content(from, &tally.path), checkout.content(to, &tally.path));
                FileChange::between(path, old.as_deref(), new.as_deref())
            }
            _ => FileChange { path, kind: ChangeKind::Modified, added, removed, hunks: Vec::new() },
        });
    }
    Ok(changes)
}
