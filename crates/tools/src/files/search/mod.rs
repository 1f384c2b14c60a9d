//! The Glob and Grep tools, and the parallel walk that they share.

mod glob;
mod grep;
mod matches;

use std::path::{Path, PathBuf};

pub(super) use glob::Glob;
pub(super) use grep::Grep;
use ignore::{DirEntry, IncrementalIgnore, WalkBuilder, WalkState};
use nibiru_host::platform::Canonical;

use super::blocking::CANCELLED;
use super::path;
use crate::{Context, Failure};

/// The folder that a search starts in. Models send an empty path for none.
fn root(path: Option<&str>, cwd: &Path) -> Result<PathBuf, Failure> {
    path.filter(|path| !path.is_empty()).map_or_else(|| Ok(cwd.to_owned()), |path| path::resolve(path, cwd))
}

fn ignoring(root: &Path, in_repository: bool, context: &Context) -> WalkBuilder {
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).require_git(in_repository).parents(in_repository).current_dir(&context.cwd);
    builder
}

/// A glob as it is written and, since web frameworks name files `[slug]`, with its brackets taken as text.
fn spellings(glob: &str) -> Vec<String> {
    let has_brackets = glob.contains('[') && glob.contains(']') && !glob.contains('\\');
    let literal = has_brackets.then(|| glob.replace('[', "\\[").replace(']', "\\]"));
    // `[my-page]` is no valid class.
    let written = (literal.is_none() || globset::Glob::new(glob).is_ok()).then(|| glob.to_owned());
    written.into_iter().chain(literal).collect()
}

struct Walk<'a> {
    builder: WalkBuilder,
    root: &'a Path,
    /// The root without symlinks. The walk follows none below it.
    real_root: PathBuf,
    context: &'a Context,
}

impl<'a> Walk<'a> {
    /// A walk of all that is not ignored, hidden files included. In a root that is itself ignored, nothing is.
    fn new(root: &'a Path, context: &'a Context) -> Result<Self, Failure> {
        path::require_visible(root, context)?;
        let real_root = root.canonical().map_err(|error| path::unreadable(root, &error, context))?;
        // Outside a repository the tree's own ignore files still count, but not those above it.
        let repository = real_root.ancestors().find(|folder| folder.join(".git").exists());
        let mut builder = ignoring(root, repository.is_some(), context);
        let real_cwd = context.cwd.canonical().unwrap_or_default();
        let top = repository.unwrap_or(if real_root.starts_with(&real_cwd) { &real_cwd } else { &real_root });
        // Asking about a file inside also finds rules such as `build/*`, and a folder that ignores its own content.
        let inside = real_root.strip_prefix(top).unwrap_or(Path::new("")).join("any file");
        let is_ignored = |mut rules: IncrementalIgnore| rules.matched(&inside, false).is_ignore();
        if top != real_root
            && ignoring(top, repository.is_some(), context).build_matchers().pop().is_some_and(is_ignored)
        {
            builder.standard_filters(false);
        }
        Ok(Self { builder, root, real_root, context })
    }

    /// Gives every entry but folders to a visitor; each thread makes its own.
    fn run<V: FnMut(&DirEntry) + Send>(&self, visitor: impl Fn() -> V) -> Result<(), Failure> {
        self.builder.build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                match entry {
                    _ if self.context.cancel.is_cancelled() => return WalkState::Quit,
                    Ok(entry) if !entry.file_type().is_some_and(|kind| kind.is_dir()) => visit(&entry),
                    Ok(folder) if folder.depth() > 0 && self.leaves_out(&folder) => return WalkState::Skip,
                    _ => {}
                }
                WalkState::Continue
            })
        });
        if self.context.cancel.is_cancelled() { Err(CANCELLED.into()) } else { Ok(()) }
    }

    fn leaves_out(&self, folder: &DirEntry) -> bool {
        nibiru_host::file::REPOSITORY_FOLDERS.iter().any(|name| folder.file_name() == *name)
            || self.is_hidden(folder)
    }

    /// Visitors ask this only of files that match, as rules cost more than a walk does.
    fn is_hidden(&self, entry: &DirEntry) -> bool {
        if entry.path_is_symlink() && path::is_hidden(entry.path(), self.context) {
            return true;
        }
        let is_hidden = &self.context.is_hidden;
        is_hidden(entry.path())
            || self.real_root != self.root && is_hidden(&self.real_root.join(self.relative(entry)))
    }

    fn relative<'e>(&self, entry: &'e DirEntry) -> &'e Path {
        entry.path().strip_prefix(self.root).unwrap_or(entry.path())
    }
}
