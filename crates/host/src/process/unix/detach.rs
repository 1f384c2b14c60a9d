//! Processes that outlive their terminal.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, WaitOptions};

use crate::Env;

/// What the shell's child passes on. It stops by itself, with its process group.
const PASSED_ON: [Signal; 6] =
    [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::WINCH, Signal::CONT];
/// Tells it to give the terminal back to the shell.
const LEAVE: Signal = Signal::USR1;

/// Starts this program again, in a session of its own, with its errors going to `log`. The receiver hears of its exit.
pub fn spawn_detached(
    args: &[&str],
    cwd: &Path,
    env: &Env,
    log: File,
) -> io::Result<tokio::sync::oneshot::Receiver<()>> {
    let mut command = crate::process::detached(&own_program()?, args, cwd, env, log);
    command.env_remove(super::tree::MARK);
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    crate::process::exit_of(command.spawn()?)
}

/// After an upgrade, the program that has taken this one's place.
fn own_program() -> io::Result<PathBuf> {
    let program = std::env::current_exe()?;
    Ok(program
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map_or(program.clone(), PathBuf::from))
}

/// The process that the shell waits for.
///
/// A shell gets its terminal back only when its child exits. So that child only waits, and the work is done in a child
/// of its own, which can then leave with all its commands still running.
pub struct Foreground(Pid);

impl Foreground {
    /// Returns in the new process only. Call it before any thread has started.
    pub fn split() -> io::Result<Self> {
        let waiter = rustix::process::getpid();
        // SAFETY: there is one thread, and these are system calls on this process's own signal mask.
        unsafe {
            let (mut heard, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigemptyset(&raw mut heard);
            for signal in PASSED_ON.into_iter().chain([LEAVE, Signal::CHILD]) {
                libc::sigaddset(&raw mut heard, signal.as_raw());
            }
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const heard, &raw mut before);
            let forked = libc::fork();
            let error = io::Error::last_os_error();
            if let Some(worker) = Pid::from_raw(forked.max(0)) {
                libc::_exit(wait_for(worker, &heard));
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, std::ptr::null_mut());
            if forked < 0 {
                return Err(error);
            }
        }
        // Whoever kills the process that they can see means the session.
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        Ok(Self(waiter))
    }

    /// Gives the terminal back to the shell, and goes on without it. Errors go to `log` from now on.
    pub fn leave(self, log: &File) -> io::Result<()> {
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(None)?;
        rustix::process::setsid()?;
        let null = super::null()?;
        rustix::stdio::dup2_stdin(&null)?;
        rustix::stdio::dup2_stdout(&null)?;
        rustix::stdio::dup2_stderr(log)?;
        if rustix::process::getppid() == Some(self.0) {
            rustix::process::kill_process(self.0, LEAVE)?;
        }
        Ok(())
    }
}

/// Gives the exit code.
fn wait_for(worker: Pid, heard: &libc::sigset_t) -> i32 {
    loop {
        let mut number = 0;
        // SAFETY: both pointers are valid for the call.
        unsafe { libc::sigwait(heard, &raw mut number) };
        if number == LEAVE.as_raw() {
            return 0;
        }
        if let Some(signal) = PASSED_ON.into_iter().find(|signal| signal.as_raw() == number) {
            let _ = rustix::process::kill_process(worker, signal);
        } else if let Ok(Some((_, status))) = rustix::process::waitpid(Some(worker), WaitOptions::NOHANG) {
            return status
                .exit_status()
                .unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or_default());
        }
    }
}
