//! Keeps git from printing what a denied file held when it was committed or staged.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::paths::{Resolved, normalize};
use crate::policy::Compiled;
use crate::programs::Files;
use crate::repository::Repository;
use crate::shell::Step;

type Query = dyn Fn(&Path, &[String]) -> Option<Vec<u8>> + Send + Sync;

/// Runs a git command that only lists names, in a folder, and gives its whole output if it succeeds.
#[derive(Clone)]
pub struct Git(pub Arc<Query>);

impl fmt::Debug for Git {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Git")
    }
}

impl Compiled {
    /// Says which file of git's history the step would print though a rule covers it.
    pub(crate) fn reached_in_history(&self, step: &Step) -> Option<String> {
        let history = step.conduct.history.as_ref()?;
        let mut rules = self.path_restrictions(false);
        let (first, _) = *rules.first()?;
        let Some(folder) = step.path_of(&history.folder) else {
            return Some(format!(
                "its repository is only known once the line runs, so {} might apply",
                first.permission
            ));
        };
        let (folder, root) = (Resolved::new(&folder).real, Repository::find(&folder)?.root);
        rules.retain(|(_, rule)| rule.pattern.reaches_into(&root) || rule.pattern.matches(&root));
        let (first, _) = *rules.first()?;
        let covered = |path: &Path| {
            let (matcher, _) = rules.iter().find(|(_, rule)| rule.matches(path))?;
            Some(format!(
                "it can print {} from git's history, which {} covers",
                path.display(),
                matcher.permission
            ))
        };

        for name in &history.named {
            let base = if name.starts_with("./") || name.starts_with("../") { &folder } else { &root };
            if let Some(reason) = covered(&normalize(&base.join(name))) {
                return Some(reason);
            }
        }
        let ask = |arguments: &[String]| (self.setup.git.as_ref()?.0)(&folder, arguments);
        let listed = match &history.others {
            Files::None => return None,
            Files::Listed(arguments) => ask(arguments).or_else(|| ask(&Files::ever_committed())),
            Files::Any => ask(&Files::ever_committed()),
        };
        let Some(listed) = listed else {
            return Some(format!(
                "git could not list the files that it prints, so {} might apply",
                first.permission
            ));
        };
        let listed = String::from_utf8_lossy(&listed);
        // A tag's message may come before the first name.
        let names: BTreeSet<&str> = listed.split(['\0', '\n']).filter(|name| !name.is_empty()).collect();
        names.into_iter().find_map(|name| covered(&root.join(name)))
    }
}
