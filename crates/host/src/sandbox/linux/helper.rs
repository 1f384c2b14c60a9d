//! The helper: the first process inside the sandbox.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, IsTerminal, Write};
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::thread;

use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, make_bitflags};
use rustix::process::{DumpableBehavior, WaitOptions};
use serde::{Deserialize, Serialize};

use super::channel::{Channel, Message};
use super::files::Files;
use super::git_writes::GitWrites;
use super::reports::Reports;
use super::trap::{self, Traps};
use super::{fallback, filter, sockets};
use crate::sandbox::guard::Guard;

pub(super) const HELPER_FLAG: &str = "--nibiru-sandbox-helper";
/// As a shell has it, for a command that could not be started.
const CANNOT_START: i32 = 126;

#[derive(Serialize, Deserialize)]
pub(super) enum Plan {
    /// Inside bubblewrap. The job comes through this channel.
    Supervise(Duty, RawFd),
    /// With Landlock alone.
    Restrict(fallback::Grants, Job),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Duty {
    pub guard: Guard,
    pub has_more_rules: bool,
    pub is_witnessed: bool,
    pub discarded: Vec<PathBuf>,
    pub sockets: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    argv: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
}

impl Job {
    pub(super) fn new(argv: &[OsString], env: &crate::Env) -> Self {
        Self {
            argv: argv.to_vec(),
            env: env.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        }
    }

    /// Its streams become this process's own.
    fn receive(channel: &Channel) -> io::Result<Self> {
        let [job, stdin, stdout, stderr] =
            <[OwnedFd; 4]>::try_from(channel.receive()?.1).map_err(|_| io::ErrorKind::InvalidInput)?;
        rustix::stdio::dup2_stdin(stdin)?;
        rustix::stdio::dup2_stdout(stdout)?;
        rustix::stdio::dup2_stderr(stderr)?;
        Ok(serde_json::from_reader(BufReader::new(File::from(job)))?)
    }

    fn command(self) -> io::Result<Command> {
        let (program, arguments) = self.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(self.env);
        if io::stdin().is_terminal() {
            give_terminal(&mut command);
        }
        Ok(command)
    }
}

pub(in crate::sandbox) fn run_helper_if_asked() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != HELPER_FLAG) {
        return;
    }
    let plan = arguments.next().and_then(|number| number.to_str()?.parse().ok());
    let code = run(plan.unwrap_or(-1)).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "the sandbox's helper failed: {error}");
        CANNOT_START
    });
    std::process::exit(code);
}

fn run(plan: RawFd) -> io::Result<i32> {
    let plan: Plan = serde_json::from_reader(BufReader::new(File::from(inherited(plan)?)))?;
    close_the_rest_on_exec()?;
    match plan {
        Plan::Restrict(grants, job) => fallback::restrict(&grants).and_then(|()| Err(job.command()?.exec())),
        Plan::Supervise(Duty { guard, has_more_rules, is_witnessed, discarded, sockets }, channel) => {
            let channel = Arc::new(Channel::from(inherited(channel)?));
            let reports = is_witnessed.then(|| Reports::new(channel.clone()));
            supervise(
                Files {
                    guard,
                    has_more_rules,
                    reports,
                    git: GitWrites::new(channel.clone()),
                    discarded,
                    channel: channel.clone(),
                },
                sockets.into(),
                &channel,
            )
        }
    }
}

fn supervise(files: Files, sockets: Arc<[PathBuf]>, channel: &Arc<Channel>) -> io::Result<i32> {
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    // Landlock and seccomp bind one thread and its children, so this thread alone pays for them.
    let sees_all_changes = !files.guard.roots.is_empty() || !files.discarded.is_empty();
    let for_job = channel.clone();
    let start = move || {
        forbid_new_names()?;
        let traps = filter::supervised(sees_all_changes)
            .map_err(|error| needs("seccomp as in Linux 5.19", &error))?;
        io::Result::Ok((Traps::new(traps), Job::receive(&for_job)?.command()?.spawn()?.id()))
    };
    let (traps, shell) = thread::spawn(start).join().map_err(|_| io::Error::other("it panicked"))??;

    let for_traps = channel.clone();
    thread::spawn(move || {
        while let Ok(call) = traps.next() {
            match call.number() {
                libc::SYS_connect => {
                    let (sockets, channel) = (sockets.clone(), for_traps.clone());
                    // It may block, or wait for the user. If no thread can be had, the dropped call fails.
                    let _ = thread::Builder::new().spawn(move || sockets::connect(call, &sockets, &channel));
                }
                libc::SYS_listen => sockets::listen(call, &for_traps),
                _ => files.handle(call),
            }
        }
    });
    let for_visitors = channel.clone();
    thread::spawn(move || sockets::dial_for_visitors(&for_visitors));
    reap(shell, channel)
}

fn forbid_new_names() -> io::Result<()> {
    let making = make_bitflags!(AccessFs::{MakeReg | MakeDir | MakeSym | MakeFifo | MakeChar | MakeBlock});
    let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(making);
    rules
        .and_then(Ruleset::create)
        .and_then(|rules| rules.restrict_self())
        .map_err(|error| needs("Landlock", &error))?;
    Ok(())
}

/// Reports the command's exit at once, and stays for as long as anything that it left behind.
fn reap(shell: u32, channel: &Channel) -> io::Result<i32> {
    let wait = |options| rustix::io::retry_on_intr(|| rustix::process::wait(options));
    let code = loop {
        if let Some((_, status)) =
            wait(WaitOptions::empty())?.filter(|(pid, _)| pid.as_raw_pid() as u32 == shell)
        {
            break status
                .exit_status()
                .unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or_default());
        }
    };
    // A server that was killed in the command's last line needs a moment to go.
    let leftovers = (0..25).all(|_| {
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
        wait(WaitOptions::NOHANG).inspect(|_| thread::sleep(std::time::Duration::from_millis(2))).is_ok()
    });
    channel.send(&Message::Exited { code, leftovers }, &[])?;
    while wait(WaitOptions::empty()).is_ok() {}
    Ok(code)
}

/// So that Ctrl+C and job control reach the command, and not the sandbox around it.
#[allow(unsafe_code)]
fn give_terminal(command: &mut Command) {
    let take = || {
        let _ = rustix::process::setsid();
        crate::process::take_terminal();
        Ok(())
    };
    // SAFETY: the closure makes system calls only.
    unsafe { command.pre_exec(take) };
}

fn needs(what: &str, error: &dyn std::fmt::Display) -> io::Error {
    io::Error::other(format!("it needs a kernel with {what} ({error})"))
}

#[allow(unsafe_code)]
fn inherited(descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is open, as the first call shows, and was passed for this one use.
    unsafe {
        trap::checked(libc::fcntl(descriptor, libc::F_GETFD).into())?;
        Ok(OwnedFd::from_raw_fd(descriptor))
    }
}

/// The command gets no descriptor but its three streams, not even one that nibiru itself inherited.
#[allow(unsafe_code)]
fn close_the_rest_on_exec() -> io::Result<()> {
    // SAFETY: it only sets a flag on descriptors.
    trap::checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })
        .map(drop)
}
