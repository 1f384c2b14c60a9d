//! Takes back commits, switches, stashes and staging. It touches no file of the work tree: the rewind does that.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};

use super::Git;
use super::change::{GitChange, Pair, short_id, short_name};
use super::state::{Index, Refs, RepositoryState};
use crate::Env;
use crate::process::Repository;
use crate::snapshot::{Snapshots, Step};

/// What a rewind leaves behind stays reachable from here.
const UNDONE: &str = "refs/nibiru/undone";
const REASON: &str = "nibiru: rewind";
const MAX_NAMED_COMMITS: usize = 3;

/// What some steps have done to one repository, and whether it can be taken back.
#[derive(Debug, Clone)]
pub struct GitPlan {
    pub root: PathBuf,
    /// What was done, in a few words each.
    pub done: Vec<String>,
    /// From the repository as it is to the repository as it would be, or why it must stay as it is.
    pub way_back: Result<GitChange, String>,
}

impl Snapshots {
    /// One plan for each repository in which something of `steps` still stands.
    pub fn plan_git(&self, steps: &[Step]) -> Vec<GitPlan> {
        let mut by_root = BTreeMap::<_, Vec<_>>::new();
        for change in steps.iter().flat_map(|step| &step.git) {
            by_root.entry(&change.root).or_default().push(change);
        }
        by_root.into_iter().filter_map(|(root, changes)| plan(root, &changes, &self.config.env)).collect()
    }
}

fn plan(root: &Path, changes: &[&GitChange], env: &Env) -> Option<GitPlan> {
    let git = Git::new(root, env);
    let blocked = |why: String| {
        let done = changes.iter().flat_map(|change| change.describe()).collect();
        Some(GitPlan { root: root.to_owned(), done, way_back: Err(why) })
    };
    let (repository, now, index) = match read(root, env) {
        Ok(read) => read,
        Err(error) => return blocked(error.to_string()),
    };
    let (mut then, mut old_index) = (now.clone(), index.clone());
    for change in changes.iter().rev() {
        if let Err(why) = change.subtract_from(&mut then, &mut old_index) {
            return blocked(why);
        }
    }
    let done = GitChange::between(
        root,
        Pair { before: &then, after: &now },
        Pair { before: &old_index, after: &index },
    );
    if done.is_empty() {
        return None;
    }
    let way_back = GitChange::between(
        root,
        Pair { before: &now, after: &then },
        Pair { before: &index, after: &old_index },
    );
    let made: Vec<_> = changes.iter().flat_map(|change| &change.made).map(String::as_str).collect();
    let obstacle = match changes.iter().any(|change| change.is_shared) {
        true => Some("somebody else used git at the same time".to_owned()),
        false => git.obstacle(&repository, &way_back, &made).unwrap_or_else(|error| Some(error.to_string())),
    };
    Some(GitPlan {
        root: root.to_owned(),
        done: git.describe(&done, &made),
        way_back: obstacle.map_or(Ok(way_back), Err),
    })
}

fn read(root: &Path, env: &Env) -> io::Result<(Repository, Refs, Index)> {
    let repository = Repository::at(root).ok_or_else(|| io::Error::other("the repository is gone"))?;
    let state = RepositoryState::read(&repository, None, env)?;
    Ok((repository, Refs::clone(&state.refs), state.list_index(env)?))
}

impl GitChange {
    /// Works out the state before this change from a later one. What is already as it was is no obstacle.
    fn subtract_from(&self, refs: &mut Refs, index: &mut Index) -> Result<(), String> {
        let Pair { before, after } = &self.head;
        let moves_work_tree =
            !self.head.is_unchanged() || !self.index.is_empty() || !self.stashes.is_unchanged();
        if moves_work_tree && !refs.head.is_same_place_as(after) && !refs.head.is_same_place_as(before) {
            return Err("another branch has been checked out since".into());
        }
        if moves_work_tree && refs.head.commit != after.commit && refs.head.commit != before.commit {
            return Err("there have been other commits since".into());
        }
        // From the earlier branch, the step's own branch can go, but the files there are not the step's.
        if !before.is_same_place_as(after)
            && refs.head.is_same_place_as(before)
            && before.commit != after.commit
            && self.refs.iter().any(|it| refs.named.get(&it.name) != it.before.as_ref())
        {
            return Err("another branch has been checked out since".into());
        }
        for change in &self.refs {
            let now = refs.named.remove(&change.name);
            if now != change.after && now != change.before {
                return Err(format!("{} has moved on since", short_name(&change.name)));
            }
            refs.named.extend(change.before.clone().map(|id| (change.name.clone(), id)));
        }
        for change in &self.index {
            let now = index.remove(&change.path).unwrap_or_default();
            if now != change.after && now != change.before {
                return Err(format!("{} has been staged again since", change.path.display()));
            }
            if !change.before.is_empty() {
                index.insert(change.path.clone(), change.before.clone());
            }
        }
        if moves_work_tree {
            refs.head = before.clone();
        }
        if let Some(branch) =
            refs.head.branch.as_ref().filter(|name| refs.named.get(*name) != refs.head.commit.as_ref())
        {
            return Err(format!("{} has moved on since", short_name(branch)));
        }
        let is_listed = |commit: &str| {
            self.stashes.before.iter().chain(&self.stashes.after).any(|it| it.commit == commit)
        };
        refs.stashes.retain(|stash| !is_listed(&stash.commit));
        refs.stashes.splice(..0, self.stashes.before.iter().cloned());
        Ok(())
    }

    /// Makes the repository as `after` has it. What is so already is left alone, so this can be run again.
    /// `name` is for the refs that keep the old state.
    pub(in crate::snapshot) fn carry_out(&self, name: &str, env: &Env) -> io::Result<()> {
        let git = Git::new(&self.root, env);
        let (_, now, _) = read(&self.root, env)?;
        let Pair { before, after } = &self.head;
        if now.head != *before && !now.head.is_same_place_as(after) && !now.head.is_same_place_as(before) {
            return Err(io::Error::other("another branch has been checked out since the preview"));
        }
        git.keep_reachable(self, name)?;

        let mut updates = String::new();
        for change in self.refs.iter().filter(|it| now.named.get(&it.name) != it.after.as_ref()) {
            let _ = match (&change.before, &change.after) {
                (Some(old), Some(new)) => writeln!(updates, "update {} {new} {old}", change.name),
                (None, Some(new)) => writeln!(updates, "create {} {new}", change.name),
                (old, None) => {
                    writeln!(updates, "delete {} {}", change.name, old.as_deref().unwrap_or_default())
                }
            };
        }
        // Git checks each old value, so a branch that has moved since the preview stops it here.
        git.feed(&["update-ref", "-m", REASON, "--no-deref", "--stdin"], updates.into_bytes())?;
        match (&after.branch, &after.commit) {
            _ if now.head.is_same_place_as(after) => {}
            (Some(branch), _) => drop(git.run(&["symbolic-ref", "-m", REASON, "HEAD", branch])?),
            (None, commit) => drop(git.run(&[
                "update-ref",
                "-m",
                REASON,
                "--no-deref",
                "HEAD",
                commit.as_deref().unwrap_or_default(),
            ])?),
        }
        git.write_index(self)?;

        let is_dropped = |commit: &str| self.stashes.before.iter().any(|stash| stash.commit == commit);
        for (position, _) in
            now.stashes.iter().enumerate().rev().filter(|(_, stash)| is_dropped(&stash.commit))
        {
            git.run(&["stash", "drop", "--quiet", &format!("stash@{{{position}}}")])?;
        }
        for stash in self
            .stashes
            .after
            .iter()
            .rev()
            .filter(|stash| !now.stashes.iter().any(|it| it.commit == stash.commit))
        {
            git.run(&["stash", "store", "--message", &stash.message, &stash.commit])?;
        }
        Ok(())
    }

    /// Once the files are back, so that git does not take them all for changed.
    pub(in crate::snapshot) fn refresh_index(&self, env: &Env) {
        // It fails if any file really differs, and the next `git status` does the same anyway.
        let _ = Git::new(&self.root, env).run(&["update-index", "-q", "--refresh"]);
    }
}

impl Git {
    fn obstacle(
        &self,
        repository: &Repository,
        way_back: &GitChange,
        made: &[&str],
    ) -> io::Result<Option<String>> {
        let Pair { before: now, after: then } = &way_back.head;
        if now.is_midway || then.is_midway {
            return Ok(Some(
                "git cannot be taken out of the middle of a merge or rebase, or back into it".into(),
            ));
        }
        if !way_back.index.is_empty() && repository.git_dir.join("info/sparse-checkout").exists() {
            return Ok(Some("the checkout is sparse".into()));
        }
        let wanted = way_back.refs.iter().filter_map(|it| it.after.as_deref()).chain(then.commit.as_deref());
        let stages =
            way_back.index.iter().flat_map(|it| &it.after).filter(|stage| !stage.starts_with("160000"));
        let wanted = wanted.chain(stages.filter_map(|stage| stage.split(' ').nth(1)));
        let wanted: String = wanted
            .chain(way_back.stashes.after.iter().map(|it| &*it.commit))
            .flat_map(|id| [id, "\n"])
            .collect();
        if String::from_utf8_lossy(&self.feed(&["cat-file", "--batch-check"], wanted.into_bytes())?)
            .contains(" missing")
        {
            return Ok(Some("git no longer has the earlier state".into()));
        }

        let changed: BTreeSet<_> = way_back.refs.iter().map(|it| &*it.name).collect();
        let worktrees = self.text(&["worktree", "list", "--porcelain"])?;
        let elsewhere = worktrees
            .lines()
            .filter_map(|line| line.strip_prefix("branch "))
            .filter(|it| Some(*it) != now.branch.as_deref());
        if let Some(branch) =
            elsewhere.into_iter().find(|it| changed.contains(it) || Some(*it) == then.branch.as_deref())
        {
            return Ok(Some(format!("{} is checked out in another worktree", short_name(branch))));
        }
        if made.is_empty() || changed.is_empty() && now.commit == then.commit {
            return Ok(None);
        }
        let existing =
            self.text(&[&["rev-list", "--no-walk", "--ignore-missing"], made, &["--"]].concat())?;
        let contains: Vec<_> = existing.lines().map(|id| format!("--contains={id}")).collect();
        let mut args = vec!["for-each-ref", "--format=%(refname)", "refs/remotes", "refs/heads", "refs/tags"];
        args.extend(contains.iter().map(String::as_str));
        let holders = if contains.is_empty() { String::new() } else { self.text(&args)? };
        let mut holders: Vec<_> = holders.lines().filter(|name| !changed.contains(name)).collect();
        holders.sort_by_key(|name| !name.starts_with("refs/remotes/"));
        Ok(holders.first().map(|name| match name.starts_with("refs/remotes/") {
            true => format!("it has been pushed to {}", short_name(name)),
            false => format!("{} is built on it", short_name(name)),
        }))
    }

    /// With the subjects of the commits that were made.
    fn describe(&self, done: &GitChange, made: &[&str]) -> Vec<String> {
        let mut args = vec!["log", "--format=%H %s", "--max-count=1000"];
        args.extend(
            done.refs.iter().filter_map(|it| it.after.as_deref()).chain(done.head.after.commit.as_deref()),
        );
        args.push("--not");
        args.extend(
            done.refs.iter().filter_map(|it| it.before.as_deref()).chain(done.head.before.commit.as_deref()),
        );
        args.push("--");
        let gained = if made.is_empty() { String::new() } else { self.text(&args).unwrap_or_default() };
        let own = gained.lines().filter_map(|line| line.split_once(' ')).filter(|(id, _)| made.contains(id));
        let mut parts: Vec<_> =
            own.map(|(id, subject)| format!("the commit {} \"{subject}\"", short_id(id))).collect();
        let mut rest = done.clone();
        // The commits say it better than the move of their branch.
        if !parts.is_empty() && parts.len() == gained.lines().count() {
            rest.refs.retain(|it| it.before.is_none() || Some(&it.name) != done.head.after.branch.as_ref());
        }
        if parts.len() > MAX_NAMED_COMMITS + 1 {
            let more = parts.drain(MAX_NAMED_COMMITS..).count();
            parts.push(format!("{more} more commits"));
        }
        parts.extend(rest.describe());
        parts
    }

    fn keep_reachable(&self, change: &GitChange, name: &str) -> io::Result<()> {
        let moved_head = change.head.before.commit.iter().filter(|_| !change.head.is_unchanged());
        let mut ids: BTreeSet<_> =
            change.refs.iter().flat_map(|it| &it.before).chain(moved_head).cloned().collect();
        ids.extend(change.stashes.before.iter().map(|stash| stash.commit.clone()));
        if !change.index.is_empty() {
            // It also fails here, before anything has changed, if another git holds the index.
            ids.insert(self.text(&["write-tree"]).or_else(|error| self.unless_unmerged(error))?);
        }
        let ids = ids.iter().filter(|id| !id.is_empty());
        let updates: String =
            ids.map(|id| format!("update {UNDONE}/{name}/{} {id}\n", short_id(id))).collect();
        self.feed(&["update-ref", "--stdin"], updates.into_bytes()).map(drop)
    }

    /// An index with conflicts makes no tree. Its versions are those of commits and stashes.
    fn unless_unmerged(&self, error: io::Error) -> io::Result<String> {
        if self.run(&["ls-files", "--unmerged"])?.is_empty() { Err(error) } else { Ok(String::new()) }
    }

    fn write_index(&self, change: &GitChange) -> io::Result<()> {
        let mut lines = Vec::new();
        let mut add = |entry: &str, path: &Path| {
            lines.extend([entry.as_bytes(), b"\t", path.as_os_str().as_encoded_bytes(), b"\0"].concat())
        };
        // Mode 0 removes all stages. All removals come first, as a file may take a folder's place.
        for entry in &change.index {
            if let Some(id) = entry.before.first().and_then(|stage| stage.split(' ').nth(1)) {
                add(&format!("0 {}", "0".repeat(id.len())), &entry.path);
            }
        }
        for entry in &change.index {
            entry.after.iter().for_each(|stage| add(stage, &entry.path));
        }
        if lines.is_empty() {
            return Ok(());
        }
        self.feed(&["update-index", "-z", "--index-info"], lines).map(drop)
    }
}
