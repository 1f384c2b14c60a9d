//! Recognises a project after its folder has been moved, so that a rewind restores the files where they now are.

use std::fs;
use std::path::{Path, PathBuf};

use super::store::write_unsynced;
use super::{Identity, Project, Snapshots, Step};
use crate::file::real_path;
use crate::listing::{as_path, fields};
use crate::process::Repository;

/// How many of a project's paths are remembered.
const MAX_PATHS: usize = 8;

impl Snapshots {
    pub(super) fn project(&self) -> Option<Project> {
        let root = real_path(self.config.roots.first()?).ok()?;
        let branch = Repository::around(&root).and_then(|repository| repository.branch());
        Some(Project { id: Identity::at(&root), branch, root })
    }

    /// The paths that the project has had before, as far as sessions have seen them.
    pub fn earlier_roots(&self) -> Vec<PathBuf> {
        let Some(project) = self.project() else { return Vec::new() };
        let mut roots = self.known_roots(&project);
        roots.retain(|root| *root != project.root && !root.exists());
        roots
    }

    pub(super) fn remember_root(&self) {
        let Some((project, list)) = self.project().and_then(|it| self.list_of(&it).map(|list| (it, list)))
        else {
            return;
        };
        let mut roots = self.known_roots(&project);
        if !roots.contains(&project.root) {
            roots.insert(0, project.root);
            let names: Vec<_> =
                roots.iter().take(MAX_PATHS).map(|root| root.as_os_str().as_encoded_bytes()).collect();
            // Without it, only `--session` finds the sessions of a moved project.
            let _ = write_unsynced(&list, &names.join(&0));
        }
    }

    fn list_of(&self, project: &Project) -> Option<PathBuf> {
        Some(self.store.path("projects").join(project.id?.to_string()))
    }

    fn known_roots(&self, project: &Project) -> Vec<PathBuf> {
        let list = self.list_of(project).and_then(|list| fs::read(list).ok()).unwrap_or_default();
        fields(&list).map(|name| as_path(name).to_owned()).collect()
    }

    /// Gives the steps of a project that was moved here their present paths.
    /// Fails with the path of a project that is gone and is not this one.
    pub fn relocate(&self, steps: &mut [Step]) -> Result<(), PathBuf> {
        let Some(here) = self.project() else { return Ok(()) };
        for step in steps.iter_mut().filter(|step| !step.is_empty()) {
            let Some(then) = step.project.as_mut().filter(|then| then.root != here.root) else { continue };
            let is_gone = !then.root.exists();
            // A move to another disk is a copy, which only its name gives away.
            let is_here = then.id.is_some() && then.id == here.id
                || is_gone && then.root.file_name() == here.root.file_name();
            if !is_here {
                if is_gone {
                    return Err(then.root.clone());
                }
                continue;
            }
            let old = std::mem::replace(&mut then.root, here.root.clone());
            let paths = step.changes.iter_mut().map(|change| &mut change.path);
            for path in paths.chain(step.git.iter_mut().map(|git| &mut git.root)) {
                if let Some(moved) = moved(path, &old, &here.root) {
                    *path = moved;
                }
            }
        }
        Ok(())
    }
}

/// Where `path` is now that the folder `old` is at `new`. A repository above the folder moves with it.
fn moved(path: &Path, old: &Path, new: &Path) -> Option<PathBuf> {
    let (old, new) = old
        .ancestors()
        .zip(new.ancestors())
        .take_while(|(above, _)| *above == old || !above.exists())
        .find(|(above, _)| path.starts_with(above))?;
    Some(new.iter().chain(path.strip_prefix(old).ok()?).collect())
}
