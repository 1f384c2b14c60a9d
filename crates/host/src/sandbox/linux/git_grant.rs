//! nibiru's answer when git, in the sandbox, wants to write to a repository.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::Env;
use crate::process::{Repository, git_blocking};
use crate::sandbox::layout::Layout;

/// Opens the git directory `dir` on this side, where it is writable. It blocks.
///
/// `relinks` asks for a worktree's pointers too.
pub(super) fn open(layout: &Layout, dir: &Path, relinks: bool) -> Option<File> {
    let is_within_a_place = |dir: &Path| layout.guard.root_of(dir).is_some();
    let own: Vec<_> = layout.guard.roots.iter().filter_map(|root| Repository::around(root)).collect();
    let is_same = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == dir);
    let is_worktree = dir.parent().is_some_and(|parent| parent.ends_with("worktrees"));
    let is_ours = is_within_a_place(dir) || own.iter().any(|it| dir.starts_with(&it.common_dir));
    let is_allowed = if is_worktree {
        // Seen from inside, somebody's worktree in the real /tmp is missing, and git would prune it.
        let pointer = std::fs::read_to_string(dir.join("gitdir"));
        let is_temporary = pointer.ok().is_none_or(|to| layout.temp_folder.is_private(Path::new(to.trim())));
        is_ours && is_temporary || !relinks && own.iter().any(|it| is_same(&it.git_dir))
    } else {
        is_ours && !relinks
    };
    let is_denied = layout.limits.protected.iter().any(|path| dir.starts_with(path) || path.starts_with(dir))
        || layout.hidden().any(|path| dir.starts_with(path))
        || layout.limits.is_protected.as_ref().is_some_and(|test| test(&dir.join("HEAD")));
    let is_blind = || own.iter().any(|repository| hides_work(layout, &repository.root, &layout.user_env));
    if !is_allowed || is_denied || is_blind() {
        return None;
    }
    if let Some(witness) = &layout.limits.witness {
        witness.writes_repository();
    }
    File::open(dir).ok()
}

/// Whether a hidden file is one that git looks at. It would commit or stash the note that stands in for it.
fn hides_work(layout: &Layout, root: &Path, env: &Env) -> bool {
    let inside = layout.hidden().filter_map(|path| path.strip_prefix(root).ok());
    let mut args = vec!["ls-files", "--cached", "--others", "--exclude-standard", "--"];
    let options = args.len();
    args.extend(inside.filter_map(Path::to_str).filter(|path| !path.is_empty()));
    let mut env = env.clone();
    env.set("GIT_LITERAL_PATHSPECS", "1");
    let lists_none = || {
        git_blocking(root, &env, &args, |spec| spec).is_ok_and(|it| it.succeeded() && it.stdout.is_empty())
    };
    args.len() > options && !lists_none()
}
