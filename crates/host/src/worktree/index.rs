//! A checkout's files beside their versions in a commit and in the index.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Checkout;
use super::git::{feed, git, run};
use crate::file::{Version, Versions};
use crate::listing::{as_path, fields};

/// What the index holds for one path, as git lists it. Empty for nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IndexEntry(Vec<u8>);

impl Checkout {
    /// The files that differ from `commit`, the new ones included. Without a commit, that is all of them.
    pub async fn versions_since(
        &self,
        commit: Option<&str>,
        room: &mut u64,
    ) -> Result<Vec<Versions>, String> {
        let (scratch, _folder) = self.with_own_index()?;
        let mut names = self.names(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        match commit {
            Some(commit) => {
                scratch.text(&["read-tree", commit]).await?;
                names.extend(
                    self.names(&[
                        "diff",
                        "-z",
                        "--name-only",
                        "--no-renames",
                        "--ignore-submodules",
                        commit,
                        "--",
                    ])
                    .await?,
                );
            }
            None => names.extend(self.names(&["ls-files", "-z"]).await?),
        }
        let earlier = scratch.versions_in_index(&names, room).await?.into_iter();
        let versions = earlier.map(|(path, before)| Versions {
            after: Version::read(&path, room),
            path,
            before,
            is_current: true,
        });
        Ok(versions.filter(|it| it.before != it.after || it.after == Version::Unknown).collect())
    }

    /// The files whose version in the index is not that of the last commit.
    pub async fn staged_versions(&self, room: &mut u64) -> Result<BTreeMap<PathBuf, Version>, String> {
        let names = self
            .names(&["diff", "--cached", "-z", "--name-only", "--no-renames", "--ignore-submodules"])
            .await?;
        self.versions_in_index(&names, room).await
    }

    pub async fn version_in_index(&self, path: &Path, room: &mut u64) -> Result<Version, String> {
        let versions = self.versions_in_index(&[self.name_of(path)?.into()].into(), room).await?;
        Ok(versions.into_values().next().unwrap_or(Version::Absent))
    }

    pub async fn index_entry(&self, path: &Path) -> Result<IndexEntry, String> {
        git(&self.root, &self.env, &["ls-files", "-z", "--stage", "--", self.name_of(path)?])
            .await
            .map(IndexEntry)
    }

    pub async fn restore_index_entry(&self, path: &Path, entry: &IndexEntry) -> Result<(), String> {
        match entry.0.is_empty() {
            true => self.text(&["update-index", "--force-remove", "--", self.name_of(path)?]).await.map(drop),
            false => feed(&self.root, &self.env, &["update-index", "-z", "--index-info"], entry.0.clone())
                .await
                .map(drop),
        }
    }

    /// Stages the file as it is, or else `text` in its place.
    pub async fn stage(&self, path: &Path, text: Option<Vec<u8>>) -> Result<(), String> {
        let (name, entry) = (self.name_of(path)?, self.index_entry(path).await?.0);
        if entry.is_empty()
            && self.names(&["ls-files", "-z", "--others", "--exclude-standard", "--", name]).await?.is_empty()
        {
            return Err(format!("git ignores {name}, or it is gone"));
        }
        if fields(&entry).count() > 1 {
            return Err(format!("{name} has a conflict; resolve that, and run git add"));
        }
        let Some((text, mode)) = text.zip(entry.get(..6).map(String::from_utf8_lossy)) else {
            return self.text(&["add", "--all", "--force", "--", name]).await.map(drop);
        };
        let id =
            feed(&self.root, &self.env, &["hash-object", "-w", "--stdin", &format!("--path={name}")], text)
                .await?;
        self.text(&["update-index", "--cacheinfo", &mode, String::from_utf8_lossy(&id).trim(), name])
            .await
            .map(drop)
    }

    /// The commit at which this branch left the one that it will go back to.
    pub async fn branch_base(&self) -> Option<(String, String)> {
        let branch = self.text(&["symbolic-ref", "--quiet", "--short", "HEAD"]).await.unwrap_or_default();
        // A background session's own work begins at the last of its bases.
        let own = format!("refs/nibiru/bases/{}", branch.strip_prefix("worktree-").unwrap_or("-"));
        let bases = self
            .text(&[
                "for-each-ref",
                "--merged=HEAD",
                "--sort=-version:refname",
                "--format=%(objectname)",
                &own,
            ])
            .await;
        if let Some(base) = bases.unwrap_or_default().lines().next() {
            return Some(("its start".into(), base.into()));
        }
        let mut nearest: Option<(String, String)> = None;
        for name in ["origin/HEAD", "main", "master"].into_iter().filter(|name| *name != branch) {
            let Some(base) = self.merge_base("HEAD", name).await else { continue };
            if match &nearest {
                Some((_, known)) => !self.is_ancestor(&base, known).await,
                None => true,
            } {
                nearest = Some((self.text(&["rev-parse", "--abbrev-ref", name]).await.ok()?, base));
            }
        }
        nearest
    }

    /// As a checkout would write them, so with their line ends and filters.
    async fn versions_in_index(
        &self,
        names: &BTreeSet<Vec<u8>>,
        room: &mut u64,
    ) -> Result<BTreeMap<PathBuf, Version>, String> {
        if names.is_empty() {
            return Ok(BTreeMap::new());
        }
        let folder =
            tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let held = self.names(&["ls-files", "-z"]).await?;
        let (prefix, wanted) = (
            format!("--prefix={}/", folder.path().display()),
            Vec::from_iter(held.intersection(names).cloned()),
        );
        let args = ["checkout-index", "--quiet", "--ignore-skip-worktree-bits", &prefix, "-z", "--stdin"];
        run(&self.root, &self.env, &args, wanted.join(&0)).await?;
        let version = |name: &Vec<u8>| {
            let version = match held.contains(name) {
                true => Some(Version::read(&folder.path().join(as_path(name)), room))
                    .filter(|it| *it != Version::Absent),
                false => Some(Version::Absent),
            };
            (self.root.join(as_path(name)), version.unwrap_or(Version::Unknown))
        };
        Ok(names.iter().map(version).collect())
    }

    /// A name that ends in a slash is another repository.
    async fn names(&self, args: &[&str]) -> Result<BTreeSet<Vec<u8>>, String> {
        let listing = git(&self.root, &self.env, args).await?;
        Ok(fields(&listing).filter(|name| !name.ends_with(b"/")).map(Vec::from).collect())
    }

    fn name_of<'a>(&self, path: &'a Path) -> Result<&'a str, String> {
        path.strip_prefix(&self.root)
            .ok()
            .and_then(Path::to_str)
            .ok_or_else(|| format!("{} is not in this repository", path.display()))
    }
}
