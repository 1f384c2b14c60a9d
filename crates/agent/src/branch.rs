//! Where a checkout stands in git, in words for a model.

use std::path::Path;

use nibiru_host::Env;
use nibiru_host::process::{self, Repository};

/// The branch, and the one that it tracks. `None` outside a repository.
pub(crate) async fn describe(dir: &Path, env: &Env) -> Option<String> {
    let Some(branch) = Repository::around(dir)?.branch() else { return Some("On a detached head.".into()) };
    let query =
        ["for-each-ref", "--format=%(upstream:short) %(upstream:track)", &format!("refs/heads/{branch}")];
    let upstream = process::git(dir, env, &query).await.ok()?.stdout_text();
    Some(match upstream.trim() {
        "" => format!("The branch {branch} has no upstream."),
        upstream => format!("The branch {branch} tracks {upstream}."),
    })
}
