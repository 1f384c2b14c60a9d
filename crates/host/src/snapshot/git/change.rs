//! The difference between two states of a repository. Sessions store these types, so their JSON form is stable.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::state::{Index, Refs};
use crate::snapshot::step::any_path;

const SHORT_ID: usize = 7;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitChange {
    #[serde(with = "any_path")]
    pub root: PathBuf,
    pub(super) head: Pair<Head>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) refs: Vec<RefChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) index: Vec<IndexChange>,
    /// The stashes that are gone, and those that are new. Newest first.
    #[serde(default, skip_serializing_if = "Pair::is_unchanged")]
    pub(super) stashes: Pair<Vec<Stash>>,
    /// The commits that were made here, as against fetched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) made: Vec<String>,
    /// Somebody else used git at the same time, so some of this may be theirs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(in crate::snapshot) is_shared: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Pair<T> {
    pub(super) before: T,
    pub(super) after: T,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Head {
    /// In full, as `refs/heads/main`. `None` if it is detached.
    pub(super) branch: Option<String>,
    /// `None` before the first commit.
    pub(super) commit: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_midway: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct RefChange {
    pub(super) name: String,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct IndexChange {
    /// From the repository's root.
    #[serde(with = "any_path")]
    pub(super) path: PathBuf,
    /// `MODE ID STAGE` for each stage.
    pub(super) before: Vec<String>,
    pub(super) after: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stash {
    pub(super) commit: String,
    pub(super) message: String,
}

impl<T: PartialEq> Pair<T> {
    pub(super) fn is_unchanged(&self) -> bool {
        self.before == self.after
    }
}

impl Head {
    /// Whether both are the same branch, wherever that stands, or the same detached commit.
    pub(super) fn is_same_place_as(&self, other: &Self) -> bool {
        self.branch == other.branch && (self.branch.is_some() || self.commit == other.commit)
    }

    fn name(&self) -> &str {
        self.branch.as_deref().map(short_name).or(self.commit.as_deref().map(short_id)).unwrap_or("nothing")
    }
}

impl GitChange {
    pub(super) fn between(root: &Path, refs: Pair<&Refs>, index: Pair<&Index>) -> Self {
        let Pair { before, after } = refs;
        let names: BTreeSet<_> = before.named.keys().chain(after.named.keys()).collect();
        let of_ref = |name: &String| RefChange {
            name: name.clone(),
            before: before.named.get(name).cloned(),
            after: after.named.get(name).cloned(),
        };
        let differs = |path: &&PathBuf| index.before.get(*path) != index.after.get(*path);
        let paths: BTreeSet<_> = index.before.keys().chain(index.after.keys()).filter(differs).collect();
        let of_path = |path: &PathBuf| IndexChange {
            path: path.clone(),
            before: index.before.get(path).cloned().unwrap_or_default(),
            after: index.after.get(path).cloned().unwrap_or_default(),
        };
        let only_in = |these: &Refs, those: &Refs| {
            let is_own = |stash: &&Stash| !those.stashes.iter().any(|other| other.commit == stash.commit);
            these.stashes.iter().filter(is_own).cloned().collect()
        };
        Self {
            root: root.to_owned(),
            head: Pair { before: before.head.clone(), after: after.head.clone() },
            refs: names.into_iter().map(of_ref).filter(|it| it.before != it.after).collect(),
            index: paths.into_iter().map(of_path).collect(),
            stashes: Pair { before: only_in(before, after), after: only_in(after, before) },
            ..Self::default()
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.head.is_unchanged()
            && self.refs.is_empty()
            && self.index.is_empty()
            && self.stashes.is_unchanged()
    }

    /// What was done, in a few words each.
    pub fn describe(&self) -> Vec<String> {
        let mut parts: Vec<_> = self.refs.iter().map(RefChange::describe).collect();
        let Pair { before, after } = &self.head;
        if !before.is_same_place_as(after) {
            parts.push(format!("the switch from {} to {}", before.name(), after.name()));
        }
        if before.is_midway != after.is_midway {
            parts.push(format!("the {} of a merge or rebase", if after.is_midway { "start" } else { "end" }));
        }
        parts.extend(self.stashes.after.iter().map(|stash| format!("the new stash \"{}\"", stash.message)));
        parts.extend(
            self.stashes.before.iter().map(|stash| format!("the removal of the stash \"{}\"", stash.message)),
        );
        match &self.index[..] {
            // A commit or a switch changes the index as a matter of course.
            _ if before.commit != after.commit => {}
            [] => {}
            [only] => parts.push(format!("the staging of {}", only.path.display())),
            [first, rest @ ..] => {
                parts.push(format!("the staging of {} and {} more", first.path.display(), rest.len()))
            }
        }
        parts
    }
}

impl RefChange {
    fn describe(&self) -> String {
        let kind = if self.name.starts_with("refs/tags/") { "tag" } else { "branch" };
        let name = short_name(&self.name);
        match (&self.before, &self.after) {
            (Some(old), Some(new)) => {
                format!("the move of {name} from {} to {}", short_id(old), short_id(new))
            }
            (None, _) => format!("the new {kind} {name}"),
            (_, None) => format!("the deletion of the {kind} {name}"),
        }
    }
}

pub(super) fn short_name(name: &str) -> &str {
    name.splitn(3, '/').nth(2).unwrap_or(name)
}

pub(super) fn short_id(id: &str) -> &str {
    id.get(..SHORT_ID).unwrap_or(id)
}
