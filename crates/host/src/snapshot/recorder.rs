//! Keeps the trees of the working directories up to date, and tells each open step what has changed in them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::git::Repositories;
use super::leaf::Saver;
use super::moves::Moves;
use super::record::Progress;
use super::scan::Scan;
use super::store::{Purpose, touch};
use super::tracked::Listing;
use super::tree::{CACHES, Contents};
use super::watch::Watcher;
use super::{Change, Origin, Reason, Skipped, Snapshots, now};
use crate::file::real_path;
use crate::lock;

#[derive(Default)]
pub(super) struct Recorder {
    /// The roots that no scan has taken up yet.
    waiting: Vec<PathBuf>,
    pub(super) trees: Vec<Tree>,
    pub(super) home_roots: Vec<PathBuf>,
    pub(super) private: Vec<PathBuf>,
    pub(super) repositories: Repositories,
    pub(super) open: Vec<Weak<Mutex<Progress>>>,
    watcher: Option<Watcher>,
    has_made_room: bool,
    moves: Mutex<Moves>,
}

pub(super) struct Tree {
    pub(super) root: PathBuf,
    pub(super) contents: Contents,
    pub(super) listing: Listing,
    cache: PathBuf,
    is_scanned: bool,
    /// The cache holds this very tree.
    pub(super) is_cached: bool,
    cache_exists: bool,
}

/// A change that nobody has accounted for yet.
#[derive(Clone)]
pub(super) struct Found {
    pub(super) change: Change,
    /// When the scan began that first showed the path as changed.
    pub(super) first_seen: u64,
    /// It is in a folder for which the sandbox reports nothing.
    pub(super) is_untraceable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    Baseline,
    BeforeStep,
    AfterStep,
}

impl Snapshots {
    /// Saves the files as they are now, tidies the store, and returns what is left out.
    ///
    /// The first one in a project copies its files, so start it in the background. There is no need to wait for
    /// it: [`Self::before_step`] does, for as long as it must.
    pub fn baseline(&self) -> Vec<Skipped> {
        let (skipped, caches) = self.scan_and_cache();
        let lacks_room = skipped.iter().any(|skipped| skipped.reason == Reason::NoRoom);
        let makes_room = lacks_room && !std::mem::replace(&mut self.recorder().has_made_room, true);
        // A clean-up that fails is tried again at the next baseline.
        let is_pruned = (makes_room || self.is_prune_due()) && self.prune(&caches).is_ok();
        if is_pruned && lacks_room { self.scan_and_cache().0 } else { skipped }
    }

    /// Covers one more working directory from the next scan on.
    pub fn add_root(&self, root: PathBuf) {
        self.recorder().waiting.push(root);
    }

    pub(super) fn saver(&self, purpose: Purpose) -> Saver<'_> {
        Saver { store: &self.store, file_bytes: self.config.limits.file_bytes, purpose }
    }

    /// Returns what is left out, and the trees' caches.
    fn scan_and_cache(&self) -> (Vec<Skipped>, Vec<PathBuf>) {
        let recorder = &mut *self.recorder();
        if self.is_stopped() {
            return Default::default();
        }
        self.store.settle();
        self.remember_root();
        for tree in &mut recorder.trees {
            // Another process has pruned the cache, and perhaps the objects that it names.
            if tree.cache_exists && touch(&tree.cache).is_err() {
                *tree = Tree::load(tree.root.clone(), tree.cache.clone());
            }
        }
        self.scan(recorder, Occasion::Baseline);
        if self.start_watching(recorder) {
            self.scan(recorder, Occasion::BeforeStep);
        }

        let home = |root: &PathBuf| Skipped { path: root.clone(), reason: Reason::HomeFolder };
        let mut skipped: Vec<_> = recorder.home_roots.iter().map(home).collect();
        let mut covered = HashSet::new();
        for tree in &mut recorder.trees {
            let left_out = tree.left_out();
            for path in
                left_out.iter().filter(|it| it.reason == Reason::Repository).filter_map(|it| it.path.parent())
            {
                recorder.repositories.add_around(path);
            }
            covered.extend(self.cover_tracked_files(tree, &left_out));
            skipped.extend(
                left_out.into_iter().filter(|it| !matches!(it.reason, Reason::Repository | Reason::Worktree)),
            );
            if !tree.is_cached && !self.is_stopped() {
                tree.is_cached = tree.contents.save(&tree.cache).is_ok();
                tree.cache_exists |= tree.is_cached;
            }
        }
        // While the model thinks, so that the first step finds them read.
        recorder.repositories.states(&self.config.env);
        skipped.sort_by(|left, right| left.path.cmp(&right.path));
        lock(&self.findings).renew(&skipped, covered);
        (skipped, recorder.trees.iter().map(|tree| tree.cache.clone()).collect())
    }

    pub(super) fn scan(&self, recorder: &mut Recorder, occasion: Occasion) {
        self.take_up_roots(recorder);
        self.start_watching(recorder);
        recorder.open.retain(|step| step.strong_count() > 0);
        let (records, first_seen) = (!recorder.open.is_empty(), now());
        // What a step changed never rests on the watcher, which misses writes through outside hard links.
        let touched =
            recorder.watcher.as_ref().and_then(Watcher::touched).filter(|_| occasion == Occasion::BeforeStep);
        if occasion == Occasion::Baseline {
            recorder.moves = Mutex::default();
        }
        let mut found = Vec::<Found>::new();
        for tree in &mut recorder.trees {
            let fills = occasion == Occasion::Baseline || !tree.is_scanned;
            let saver = self.saver(if fills { Purpose::Baseline } else { Purpose::Step });
            let scan = Scan {
                saver,
                limits: &self.config.limits,
                private: &recorder.private,
                is_stopped: &self.is_stopped,
                watcher: recorder.watcher.as_ref(),
                touched: touched.as_ref(),
                reviews: fills,
                entries: Default::default(),
                changes: Default::default(),
                moves: &recorder.moves,
                is_altered: Default::default(),
            };
            let records = records && tree.is_scanned;
            scan.run(&mut tree.contents.top, &tree.root, records);
            tree.is_scanned = true;
            tree.is_cached &= !scan.is_altered.into_inner();
            let scanned = scan.changes.into_inner().unwrap_or_else(PoisonError::into_inner);
            let tracked = tree.refresh_tracked(saver).into_iter().filter(|_| records);
            let changes = scanned.into_iter().map(|it| (it, false)).chain(tracked.map(|it| (it, true)));
            // One root may lie inside another.
            let reported: HashSet<_> = found.iter().map(|it| it.change.path.clone()).collect();
            let changes = changes.filter(|(change, _)| !reported.contains(&change.path));
            found.extend(changes.map(|(change, is_untraceable)| Found {
                change,
                first_seen,
                is_untraceable,
            }));
        }
        self.store.settle_if_grown();

        let brought_in = lock(&recorder.moves).settle();
        for found in found.iter_mut().filter(|it| brought_in.contains(&it.change.path)) {
            found.change.origin = Origin::OnlyCopy;
        }
        for step in recorder.open.iter().filter_map(Weak::upgrade) {
            lock(&step).found.extend(found.iter().cloned());
        }
    }

    pub(super) fn take_up_roots(&self, recorder: &mut Recorder) {
        if recorder.waiting.is_empty() {
            return;
        }
        let own = [&self.config.store, &self.config.shared];
        recorder.private =
            self.config.private.iter().chain(own).filter_map(|it| real_path(it).ok()).collect();
        self.store.settle();
        for root in std::mem::take(&mut recorder.waiting).iter().filter_map(|it| real_path(it).ok()) {
            if self.holds_home(&root) {
                recorder.home_roots.push(root);
            } else if !recorder.trees.iter().any(|tree| tree.root == root) {
                recorder.repositories.add_around(&root);
                let cache = self.store.path_for(CACHES, &root);
                recorder.trees.push(Tree::load(root, cache));
            }
        }
    }

    /// Such a root is not scanned.
    pub fn holds_home(&self, root: &Path) -> bool {
        self.config
            .home
            .as_ref()
            .and_then(|home| real_path(home).ok())
            .is_some_and(|home| home.starts_with(root))
    }

    /// Whether a watcher was started just now.
    fn start_watching(&self, recorder: &mut Recorder) -> bool {
        let entries: usize = recorder.trees.iter().map(|tree| tree.contents.top.entries).sum();
        if recorder.watcher.is_some() || entries <= self.config.limits.unwatched_entries {
            return false;
        }
        recorder.watcher = Watcher::new();
        recorder.watcher.is_some()
    }
}

impl Recorder {
    pub(super) fn new(roots: Vec<PathBuf>) -> Self {
        Self { waiting: roots, ..Self::default() }
    }

    pub(super) fn roots(&self) -> Vec<PathBuf> {
        self.trees.iter().map(|tree| &tree.root).chain(&self.home_roots).cloned().collect()
    }

    /// The innermost tree that holds `path`, and the way from its root.
    pub(super) fn tree_of<'a>(&self, path: &'a Path) -> Option<(&Tree, &'a Path)> {
        let inside = self.trees.iter().filter_map(|tree| Some((tree, path.strip_prefix(&tree.root).ok()?)));
        inside.min_by_key(|(_, relative)| relative.as_os_str().len())
    }

    pub(super) fn watch(&mut self, step: &Arc<Mutex<Progress>>) {
        self.open.push(Arc::downgrade(step));
    }
}

impl Tree {
    fn load(root: PathBuf, cache: PathBuf) -> Self {
        let contents = touch(&cache).ok().and_then(|()| Contents::load(&cache));
        let is_cached = contents.is_some();
        Self {
            root,
            contents: contents.unwrap_or_default(),
            listing: Listing::default(),
            cache,
            is_scanned: false,
            is_cached,
            cache_exists: is_cached,
        }
    }

    fn left_out(&self) -> Vec<Skipped> {
        let top = &self.contents.top;
        let mut skipped =
            Vec::from_iter(top.state.unsaved().map(|reason| Skipped { path: self.root.clone(), reason }));
        top.walk(&self.root, &mut |folder, name, state| {
            // A submodule has a file in the place of its data.
            let reason = state.unsaved().or((name == ".git").then_some(Reason::Repository));
            skipped.extend(reason.map(|reason| Skipped { path: folder.join(name), reason }));
        });
        skipped
    }
}
