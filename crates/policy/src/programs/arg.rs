//! One argument of a command.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use nibiru_host::platform;

use super::Usage;
use crate::wildcard::{HOLE, listed};

#[derive(Debug, Clone)]
pub(crate) struct Arg {
    /// Expanded, with a [`HOLE`] for each part that is only known once the line runs.
    pub text: String,
    /// The word that it came from, as written.
    pub source: Rc<str>,
    /// A hole in it may turn into any number of arguments.
    pub splits: bool,
    /// The glob that it came from.
    pub glob: Option<Rc<str>>,
}

impl Arg {
    pub(crate) fn literal(text: &str) -> Self {
        Self { text: text.into(), source: text.into(), splits: false, glob: None }
    }

    /// Any number of unknown arguments.
    pub(crate) fn anything() -> Self {
        Self { text: HOLE.into(), source: "…".into(), splits: true, glob: None }
    }

    pub(crate) fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), source: self.source.clone(), splits: self.splits, glob: self.glob.clone() }
    }

    pub(crate) fn is_known(&self) -> bool {
        !self.text.contains(HOLE)
    }

    /// What follows the last slash.
    pub(crate) fn name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    /// True of `"$folder/make"` too.
    pub(super) fn has_known_name(&self) -> bool {
        !self.splits && !self.name().contains(HOLE)
    }

    pub(crate) fn path_from(&self, directory: Option<&Path>) -> Option<PathBuf> {
        let path = platform::native(self.text.as_ref());
        let directory = if path.has_root() { directory.or(Some(Path::new("/"))) } else { directory };
        directory.filter(|_| self.is_known()).and_then(|directory| {
            // To learn more of a network path would be to touch it.
            Some(directory.join(path))
                .filter(|path| platform::hazard(path).is_none() || path.starts_with(directory))
        })
    }

    /// Whether it names a stream, which is used without approval.
    pub(crate) fn is_device(&self, usage: Usage) -> bool {
        match usage {
            Usage::Extend | Usage::Write => {
                listed("/dev/null /dev/stdout /dev/stderr /dev/fd/63", &self.text)
            }
            Usage::Rewrite | Usage::Remove => false,
            _ => listed("/dev/null /dev/stdin /dev/zero /dev/random /dev/urandom /dev/fd/63", &self.text),
        }
    }

    /// Whether, as a program, it is found on `PATH` or in a folder that only root writes to.
    pub(super) fn is_system_program(&self) -> bool {
        self.text.rsplit_once('/').is_none_or(|(folder, _)| matches!(folder, "/bin" | "/usr/bin"))
    }
}
