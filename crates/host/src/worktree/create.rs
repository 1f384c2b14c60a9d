//! Makes a worktree, or enters the one of that name.

use std::path::Path;

use super::git::{git, has_ref};
use super::{FOLDER, Lease, SLASH, Worktree, include, lock, make_room_for, remove_folder_if_empty};
use crate::platform::Canonical;
use crate::process::Repository;
use crate::{Env, file};

const MAX_NAME_BYTES: usize = 64;

/// How a new worktree is made.
pub struct Options<'a> {
    /// The main checkout, which it goes into.
    pub checkout: &'a Path,
    /// The top of the checkout or worktree whose `HEAD` and `.worktreeinclude` count.
    pub source: &'a Path,
    /// Start from `origin/HEAD` if there is one, and not from `HEAD`.
    pub from_origin: bool,
    /// The only folders to check out, unless there are none.
    pub sparse_paths: &'a [String],
    /// Folders to link from the main checkout.
    pub linked_folders: &'a [String],
    pub env: &'a Env,
}

pub struct Opened {
    pub worktree: Worktree,
    pub lease: Lease,
    pub is_new: bool,
}

/// A name must also do for a folder and for a branch.
pub fn check_name(name: &str) -> Result<(), String> {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_alphanumeric() || c == '_')
            && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    let suits_git = !name.contains("..") && !name.ends_with('.') && !name.ends_with(".lock");
    if name.len() <= MAX_NAME_BYTES && suits_git && name.replace(SLASH, "/").split('/').all(is_part) {
        return Ok(());
    }
    Err(format!(
        "`{name}` cannot name a worktree; use up to {MAX_NAME_BYTES} letters, digits, -, _ and /, as in feature/login"
    ))
}

pub async fn open(name: &str, options: &Options<'_>) -> Result<Opened, String> {
    check_name(name)?;
    let worktree = Worktree::named(options.checkout, name);
    let _turn = lock::take_turn(options.checkout).await;
    let is_new = !worktree.path.join(".git").exists();
    if is_new {
        add(&worktree, options).await.inspect_err(|_| remove_folder_if_empty(options.checkout))?;
    }
    // After the project is moved or copied, its worktrees still lead to the old repository.
    let repository_of = |root: &Path| Repository::at(root)?.common_dir.canonical().ok();
    if repository_of(&worktree.path) != repository_of(options.checkout) {
        let path = worktree.path.display();
        return Err(format!(
            "{path} is not linked to this repository; run `git worktree repair {path}`, or choose another name"
        ));
    }
    Ok(Opened { lease: Lease::of(&worktree).await, worktree, is_new })
}

/// Leaves no half-made worktree behind, which the next session would take for a whole one.
async fn add(worktree: &Worktree, options: &Options<'_>) -> Result<(), String> {
    let Options { checkout, source, env, .. } = *options;
    let ignore = checkout.join(FOLDER).join(".gitignore");
    file::write(&ignore, b"*\n").map_err(|error| format!("cannot write {}: {error}", ignore.display()))?;
    let path = worktree.path.to_string_lossy();
    if !worktree.path.exists() {
        // Git still lists one whose folder was deleted by hand, and would refuse the path.
        let _ = git(checkout, env, &["worktree", "remove", &path]).await;
    }

    let branch = worktree.own_branch();
    let is_new_branch = !has_ref(source, env, &format!("refs/heads/{branch}")).await;
    if is_new_branch {
        let from_origin = options.from_origin && has_ref(source, env, "origin/HEAD").await;
        if !from_origin && !has_ref(source, env, "HEAD").await {
            return Err("a worktree needs a commit to start from; commit first".into());
        }
        let base = if from_origin { "origin/HEAD" } else { "HEAD" };
        git(source, env, &["branch", "--no-track", &branch, base]).await?;
    }
    let mut made = git(source, env, &["worktree", "add", &path, &branch]).await.map(drop);
    if made.is_ok() {
        made = set_up(&worktree.path, options).await;
        if made.is_err() {
            let _ = git(checkout, env, &["worktree", "remove", "--force", &path]).await;
        }
    }
    if made.is_err() && is_new_branch {
        let _ = git(checkout, env, &["branch", "-D", &branch]).await;
    }
    made
}

async fn set_up(path: &Path, options: &Options<'_>) -> Result<(), String> {
    if !options.sparse_paths.is_empty() {
        let mut args = vec!["sparse-checkout", "set", "--"];
        args.extend(options.sparse_paths.iter().map(String::as_str));
        git(path, options.env, &args).await?;
    }
    for name in options.linked_folders {
        let name = name.trim_end_matches('/');
        let original = options.checkout.join(name);
        let link = path.join(name);
        let failed = |error| format!("cannot link {name}: {error}");
        if original.is_dir() && make_room_for(&link, path).map_err(failed)? {
            crate::platform::symlink(&original, &link).map_err(failed)?;
        }
    }
    super::ports::assign(path).map_err(|error| format!("cannot note its ports: {error}"))?;
    include::copy(options.source, path, options.env).await
}
