//! Git worktrees: making them, sharing them between processes, and removing them without loss.
//!
//! Whoever works in one holds a [`Lease`]. It can be removed only through [`Unused`], which exists only while
//! nobody does. [`Worktree::work`] tells what would be lost.

mod checkout;
mod create;
mod git;
mod include;
mod index;
mod lock;
mod merge;
mod ports;
mod remove;
mod work;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::checkout::{Checkout, Picture, Tally};
pub use self::create::{Opened, Options, check_name, open};
pub use self::index::IndexEntry;
pub use self::lock::Lease;
pub use self::merge::{Merged, Replayed};
pub use self::remove::Unused;
pub use self::work::{Work, note_written};
use crate::process::Repository;
use crate::{Env, file};

/// Where nibiru's own worktrees are, in the main checkout.
const FOLDER: &str = ".nibiru/worktrees";
/// Stands for a name's slashes in its folder and its branch, so that `a` and `a/b` can both exist.
const SLASH: &str = "+";

/// A worktree, which may be gone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Worktree {
    /// Its top folder, without symlinks.
    pub path: PathBuf,
    pub name: String,
    /// The main checkout.
    pub checkout: PathBuf,
    pub maker: Maker,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Maker {
    Nibiru,
    /// A WorktreeCreate hook. The folder need not be git's.
    Hook,
    /// nibiru never removes these.
    User,
}

impl Worktree {
    /// The innermost worktree that holds `folder`. One of nibiru's is known by its path, even when it is gone.
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(|path| Self::nibirus_at(path).or_else(|| Self::users_at(path)))
    }

    /// The worktrees that git lists for the repository around `folder`.
    pub fn all_of(folder: &Path) -> Vec<Self> {
        let Some(repository) = Repository::around(folder) else { return Vec::new() };
        repository.linked_worktrees().iter().filter_map(|path| Self::around(path)).collect()
    }

    /// A folder that has lost its `.git` does not count: git would take it for part of the main checkout.
    pub fn exists(&self) -> bool {
        match self.maker {
            Maker::Hook => self.path.is_dir(),
            Maker::Nibiru | Maker::User => Repository::at(&self.path).is_some(),
        }
    }

    /// The branch that it has checked out.
    pub fn branch(&self) -> Option<String> {
        Repository::at(&self.path)?.branch()
    }

    /// All that exists only here. Hold [`Unused`] if the answer must stay true.
    pub async fn work(&self, env: &Env) -> Result<Vec<Work>, String> {
        work::find(self, env).await
    }

    /// Where nibiru makes the one of this name.
    pub fn named(checkout: &Path, name: &str) -> Self {
        Self {
            path: checkout.join(FOLDER).join(name.replace('/', SLASH)),
            name: name.replace(SLASH, "/"),
            checkout: checkout.to_owned(),
            maker: Maker::Nibiru,
        }
    }

    /// The branch that nibiru made for it.
    pub fn own_branch(&self) -> String {
        format!("worktree-{}", self.name.replace('/', SLASH))
    }

    fn nibirus_at(path: &Path) -> Option<Self> {
        let folder = path.parent().filter(|folder| folder.ends_with(FOLDER))?;
        Some(Self::named(folder.parent()?.parent()?, path.file_name()?.to_str()?))
    }

    fn users_at(path: &Path) -> Option<Self> {
        let repository = Repository::at(path).filter(Repository::is_linked)?;
        let common = &repository.common_dir;
        Some(Self {
            path: path.to_owned(),
            name: path.file_name()?.to_string_lossy().into_owned(),
            checkout: common.parent().filter(|_| common.ends_with(".git")).unwrap_or(common).to_owned(),
            maker: Maker::User,
        })
    }
}

/// Leaves nothing in the project once the last worktree has gone. `remove_dir` refuses a folder with entries.
fn remove_folder_if_empty(checkout: &Path) {
    let folder = checkout.join(FOLDER);
    if std::fs::read_dir(&folder).is_ok_and(|entries| entries.count() == 1)
        && std::fs::remove_file(folder.join(".gitignore")).is_ok()
    {
        let _ = folder.ancestors().take(2).try_for_each(std::fs::remove_dir);
    }
}

/// Creates the folders above `path`, unless a symlink in the checkout would lead them out of `worktree`.
fn make_room_for(path: &Path, worktree: &Path) -> std::io::Result<bool> {
    let is_free =
        path.symlink_metadata().is_err() && file::real_path(path)?.starts_with(file::real_path(worktree)?);
    if is_free && let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    Ok(is_free)
}
