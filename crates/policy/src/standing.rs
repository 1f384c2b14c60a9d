//! What rules and places say about reading or writing one path.

use std::path::{Path, PathBuf};

use nibiru_host::platform;

use crate::Behavior;
use crate::matcher::{Matcher, Scope};
use crate::paths::Resolved;
use crate::policy::Compiled;
use crate::protected::protected_name;
use crate::wildcard::listed;

/// Each text is a reason.
#[derive(Debug)]
pub(crate) enum Standing {
    Denied(String),
    Asked(String),
    Protected(String),
    /// One of nibiru's own files that tools may use in every mode.
    Granted,
    Allowed(String),
    Inside,
    Outside,
}

impl Compiled {
    pub(crate) fn standing(&self, path: &Resolved, writes: bool, tool: &str) -> Standing {
        if let Some(reason) = self.denial(path, writes, tool) {
            return Standing::Denied(reason);
        }
        let is_granted = self.is_granted(&path.real, writes);
        let is_inside = self.is_inside(path, writes);
        let (blocks, setting) = match writes {
            true => (self.setup.block_writes_outside, "blockWritesOutsideWorkingDirectories"),
            false => (self.setup.block_reads_outside, "blockReadsOutsideWorkingDirectories"),
        };
        if blocks && !is_inside && !is_granted {
            return Standing::Denied(format!(
                "it is outside the working directories, and `{setting}` is set"
            ));
        }
        if let Some(rule) = self.path_rule(Behavior::Ask, path, writes, tool) {
            return Standing::Asked(format!("{} matches", rule.permission));
        }
        // A project may be on another machine itself.
        if let Some(hazard) = path.names.iter().find_map(|name| {
            platform::hazard(name).filter(|it| {
                !is_inside || self.working.iter().all(|folder| platform::hazard(folder) != Some(it))
            })
        }) {
            return Standing::Asked(hazard.into());
        }
        if is_granted {
            return Standing::Granted;
        }
        if let Some(name) = self.protection(path).filter(|_| writes) {
            return Standing::Protected(format!(
                "`{name}` is protected, because other programs run or obey it"
            ));
        }
        match self.path_rule(Behavior::Allow, path, writes, tool) {
            Some(rule) => Standing::Allowed(format!("{} matches", rule.permission)),
            None if is_inside => Standing::Inside,
            None => Standing::Outside,
        }
    }

    /// Why the path is out of reach, if it is.
    pub(crate) fn denial(&self, path: &Resolved, writes: bool, tool: &str) -> Option<String> {
        if let Some(rule) = self.path_rule(Behavior::Deny, path, writes, tool) {
            return Some(format!("{} matches", rule.permission));
        }
        let is_private = path.names.iter().any(|name| self.is_private(name, writes));
        is_private.then(|| "it is in nibiru's own folder, which tools cannot reach".into())
    }

    pub(crate) fn path_rule(
        &self,
        behavior: Behavior,
        path: &Resolved,
        writes: bool,
        tool: &str,
    ) -> Option<&Matcher> {
        self.rules(behavior).find(|matcher| {
            let rule = match &matcher.scope {
                // What may not be read may not be written, and what may be written may be read.
                Scope::Read(rule) if !writes || behavior == Behavior::Deny => rule,
                Scope::Write(rule) if writes || behavior == Behavior::Allow => rule,
                _ => return false,
            };
            matcher.governs(tool) && rule.covers(path)
        })
    }

    pub(crate) fn is_inside(&self, path: &Resolved, writes: bool) -> bool {
        self.working.iter().any(|folder| path.is_under(folder))
            && (!writes || self.working.iter().any(|folder| path.entry.starts_with(folder)))
    }

    fn is_granted(&self, name: &Path, writes: bool) -> bool {
        under(&self.writable, name).is_some() || !writes && under(&self.readable, name).is_some()
    }

    pub(crate) fn is_private(&self, name: &Path, writes: bool) -> bool {
        under(&self.private, name).is_some()
            && !self.is_granted(name, writes)
            && self.in_private_checkout(name).is_none()
    }

    /// The rest of a path in a working directory that lies inside nibiru's home, as a worktree may.
    fn in_private_checkout<'a>(&self, name: &'a Path) -> Option<&'a Path> {
        let folders =
            self.working.iter().chain(&self.setup.working_directories).chain([&self.setup.places.start]);
        let mut inner =
            folders.filter(|folder| under(&self.private, folder).is_some_and(|rest| rest.iter().count() > 1));
        inner.find_map(|folder| name.strip_prefix(folder).ok())
    }

    fn protection(&self, path: &Resolved) -> Option<&'static str> {
        path.names.iter().find_map(|name| protected_name(self.in_private_checkout(name).unwrap_or(name)))
    }

    /// Whether a path outside the working directories is of the kind that holds credentials:
    /// the hidden folders of the user's home, apart from package caches, and the system's secrets.
    pub(crate) fn may_hold_secrets(&self, path: &Resolved) -> bool {
        const CACHES: [&str; 7] =
            [".cargo/registry", ".cargo/git", ".rustup", ".nvm", ".pyenv", ".m2/repository", ".local/lib"];
        path.names.iter().any(|name| match name.strip_prefix(&self.home) {
            Ok(rest) => {
                let first = rest.iter().next().map_or(".".into(), |first| first.to_string_lossy());
                (first.starts_with('.') || listed("Library AppData", &first))
                    && !CACHES.iter().any(|cache| rest.starts_with(cache))
            }
            Err(_) => {
                let top = name.components().find(|part| matches!(part, std::path::Component::Normal(_)));
                let top = top.map(|top| top.as_os_str().to_string_lossy());
                self.home.starts_with(name)
                    || top.is_some_and(|top| {
                        listed("etc proc sys dev run root home Users private ProgramData", &top)
                    })
            }
        })
    }
}

fn under<'a>(folders: &[PathBuf], path: &'a Path) -> Option<&'a Path> {
    folders.iter().find_map(|folder| {
        let mut names = path.iter();
        let same = |own| {
            names
                .next()
                .is_some_and(|name| name == own || platform::IGNORES_CASE && name.eq_ignore_ascii_case(own))
        };
        folder.iter().all(same).then_some(names.as_path())
    })
}
