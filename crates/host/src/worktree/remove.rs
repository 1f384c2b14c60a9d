//! Removes a worktree that nobody uses.

use super::git::{git, has_ref};
use super::lock::{self, Lock};
use super::{Worktree, remove_folder_if_empty, work};
use crate::Env;

/// A worktree that nobody uses, and that nobody can enter while this is held.
pub struct Unused<'a> {
    worktree: &'a Worktree,
    _users: Lock,
    _turn: Option<Lock>,
}

impl Worktree {
    /// `None` while a session uses it. Drop your own lease first.
    pub async fn unused(&self) -> Result<Option<Unused<'_>>, String> {
        let turn = lock::take_turn(&self.checkout).await;
        let users = lock::lock_out_users(&self.path).map_err(|error| error.to_string())?;
        Ok(users.map(|users| Unused { worktree: self, _users: users, _turn: turn }))
    }
}

impl Unused<'_> {
    /// Removes one of nibiru's own, whatever it holds. Its branch goes too, unless it has commits of its own:
    /// then its name is returned.
    pub async fn remove(self, env: &Env) -> Result<Option<String>, String> {
        let Worktree { path, checkout, .. } = self.worktree;
        git(checkout, env, &["worktree", "remove", "--force", &path.to_string_lossy()]).await?;
        remove_folder_if_empty(checkout);
        let branch = self.worktree.own_branch();
        if !has_ref(checkout, env, &format!("refs/heads/{branch}")).await {
            return Ok(None);
        }
        let is_merged = work::is_unmerged(checkout, env, &branch).await == Ok(false);
        let is_deleted = is_merged && git(checkout, env, &["branch", "-D", &branch]).await.is_ok();
        Ok((!is_deleted).then_some(branch))
    }
}
