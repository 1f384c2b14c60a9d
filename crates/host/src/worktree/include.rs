//! `.worktreeinclude` names ignored files, such as `.env`, that a new worktree gets a copy of.

use std::path::{Path, PathBuf};
use std::{fs, io};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::git;
use super::make_room_for;
use crate::listing::{as_path, fields};
use crate::{Env, file};

const FILE: &str = ".worktreeinclude";
const MAX_BYTES: u64 = 1 << 20;

pub(super) async fn copy(source: &Path, worktree: &Path, env: &Env) -> Result<(), String> {
    let Some(patterns) = read_patterns(source)? else { return Ok(()) };
    let ignored =
        git(source, env, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard"]).await?;
    // An entry that ends in a slash is another repository or worktree.
    let files = fields(&ignored).filter(|entry| !entry.ends_with(b"/")).map(as_path);
    let is_named = |name: &&Path| patterns.matched_path_or_any_parents(name, false).is_ignore();
    let names: Vec<PathBuf> = files.filter(is_named).map(Path::to_owned).collect();
    let source = source.to_owned();
    let worktree = worktree.to_owned();
    let copying = tokio::task::spawn_blocking(move || {
        for name in names {
            copy_file(&source.join(&name), &worktree.join(&name), &worktree)
                .map_err(|error| format!("cannot copy {}, which {FILE} names: {error}", name.display()))?;
        }
        Ok(())
    });
    copying.await.map_err(|error| error.to_string())?
}

fn read_patterns(source: &Path) -> Result<Option<Gitignore>, String> {
    let path = source.join(FILE);
    let text = file::unless_missing(file::read_text(&path, MAX_BYTES));
    let Some(text) = text.map_err(|error| format!("cannot read {}: {error}", path.display()))? else {
        return Ok(None);
    };
    let mut builder = GitignoreBuilder::new(source);
    for (index, line) in file::with_plain_line_ends(text).split('\n').enumerate() {
        builder.add_line(None, line).map_err(|error| {
            format!("{}:{}: {error}; write each line as in .gitignore", path.display(), index + 1)
        })?;
    }
    builder.build().map(Some).map_err(|error| format!("{}: {error}", path.display()))
}

fn copy_file(original: &Path, copy: &Path, worktree: &Path) -> io::Result<()> {
    if !make_room_for(copy, worktree)? {
        return Ok(());
    }
    let Ok(target) = fs::read_link(original) else { return fs::copy(original, copy).map(drop) };
    // A relative link out of the checkout would dangle from the worktree.
    let leaves_folder = target.starts_with("..");
    crate::platform::symlink(if leaves_folder { file::real_path(original)? } else { target }, copy)
}
