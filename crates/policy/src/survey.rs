//! Finds the files on disk that deny and ask rules cover.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::matcher::{Matcher, PathRule, Scope};
use crate::paths::Resolved;
use crate::policy::Compiled;

/// The most folder entries that one search for denied files looks at.
const MAX_SURVEYED_ENTRIES: usize = 200_000;

/// How a command goes through a folder.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sweep<'a> {
    pub writes: bool,
    pub follows_links: bool,
    /// Says which files it touches, if not all.
    pub filter: Option<&'a dyn Fn(&Path) -> bool>,
}

impl Compiled {
    /// The deny and ask rules on reading, and with `writes` those on writing too.
    pub(crate) fn path_restrictions(&self, writes: bool) -> Vec<(&Matcher, &PathRule)> {
        let governing = self.restrictions().filter(|matcher| matcher.governs("Bash"));
        governing
            .filter_map(|matcher| match &matcher.scope {
                Scope::Read(rule) => Some((matcher, rule)),
                Scope::Write(rule) if writes => Some((matcher, rule)),
                _ => None,
            })
            .collect()
    }

    /// Says what a command that goes through `folder` would reach that it must not.
    pub(crate) fn reached_under(
        &self,
        folder: &Resolved,
        rules: &[(&Matcher, &PathRule)],
        sweep: Sweep,
    ) -> Option<String> {
        let may_reach = |path: &Path| sweep.follows_links || reaches_into(rules, path);
        let asks_anyway =
            nibiru_host::platform::hazard(&folder.real).is_some() && !self.is_inside(folder, false);
        if rules.is_empty() && !sweep.follows_links
            || asks_anyway
            || !folder.real.is_dir()
            || folder.real.is_symlink()
        {
            return None;
        }
        let mut followed = vec![folder.real.clone()];
        let roots = folder.names.iter().filter(|name| may_reach(name)).cloned();
        let found = survey(roots, |path, kind| {
            let follows = kind.is_symlink() && sweep.follows_links;
            if follows || rules.iter().any(|(_, rule)| rule.pattern.matches(path)) {
                let resolved = Resolved::new(path);
                let rule = rules.iter().find(|(_, rule)| rule.covers(&resolved));
                let is_touched = sweep.filter.is_none_or(|filter| filter(path));
                if let Some((matcher, _)) = rule.filter(|_| is_touched) {
                    return ControlFlow::Break(format!(
                        "it can reach {}, which {} covers",
                        path.display(),
                        matcher.permission
                    ));
                }
                if follows && let Some(reason) = self.private_under(&resolved, sweep.writes) {
                    return ControlFlow::Break(reason);
                }
                if follows
                    && resolved.real.is_dir()
                    && !followed.iter().any(|seen| resolved.real.starts_with(seen))
                {
                    followed.push(resolved.real);
                    return ControlFlow::Continue(true);
                }
            }
            ControlFlow::Continue(kind.is_dir() && may_reach(path))
        });
        match found {
            Survey::Found(reason) => Some(reason),
            Survey::TooLarge => {
                Some(format!("{} is too large to check for denied files", folder.real.display()))
            }
            Survey::Nothing => None,
        }
    }

    /// Says so if nibiru's home is, or is somewhere under, this path.
    pub(crate) fn private_under(&self, path: &Resolved, writes: bool) -> Option<String> {
        let holds = self.private.iter().any(|private| private.starts_with(&path.real) && private.exists());
        (holds || self.is_private(&path.real, writes)).then(|| "it can reach nibiru's own folder".into())
    }

    /// A link under `folder` that leads out of the working directories.
    pub(crate) fn link_leaving(&self, folder: &Path) -> Option<PathBuf> {
        let mut followed = vec![folder.to_owned()];
        let found = survey([folder.to_owned()], |path, kind| {
            let Some(target) = kind.is_symlink().then(|| Resolved::new(path)) else {
                return ControlFlow::Continue(kind.is_dir());
            };
            if !self.is_inside(&target, false) {
                return ControlFlow::Break(path.to_owned());
            }
            let is_new = !followed.iter().any(|seen| target.real.starts_with(seen));
            followed.extend(is_new.then_some(target.real));
            ControlFlow::Continue(is_new)
        });
        match found {
            Survey::Found(link) => Some(link),
            Survey::TooLarge => Some(folder.into()),
            Survey::Nothing => None,
        }
    }
}

fn reaches_into(rules: &[(&Matcher, &PathRule)], folder: &Path) -> bool {
    rules.iter().any(|(_, rule)| rule.pattern.reaches_into(folder) || rule.pattern.matches(folder))
}

enum Survey<T> {
    Found(T),
    Nothing,
    TooLarge,
}

/// Visits entries, nearest first. `visit` says whether to look inside one, or ends the walk.
fn survey<T>(
    roots: impl IntoIterator<Item = PathBuf>,
    mut visit: impl FnMut(&Path, std::fs::FileType) -> ControlFlow<T, bool>,
) -> Survey<T> {
    let (mut open, mut seen) = (VecDeque::from_iter(roots), 0);
    while let Some(folder) = open.pop_front() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            seen += 1;
            if seen > MAX_SURVEYED_ENTRIES {
                return Survey::TooLarge;
            }
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            match visit(&path, kind) {
                ControlFlow::Break(found) => return Survey::Found(found),
                ControlFlow::Continue(descends) => open.extend(descends.then_some(path)),
            }
        }
    }
    Survey::Nothing
}
