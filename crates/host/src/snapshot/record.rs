//! Tells the agent's changes from the user's: what changes while a step is open is the agent's.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::leaf::{Leaf, Saver};
use super::moves::Moves;
use super::scan::Scan;
use super::store::touch;
use super::tree::{CACHES, Folder};
use super::watch::Watcher;
use super::{Change, Reason, Skipped, Snapshots, State, Step};
use crate::file::real_path;
use crate::lock;

/// A step under way. Dropping it leaves its changes to the user.
#[must_use]
pub struct OpenStep {
    _counted: Arc<()>,
}

/// A file tool's call under way.
#[must_use]
pub struct OpenWrite {
    /// The file, and the folders above it that are missing.
    before: Vec<(PathBuf, Leaf)>,
}

/// Several files that one call changes.
impl FromIterator<OpenWrite> for OpenWrite {
    fn from_iter<I: IntoIterator<Item = Self>>(writes: I) -> Self {
        let by_path: std::collections::BTreeMap<_, _> = writes.into_iter().flat_map(|it| it.before).collect();
        Self { before: by_path.into_iter().collect() }
    }
}

#[derive(Default)]
pub(super) struct Recorder {
    /// The roots that no scan has taken up yet.
    waiting: Vec<PathBuf>,
    trees: Vec<Tree>,
    private: Vec<PathBuf>,
    home_roots: Vec<PathBuf>,
    watcher: Option<Watcher>,
    /// Changes found while steps were open, for the next one that ends.
    pending: Vec<Change>,
    /// States that were recorded without a scan while steps were open, so that the next scan does not repeat them.
    recorded: HashMap<PathBuf, State>,
    has_made_room: bool,
    moves: Mutex<Moves>,
}

struct Tree {
    root: PathBuf,
    folder: Folder,
    cache: PathBuf,
    is_scanned: bool,
    /// The cache holds this very tree.
    is_cached: bool,
    cache_exists: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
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

    /// Opens a step that may change anything. Changes until now are the user's.
    ///
    /// Steps may overlap, as a background command's does: each change then goes to the next step that ends, marked
    /// uncertain if it was made before that one began.
    pub fn before_step(&self) -> OpenStep {
        let mut recorder = self.recorder();
        self.scan(&mut recorder, Occasion::BeforeStep);
        OpenStep { _counted: self.open_steps.clone() }
    }

    pub fn after_step(&self, _step: OpenStep) -> Step {
        let mut recorder = self.recorder();
        self.scan(&mut recorder, Occasion::AfterStep);
        self.step_of(std::mem::take(&mut recorder.pending))
    }

    /// Whether a step of this turn moved the file here from a left-out place. Such a change is marked uncertain so
    /// that a rewind asks about it, but it is the agent's.
    #[doc(hidden)]
    pub fn was_brought_in(&self, path: &Path) -> bool {
        lock(&self.recorder().moves).brought_in.contains(path)
    }

    /// Opens a step that changes only the file at `path`, wherever it is and ignored or not. It costs no scan.
    pub fn before_write(&self, path: &Path) -> OpenWrite {
        self.store.settle();
        let path = real_path(path).unwrap_or_else(|_| path.to_owned());
        let missing_folders = path.ancestors().skip(1).take_while(|folder| !folder.exists());
        let observe =
            |path: &Path| (path.to_owned(), Leaf::observe(path, self.saver(self.config.limits.store_bytes)));
        OpenWrite { before: missing_folders.chain([&*path]).map(observe).collect() }
    }

    pub fn after_write(&self, write: OpenWrite) -> Step {
        let saver = self.saver(self.config.limits.store_bytes);
        let change = |(path, before): (PathBuf, Leaf)| before.change_to(&Leaf::observe(&path, saver), path);
        let changes = write.before.into_iter().filter_map(change).collect();
        self.step_of(self.claim(changes))
    }

    /// Keeps `changes`, which no scan found, out of the open steps. Earlier changes to their paths come first.
    pub(super) fn claim(&self, changes: Vec<Change>) -> Vec<Change> {
        if Arc::strong_count(&self.open_steps) == 1 {
            return changes;
        }
        let Recorder { pending, recorded, .. } = &mut *self.recorder();
        recorded.extend(changes.iter().map(|change| (change.path.clone(), change.after.clone())));
        pending.extract_if(.., |earlier| recorded.contains_key(&earlier.path)).chain(changes).collect()
    }

    pub(super) fn saver(&self, ceiling: u64) -> Saver<'_> {
        Saver { store: &self.store, file_bytes: self.config.limits.file_bytes, ceiling }
    }

    /// The old contents are about to leave the trees, so from now on only their age keeps them.
    fn step_of(&self, changes: Vec<Change>) -> Step {
        let mut step = Step::new(changes);
        for change in &mut step.changes {
            if let Some(Err(reason)) = change.before.blob().map(|blob| self.store.renew(blob)) {
                change.before = State::Unsaved(reason);
            }
        }
        self.store.settle_if_grown();
        step
    }

    /// Returns what is left out, and the trees' caches.
    fn scan_and_cache(&self) -> (Vec<Skipped>, Vec<PathBuf>) {
        let recorder = &mut *self.recorder();
        self.store.settle();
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
        for tree in &mut recorder.trees {
            if !tree.is_cached && !self.is_stopped() {
                tree.is_cached = tree.folder.save(&tree.cache).is_ok();
                tree.cache_exists |= tree.is_cached;
            }
            skipped.extend(
                tree.folder.state.unsaved().map(|reason| Skipped { path: tree.root.clone(), reason }),
            );
            tree.folder.walk(&tree.root, &mut |folder, name, state| {
                let reason = state.unsaved().filter(|&reason| reason != Reason::Repository);
                skipped.extend(reason.map(|reason| Skipped { path: folder.join(name), reason }));
            });
        }
        skipped.sort_by(|left, right| left.path.cmp(&right.path));
        (skipped, recorder.trees.iter().map(|tree| tree.cache.clone()).collect())
    }

    fn scan(&self, recorder: &mut Recorder, occasion: Occasion) {
        self.take_up_roots(recorder);
        self.start_watching(recorder);
        let records = Arc::strong_count(&self.open_steps) > 1;
        // What a step changed never rests on the watcher, which misses writes through outside hard links.
        let touched =
            recorder.watcher.as_ref().and_then(Watcher::touched).filter(|_| occasion == Occasion::BeforeStep);
        if occasion == Occasion::Baseline {
            recorder.moves = Mutex::default();
        }
        let mut changes = Vec::<Change>::new();
        for tree in &mut recorder.trees {
            let fills = occasion == Occasion::Baseline || !tree.is_scanned;
            let scan = Scan {
                saver: self.saver(if fills {
                    self.baseline_ceiling()
                } else {
                    self.config.limits.store_bytes
                }),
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
            scan.run(&mut tree.folder, &tree.root, records && tree.is_scanned);
            tree.is_scanned = true;
            tree.is_cached &= !scan.is_altered.into_inner();
            let mut found = scan.changes.into_inner().unwrap_or_else(PoisonError::into_inner);
            // One root may lie inside another.
            let reported: HashSet<_> = changes.iter().map(|change| &change.path).collect();
            found.retain(|change| !reported.contains(&change.path));
            changes.extend(found);
        }
        self.store.settle_if_grown();

        let mut recorded = std::mem::take(&mut recorder.recorded);
        if !records {
            recorder.pending.clear();
        }
        let brought_in = lock(&recorder.moves).settle();
        for mut change in changes {
            change.before = recorded.remove(&change.path).unwrap_or(change.before);
            change.uncertain = occasion != Occasion::AfterStep || brought_in.contains(&change.path);
            recorder.pending.push(change);
        }
    }

    fn take_up_roots(&self, recorder: &mut Recorder) {
        if recorder.waiting.is_empty() {
            return;
        }
        let real = |path: &PathBuf| real_path(path).ok();
        let home = self.config.home.as_ref().and_then(real);
        recorder.private = self.config.private.iter().chain([&self.config.store]).filter_map(real).collect();
        self.store.settle();
        for root in std::mem::take(&mut recorder.waiting).iter().filter_map(real) {
            if home.as_ref().is_some_and(|home| home.starts_with(&root)) {
                recorder.home_roots.push(root);
            } else if !recorder.trees.iter().any(|tree| tree.root == root) {
                let cache = self.store.path_for(CACHES, &root);
                recorder.trees.push(Tree::load(root, cache));
            }
        }
    }

    /// Whether a watcher was started just now.
    fn start_watching(&self, recorder: &mut Recorder) -> bool {
        let entries: usize = recorder.trees.iter().map(|tree| tree.folder.entries).sum();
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
}

impl Tree {
    fn load(root: PathBuf, cache: PathBuf) -> Self {
        let folder = touch(&cache).ok().and_then(|()| Folder::load(&cache));
        let is_cached = folder.is_some();
        Self {
            root,
            folder: folder.unwrap_or_default(),
            cache,
            is_scanned: false,
            is_cached,
            cache_exists: is_cached,
        }
    }
}
