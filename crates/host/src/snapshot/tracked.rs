//! Covers the files that git tracks in places that scans leave out, such as a script in an ignored `build/`.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::git::Git;
use super::leaf::{Leaf, Saver, Stamp};
use super::recorder::Tree;
use super::vault::Fate;
use super::{Change, Identity, Reason, Skipped, Snapshots};
use crate::process::Repository;

/// For each repository, what git last said. It holds for as long as the question and the index are the same.
#[derive(Default)]
pub(super) struct Listing(HashMap<PathBuf, (Question, Vec<PathBuf>)>);

type Question = (Vec<PathBuf>, Option<Stamp>);

impl Snapshots {
    /// Returns the files that are covered in this way.
    pub(super) fn cover_tracked_files(&self, tree: &mut Tree, left_out: &[Skipped]) -> Vec<PathBuf> {
        let may_be_tracked = |it: &&Skipped| {
            matches!(it.reason, Reason::BuildFolder | Reason::TooManyFiles | Reason::TooLarge)
        };
        let mut by_repository = BTreeMap::<PathBuf, (Repository, Vec<PathBuf>)>::new();
        for Skipped { path, .. } in left_out.iter().filter(may_be_tracked).filter(|it| it.path != tree.root) {
            if let Some(repository) = path.parent().and_then(Repository::around) {
                let (_, places) =
                    by_repository.entry(repository.root.clone()).or_insert((repository, Vec::new()));
                places.push(path.clone());
            }
        }
        let mut files = Vec::new();
        for (root, (repository, places)) in by_repository {
            let question = (places, Stamp::at(&repository.git_dir.join("index")).ok());
            if tree.listing.0.get(&root).is_none_or(|(asked, _)| *asked != question) {
                let answer = Git::new(&root, &self.config.env).tracked_under(&question.0).unwrap_or_default();
                tree.listing.0.insert(root.clone(), (question, answer));
            }
            files.extend(tree.listing.0[&root].1.iter().cloned());
        }
        files.truncate(self.config.limits.entries);

        let large: HashSet<_> =
            left_out.iter().filter(|it| it.reason == Reason::TooLarge).map(|it| &it.path).collect();
        tree.follow(files.iter().filter(|file| !large.contains(file)));
        tree.refresh_tracked(self.saver(super::store::Purpose::Baseline));
        let saved = tree.contents.tracked.iter().filter(|(_, leaf)| leaf.state.unsaved().is_none());
        let saved: HashSet<_> = saved.map(|(name, _)| tree.root.join(name)).collect();
        let mut room = None;
        files.retain(|file| saved.contains(file) || self.keep_large(file, &mut room));
        files
    }

    /// Large files take at most a quarter of the store's size, on top of it.
    fn keep_large(&self, file: &Path, room: &mut Option<u64>) -> bool {
        let Some(id @ Identity::File { size, .. }) = Identity::at(file).filter(|_| !self.is_stopped()) else {
            return false;
        };
        let limits = &self.config.limits;
        let room = room.get_or_insert_with(|| (limits.store_bytes / 4).saturating_sub(self.vault.size()));
        let kept = self.vault.keep(file, id, Fate::Overwritten, *room);
        if matches!(kept, Ok(true)) {
            *room = room.saturating_sub(size);
        }
        kept.is_ok()
    }
}

impl Tree {
    fn follow<'a>(&mut self, files: impl Iterator<Item = &'a PathBuf>) {
        let names: Vec<OsString> =
            files.filter_map(|file| Some(file.strip_prefix(&self.root).ok()?.into())).collect();
        if !names.iter().eq(self.contents.tracked.iter().map(|(name, _)| name)) {
            let mut known: HashMap<_, _> = self.contents.tracked.drain(..).collect();
            let with_leaf = |name: OsString| known.remove_entry(&name).unwrap_or((name, Leaf::default()));
            self.contents.tracked = names.into_iter().map(with_leaf).collect();
            self.is_cached = false;
        }
    }

    pub(super) fn refresh_tracked(&mut self, saver: Saver) -> Vec<Change> {
        if self.contents.tracked.is_empty() {
            return Vec::new();
        }
        let refresh = |(name, leaf): &mut (OsString, Leaf)| {
            let path = self.root.join(name);
            if Stamp::at(&path).is_ok_and(|stamp| leaf.is_current(stamp)) {
                return None;
            }
            let old = std::mem::replace(leaf, Leaf::observe(&path, saver));
            old.change_to(leaf, path)
        };
        let changes: Vec<_> =
            self.contents.tracked.par_iter_mut().with_min_len(500).filter_map(refresh).collect();
        self.is_cached &= changes.is_empty();
        changes
    }
}
