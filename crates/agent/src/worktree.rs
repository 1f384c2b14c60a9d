//! A worktree's lifetime, for sessions and subagents: git's or a hook's way in, and the way out that loses nothing.

use std::collections::HashSet;

use nibiru_config::{BaseRef, Config, HookEvent};
use nibiru_host::Env;
use nibiru_host::platform::Canonical;
use nibiru_host::process::{self, End, Spec};
use nibiru_host::worktree;
use nibiru_host::worktree::{Lease, Maker, Options, Unused, Work, Worktree};
use nibiru_protocol::WorktreeChoice;
use serde_json::{Value, json};

use crate::hooks::run_worktree_hook;

/// How much of a worktree's work a message names.
const NAMED_WORK: usize = 3;
const SETUP_LIMIT: std::time::Duration = std::time::Duration::from_secs(1800);

/// A worktree that is in use. No process removes it until this is closed or dropped.
pub(crate) struct OpenWorktree {
    pub worktree: Worktree,
    /// It was made just now.
    pub is_new: bool,
    lease: Lease,
    /// The fields that every hook gets, as far as they are known.
    hook_fields: Value,
}

impl OpenWorktree {
    /// Enters the worktree of this name, or makes it from `base`.
    pub(crate) async fn named(
        config: &Config,
        name: &str,
        base: BaseRef,
        hook_fields: Value,
    ) -> Result<Self, String> {
        worktree::check_name(name)?;
        let places = &config.places;
        let hook = run_worktree_hook(config, HookEvent::WorktreeCreate, &hook_fields, json!({"name": name}));
        if let Some(printed) = hook.await? {
            let no_folder = "the WorktreeCreate hook did not print a folder";
            let path = places.start.join(&printed).canonical().ok().filter(|_| !printed.is_empty());
            let worktree = Worktree {
                path: path.ok_or(no_folder)?,
                name: name.to_owned(),
                checkout: places.project().to_owned(),
                maker: Maker::Hook,
            };
            let entered = Self::enter(worktree, hook_fields).await.ok_or(no_folder)?;
            return Ok(Self { is_new: true, ..entered });
        }
        Self::by_git(config, name, base, hook_fields).await
    }

    /// As [`Self::named`], whatever hooks there are.
    pub(crate) async fn by_git(
        config: &Config,
        name: &str,
        base: BaseRef,
        hook_fields: Value,
    ) -> Result<Self, String> {
        let places = &config.places;
        let (Some(checkout), Some(source)) = (&places.main_checkout, &places.repo_root) else {
            return Err("a worktree needs a git repository; run `git init` and commit first".into());
        };
        let settings = &config.settings.worktree;
        let options = Options {
            checkout,
            source,
            from_origin: base == BaseRef::Fresh,
            sparse_paths: &settings.sparse_paths,
            linked_folders: &settings.symlink_directories,
            env: &config.env,
        };
        let opened = worktree::open(name, &options).await?;
        let open =
            Self { worktree: opened.worktree, is_new: opened.is_new, lease: opened.lease, hook_fields };
        if open.is_new
            && let Err(problem) = set_up(&open.worktree, config).await
        {
            // It would be taken for a whole one next time.
            drop(open.lease);
            if let Some(unused) = open.worktree.unused().await? {
                unused.remove(&config.env).await?;
            }
            return Err(problem);
        }
        Ok(open)
    }

    /// `None` if it is gone.
    pub(crate) async fn enter(worktree: Worktree, hook_fields: Value) -> Option<Self> {
        let lease = Lease::of(&worktree).await;
        worktree.exists().then_some(Self { worktree, is_new: false, lease, hook_fields })
    }

    /// Leaves it, and removes it if `choice` allows that and nobody else uses it. Returns what stays, and why.
    pub(crate) async fn close(self, config: &Config, choice: &WorktreeChoice) -> Option<String> {
        let Self { worktree, lease, hook_fields, .. } = self;
        drop(lease);
        if !worktree.exists() {
            return None;
        }
        let on_branch = worktree.branch().map(|name| format!(", on the branch {name}")).unwrap_or_default();
        let stays = format!("The worktree {} stays{on_branch}", worktree.path.display());
        let WorktreeChoice::Remove { discarding } = choice else { return Some(format!("{stays}.")) };
        let removal = async {
            let unused = worktree.unused().await?.ok_or("another session is using it")?;
            let mut work = worktree.work(&config.env).await?;
            let discarded: HashSet<&Work> = discarding.iter().collect();
            work.retain(|work| !discarded.contains(work));
            if !work.is_empty() {
                return Err(format!("it holds {}", list(&work)));
            }
            remove(&worktree, unused, config, &hook_fields).await
        };
        removal.await.unwrap_or_else(|why: String| Some(format!("{stays}: {}.", why.trim_end_matches('.'))))
    }
}

/// What tells a command where it is: the first of the worktree's ten ports, and the main checkout.
pub(crate) fn add_variables(worktree: &Worktree, env: &mut Env) {
    env.set("NIBIRU_CHECKOUT", &worktree.checkout);
    if let Some(port) = worktree.first_port() {
        env.set("NIBIRU_PORT", port.to_string());
    }
}

async fn set_up(worktree: &Worktree, config: &Config) -> Result<(), String> {
    let Some(command) = &config.settings.worktree.setup_command else { return Ok(()) };
    let mut env = config.child_env.clone();
    add_variables(worktree, &mut env);
    let finished =
        process::run(Spec { timeout: SETUP_LIMIT, ..Spec::shell(command, &worktree.path, &env) }).await;
    let said = match finished {
        Ok(finished) if finished.succeeded() => return Ok(()),
        Ok(finished) if finished.end == End::TimedOut => {
            format!("it took over {} minutes", SETUP_LIMIT.as_secs() / 60)
        }
        Ok(finished) => {
            crate::text::clip(&format!("{} {}", finished.stdout_text(), finished.stderr_text()), 1000)
                .trim()
                .into()
        }
        Err(error) => error.to_string(),
    };
    Err(format!("worktree.setupCommand failed: {said}"))
}

/// Returns a word about the branch, if that stays.
async fn remove(
    worktree: &Worktree,
    unused: Unused<'_>,
    config: &Config,
    hook_fields: &Value,
) -> Result<Option<String>, String> {
    if worktree.maker == Maker::Hook {
        let fields = json!({"worktree_path": worktree.path.to_string_lossy()});
        let ran = run_worktree_hook(config, HookEvent::WorktreeRemove, hook_fields, fields).await?;
        return ran.map(|_| None).ok_or_else(|| "there is no WorktreeRemove hook".to_owned());
    }
    let branch = unused.remove(&config.env).await?;
    Ok(branch.map(|branch| format!("The worktree is removed. Its branch {branch} stays.")))
}

fn list(work: &[Work]) -> String {
    let mut named: Vec<_> = work.iter().take(NAMED_WORK).map(Work::to_string).collect();
    if work.len() > NAMED_WORK {
        named.push(format!("and {} more", work.len() - NAMED_WORK));
    }
    named.join(", ")
}
