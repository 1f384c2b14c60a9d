//! Starts a program as the leader of a new session.
//!
//! The standard library can do that only with `fork`, which copies the page tables and makes the parent fault on
//! each page that it then writes. That is a seventh of a short command's time, and far more beside the embedded
//! model's gigabytes. So on Linux the child borrows this process's memory until it has called `exec`.

#![allow(unsafe_code)]

use std::os::fd::BorrowedFd;

use rustix::io::{Errno, FdFlags};

use super::Program;

/// Runs in the child. It makes system calls only.
fn lead_a_session<'a>(inherited: impl IntoIterator<Item = BorrowedFd<'a>>) -> Result<(), Errno> {
    rustix::process::setsid()?;
    // Orphans then stay below this process while it lives, even those that start a session of their own.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    // Only the sandbox is given more descriptors, and it leaves the terminal to the command inside.
    let mut inherited = inherited.into_iter().peekable();
    if inherited.peek().is_none() {
        super::pty::take_terminal();
    }
    inherited.try_for_each(|fd| rustix::io::fcntl_setfd(fd, FdFlags::empty()))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn spawn(program: Program, inherited: &[BorrowedFd]) -> std::io::Result<rustix::process::Pid> {
    use std::os::fd::AsRawFd;
    use std::os::unix::process::CommandExt;

    let mut command = std::process::Command::new(program.file()?);
    let Program { argv, cwd, env, stdio: [stdin, stdout, stderr] } = program;
    command.arg0(&argv[0]).args(&argv[1..]).current_dir(cwd).env_clear().envs(env.iter());
    command.stdin(stdin).stdout(stdout).stderr(stderr);
    let inherited: Vec<_> = inherited.iter().map(AsRawFd::as_raw_fd).collect();
    // SAFETY: the closure makes system calls only, and the descriptors outlive the spawn.
    unsafe {
        command.pre_exec(move || Ok(lead_a_session(inherited.iter().map(|fd| BorrowedFd::borrow_raw(*fd)))?));
    }
    Ok(rustix::process::Pid::from_child(&command.spawn()?))
}

#[cfg(target_os = "linux")]
pub(super) use linux::spawn;

#[cfg(target_os = "linux")]
mod linux {
    use std::convert::Infallible;
    use std::ffi::{CString, OsStr, c_char, c_int, c_void};
    use std::mem::zeroed;
    use std::os::fd::BorrowedFd;
    use std::{io, ptr};

    use rustix::io::Errno;
    use rustix::process::{Pid, WaitOptions};

    use super::{Program, lead_a_session};

    const STACK_BYTES: usize = 64 << 10;
    const STANDARD_SIGNALS: std::ops::Range<c_int> = 1..32;

    /// All that the child needs, made ready beforehand, since it may neither allocate nor take a lock.
    struct Plan<'a> {
        file: CString,
        cwd: CString,
        argv: Vec<*const c_char>,
        envp: Vec<*const c_char>,
        program: &'a Program<'a>,
        inherited: &'a [BorrowedFd<'a>],
        failure: Option<Errno>,
    }

    pub(crate) fn spawn(program: Program, inherited: &[BorrowedFd]) -> io::Result<Pid> {
        let text = |parts: &[&OsStr]| CString::new(parts.join(OsStr::new("=")).into_encoded_bytes());
        let argv = program.argv.iter().map(|word| text(&[word])).collect::<Result<Vec<_>, _>>()?;
        let envp =
            program.env.iter().map(|(name, value)| text(&[name, value])).collect::<Result<Vec<_>, _>>()?;
        let list = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
        let mut plan = Plan {
            file: text(&[program.file()?.as_os_str()])?,
            cwd: text(&[program.cwd.as_os_str()])?,
            argv: list(&argv),
            envp: list(&envp),
            program: &program,
            inherited,
            failure: None,
        };
        // For a script without `#!`, `execvpe` copies the list of arguments to the stack.
        let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / size_of::<u128>() + argv.len());
        let top = stack.spare_capacity_mut().as_mut_ptr_range().end.cast();
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;

        // SAFETY: this thread sleeps until the child has called `exec` or exited, so the plan and the stack are the
        // child's alone. Signals are blocked meanwhile, so none of our handlers runs in it.
        let (id, error) = unsafe {
            let (mut all, mut before) = (zeroed(), zeroed());
            libc::sigfillset(&raw mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
            let id = libc::clone(in_child, top, flags, (&raw mut plan).cast());
            let error = io::Error::last_os_error();
            libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, ptr::null_mut());
            (id, error)
        };
        let id = Pid::from_raw(id.max(0)).ok_or(error)?;
        let Some(failure) = plan.failure else { return Ok(id) };
        let _ = rustix::process::waitpid(Some(id), WaitOptions::empty());
        Err(failure.into())
    }

    extern "C" fn in_child(plan: *mut c_void) -> c_int {
        // SAFETY: `spawn` passes its plan, and does not run until this process has its own memory or has ended.
        let plan = unsafe { &mut *plan.cast::<Plan>() };
        let Err(failure) = plan.carry_out();
        plan.failure = Some(failure);
        127
    }

    impl Plan<'_> {
        fn carry_out(&self) -> Result<Infallible, Errno> {
            let [stdin, stdout, stderr] = &self.program.stdio;
            rustix::stdio::dup2_stdin(stdin)?;
            rustix::stdio::dup2_stdout(stdout)?;
            rustix::stdio::dup2_stderr(stderr)?;
            rustix::process::chdir(self.cwd.as_c_str())?;
            lead_a_session(self.inherited.iter().copied())?;
            // SAFETY: these are system calls on the child's own table of handlers, and on lists that end in null.
            unsafe {
                for signal in STANDARD_SIGNALS {
                    // What the user has nibiru ignore, as with `nohup`, stays ignored. SIGPIPE is Rust's doing.
                    if libc::signal(signal, libc::SIG_DFL) == libc::SIG_IGN && signal != libc::SIGPIPE {
                        libc::signal(signal, libc::SIG_IGN);
                    }
                }
                let mut none = zeroed();
                libc::sigemptyset(&raw mut none);
                libc::pthread_sigmask(libc::SIG_SETMASK, &raw const none, ptr::null_mut());
                libc::execvpe(self.file.as_ptr(), self.argv.as_ptr(), self.envp.as_ptr());
            }
            Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::NOEXEC))
        }
    }
}
