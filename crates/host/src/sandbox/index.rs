//! Keeps git from noticing that a tracked file is hidden.
//!
//! Otherwise `git status` would call it modified, and `git diff` would print all that it used to hold.

use std::io;
use std::path::Path;

use super::layout::Layout;
use crate::Env;
use crate::platform::Canonical;
use crate::process::{Repository, Spec, find_program, git, git_spec, run};

/// Shows the command a copy of each repository's index in which the hidden files are taken as unchanged.
pub(super) async fn pass_over_hidden_files(layout: &mut Layout, env: &Env) -> io::Result<()> {
    // Where git is missing there is nothing to keep it from.
    if find_program("git", env).is_none() {
        return Ok(());
    }
    let dirs = layout.limits.writable.iter().chain(&layout.limits.searched);
    let mut repositories: Vec<_> =
        dirs.filter_map(|dir| Repository::around(&dir.canonical().ok()?)).collect();
    repositories.sort_by(|a, b| a.root.cmp(&b.root));
    repositories.dedup();
    for repository in repositories {
        let inside = layout.hidden().filter_map(|path| path.strip_prefix(&repository.root).ok()?.to_str());
        let hidden: Vec<&str> = inside.filter(|path| !path.is_empty()).collect();
        if hidden.is_empty() {
            continue;
        }
        let Ok(index) = repository.git_dir.join("index").canonical() else { continue };
        let bytes = tokio::fs::read(&index).await?;
        // Version 4 shortens its paths, so they cannot be searched for.
        let may_track =
            |path: &&str| bytes.get(7) == Some(&4) || memchr::memmem::find(&bytes, path.as_bytes()).is_some();
        if !hidden.iter().any(may_track) {
            continue;
        }
        let key = blake3::Hasher::new().update(&bytes).update(hidden.join("\0").as_bytes()).finalize();
        let copy = layout.scratch.join(format!("index-{}", &key.to_hex()[..16]));
        if !copy.exists() {
            write_copy(&repository.root, &index, &hidden, &copy, env).await?;
        }
        layout.indexes.push((copy, index));
    }
    Ok(())
}

async fn write_copy(root: &Path, index: &Path, hidden: &[&str], copy: &Path, env: &Env) -> io::Result<()> {
    let draft = tempfile::NamedTempFile::new_in(copy.parent().unwrap_or(copy))?.into_temp_path();
    tokio::fs::copy(index, &draft).await?;
    // git trusts a file's recorded size and time only if the index is younger.
    std::fs::File::options().write(true).open(&draft)?.set_modified(index.metadata()?.modified()?)?;
    let mut env = env.clone();
    env.set("GIT_INDEX_FILE", &*draft);
    env.set("GIT_LITERAL_PATHSPECS", "1");
    let tracked = git(root, &env, &[&["ls-files", "-z", "--"], hidden].concat()).await?.stdout;
    // With the first alone, `git grep` searches the stored content. A sparse checkout clears the second.
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let mark = git_spec(root, &env, &["update-index", flag, "-z", "--stdin"]).await?;
        let marked = run(Spec { stdin: tracked.clone(), ..mark }).await?;
        if !marked.succeeded() {
            let problem = format!("git cannot be kept from denied files: {}", marked.stderr_text());
            return Err(io::Error::other(problem));
        }
    }
    Ok(draft.persist(copy)?)
}
