//! Waits for a change in a folder.

use std::path::Path;
use std::time::Duration;

/// Changes that come together are given as one. A lock also outlasts the news of its holder's end by a moment.
const SETTLING: Duration = Duration::from_millis(20);

/// Hears of a file that is renamed into the folder, removed, or closed after writing, as at its holder's death.
pub struct FolderWatch(#[cfg(target_os = "linux")] Option<tokio::io::unix::AsyncFd<std::os::fd::OwnedFd>>);

impl FolderWatch {
    /// Needs a tokio runtime. Where the system cannot watch, it reports a change every second.
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    pub fn new(folder: &Path) -> Self {
        use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
        let open = || -> std::io::Result<_> {
            let watch = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
            inotify::add_watch(
                &watch,
                folder,
                WatchFlags::MOVED_TO | WatchFlags::DELETE | WatchFlags::CLOSE_WRITE,
            )?;
            // SAFETY: the descriptor is owned here, and never changed.
            Ok(unsafe {
                tokio::io::unix::AsyncFd::register_with_interest(watch, tokio::io::Interest::READABLE)
            }?)
        };
        Self(open().ok())
    }

    #[cfg(not(target_os = "linux"))]
    pub fn new(_: &Path) -> Self {
        Self()
    }

    /// Returns after the first change since it last returned.
    pub async fn changed(&self) {
        #[cfg(target_os = "linux")]
        if let Some(watch) = &self.0 {
            let drain = |watch: &std::os::fd::OwnedFd| {
                std::io::Result::Ok(rustix::io::read(watch, &mut [0; 16 << 10])?)
            };
            let _ = watch.async_io(tokio::io::Interest::READABLE, drain).await;
            return tokio::time::sleep(SETTLING).await;
        }
        tokio::time::sleep(SETTLING.max(Duration::from_secs(1))).await;
    }
}
