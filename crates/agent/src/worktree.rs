//! Git worktrees, for `-w` and for subagents. One that holds any work is never removed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use nibiru_config::{BaseRef, Config, HookEvent, Places};
use nibiru_host::process::{self, Spec};
use nibiru_host::{file, snapshot};
use nibiru_policy::{Behavior, Permission, Rule};
use serde_json::{Value, json};

use crate::hooks::run_worktree_hook;

/// A checkout of a large repository takes a while.
const GIT_TIMEOUT: Duration = Duration::from_secs(1800);
const MAX_NAME_BYTES: usize = 64;

pub(crate) struct Worktree {
    pub path: PathBuf,
    /// `None` when a WorktreeCreate hook made it.
    branch: Option<String>,
    session: Value,
}

impl Worktree {
    /// Takes the worktree of this name, or makes it from `base`, which by default the settings choose.
    /// `session` holds the fields that every hook gets, as far as they are known.
    pub(crate) async fn open(
        config: &Config,
        name: &str,
        base: Option<&str>,
        session: Value,
    ) -> Result<Self, String> {
        let is_plain =
            name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) && !name.starts_with(['.', '-']);
        if !is_plain || name.len() > MAX_NAME_BYTES {
            return Err(format!(
                "`{name}` cannot name a worktree; use up to {MAX_NAME_BYTES} letters, digits, - and _"
            ));
        }
        let start = &config.places.start;
        let hook = run_worktree_hook(config, HookEvent::WorktreeCreate, &session, json!({"name": name}));
        if let Some(named) = hook.await? {
            let path = Some(start.join(&named)).filter(|path| !named.is_empty() && path.is_dir());
            let path = path.ok_or("the WorktreeCreate hook did not print a folder")?;
            return Ok(Self { path, branch: None, session });
        }
        let checkout = config
            .places
            .main_checkout
            .as_ref()
            .ok_or("a worktree needs a git repository; run `git init` and commit first")?;
        let folder = checkout.join(".nibiru/worktrees");
        let (path, branch) = (folder.join(name), format!("worktree-{name}"));
        if !path.join(".git").exists() {
            let ignore = folder.join(".gitignore");
            file::write(&ignore, b"*\n")
                .map_err(|error| format!("cannot write {}: {error}", ignore.display()))?;
            let added = add(config, &path, &branch, base).await;
            added.inspect_err(|_| remove_if_unused(&folder))?;
        }
        Ok(Self { path, branch: Some(branch), session })
    }

    /// Removes it if nothing would be lost, or else says where the work is.
    pub(crate) async fn close(self, config: &Config) -> Option<String> {
        let path = self.path.to_string_lossy();
        let kept = match &self.branch {
            Some(branch) => format!("The worktree {path} has changes, so it stays, on the branch {branch}."),
            None => format!("The worktree {path} stays."),
        };
        if self.holds_work(config).await.unwrap_or(true) {
            return Some(kept);
        }
        let Some(branch) = &self.branch else {
            let removed = run_worktree_hook(
                config,
                HookEvent::WorktreeRemove,
                &self.session,
                json!({"worktree_path": path}),
            )
            .await;
            return removed.map_or_else(Some, |ran| ran.is_none().then_some(kept));
        };
        let checkout = config.places.main_checkout.as_ref()?;
        let removed = async {
            git(config, checkout, &["worktree", "remove", "--force", &path]).await?;
            git(config, checkout, &["branch", "-D", branch]).await
        };
        let problem = removed.await.err();
        self.path.parent().into_iter().for_each(remove_if_unused);
        problem
            .map(|problem| format!("The worktree {path} has no changes, but could not be removed: {problem}"))
    }

    /// Changed or new files, ignored ones outside build folders, or a commit that no other branch has.
    async fn holds_work(&self, config: &Config) -> Result<bool, String> {
        let status = ["status", "--porcelain", "-z", "--ignored", "--untracked-files=normal"];
        let status = git(config, &self.path, &status).await?;
        let linked = &config.settings.worktree.symlink_directories;
        let is_disposable = |line: &str| {
            let ignored_folder = line.strip_prefix("!! ").filter(|path| path.ends_with('/'));
            ignored_folder.is_some_and(|folder| snapshot::is_generated(&self.path.join(folder), true))
                || linked.iter().any(|name| line.get(3..) == Some(name))
        };
        let branch = self.branch.as_deref().unwrap_or("HEAD");
        let exclude = format!("--exclude={branch}");
        let own = ["rev-list", "-1", "HEAD", branch, "--not", &exclude, "--branches", "--remotes", "--"];
        Ok(!status.split_terminator('\0').all(is_disposable)
            || !git(config, &self.path, &own).await?.is_empty())
    }
}

/// The deny and ask rules about paths, each pinned to the place that it names now and to that place's copy in
/// the worktree.
pub(crate) fn guards_in_worktree(rules: &[Permission], places: &Places, worktree: &Path) -> Vec<Permission> {
    let mut guards = Vec::new();
    for held in rules.iter().filter(|held| held.behavior != Behavior::Allow) {
        let ("Read" | "Edit" | "Write", Some(pattern)) = (held.rule.tool(), held.rule.specifier()) else {
            continue;
        };
        let anchors =
            [("//", Path::new("/")), ("~/", &places.home), ("/", &held.anchor), ("./", &places.start)];
        let anchored = anchors
            .into_iter()
            .find_map(|(prefix, base)| Some((base, pattern.strip_prefix(prefix)?.to_owned())));
        let floats = !pattern.trim_end_matches("/**").trim_end_matches('/').contains('/');
        let (base, rest) = anchored
            .unwrap_or_else(|| (&places.start, format!("{}{pattern}", if floats { "**/" } else { "" })));
        let whole = base.join(&rest);
        let copy = places.repo_root.as_ref().and_then(|root| whole.strip_prefix(root).ok());
        let pins = [(base, rest)]
            .into_iter()
            .chain(copy.map(|copy| (worktree, copy.to_string_lossy().into_owned())));
        guards.extend(pins.filter_map(|(anchor, rest)| {
            let rule = Rule::parse(&format!("{}(/{rest})", held.rule.tool())).ok()?;
            Some(Permission { rule, anchor: anchor.to_owned(), ..held.clone() })
        }));
    }
    guards
}

async fn add(config: &Config, path: &Path, branch: &str, base: Option<&str>) -> Result<(), String> {
    let (start, settings, target) = (&config.places.start, &config.settings.worktree, path.to_string_lossy());
    let exists =
        async |name: &str| git(config, start, &["rev-parse", "--verify", "--quiet", name]).await.is_ok();
    let base = match base {
        Some(base) => base,
        None if settings.base_ref == BaseRef::Fresh && exists("origin/HEAD").await => "origin/HEAD",
        None => "HEAD",
    };
    if exists(&format!("refs/heads/{branch}")).await {
        git(config, start, &["worktree", "add", &target, branch]).await?;
    } else {
        git(config, start, &["worktree", "add", "--no-track", "-b", branch, &target, base]).await?;
    }
    if !settings.sparse_paths.is_empty() {
        let paths = settings.sparse_paths.iter().map(String::as_str);
        git(config, path, &["sparse-checkout", "set", "--"].into_iter().chain(paths).collect::<Vec<_>>())
            .await?;
    }
    for name in &settings.symlink_directories {
        let original = config.places.project().join(name);
        if original.is_dir() && !path.join(name).exists() {
            std::os::unix::fs::symlink(&original, path.join(name))
                .map_err(|error| format!("cannot link {name}: {error}"))?;
        }
    }
    Ok(())
}

/// Leaves nothing in the project once the last worktree has gone. `remove_dir` refuses a folder in use.
fn remove_if_unused(folder: &Path) {
    if std::fs::read_dir(folder).is_ok_and(|entries| entries.count() == 1)
        && std::fs::remove_file(folder.join(".gitignore")).is_ok()
    {
        let _ = folder.ancestors().take(2).try_for_each(std::fs::remove_dir);
    }
}

async fn git(config: &Config, cwd: &Path, args: &[&str]) -> Result<String, String> {
    let run = async {
        process::run(Spec { timeout: GIT_TIMEOUT, ..process::git_spec(cwd, &config.env, args).await? }).await
    };
    let finished = run.await.map_err(|error| format!("cannot run git: {error}"))?;
    if finished.succeeded() {
        Ok(finished.stdout_text())
    } else {
        Err(format!("git {}: {}", args[0], finished.stderr_text()))
    }
}
