//! Waits for a child's exit without a thread.

use std::io;
use std::os::fd::OwnedFd;

use rustix::process::{Pid, WaitOptions};
use tokio::io::unix::AsyncFd;
use tokio::signal::unix::{SignalKind, signal};

/// Dropping it leaves the child to a task, so that it does not stay a zombie.
pub(super) struct Exit {
    id: Pid,
    code: Option<i32>,
    handle: Option<AsyncFd<OwnedFd>>,
}

impl Exit {
    pub(super) fn of(id: Pid) -> Self {
        Self { id, code: None, handle: handle_of(id) }
    }

    /// Gives away the duty to wait for the process, and answers `code` from now on.
    pub(super) fn hand_over(&mut self, code: i32) -> Self {
        std::mem::replace(self, Self { id: self.id, code: Some(code), handle: None })
    }

    /// The exit code, or 128 plus the signal, as a shell gives it. Safe to cancel.
    pub(super) async fn wait(&mut self) -> io::Result<i32> {
        match self.code {
            Some(code) => Ok(code),
            None => Ok(*self.code.insert(reap(self.id, self.handle.as_ref()).await?)),
        }
    }
}

impl Drop for Exit {
    fn drop(&mut self) {
        if self.code.is_none()
            && let (Ok(None), Ok(runtime)) = (try_to_reap(self.id), tokio::runtime::Handle::try_current())
        {
            let (id, handle) = (self.id, self.handle.take());
            runtime.spawn(async move { reap(id, handle.as_ref()).await });
        }
    }
}

async fn reap(id: Pid, handle: Option<&AsyncFd<OwnedFd>>) -> io::Result<i32> {
    if let Some(handle) = handle {
        drop(handle.readable().await?);
    }
    let mut exits = None;
    loop {
        match (try_to_reap(id)?, &mut exits) {
            (Some(code), _) => return Ok(code),
            (None, None) => exits = Some(signal(SignalKind::child())?),
            (None, Some(exits)) => exits.recv().await.ok_or(io::ErrorKind::BrokenPipe)?,
        }
    }
}

fn try_to_reap(id: Pid) -> io::Result<Option<i32>> {
    let ended = rustix::process::waitpid(Some(id), WaitOptions::NOHANG)?;
    Ok(ended
        .and_then(|(_, status)| status.exit_status().or_else(|| Some(128 + status.terminating_signal()?))))
}

/// It becomes readable when the process ends. Without one, any child's end is a reason to look.
fn handle_of(_id: Pid) -> Option<AsyncFd<OwnedFd>> {
    #[cfg(target_os = "linux")]
    if let Ok(handle) = rustix::process::pidfd_open(_id, rustix::process::PidfdFlags::empty()) {
        // SAFETY: the handle owns its descriptor, and nothing replaces it while it is registered.
        #[allow(unsafe_code)]
        return unsafe { AsyncFd::register_with_interest(handle, tokio::io::Interest::READABLE) }.ok();
    }
    None
}
