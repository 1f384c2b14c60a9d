//! The deny and ask rules on paths, in the form that a sandbox needs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::matcher::{PathRule, Scope};
use crate::path_pattern::is_same_in_any_case;
use crate::policy::Compiled;

/// Says whether a rule covers a path by this very name. It does not look at the disk.
pub type PathTest = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

/// What rules keep from a confined command. nibiru's home and the protected names are not in it.
#[derive(Clone, Default)]
pub struct OffLimits {
    /// From `Read` rules.
    pub unreadable: PathSet,
    /// From `Edit` and `Write` rules.
    pub unwritable: PathSet,
}

#[derive(Clone, Default)]
pub struct PathSet {
    /// Paths that rules name outright. They need not exist, and a folder stands for all that is in it.
    pub paths: Vec<PathBuf>,
    /// For the rules with wildcards, if there are any.
    pub test: Option<PathTest>,
    /// The folders in which `test` can hold. The whole disk or home is too much to search: for a pattern
    /// such as `~/**/.env` these are the working directories, and its matches at the top are in `paths`.
    pub searched: Vec<PathBuf>,
}

impl OffLimits {
    pub(crate) fn new(policy: &Compiled) -> Self {
        let (reads, writes): (Vec<_>, Vec<_>) = policy
            .path_restrictions(true)
            .into_iter()
            .partition(|(matcher, _)| matches!(matcher.scope, Scope::Read(_)));
        let [unreadable, unwritable] = [reads, writes]
            .map(|rules| PathSet::new(rules.into_iter().map(|(_, rule)| rule.clone()).collect(), policy));
        Self { unreadable, unwritable }
    }
}

impl PathSet {
    fn new(rules: Vec<PathRule>, policy: &Compiled) -> Self {
        let (plain, wild): (Vec<_>, Vec<_>) =
            rules.into_iter().partition(|rule| rule.pattern.is_plain() && rule.exceptions.is_empty());
        let bases = |rules: &[PathRule]| -> Vec<PathBuf> {
            let bases = rules.iter().flat_map(|rule| &rule.pattern.bases);
            bases.flat_map(|base| spellings_on_disk(base, policy)).collect()
        };
        let (mut paths, mut searched) = (bases(&plain), Vec::new());
        for rule in &wild {
            for base in bases(std::slice::from_ref(rule)) {
                if !policy.home.starts_with(&base) {
                    searched.push(base);
                    continue;
                }
                searched.extend(policy.working.iter().cloned());
                let entries = base.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
                paths.extend(entries.filter(|path| rule.matches(path)));
            }
        }
        for paths in [&mut paths, &mut searched] {
            paths.sort();
            paths.dedup_by(|inner, outer| inner.starts_with(outer));
        }
        let test = (!wild.is_empty())
            .then(|| Arc::new(move |path: &Path| wild.iter().any(|rule| rule.matches(path))) as PathTest);
        Self { paths, test, searched }
    }
}

/// The path, and those that exist and differ from it only in case.
fn spellings_on_disk(path: &Path, policy: &Compiled) -> Vec<PathBuf> {
    let is_known =
        |folder: &&Path| policy.working.iter().chain([&policy.home]).any(|it| it.starts_with(folder));
    let known = path.ancestors().find(is_known).unwrap_or(path);
    let mut found = vec![known.to_owned()];
    for name in path.strip_prefix(known).into_iter().flatten() {
        let entries = found.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let same = entries.filter(|entry| is_same_in_any_case(&entry.file_name(), name));
        found = same.map(|entry| entry.path()).collect();
    }
    found.retain(|other| other != path);
    found.push(path.to_owned());
    found
}
