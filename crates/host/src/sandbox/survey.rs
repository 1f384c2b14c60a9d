//! Finds the protected and denied files that exist now. A folder that has not changed is not listed again.

use std::collections::{HashMap, HashSet};
use std::io;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use super::guard::Guard;
use super::{Limits, PathTest};
use crate::platform::Canonical;

const FOLDER_LIMIT: usize = 200_000;
/// A folder that changed this recently may change again within the same tick of its clock.
const SETTLE_SECONDS: i64 = 2;

#[derive(Default)]
pub(super) struct Survey {
    /// What the listings were judged by.
    rules: (Vec<PathBuf>, Vec<String>, [Option<PathTest>; 2]),
    listings: HashMap<PathBuf, Listing>,
}

#[derive(Default)]
pub(super) struct Found {
    pub(super) protected: Vec<PathBuf>,
    pub(super) hidden: Vec<PathBuf>,
}

#[derive(Default)]
struct Listing {
    /// How the folder stood, unless it was too fresh to trust.
    stamp: Option<crate::platform::Stat>,
    folders: Vec<PathBuf>,
    found: Found,
}

impl Survey {
    pub(super) fn find(&mut self, limits: &Limits, guard: &Guard) -> io::Result<Found> {
        self.follow(limits, guard);
        let searched = limits.searched.iter().filter(|_| limits.is_hidden.is_some());
        let mut pending: Vec<_> = searched.filter_map(|dir| dir.canonical().ok()).collect();
        pending.extend(guard.roots.iter().cloned());
        let (mut found, mut seen) = (Found::default(), HashSet::new());
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        while let Some(dir) = pending.pop() {
            let Ok(about) = dir.symlink_metadata() else { continue };
            if !about.is_dir() || !seen.insert(dir.clone()) {
                continue;
            }
            if seen.len() > FOLDER_LIMIT {
                return Err(io::Error::other(format!(
                    "there are over {FOLDER_LIMIT} folders to check for protected and denied files; \
                     start in a project's own folder"
                )));
            }
            let stamp = crate::platform::stat(&dir).ok();
            let listing = self.listings.entry(dir.clone()).or_default();
            if listing.stamp != stamp {
                let stamp = stamp.filter(|it| it.changed_ns / 1_000_000_000 + SETTLE_SECONDS < now);
                *listing = Listing { stamp, ..list(&dir, limits, guard) };
            }
            pending.extend_from_slice(&listing.folders);
            found.protected.extend_from_slice(&listing.found.protected);
            found.hidden.extend_from_slice(&listing.found.hidden);
        }
        Ok(found)
    }

    /// Forgets all listings if the rules are not those that they were judged by.
    fn follow(&mut self, limits: &Limits, guard: &Guard) {
        let tests = [limits.is_hidden.clone(), limits.is_protected.clone()];
        let address = |test: &Option<PathTest>| test.as_ref().map(|test| Arc::as_ptr(test).cast::<()>());
        let (roots, names, old_tests) = &self.rules;
        if (roots, names) != (&guard.roots, &guard.names)
            || !old_tests.iter().map(address).eq(tests.iter().map(address))
        {
            *self = Self { rules: (guard.roots.clone(), guard.names.clone(), tests), ..Self::default() };
        }
    }
}

fn list(dir: &Path, limits: &Limits, guard: &Guard) -> Listing {
    let mut listing = Listing::default();
    let Ok(entries) = std::fs::read_dir(dir) else {
        // What cannot be checked is not shown: its owner could make it readable.
        listing.found.hidden.push(dir.to_owned());
        return listing;
    };
    let holds = |test: &Option<PathTest>, path: &Path| test.as_ref().is_some_and(|test| test(path));
    let (names_count, is_writable) = (guard.names_count_in(dir), guard.root_of(dir).is_some());
    for entry in entries.flatten() {
        let path = entry.path();
        if holds(&limits.is_hidden, &path) {
            listing.found.hidden.push(path);
            continue;
        }
        let protected = (names_count && guard.has_protected_name(&path))
            || (is_writable && holds(&limits.is_protected, &path));
        let matters = || {
            limits.is_hidden.is_some()
                || !protected && (limits.is_protected.is_some() || guard.names_count_in(&path))
        };
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) && entry.file_name() != ".git" && matters() {
            listing.folders.push(path.clone());
        }
        if protected {
            listing.found.protected.push(path);
        }
    }
    listing
}
