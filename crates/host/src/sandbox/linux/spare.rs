//! A sandbox that is made ready before its command is known, since making one takes longer than most commands.
//!
//! It has run nothing, and serves one command, so it is as strong as a new one. It is used only if a new one
//! would be built the same way, on the same files.

use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use super::bwrap::Layers;
use super::channel::Channel;
use crate::lock;
use crate::platform::{self, FileId};
use crate::process::Child;

/// It holds memory and the warm cache layers, so an idle session gives it up.
const LIFETIME: Duration = Duration::from_secs(30);

/// A sandbox whose helper waits for its command.
pub(super) struct Waiting {
    pub child: Child,
    pub channel: Channel,
    pub layers: Option<Layers>,
}

/// All that a sandbox is built from.
#[derive(PartialEq)]
pub(super) struct Recipe {
    arguments: Vec<OsString>,
    duty: Vec<u8>,
    /// A mount holds a file and not its name. Inodes are used again, so it takes the time of birth too.
    /// A file that has lost its name and its mount can get the name back by a link, which only its change time tells.
    files: Vec<Option<(FileId, SystemTime, Option<i64>)>>,
    mounts: Vec<u8>,
}

impl Recipe {
    /// `None` on a file system that cannot tell whether a file has been replaced.
    pub(super) fn of(arguments: &[OsString], duty: Vec<u8>) -> Option<Self> {
        let paths = arguments.iter().map(Path::new).filter(|path| path.is_absolute());
        let identify = |path: &Path| match path.metadata() {
            Ok(about) => {
                let stat = platform::stat(path).ok()?;
                Some(Some((stat.id, about.created().ok()?, (!about.is_dir()).then_some(stat.changed_ns))))
            }
            Err(_) => Some(None),
        };
        // These are made anew inside, or are never replaced.
        let files = paths
            .filter(|path| !matches!(path.to_str(), Some("/" | "/dev" | "/proc")))
            .map(identify)
            .collect::<Option<_>>()?;
        Some(Self {
            arguments: arguments.to_vec(),
            duty,
            files,
            mounts: std::fs::read("/proc/self/mountinfo").ok()?,
        })
    }
}

#[derive(Clone, Default)]
pub(super) struct Spare(Arc<Mutex<Option<(Recipe, Waiting)>>>);

impl Spare {
    pub(super) fn take(&self) -> Option<(Recipe, Waiting)> {
        lock(&self.0).take()
    }

    pub(super) fn is_there(&self) -> bool {
        lock(&self.0).is_some()
    }

    pub(super) fn keep(&self, recipe: Recipe, waiting: Waiting) {
        let (id, place) = (waiting.child.id(), Arc::downgrade(&self.0));
        *lock(&self.0) = Some((recipe, waiting));
        tokio::spawn(async move {
            tokio::time::sleep(LIFETIME).await;
            let place = place.upgrade()?;
            lock(&place).take_if(|(_, waiting)| waiting.child.id() == id).map(drop)
        });
    }
}
