//! Tells the gate what a rewind could not bring back. It puts the same tests to a path that a scan does.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::coverage::{self, Rules};
use super::store::entries;
use super::{Reason, Skipped, Snapshots};
use crate::lock;

/// What only a baseline can know.
#[derive(Default)]
pub(super) struct Findings {
    /// What would be covered if the store or the tree were not full.
    crowded_out: BTreeMap<PathBuf, Reason>,
    /// The files that are covered only because git tracks them.
    tracked: HashSet<PathBuf>,
}

impl Findings {
    pub(super) fn renew(&mut self, skipped: &[Skipped], tracked: HashSet<PathBuf>) {
        let crowded_out = skipped
            .iter()
            .filter(|it| matches!(it.reason, Reason::NoRoom | Reason::TooManyFiles | Reason::Unreadable));
        *self = Self { crowded_out: crowded_out.map(|it| (it.path.clone(), it.reason)).collect(), tracked };
    }
}

/// Where a search stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    rules: &'a Rules<'a>,
    depth: usize,
    is_ignored: bool,
    /// Why the folder is left out, if it is.
    left_out: Option<Reason>,
}

struct Search<'a> {
    snapshots: &'a Snapshots,
    findings: &'a Findings,
    target: &'a Path,
    entries_left: usize,
}

impl Snapshots {
    /// The first thing at or under `path` that is worth keeping and that no checkpoint of `root` covers.
    /// Neither path has a symlink above it.
    pub fn gap(&self, root: &Path, path: &Path) -> Option<Skipped> {
        self.search(root, path, self.holds_home(root).then_some(Reason::HomeFolder))
    }

    /// As [`Self::gap`], for a session that takes no checkpoints.
    pub fn gap_when_off(&self, root: &Path, path: &Path) -> Option<Skipped> {
        self.search(root, path, Some(Reason::Off))
    }

    fn search(&self, root: &Path, path: &Path, left_out: Option<Reason>) -> Option<Skipped> {
        let findings = &lock(&self.findings);
        let left_out = left_out.or(findings.crowded_out.get(root).copied());
        let mut search =
            Search { snapshots: self, findings, target: path, entries_left: self.config.limits.entries };
        search.inside(root, Place { rules: &Rules::new(root, None), depth: 0, is_ignored: false, left_out })
    }
}

impl Search<'_> {
    fn inside(&mut self, folder: &Path, place: Place) -> Option<Skipped> {
        match self.target.strip_prefix(folder).ok().and_then(|rest| rest.iter().next()) {
            Some(next) => self.at(&folder.join(next), place),
            None => entries(folder).find_map(|entry| self.at(&entry.path(), place)),
        }
    }

    fn at(&mut self, path: &Path, outer: Place) -> Option<Skipped> {
        let (about, limits) = (path.symlink_metadata().ok()?, &self.snapshots.config.limits);
        let gap = |reason| Some(Skipped { path: path.to_owned(), reason });
        let Some(entries_left) = self.entries_left.checked_sub(1) else { return gap(Reason::TooManyFiles) };
        self.entries_left = entries_left;
        let is_ignored = || outer.is_ignored || outer.rules.ignores(path, about.is_dir());
        if path.file_name().is_some_and(coverage::is_disposable) && is_ignored() {
            return None;
        }
        let left_out = outer.left_out.or(self.findings.crowded_out.get(path).copied());
        if !about.is_dir() {
            let is_too_large = about.len() > coverage::size_limit(about.len(), is_ignored, limits);
            let is_of_value = about.is_file() && about.len() > 0 && !self.findings.tracked.contains(path);
            return gap(left_out.or(is_too_large.then_some(Reason::TooLarge)).filter(|_| is_of_value)?);
        }
        let depth = outer.depth + 1;
        let admitted = match left_out {
            // The size of what is left out anyway is not worth counting.
            Some(_) => coverage::admit(path, false, depth, limits).map(|_| is_ignored()),
            None => coverage::admit(path, is_ignored(), depth, limits),
        };
        let rules = &Rules::new(path, Some(outer.rules));
        match admitted {
            Ok(is_ignored) => self.inside(path, Place { rules, depth, is_ignored, left_out }),
            Err(Reason::BuildFolder) => None,
            Err(reason)
                if self.target.starts_with(path) && self.target != path
                    || reason == Reason::TooManyFiles && left_out.is_none() =>
            {
                self.inside(path, Place { rules, depth, is_ignored: is_ignored(), left_out: Some(reason) })
            }
            Err(reason) => gap(reason),
        }
    }
}
