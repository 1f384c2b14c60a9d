//! A checkout's files as git objects, so that they can be compared and merged without being touched.

use std::path::{Path, PathBuf};

use super::git::{feed, git};
use crate::Env;
use crate::listing::{as_path, fields};
use crate::process::Repository;

/// The top of a checkout or a worktree.
#[derive(Debug, Clone)]
pub struct Checkout {
    pub root: PathBuf,
    pub(super) env: Env,
}

/// A checkout as it was at one moment. Each is an object's id.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Picture {
    pub head: String,
    /// With the uncommitted changes and the new files.
    pub tree: String,
    pub uncommitted: Vec<PathBuf>,
}

/// One file's part in a difference.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tally {
    /// From the top of the checkout.
    pub path: PathBuf,
    pub added: usize,
    pub removed: usize,
}

impl Checkout {
    pub fn new(root: &Path, env: &Env) -> Self {
        let mut env = env.clone();
        env.set("GIT_LITERAL_PATHSPECS", "1");
        Self { root: root.into(), env }
    }

    /// Changes to the files that pass `is_left_out` are not taken. Neither the index nor a file is touched.
    pub async fn picture(&self, is_left_out: &(dyn Fn(&Path) -> bool + Sync)) -> Result<Picture, String> {
        let head = self.id_of("HEAD").await.ok_or("the repository has no commit yet")?;
        let status = git(
            &self.root,
            &self.env,
            &["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"],
        )
        .await?;
        // An entry that ends in a slash is another repository.
        let names = fields(&status).filter_map(|entry| entry.get(3..)).filter(|name| !name.ends_with(b"/"));
        let is_a_link_out = |path: &Path| path.read_link().is_ok_and(|to| to.is_absolute() && to.is_dir());
        let is_taken = |path: PathBuf| !is_left_out(&path) && !is_a_link_out(&path);
        let names: Vec<_> = names.filter(|name| is_taken(self.root.join(as_path(name)))).collect();
        let tree = if names.is_empty() {
            self.text(&["rev-parse", &format!("{head}^{{tree}}")]).await?
        } else {
            let (scratch, _folder) = self.with_own_index()?;
            scratch.text(&["read-tree", &head]).await?;
            let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            feed(&self.root, &scratch.env, &update, names.join(&0)).await?;
            scratch.text(&["write-tree"]).await?
        };
        Ok(Picture { head, tree, uncommitted: names.into_iter().map(|name| as_path(name).into()).collect() })
    }

    /// A commit that holds the picture: its head, or one on top of that. It is kept under `reference`.
    pub async fn keep(&self, picture: &Picture, reference: &str) -> Result<String, String> {
        let commit = match picture.uncommitted.is_empty() {
            true => picture.head.clone(),
            false => {
                self.commit(
                    &picture.tree,
                    Some(&picture.head),
                    "Uncommitted work that the session started from",
                )
                .await?
            }
        };
        self.set_reference(reference, &commit).await?;
        Ok(commit)
    }

    pub async fn set_reference(&self, reference: &str, commit: &str) -> Result<(), String> {
        self.text(&["update-ref", reference, commit]).await.map(drop)
    }

    pub async fn delete_reference(&self, reference: &str) -> Result<(), String> {
        self.text(&["update-ref", "-d", reference]).await.map(drop)
    }

    /// Each of `from` and `to` is a tree or a commit.
    pub async fn tallies(&self, from: &str, to: &str) -> Result<Vec<Tally>, String> {
        let listing =
            git(&self.root, &self.env, &["diff-tree", "-r", "-z", "--no-renames", "--numstat", from, to])
                .await?;
        let tally = |entry: &[u8]| {
            let mut parts = entry.splitn(3, |byte| *byte == b'\t');
            // A binary file has dashes.
            let mut number =
                || str::from_utf8(parts.next()?).ok().map(|text| text.parse().unwrap_or_default());
            let (added, removed) = (number()?, number()?);
            Some(Tally { path: as_path(parts.next()?).into(), added, removed })
        };
        Ok(fields(&listing).filter_map(tally).collect())
    }

    /// What a file holds in a tree, or `None` if it is not there.
    pub async fn content(&self, tree: &str, path: &Path) -> Option<Vec<u8>> {
        git(&self.root, &self.env, &["cat-file", "blob", &format!("{tree}:{}", path.to_str()?)]).await.ok()
    }

    pub async fn id_of(&self, name: &str) -> Option<String> {
        self.text(&["rev-parse", "--verify", "--quiet", name]).await.ok()
    }

    pub async fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.text(&["merge-base", one, other]).await.ok()
    }

    pub async fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        self.text(&["merge-base", "--is-ancestor", earlier, later]).await.is_ok()
    }

    /// Whether a merge or a rebase is unfinished, or a conflict unresolved.
    pub async fn is_midway(&self) -> bool {
        let signs = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
        Repository::at(&self.root).is_some_and(|it| signs.iter().any(|sign| it.git_dir.join(sign).exists()))
            || self.text(&["ls-files", "--unmerged"]).await.is_ok_and(|listing| !listing.is_empty())
    }

    /// A commit of nibiru's own, which needs no identity of the user's.
    pub async fn commit(&self, tree: &str, parent: Option<&str>, message: &str) -> Result<String, String> {
        let mut own = self.clone();
        for role in ["AUTHOR", "COMMITTER"] {
            own.env.set(format!("GIT_{role}_NAME"), "nibiru");
            own.env.set(format!("GIT_{role}_EMAIL"), "nibiru@localhost");
        }
        let tree = format!("{tree}^{{tree}}");
        let mut args = vec!["commit-tree", &tree, "-m", message];
        args.extend(parent.into_iter().flat_map(|parent| ["-p", parent]));
        own.text(&args).await
    }

    /// The same checkout with an empty index, which lasts as long as the folder does.
    pub(super) fn with_own_index(&self) -> Result<(Self, tempfile::TempDir), String> {
        let folder =
            tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let mut scratch = self.clone();
        scratch.env.set(super::git::OWN_INDEX, folder.path().join("index"));
        Ok((scratch, folder))
    }

    pub(super) async fn text(&self, args: &[&str]) -> Result<String, String> {
        Ok(String::from_utf8_lossy(&git(&self.root, &self.env, args).await?).trim_end().into())
    }
}
