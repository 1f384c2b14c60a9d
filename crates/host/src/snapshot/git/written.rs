//! Tells the files that git wrote from those that the rest of a command changed.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use super::{Activity, Git, is_null};
use crate::listing::{as_path, fields};
use crate::snapshot::{Blob, Change, Origin, Snapshots, State};

/// How many files get a second look, with the filters of their own path. Each takes a process.
const MAX_SECOND_LOOKS: usize = 50;

/// For each path that git wrote, the versions that it has of it. `None` is no file.
#[derive(Default)]
struct Versions(HashMap<PathBuf, HashSet<Option<String>>>);

impl Activity {
    /// Marks what git wrote. If the git command was somebody else's, those changes are dropped.
    pub(in crate::snapshot) fn mark_its_files(
        &self,
        changes: &mut Vec<Change>,
        is_own: bool,
        snapshots: &Snapshots,
    ) {
        let git = Git::new(&self.change.root, &snapshots.config.env);
        let Some(versions) = self.versions(&git).ok().filter(|versions| !versions.0.is_empty()) else {
            return;
        };
        let written = changes.iter().filter(|change| versions.0.contains_key(&change.path));
        let blobs: HashSet<_> =
            written.flat_map(|change| [&change.before, &change.after]).filter_map(State::blob).collect();
        let ids = git.ids_of(blobs.into_iter().collect(), snapshots).unwrap_or_default();
        let folders: HashSet<_> = versions.0.keys().flat_map(|path| path.ancestors().skip(1)).collect();
        let head = &self.change.head;

        let mut second_looks = 0..MAX_SECOND_LOOKS;
        for change in changes.iter_mut() {
            let Some(known) = versions.0.get(&change.path) else {
                if change.is_of_folder() && folders.contains(&*change.path) {
                    change.origin = Origin::Git;
                }
                continue;
            };
            let mut is_gits = |state: &State| match state {
                State::Absent => known.contains(&None),
                State::File { blob, .. } => {
                    ids.get(blob).is_some_and(|id| known.contains(&Some(id.clone())))
                        || second_looks.next().is_some()
                            && git
                                .id_as(&change.path, *blob, snapshots)
                                .is_ok_and(|id| known.contains(&Some(id)))
                }
                _ => true,
            };
            // In the middle of a merge, a file holds markers that no commit has.
            let is_pure = (head.before.is_midway || is_gits(&change.before))
                && (head.after.is_midway || is_gits(&change.after));
            change.origin = if is_pure { Origin::Git } else { Origin::PartlyGit };
        }
        changes.retain(|change| {
            is_own || change.origin != Origin::Git || !change.path.starts_with(&self.change.root)
        });
    }

    fn versions(&self, git: &Git) -> io::Result<Versions> {
        let (mut versions, change) = (Versions::default(), &self.change);
        let mut pairs = Vec::new();
        for it in self.moves.iter().filter(|it| it.writes_files()) {
            pairs.push(format!("{} {}", it.to, it.from.as_deref().unwrap_or_default()));
        }
        // A stash's first parent is the commit that it was made on, and its third holds the untracked files.
        for stash in change.stashes.before.iter().chain(&change.stashes.after) {
            let parents = git.text(&["rev-list", "--parents", "--max-count=1", &stash.commit, "--"])?;
            let parents: Vec<_> = parents.split(' ').skip(1).collect();
            pairs.extend(parents.first().map(|base| format!("{} {base}", stash.commit)));
            pairs.extend(parents.get(2).map(|untracked| untracked.to_string()));
        }
        if !pairs.is_empty() {
            let input: String = pairs.iter().map(|pair| format!("{}\n", pair.trim_end())).collect();
            let args = ["diff-tree", "--stdin", "-r", "-z", "--root", "--no-commit-id", "--no-renames"];
            versions.add_differences(&git.feed(&args, input.into_bytes())?, &change.root);
        }
        if change.head.before.is_midway != change.head.after.is_midway {
            for entry in &change.index {
                let known = versions.0.entry(change.root.join(&entry.path)).or_default();
                for stages in [&entry.before, &entry.after] {
                    known.extend(stages.iter().map(|stage| stage.split(' ').nth(1).map(String::from)));
                    known.extend(stages.is_empty().then_some(None));
                }
            }
        }
        Ok(versions)
    }
}

impl Versions {
    /// Each entry is `:MODE MODE ID ID STATUS` and then its path.
    fn add_differences(&mut self, listing: &[u8], root: &Path) {
        for [entry, path] in fields(listing).collect::<Vec<_>>().as_chunks::<2>().0 {
            let entry = String::from_utf8_lossy(entry);
            let ids = entry.split(' ').skip(2).take(2).map(|id| (!is_null(id)).then(|| id.to_owned()));
            self.0.entry(root.join(as_path(path))).or_default().extend(ids);
        }
    }
}

impl Git {
    /// What git would call each saved file.
    fn ids_of(&self, blobs: Vec<Blob>, snapshots: &Snapshots) -> io::Result<HashMap<Blob, String>> {
        let line =
            |blob: &Blob| [snapshots.store.object(*blob).as_os_str().as_encoded_bytes(), b"\n"].concat();
        let ids = self.feed(&["hash-object", "--stdin-paths"], blobs.iter().flat_map(line).collect())?;
        Ok(blobs.into_iter().zip(String::from_utf8_lossy(&ids).lines().map(String::from)).collect())
    }

    /// The same, with the line ends and filters that git uses for `path`.
    fn id_as(&self, path: &Path, blob: Blob, snapshots: &Snapshots) -> io::Result<String> {
        let path = format!("--path={}", path.strip_prefix(&self.root).unwrap_or(path).display());
        self.text(&["hash-object", &path, "--", &snapshots.store.object(blob).to_string_lossy()])
    }
}
