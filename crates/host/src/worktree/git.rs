//! The git calls of worktrees.

use std::path::Path;
use std::time::Duration;

use crate::Env;
use crate::process::{self, Spec};

/// A checkout of a large repository takes a while.
const TIMEOUT: Duration = Duration::from_secs(1800);

/// A variable that names the index for these calls. One that was inherited as `GIT_INDEX_FILE` does not count.
pub(super) const OWN_INDEX: &str = "NIBIRU_GIT_INDEX";

/// What git printed, if it succeeded and all of that was kept.
pub(super) async fn git(cwd: &Path, env: &Env, args: &[&str]) -> Result<Vec<u8>, String> {
    feed(cwd, env, args, Vec::new()).await
}

/// As [`git`], with an input.
pub(super) async fn feed(cwd: &Path, env: &Env, args: &[&str], stdin: Vec<u8>) -> Result<Vec<u8>, String> {
    let finished = run(cwd, env, args, stdin).await?;
    let subcommand = args.first().unwrap_or(&"");
    match (finished.succeeded(), finished.cut) {
        (true, false) => Ok(finished.stdout),
        (true, true) => Err(format!("git {subcommand} lists too many files")),
        (false, _) => Err(format!("git {subcommand}: {}", finished.stderr_text())),
    }
}

pub(super) async fn run(
    cwd: &Path,
    env: &Env,
    args: &[&str],
    stdin: Vec<u8>,
) -> Result<process::Finished, String> {
    let mut env = process::without_repository(env.clone());
    if let Some(index) = env.path(OWN_INDEX) {
        env.set("GIT_INDEX_FILE", index);
    }
    let run = async {
        process::run(Spec { timeout: TIMEOUT, stdin, ..process::git_spec(cwd, &env, args).await? }).await
    };
    run.await.map_err(|error| format!("cannot run git: {error}"))
}

pub(super) async fn has_ref(cwd: &Path, env: &Env, name: &str) -> bool {
    git(cwd, env, &["rev-parse", "--verify", "--quiet", name]).await.is_ok()
}
