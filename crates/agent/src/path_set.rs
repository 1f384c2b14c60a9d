//! Paths that one part gathers for another.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use nibiru_host::lock;

#[derive(Default)]
pub(crate) struct PathSet(Mutex<BTreeSet<PathBuf>>);

impl PathSet {
    pub(crate) fn add(&self, paths: impl IntoIterator<Item = PathBuf>) {
        lock(&self.0).extend(paths);
    }

    pub(crate) fn any(&self, test: impl Fn(&Path) -> bool) -> bool {
        lock(&self.0).iter().any(|path| test(path))
    }

    pub(crate) fn take(&self) -> Vec<PathBuf> {
        Vec::from_iter(std::mem::take(&mut *lock(&self.0)))
    }
}
