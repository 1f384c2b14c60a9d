//! The git calls of worktrees.

use std::path::Path;
use std::time::Duration;

use crate::Env;
use crate::process::{self, Spec};

/// A checkout of a large repository takes a while.
const TIMEOUT: Duration = Duration::from_secs(1800);

/// What git printed, if it succeeded and all of that was kept.
pub(super) async fn git(cwd: &Path, env: &Env, args: &[&str]) -> Result<Vec<u8>, String> {
    let env = process::without_repository(env.clone());
    let run =
        async { process::run(Spec { timeout: TIMEOUT, ..process::git_spec(cwd, &env, args).await? }).await };
    let finished = run.await.map_err(|error| format!("cannot run git: {error}"))?;
    let subcommand = args.first().unwrap_or(&"");
    match (finished.succeeded(), finished.cut) {
        (true, false) => Ok(finished.stdout),
        (true, true) => Err(format!("git {subcommand} lists too many files")),
        (false, _) => Err(format!("git {subcommand}: {}", finished.stderr_text())),
    }
}

pub(super) async fn has_ref(cwd: &Path, env: &Env, name: &str) -> bool {
    git(cwd, env, &["rev-parse", "--verify", "--quiet", name]).await.is_ok()
}
