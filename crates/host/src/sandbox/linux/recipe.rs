//! Tells whether a sandbox that was built earlier is the same as one that would be built now.

use std::ffi::OsString;
use std::path::Path;
use std::time::SystemTime;

use crate::platform::{self, FileId};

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
