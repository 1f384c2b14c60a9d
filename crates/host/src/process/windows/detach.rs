//! Processes that outlive their console.

use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, IntoRawHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::*;
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW, CREATE_SUSPENDED};

use super::job::Job;
use crate::Env;
use crate::win32::{Event, checked, wait_for_any};

/// Tells the process that does the work from the one that waits.
const WORKER: &str = "NIBIRU_WORKER";
const LEAVE: &str = "leave";

/// Every child would inherit them, and so keep a reader of our output waiting.
pub(super) fn keep_own_streams() {
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: a handle that is not valid only makes the call fail.
        unsafe { SetHandleInformation(GetStdHandle(stream), HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Starts this program again, with a hidden console of its own and its errors going to `log`. The receiver hears of its exit.
pub fn spawn_detached(
    args: &[&str],
    cwd: &Path,
    env: &Env,
    log: File,
) -> io::Result<tokio::sync::oneshot::Receiver<()>> {
    keep_own_streams();
    let mut command = crate::process::detached(&std::env::current_exe()?, args, cwd, env, log);
    command.env_remove(WORKER);
    // The job that this process is in may forbid leaving it.
    let started = command.creation_flags(CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB).spawn();
    crate::process::exit_of(started.or_else(|_| command.creation_flags(CREATE_NO_WINDOW).spawn())?)
}

/// A shell gets its console back only when its child exits. So that child only waits, and the work is done in a child
/// of its own, which can then leave with all its commands still running.
pub struct Foreground(());

impl Foreground {
    /// Returns in the new process only. Call it before any thread has started.
    pub fn split() -> io::Result<Self> {
        if std::env::var_os(WORKER).is_some() {
            // SAFETY: the environment is guarded by a lock on Windows.
            unsafe { std::env::remove_var(WORKER) };
            return Ok(Self(()));
        }
        let mut command = Command::new(std::env::current_exe()?);
        let mut worker = command
            .args(std::env::args_os().skip(1))
            .env(WORKER, "1")
            .creation_flags(CREATE_SUSPENDED)
            .spawn()?;
        let watched = Event::of(worker.id(), LEAVE)
            .and_then(|leave| Ok((leave, Job::around(worker.as_raw_handle(), true)?)));
        let (leave, job) = watched.inspect_err(|_| drop(worker.kill()))?;
        // SAFETY: with no handler, this only has Ctrl+C ignored here. The worker takes it.
        unsafe { SetConsoleCtrlHandler(None, 1) };
        let has_left = wait_for_any(&[&leave.0, &worker]) == 0;
        // What it has started to outlive it, such as a browser, is in this job too.
        job.release();
        std::process::exit(if has_left {
            0
        } else {
            worker.wait().ok().and_then(|status| status.code()).unwrap_or(1)
        })
    }

    /// Gives the console back to the shell, and goes on without it. Errors go to `log` from now on.
    pub fn leave(self, log: &File) -> io::Result<()> {
        let (null, log) = (crate::process::null()?.into_raw_handle(), log.try_clone()?.into_raw_handle());
        // SAFETY: the handles stay open for as long as the process lives.
        unsafe {
            checked(FreeConsole())?;
            for (stream, handle) in
                [(STD_INPUT_HANDLE, null), (STD_OUTPUT_HANDLE, null), (STD_ERROR_HANDLE, log)]
            {
                checked(SetStdHandle(stream, handle))?;
            }
        }
        Event::of(std::process::id(), LEAVE)?.set()
    }
}
