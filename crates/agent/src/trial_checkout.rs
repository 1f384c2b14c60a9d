//! Runs the user's checks on a commit, in a worktree that is made for that and removed again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use nibiru_config::{BaseRef, Check, Globs, Trust};
use nibiru_host::sandbox::{Confinement, Support, TempFolder};
use nibiru_host::worktree::{Checkout, Worktree};
use nibiru_policy::{Confine, Policy};
use nibiru_protocol::CheckRun;
use nibiru_tools::Context;
use nibiru_tools::shell::{Shell, ShellSettings, Tasks};
use serde_json::json;

use crate::loaded::Loaded;
use crate::worktree::{OpenWorktree, add_variables};
use crate::{Setup, policy_setup, sandbox, sandbox_limits};

const DEFAULT_TIMEOUT_MS: u64 = 600_000;
const OUTPUT_BYTES: usize = 6000;

/// Stops at the first that fails. `changed` says which checks apply, with paths from the top of the checkout.
pub async fn check_commit(setup: &Setup, commit: &str, changed: &[PathBuf]) -> Result<Vec<CheckRun>, String> {
    let loaded = Loaded::new(setup, None);
    let (config, places) = (&loaded.config, &setup.places);
    let (top, main) = places
        .repo_root
        .as_deref()
        .zip(places.main_checkout.as_deref())
        .ok_or("this is not a git repository")?;
    let applies = |check: &&Check| {
        let globs = Globs::new(check.paths.clone());
        check.paths.is_empty() || changed.iter().any(|path| globs.matches(&places.start, &top.join(path)))
    };
    let due: Vec<_> = config.settings.checks.iter().filter(applies).collect();
    if due.is_empty() {
        return Ok(Vec::new());
    }
    let name = format!("check-{}", &uuid::Uuid::new_v4().simple().to_string()[..8]);
    let (checkout, branch) = (
        Checkout::new(top, &config.env),
        format!("refs/heads/{}", Worktree::named(main, &name).own_branch()),
    );
    checkout.set_reference(&branch, commit).await?;
    let runs = async {
        let worktree = OpenWorktree::by_git(config, &name, BaseRef::Head, json!({})).await?.worktree;
        let folder = worktree.path.join(places.start.strip_prefix(top).unwrap_or(Path::new("")));
        let runs = run_all(&due, setup, &loaded, &worktree, &folder).await;
        if let Some(unused) = worktree.unused().await? {
            unused.remove(&config.env).await?;
        }
        runs
    };
    let runs = runs.await;
    checkout.delete_reference(&branch).await?;
    runs
}

async fn run_all(
    checks: &[&Check],
    setup: &Setup,
    loaded: &Loaded,
    worktree: &Worktree,
    folder: &Path,
) -> Result<Vec<CheckRun>, String> {
    let config = &loaded.config;
    let mut env = config.shell_env();
    add_variables(worktree, &mut env);
    let settings = ShellSettings {
        env,
        hidden_variables: loaded.secret_variables().collect(),
        ..ShellSettings::default()
    };
    let shell = Shell::new(folder, settings, Tasks::new(|_| {}));
    let (policy, temp) = (Policy::new(policy_setup(config)), Arc::new(TempFolder::new(&config.env)));
    let refuse = Arc::new(|_| Box::pin(async { false }) as _);
    let sandbox =
        setup.sandbox_helper.as_ref().map(|helper| sandbox::new_sandbox(&setup.places, helper, temp, refuse));
    let mut runs = Vec::new();
    for check in checks {
        // A model has written what the checks execute.
        let confinement = match &sandbox {
            Some(sandbox) if sandbox.support().await == Support::Full => {
                let limits = sandbox_limits::limits(
                    Confine::Workspace,
                    loaded,
                    &policy,
                    policy.off_limits(),
                    worktree.path.clone(),
                );
                Some(sandbox.confine(limits).await.map_err(|missing| missing.to_string())?)
            }
            _ if config.trust == Trust::Trusted => None,
            _ => return Err("in an untrusted folder the checks need the sandbox".into()),
        };
        let mut run = run_one(check, &shell, worktree, confinement).await;
        loaded.hide_keys(&mut run.output);
        runs.push(run);
        if runs.iter().any(|run| !run.passed) {
            break;
        }
    }
    Ok(runs)
}

async fn run_one(
    check: &Check,
    shell: &Shell,
    worktree: &Worktree,
    confinement: Option<Confinement>,
) -> CheckRun {
    let context = Context {
        call_id: "check".into(),
        cwd: shell.root(),
        output_dir: worktree.path.join(".nibiru-check"),
        cancel: Default::default(),
        background: Default::default(),
        progress: Arc::new(|_| {}),
        is_hidden: Arc::new(|_| false),
        confinement,
        sees_images: false,
        reads_pdfs: false,
        output_limit: OUTPUT_BYTES,
        small_model_task: None,
    };
    let (timeout, started) =
        (check.timeout.map_or(DEFAULT_TIMEOUT_MS, |it| it.as_millis() as u64), Instant::now());
    let (passed, output) =
        match shell.bash().run(json!({"command": check.command, "timeout": timeout}), context).await {
            Ok(output) => (
                output.exit.is_some_and(|exit| exit.code == 0),
                nibiru_model::Content::text_of(&output.content),
            ),
            Err(failure) => (false, failure.message),
        };
    CheckRun { command: check.command.clone(), passed, output, duration: started.elapsed() }
}
