//! Which files of a git directory hold only data. The rest, such as settings and hooks, are obeyed outside the sandbox.

use std::path::Path;

const DATA_FOLDERS: &[&str] =
    &["refs", "logs", "reftable", "rebase-merge", "rebase-apply", "sequencer", "rr-cache", "lfs"];
const DATA_FILES: &[&str] = &["index", "next-index-", "sharedindex", "packed-refs", "shallow", "locked"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Data,
    /// A commit message or a list of rebase steps, which git hands to an editor or a hook.
    Draft,
    /// An object or a pack. It can be made but never changed, so no command can destroy history.
    History,
    /// Ties a worktree to its repository.
    Pointer,
    Settings,
}

/// `path` is relative to the git directory. `None` if git may not change it.
pub(super) fn role(path: &Path) -> Option<Role> {
    let parts: Vec<&str> = path.iter().map(|part| part.to_str().unwrap_or("?")).collect();
    let is_fan_out = |name: &str| name.len() == 2 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_passing =
        |name: &str| name.starts_with("tmp_") || name.starts_with(".tmp") || name.ends_with(".keep");
    Some(match parts[..] {
        ["objects", name, ..] if is_passing(name) => Role::Data,
        ["objects", folder, name] if folder == "pack" || is_fan_out(folder) => {
            if is_passing(name) {
                Role::Data
            } else {
                Role::History
            }
        }
        ["objects", folder] if folder == "pack" || is_fan_out(folder) => Role::History,
        ["rebase-merge", _] => Role::Draft,
        [folder, ..] if DATA_FOLDERS.contains(&folder) => Role::Data,
        ["worktrees"] | ["worktrees", _] | ["config.lock"] => Role::Data,
        ["gitdir" | "commondir"] => Role::Pointer,
        ["config"] => Role::Settings,
        [name] if is_draft(name) => Role::Draft,
        [name] if is_state(name) || DATA_FILES.iter().any(|start| name.starts_with(start)) => Role::Data,
        _ => return None,
    })
}

/// `sed -i` makes a file beside the one that it edits.
fn is_draft(name: &str) -> bool {
    name.contains("EDITMSG")
        || name.ends_with("_MSG")
        || name.ends_with("-edit.diff")
        || name.starts_with("sed")
}

/// `HEAD`, `ORIG_HEAD` and their kin. Not any name in capitals: some file systems take `CONFIG` for `config`.
fn is_state(name: &str) -> bool {
    let name = name.strip_suffix(".lock").unwrap_or(name);
    name == "HEAD" || name.contains('_') && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
}

/// Whether two versions of a repository's settings differ only in which branch tracks which. `git switch` writes
/// that after it has changed the files, so a refusal would leave it half done.
pub(super) fn differs_only_in_tracking(old: &str, new: &str) -> bool {
    let ((old_branches, old_rest), (new_branches, new_rest)) =
        (split_off_branches(old), split_off_branches(new));
    let is_tracking = |line: &str| match line.strip_prefix('\t').and_then(|line| line.split_once(" = ")) {
        // Any other name would be taken for a path or an address.
        Some(("remote", name)) => name == "." || old_rest.contains(&format!("[remote \"{name}\"]").as_str()),
        Some(("merge", name)) => name.starts_with("refs/") && is_plain(name),
        Some(("rebase", value)) => value == "true",
        _ => false,
    };
    old_rest == new_rest && new_branches.iter().all(|line| is_tracking(line) || old_branches.contains(line))
}

/// The lines within `[branch "…"]` sections, and all the others.
fn split_off_branches(settings: &str) -> (Vec<&str>, Vec<&str>) {
    let (mut branches, mut rest, mut is_in_branch) = (Vec::new(), Vec::new(), false);
    for line in settings.lines() {
        let branch = line.strip_prefix("[branch \"").and_then(|line| line.strip_suffix("\"]"));
        if branch.is_some_and(is_plain) {
            is_in_branch = true;
            continue;
        }
        is_in_branch &= !line.trim_start().starts_with('[');
        if is_in_branch { &mut branches } else { &mut rest }.push(line);
    }
    (branches, rest)
}

fn is_plain(name: &str) -> bool {
    !name.contains(|c: char| c.is_whitespace() || c.is_control() || "\"\\[]".contains(c))
}
