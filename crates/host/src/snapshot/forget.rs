//! Drops the copies that only a deleted session needed.

use std::collections::HashSet;
use std::fs;
use std::io;

use super::store::{cost, entries};
use super::tree::{CACHES, Contents};
use super::{Snapshots, State, Step};
use crate::file::{real_path, unless_missing};

impl Snapshots {
    /// Drops what `steps` saved, except what `others` or a baseline still needs.
    /// With `drops_baseline`, the project's baseline goes too.
    pub fn forget(
        &self,
        steps: &[Step],
        others: impl Iterator<Item = Step>,
        drops_baseline: bool,
    ) -> io::Result<()> {
        let mut blobs: HashSet<_> = steps.iter().flat_map(states).filter_map(State::blob).collect();
        let mut kept: HashSet<_> = steps.iter().flat_map(states).filter_map(State::file_id).collect();
        for root in self.config.roots.iter().filter(|_| drops_baseline) {
            let (root, cache) = (real_path(root)?, self.store.path_for(CACHES, &real_path(root)?));
            let contents = Contents::load(&cache).unwrap_or_default();
            blobs.extend(contents.blobs());
            contents.top.walk(&root, &mut |_, _, state| kept.extend(state.file_id()));
            unless_missing(fs::remove_file(cache))?;
        }
        if blobs.is_empty() && kept.is_empty() {
            return Ok(());
        }
        for step in others {
            for state in states(&step) {
                state.blob().map(|blob| blobs.remove(&blob));
                state.id().map(|id| kept.remove(&id));
            }
        }
        for cache in entries(&self.store.path(CACHES)) {
            let Some(contents) = Contents::load(&cache.path()) else { continue };
            let needed = contents.blobs();
            blobs = &blobs - &HashSet::from_iter(needed);
        }
        let mut freed = 0;
        for object in blobs.into_iter().map(|blob| self.store.object(blob)) {
            if let Some(about) = unless_missing(object.metadata())? {
                fs::remove_file(object)?;
                freed += cost(about.len());
            }
        }
        self.store.set_size(|size| size.saturating_sub(freed));
        for id in kept {
            self.vault.release(id);
        }
        Ok(())
    }
}

fn states(step: &Step) -> impl Iterator<Item = &State> {
    step.changes.iter().flat_map(|change| [&change.before, &change.after])
}
