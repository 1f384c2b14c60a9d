//! Keeps the store within its size and its age limit.
//!
//! Room for a baseline comes only from the baselines of idle projects, which can be taken again. What steps need
//! goes when it is old, or, oldest first, when steps themselves are about to run out of room.

use std::collections::HashMap;
use std::fs::{self, DirEntry};
use std::io;

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::store::{HISTORY_MODE, cost, entries, open_private};
use super::tree::{CACHES, Contents};
use super::{Blob, Snapshots};
use crate::file::unless_missing;
use crate::platform::Advisory;

const INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
/// A project that had a baseline more recently may be in the middle of a turn.
const IDLE: Duration = Duration::from_secs(60 * 60);

struct Object {
    path: PathBuf,
    cost: u64,
    touched: SystemTime,
    is_history: bool,
    /// How many baselines hold it.
    holders: usize,
}

/// The objects of the store. Those without a hash for a name are writes that are under way or were cut short.
#[derive(Default)]
struct Inventory {
    objects: HashMap<Blob, Object>,
    strays: Vec<Object>,
    size: u64,
}

impl Snapshots {
    pub(super) fn is_prune_due(&self) -> bool {
        let since = modified(&self.store.path("pruned")).and_then(|time| time.elapsed().ok());
        since.is_none_or(|since| since > INTERVAL.min(self.config.limits.age))
            || self.store.size() > self.nearly_full()
    }

    fn nearly_full(&self) -> u64 {
        self.config.limits.store_bytes / 8 * 7
    }

    /// `own_caches` stay whole.
    pub(super) fn prune(&self, own_caches: &[PathBuf]) -> io::Result<()> {
        if self.is_stopped() {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let marker = open_private(&self.store.path("pruned"))?;
        // Another process is at it already.
        marker.try_hold()?;
        let pruned = self.prune_alone(own_caches).and_then(|()| marker.set_modified(SystemTime::now()));
        marker.let_go().and(pruned)
    }

    fn prune_alone(&self, own_caches: &[PathBuf]) -> io::Result<()> {
        let (limits, before) = (&self.config.limits, self.store.size());
        let is_older = |time: SystemTime, age: Duration| time.elapsed().is_ok_and(|elapsed| elapsed >= age);
        let mut inventory = self.inventory()?;
        let mut baselines: Vec<_> = entries(&self.store.path(CACHES))
            .filter_map(|entry| Some((modified(&entry.path())?, entry.path())))
            .map(|(time, cache)| (time, Contents::load(&cache).unwrap_or_default().blobs(), cache))
            .collect();
        baselines.sort_by_key(|(time, ..)| *time);
        for blob in baselines.iter().flat_map(|(_, blobs, _)| blobs) {
            inventory.objects.entry(*blob).and_modify(|object| object.holders += 1);
        }

        for (time, blobs, cache) in baselines.into_iter().filter(|(.., cache)| !own_caches.contains(cache)) {
            if is_older(time, limits.age) || is_older(time, IDLE) && inventory.size > limits.store_bytes / 2 {
                // The cache goes first, as one that outlived its objects would claim that files are saved.
                unless_missing(fs::remove_file(cache))?;
                inventory.drop_baseline(&blobs)?;
            }
        }

        let unheld = inventory.objects.into_values().filter(|object| object.holders == 0);
        let mut unheld: Vec<_> = unheld.chain(inventory.strays).collect();
        unheld.sort_by_key(|object| (object.is_history, object.touched));
        let mut size = inventory.size;
        let goal = if size > self.nearly_full() { limits.store_bytes / 16 * 13 } else { u64::MAX };
        for object in unheld.iter().take_while(|_| !self.is_stopped()) {
            // A baseline that is being taken has no cache yet, so what was touched just now stays.
            let is_spare = size > goal && (object.is_history || is_older(object.touched, IDLE));
            if is_spare || is_older(object.touched, limits.age) {
                size -= object.remove()?;
            }
        }
        self.store.set_size(|now| size + now.saturating_sub(before));
        self.vault.prune(limits.age, limits.store_bytes)
    }

    fn inventory(&self) -> io::Result<Inventory> {
        let mut inventory = Inventory::default();
        for folder in entries(&self.store.path("objects")) {
            if self.is_stopped() {
                return Err(io::ErrorKind::Interrupted.into());
            }
            for (entry, object) in
                entries(&folder.path()).filter_map(|entry| Object::of(&entry).map(|it| (entry, it)))
            {
                inventory.size += object.cost;
                match format!("{}{}", folder.file_name().display(), entry.file_name().display()).parse() {
                    Ok(hash) => drop(inventory.objects.insert(Blob(hash), object)),
                    Err(_) => inventory.strays.push(object),
                }
            }
        }
        Ok(inventory)
    }
}

impl Inventory {
    fn drop_baseline(&mut self, blobs: &[Blob]) -> io::Result<()> {
        for blob in blobs {
            let Some(object) = self.objects.get_mut(blob) else { continue };
            object.holders -= 1;
            if object.holders == 0 && !object.is_history {
                self.size -= object.remove()?;
                self.objects.remove(blob);
            }
        }
        Ok(())
    }
}

impl Object {
    fn of(entry: &DirEntry) -> Option<Self> {
        let metadata = entry.metadata().ok()?;
        Some(Self {
            path: entry.path(),
            cost: cost(metadata.len()),
            touched: metadata.modified().ok()?,
            is_history: crate::platform::mode(&metadata) & 0o700 == HISTORY_MODE,
            holders: 0,
        })
    }

    /// Returns the bytes that were freed. An object that was used since it was listed stays.
    fn remove(&self) -> io::Result<u64> {
        if modified(&self.path) != Some(self.touched) {
            return Ok(0);
        }
        fs::remove_file(&self.path).map(|()| self.cost)
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}
