//! Removals that need more care than an edit.

use std::path::Path;

use crate::Touch;
use crate::paths::Resolved;
use crate::policy::Compiled;
use crate::programs::Arg;
use crate::shell::Step;
use crate::wildcard::HOLE;

/// Why removing `arg` is never done unasked, if so.
pub(super) fn critical(policy: &Compiled, step: &Step, arg: &Arg) -> Option<String> {
    if let Some(glob) = &arg.glob {
        let (folder, name) = glob
            .trim_end_matches('/')
            .rsplit_once('/')
            .map_or((".", &**glob), |(folder, name)| (folder, name));
        let folder =
            step.path_of(&Arg::literal(&format!("{folder}/"))).map(|folder| Resolved::new(&folder).real);
        let takes_all = name.trim_end_matches('/').chars().all(|c| "*?.".contains(c));
        let what = folder.and_then(|folder| match takes_all {
            true => critical_folder(policy, &folder),
            false => (folder != policy.working[0] && policy.working.contains(&folder))
                .then_some("an added directory"),
        });
        if let Some(what) = what {
            return Some(format!("it removes by a glob directly under {what}"));
        }
    }
    if let Some(path) = step.path_of(arg) {
        return critical_folder(policy, &Resolved::without_target(&path).real)
            .map(|what| format!("it removes {what}"));
    }
    // An unset variable is empty.
    let rest = arg.glob.as_deref().unwrap_or(&arg.text).replace(HOLE, "");
    let is_top = rest.starts_with('/') && rest.trim_matches('/').chars().all(|c| "*.".contains(c));
    let may_be_whole = rest.chars().all(|c| "*./".contains(c));
    let is_suspect = arg.is_known()
        || arg.glob.is_some()
        || ["HOME", "~", "PWD", "pwd", "toplevel"].iter().any(|word| arg.source.contains(word));
    let empties_to = rest
        .starts_with('/')
        .then(|| critical_folder(policy, &Resolved::new(Path::new(&rest)).real))
        .flatten();
    (is_top || may_be_whole && is_suspect || empties_to.is_some() && Path::new(&rest).is_dir())
        .then(|| format!("`{}` may turn out to be the root, the home or the working directory", arg.source))
}

fn critical_folder(policy: &Compiled, path: &Path) -> Option<&'static str> {
    match path.components().count() {
        1 => Some("the root folder"),
        _ if policy.home.starts_with(path) => Some("the home folder"),
        _ if policy.working.iter().any(|folder| folder.starts_with(path)) => Some("a working directory"),
        2 if !path.is_file() => Some("a top-level folder"),
        _ => None,
    }
}

/// Why the step would destroy work that a rewind cannot bring back, if so.
pub(super) fn uncovered(policy: &Compiled, step: &Step, is_confined: bool) -> Option<String> {
    let coverage = &policy.setup.coverage;
    let gap = |path: &Path| {
        let roots = policy.working.iter().filter(|folder| path.starts_with(folder));
        (coverage.gap)(roots.max_by_key(|folder| folder.as_os_str().len())?, path)
    };
    let named = step.touches().into_iter().find_map(|touch| match touch {
        Touch::Remove(path) => Some(("removes", gap(&Resolved::without_target(&path).real)?)),
        Touch::Replace(path) if !path.is_dir() => Some(("overwrites", gap(&Resolved::new(&path).real)?)),
        Touch::Move(_, to) if !to.is_dir() => Some(("overwrites", gap(&Resolved::without_target(&to).real)?)),
        _ => None,
    });
    let unnamed = || {
        let is_at_risk = step.destroys_unnamed() && !(is_confined && coverage.keeps_when_confined);
        let folder = step
            .directory
            .as_ref()
            .filter(|_| is_at_risk)
            .or(policy.working.first().filter(|_| is_at_risk))?;
        Some(("may destroy", gap(&Resolved::new(folder).real)?))
    };
    named.or_else(unnamed).map(|(verb, what)| format!("it {verb} {what}, which no checkpoint covers"))
}
