//! Lets the policy ask git which files a command would print from history.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nibiru_host::Env;
use nibiru_host::process::{self, End, Spec};
use nibiru_policy::Git;

/// Past this the policy asks the user instead.
const TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) fn git_query(env: Env) -> Git {
    Git(Arc::new(move |folder, arguments| {
        // The policy is also called on the runtime's own thread, which must not be blocked from inside.
        std::thread::scope(|scope| {
            let query = || {
                let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
                runtime.block_on(output(folder, &env, arguments))
            };
            std::thread::Builder::new().spawn_scoped(scope, query).ok()?.join().ok()?
        })
    }))
}

async fn output(folder: &Path, env: &Env, arguments: &[String]) -> Option<Vec<u8>> {
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let spec = process::git_spec(folder, env, &arguments).await.ok()?;
    let finished = process::run(Spec { timeout: TIMEOUT, ..spec }).await.ok()?;
    (finished.end == End::Exited(0) && !finished.cut).then_some(finished.stdout)
}
