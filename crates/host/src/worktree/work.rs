//! What a worktree holds that exists nowhere else.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};

use super::git::git;
use super::lock::is_removable;
use super::{Maker, Worktree};
use crate::listing::{as_path, fields};
use crate::process::Repository;
use crate::snapshot::is_generated;
use crate::{Env, file};

/// In the worktree's git folder: the files that were written on purpose, but would pass for a tool's.
const WRITTEN: &str = "nibiru-written";
/// The extensions of ignored files that only a compiler makes.
const COMPILED: &[&str] = &[
    "a",
    "beam",
    "class",
    "dll",
    "dylib",
    "elc",
    "hi",
    "o",
    "pyc",
    "pyo",
    "rlib",
    "rmeta",
    "so",
    "tsbuildinfo",
];

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Work {
    /// A changed, new or ignored file or folder, from the worktree's top.
    File(PathBuf),
    /// Commits on the worktree's branch that no other branch has.
    Commits,
    /// Commits that are on no branch.
    DetachedCommits,
    /// Commits or a stash in this submodule, whose repository goes with the worktree.
    SubmoduleCommits(PathBuf),
    Rebase,
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Commits => f.write_str("commits of its own"),
            Self::DetachedCommits => f.write_str("commits on no branch"),
            Self::SubmoduleCommits(path) => write!(f, "unpushed commits in {}", path.display()),
            Self::Rebase => f.write_str("an unfinished rebase"),
        }
    }
}

/// Records that `path` was written on purpose, so that it keeps its worktree even in a folder like `node_modules`.
pub fn note_written(path: &Path) -> io::Result<()> {
    let path = file::real_path(path)?;
    for root in path.ancestors().skip(1).filter(|root| is_removable(root)) {
        if (is_in_tool_folder(&path, root) || is_tool_file(&path))
            && let Some(repository) = Repository::at(root)
            && let Ok(name) = path.strip_prefix(root)
        {
            let entry = [name.as_os_str().as_encoded_bytes(), b"\0"].concat();
            crate::platform::open_unfollowed(&repository.git_dir.join(WRITTEN), true)?.write_all(&entry)?;
        }
    }
    Ok(())
}

pub(super) async fn find(worktree: &Worktree, env: &Env) -> Result<Vec<Work>, String> {
    let root = &worktree.path;
    let git_dir = Repository::at(root).ok_or("git does not know it")?.git_dir;
    let mut work = Vec::new();
    let mut ignored = Vec::new();
    let mut repositories = submodule_repositories(&git_dir);
    let mut trees = vec![PathBuf::new()];
    // Each submodule gets its own call, in which its own filters are switched off.
    while let Some(tree) = trees.pop() {
        let listing = Listing::of(root, &tree, env).await?;
        work.extend(listing.changed.into_iter().map(Work::File));
        ignored.extend(listing.ignored);
        for submodule in listing.submodules {
            let folder = root.join(&submodule);
            if folder.join(".git").is_dir() {
                repositories.push((submodule.clone(), folder.join(".git")));
            }
            if Repository::at(&folder).is_some() && !folder.is_symlink() {
                trees.push(submodule);
            } else if fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some()) {
                // Git shows nothing of what is put in a submodule that was never checked out.
                work.push(Work::File(submodule));
            }
        }
    }
    let searched = worktree.clone();
    let written = git_dir.join(WRITTEN);
    let search = tokio::task::spawn_blocking(move || only_copies(&searched, ignored, &written));
    let only_copies = search.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
    work.extend(only_copies.into_iter().map(Work::File));

    for (name, repository) in repositories {
        if has_commits(&repository, env, &["--all", "--reflog", "--not", "--remotes"]).await? {
            work.push(Work::SubmoduleCommits(name));
        }
    }
    if ["rebase-merge", "rebase-apply"].iter().any(|name| git_dir.join(name).exists()) {
        work.push(Work::Rebase);
    }
    work.extend(own_commits(worktree, env).await?);
    Ok(work)
}

async fn own_commits(worktree: &Worktree, env: &Env) -> Result<Vec<Work>, String> {
    let root = &worktree.path;
    let mut work = Vec::new();
    if has_commits(root, env, &["HEAD", "--not", "--branches", "--remotes", "--tags"]).await? {
        work.push(Work::DetachedCommits);
    }
    let has_own = match worktree.maker {
        // A hook may have made a clone, all of whose branches go with it.
        Maker::Hook if Repository::at(root).is_some_and(|repository| !repository.is_linked()) => {
            has_commits(root, env, &["--all", "--not", "--remotes"]).await?
        }
        Maker::Hook | Maker::User => match worktree.branch() {
            Some(branch) => is_unmerged(root, env, &branch).await?,
            None => false,
        },
        Maker::Nibiru => is_unmerged(root, env, &worktree.own_branch()).await?,
    };
    if has_own {
        work.push(Work::Commits);
    }
    Ok(work)
}

/// Whether `branch` exists and has a commit that no other branch has.
pub(super) async fn is_unmerged(cwd: &Path, env: &Env, branch: &str) -> Result<bool, String> {
    let tip = format!("refs/heads/{branch}");
    let exclude = format!("--exclude={branch}");
    has_commits(cwd, env, &["--ignore-missing", &tip, "--not", &exclude, "--branches", "--remotes"]).await
}

async fn has_commits(cwd: &Path, env: &Env, range: &[&str]) -> Result<bool, String> {
    Ok(!git(cwd, env, &[&["rev-list", "-1"], range, &["--"]].concat()).await?.is_empty())
}

/// What git says of one work tree. Paths start at the worktree's top.
#[derive(Default)]
struct Listing {
    changed: Vec<PathBuf>,
    /// Ignored files and folders, and new symlinks.
    ignored: Vec<PathBuf>,
    submodules: Vec<PathBuf>,
}

impl Listing {
    async fn of(root: &Path, tree: &Path, env: &Env) -> Result<Self, String> {
        let folder = root.join(tree);
        let mut listing = Self::default();
        let status =
            ["status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=all"];
        for entry in fields(&git(&folder, env, &status).await?) {
            let Some((state, name)) = entry.split_at_checked(3) else { continue };
            let name = tree.join(as_path(name));
            // A pattern that ends in a slash does not match a link to a folder.
            if state == b"!! " || state == b"?? " && root.join(&name).is_symlink() {
                listing.ignored.push(name);
            } else {
                listing.changed.push(name);
            }
        }
        for entry in fields(&git(&folder, env, &["ls-files", "-z", "-v", "--stage"]).await?) {
            let Some(tab) = memchr::memchr(b'\t', entry) else { continue };
            let name = || tree.join(as_path(&entry[tab + 1..]));
            // `git status` does not look at a file that is marked skip-worktree or assume-unchanged.
            let is_unchecked = entry[0] == b'S' || entry[0].is_ascii_lowercase();
            if entry[1..].starts_with(b" 160000") {
                listing.submodules.push(name());
            } else if is_unchecked && root.join(name()).exists() {
                listing.changed.push(name());
            }
        }
        Ok(listing)
    }
}

/// The repositories of the worktree's submodules by name, also of those that are no longer checked out.
fn submodule_repositories(git_dir: &Path) -> Vec<(PathBuf, PathBuf)> {
    let top = git_dir.join("modules");
    let mut found = Vec::new();
    let mut waiting = vec![top.clone()];
    while let Some(folder) = waiting.pop() {
        if folder.join("HEAD").is_file() {
            waiting.push(folder.join("modules"));
            found.push((folder.strip_prefix(&top).unwrap_or(&folder).to_owned(), folder));
            continue;
        }
        let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
        waiting
            .extend(entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
    }
    found
}

/// For each ignored entry, a file in it that no tool makes again and that the main checkout lacks.
fn only_copies(worktree: &Worktree, ignored: Vec<PathBuf>, written: &Path) -> io::Result<Vec<PathBuf>> {
    let mut listed = Vec::new();
    if let Some(mut file) = file::unless_missing(crate::platform::open_unfollowed(written, false))? {
        file.read_to_end(&mut listed)?;
    }
    let written = fields(&listed).map(as_path).filter(|name| worktree.path.join(name).exists());
    let mut found: Vec<PathBuf> = written.map(Path::to_owned).collect();
    for name in
        ignored.into_iter().filter(|name| !is_in_tool_folder(&worktree.path.join(name), &worktree.path))
    {
        found.extend(first_only_copy(worktree, name)?);
    }
    found.sort();
    found.dedup();
    Ok(found)
}

fn first_only_copy(worktree: &Worktree, name: PathBuf) -> io::Result<Option<PathBuf>> {
    let mut waiting = vec![name];
    while let Some(name) = waiting.pop() {
        let path = worktree.path.join(&name);
        let kind = path.symlink_metadata()?.file_type();
        if kind.is_dir() && !is_tool_folder(&path) {
            for entry in fs::read_dir(&path)? {
                waiting.push(name.join(entry?.file_name()));
            }
        }
        let original = worktree.checkout.join(&name);
        let is_only_copy = if kind.is_symlink() {
            let target = fs::read_link(&path)?;
            target != file::real_path(&original)?
                && target != original
                && fs::read_link(&original).ok() != Some(target)
        } else {
            kind.is_file() && !is_tool_file(&name) && !is_same_file(&path, &original).unwrap_or(false)
        };
        if is_only_copy {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// Names that people use too, such as `out` and `build`, do not count: a report may be in there.
fn is_tool_folder(folder: &Path) -> bool {
    is_generated(folder, false)
}

fn is_in_tool_folder(path: &Path, root: &Path) -> bool {
    path.ancestors().skip(1).take_while(|folder| *folder != root).any(is_tool_folder)
}

fn is_tool_file(name: &Path) -> bool {
    name.ends_with(".DS_Store")
        || name.extension().is_some_and(|end| COMPILED.iter().any(|known| end == *known))
}

fn is_same_file(one: &Path, other: &Path) -> io::Result<bool> {
    let hash = |path| Ok::<_, io::Error>(blake3::Hasher::new().update_reader(file::open(path)?)?.finalize());
    Ok(one.metadata()?.len() == other.metadata()?.len() && hash(one)? == hash(other)?)
}
