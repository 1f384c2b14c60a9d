//! Merges trees and replays commits in git's object store, and then brings a checkout to the result.

use std::path::PathBuf;

use super::git::{feed, git, run};
use super::{Checkout, Picture};
use crate::listing::{as_path, fields};
use crate::process::End;

pub enum Merged {
    /// The id of the tree.
    Clean(String),
    Conflicts(Vec<PathBuf>),
}

/// Commits as they would stand on another branch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replayed {
    pub head: String,
    /// Oldest first.
    pub subjects: Vec<String>,
}

impl Checkout {
    /// Each is a tree or a commit.
    pub async fn merge(&self, base: &str, ours: &str, theirs: &str) -> Result<Merged, String> {
        // Naming the base would need git 2.40, so it is made the only common ancestor.
        let base = self.commit(base, None, "base").await?;
        let (ours, theirs) = (
            self.commit(ours, Some(&base), "ours").await?,
            self.commit(theirs, Some(&base), "theirs").await?,
        );
        let args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", &ours, &theirs];
        let finished = run(&self.root, &self.env, &args, Vec::new()).await?;
        let mut parts = fields(&finished.stdout);
        match (finished.end, parts.next()) {
            (End::Exited(0), Some(tree)) => Ok(Merged::Clean(String::from_utf8_lossy(tree).into())),
            (End::Exited(1), Some(_)) => {
                Ok(Merged::Conflicts(parts.map(|name| as_path(name).into()).collect()))
            }
            _ => Err(format!("merging needs git 2.38 or later: {}", finished.stderr_text())),
        }
    }

    /// Puts the commits after `since`, up to `tip`, on top of `onto`. `None` if one does not apply there.
    pub async fn replay(&self, since: &str, tip: &str, onto: &str) -> Result<Option<Replayed>, String> {
        let listed = self
            .text(&["rev-list", "--reverse", "--first-parent", "--parents", tip, "--not", since, onto, "--"])
            .await?;
        let mut replayed = Replayed { head: onto.into(), subjects: Vec::new() };
        let is_fast_forward = self.is_ancestor(onto, tip).await && self.is_ancestor(since, onto).await;
        for line in listed.lines() {
            let [commit, parent, ..] = line.split(' ').collect::<Vec<_>>()[..] else { return Ok(None) };
            let about =
                self.text(&["log", "-1", "--date=raw", "--format=%an%n%ae%n%ad%n%B", commit, "--"]).await?;
            let mut about = about.splitn(4, '\n');
            let [name, email, date, message] = std::array::from_fn(|_| about.next().unwrap_or_default());
            if is_fast_forward || parent == replayed.head {
                replayed.head = commit.into();
            } else {
                let Merged::Clean(tree) = self.merge(parent, &replayed.head, commit).await? else {
                    return Ok(None);
                };
                if self.id_of(&format!("{}^{{tree}}", replayed.head)).await.as_ref() == Some(&tree) {
                    continue;
                }
                let mut env = self.env.clone();
                for (field, value) in [("NAME", name), ("EMAIL", email), ("DATE", date)] {
                    env.set(format!("GIT_AUTHOR_{field}"), value);
                }
                let made = feed(
                    &self.root,
                    &env,
                    &["commit-tree", &tree, "-p", &replayed.head],
                    format!("{message}\n").into(),
                )
                .await?;
                replayed.head = String::from_utf8_lossy(&made).trim().into();
            }
            replayed.subjects.push(message.lines().next().unwrap_or_default().into());
        }
        Ok(Some(replayed))
    }

    /// Brings the files from `seen` to `tree`, and the branch to `head`. Nothing changes if a file that would be
    /// written, or the branch, is no longer as it was seen.
    pub async fn advance(&self, seen: &Picture, tree: &str, head: &str, reason: &str) -> Result<(), String> {
        let (scratch, _folder) = self.with_own_index()?;
        scratch.text(&["read-tree", &seen.tree]).await?;
        run(&self.root, &scratch.env, &["update-index", "-q", "--refresh"], Vec::new()).await?;
        scratch.text(&["read-tree", "-m", "-u", "--dry-run", &seen.tree, tree]).await?;
        if head != seen.head {
            // Checkpoints take files that come with a "commit" for the step's own edits, which these are.
            self.text(&["update-ref", "-m", &format!("commit (nibiru): {reason}"), "HEAD", head, &seen.head])
                .await?;
            let committed = git(
                &self.root,
                &self.env,
                &["diff-tree", "-r", "-z", "--no-renames", "--name-only", &seen.head, head],
            )
            .await?;
            if !committed.is_empty() {
                feed(
                    &self.root,
                    &self.env,
                    &["reset", "-q", "--pathspec-from-file=-", "--pathspec-file-nul", head],
                    committed,
                )
                .await?;
            }
        } else if self.id_of("HEAD").await.as_ref() != Some(&seen.head) {
            return Err("the branch has moved since the preview".into());
        }
        scratch.text(&["read-tree", "-m", "-u", &seen.tree, tree]).await.map(drop)
    }
}
