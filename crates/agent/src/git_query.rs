//! Lets the policy ask git which files a command would print from history.

use std::sync::Arc;
use std::time::Duration;

use nibiru_host::Env;
use nibiru_host::process::{self, Spec};
use nibiru_policy::Git;

/// Past this the policy asks the user instead.
const TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) fn git_query(env: Env) -> Git {
    Git(Arc::new(move |folder, arguments| {
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let finished =
            process::git_blocking(folder, &env, &arguments, |spec| Spec { timeout: TIMEOUT, ..spec }).ok()?;
        (finished.succeeded() && !finished.cut).then_some(finished.stdout)
    }))
}
