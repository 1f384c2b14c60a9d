//! The changes to files that a command names.

use nibiru_host::snapshot::Touch;
use std::path::{Path, PathBuf};

use crate::programs::{Transfer, Usage};
use crate::shell::Step;

/// The most entries of a copied folder that are held against their destinations.
const MAX_COPIED_ENTRIES: usize = 100_000;

impl Step {
    pub(crate) fn touches(&self) -> Vec<Touch> {
        let mut touches = Vec::new();
        for Transfer { from, to, is_move } in &self.conduct.transfers {
            match (self.path_of(from), self.path_of(to)) {
                (Some(from), Some(to)) if *is_move => touches.push(Touch::Move(from, to)),
                (Some(from), Some(to)) => touches.extend(copies(&from, to)),
                (None, Some(to)) if !to.is_dir() => touches.push(Touch::Replace(to)),
                _ => {}
            }
        }
        // The uses of `cp` and `mv` list every place that they might write to.
        let own = self.conduct.uses.iter().filter(|_| self.conduct.transfers.is_empty());
        for (arg, usage) in own.chain(&self.redirects).filter(|(arg, usage)| !arg.is_device(*usage)) {
            let Some(path) = self.path_of(arg) else { continue };
            match usage {
                Usage::Remove => touches.push(Touch::Remove(path)),
                Usage::Write | Usage::Target if !path.is_dir() => touches.push(Touch::Replace(path)),
                Usage::Extend | Usage::Write | Usage::Target => touches.push(Touch::Modify(path)),
                _ => {}
            }
        }
        touches
    }

    /// Whether it may destroy files that [`Self::touches`] cannot list.
    pub(crate) fn destroys_unnamed(&self) -> bool {
        let is_destructive = |usage| matches!(usage, Usage::Remove | Usage::Write);
        self.conduct.discards
            || self.uses().any(|(arg, usage)| is_destructive(*usage) && self.path_of(arg).is_none())
    }
}

fn copies(from: &Path, to: PathBuf) -> Vec<Touch> {
    let (mut touches, mut waiting) = (Vec::new(), vec![(from.to_owned(), to)]);
    while let Some((from, to)) = waiting.pop().filter(|_| touches.len() < MAX_COPIED_ENTRIES) {
        match from.read_dir() {
            Ok(entries) if to.is_dir() => {
                let is_plain =
                    |entry: &std::fs::DirEntry| entry.file_type().is_ok_and(|kind| !kind.is_symlink());
                let (plain, links): (Vec<_>, Vec<_>) = entries.flatten().partition(is_plain);
                waiting.extend(plain.iter().map(|entry| (entry.path(), to.join(entry.file_name()))));
                touches.extend(links.iter().map(|entry| Touch::Replace(to.join(entry.file_name()))));
            }
            _ => touches.push(Touch::Replace(to)),
        }
    }
    touches
}
