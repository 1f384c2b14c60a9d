//! The helper's work inside bubblewrap: it starts each command, answers its trapped calls, and reaps it.

use std::ffi::OsString;
use std::io;
use std::os::unix::fs::DirEntryExt;
use std::path::PathBuf;
use std::sync::{Arc, Once};
use std::thread;
use std::time::Duration;

use landlock::{AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, make_bitflags};
use rustix::process::{DumpableBehavior, WaitOptions};
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};

use super::channel::{Channel, Left, Message};
use super::files::Files;
use super::git_writes::GitWrites;
use super::job::{Job, take_streams};
use super::reports::Reports;
use super::trap::Traps;
use super::{filter, sockets};
use crate::process::null;
use crate::sandbox::guard::Guard;

/// A server that was killed in the command's last line needs a moment to go, so the helper looks this often.
const LOOKS_FOR_LEFTOVERS: usize = 25;
const LOOK_AGAIN: Duration = Duration::from_millis(2);

#[derive(Serialize, Deserialize)]
pub(super) struct Duty {
    pub guard: Guard,
    pub has_more_rules: bool,
    pub is_witnessed: bool,
    pub discarded: Vec<PathBuf>,
    pub sockets: Vec<PathBuf>,
}

/// Runs the jobs that come on `control`, one at a time, for as long as they leave nothing behind. Gives the last exit code.
pub(super) fn supervise(duty: &Duty, control: &Channel) -> io::Result<i32> {
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let (unused, null) = (Traces::now(), null()?);
    let mut code = 0;
    loop {
        // Landlock and seccomp bind one thread and its children, so this thread alone pays for them.
        let starter = thread::scope(|scope| scope.spawn(|| start(duty, control)).join());
        let Some((shell, traps, channel)) = starter.map_err(|_| io::Error::other("it panicked"))?? else {
            return Ok(code);
        };
        take_streams([&null; 3])?;
        let (channel, first_server) = (Arc::new(channel), Arc::new(Once::new()));
        answer_traps(traps, duty, channel.clone(), first_server.clone());
        code = exit_code_of(shell)?;
        let left = if has_leftovers() {
            Left::Processes
        } else if first_server.is_completed() || Traces::now() != unused {
            // A server's port stays blocked for a minute after its last connection.
            Left::Traces
        } else {
            Left::Nothing
        };
        channel.send(&Message::Exited { code, left }, &[])?;
        if left != Left::Nothing {
            while wait(WaitOptions::empty()).is_ok() {}
            return Ok(code);
        }
    }
}

/// Restricts this thread, waits for a job and starts it.
fn start(duty: &Duty, control: &Channel) -> io::Result<Option<(u32, Traps, Channel)>> {
    forbid_new_names()?;
    let sees_all_changes = !duty.guard.roots.is_empty() || !duty.discarded.is_empty();
    let traps =
        filter::supervised(sees_all_changes).map_err(|error| needs("seccomp as in Linux 5.19", &error))?;
    let Some((job, channel)) = Job::receive(control)? else { return Ok(None) };
    Ok(Some((job.command()?.spawn()?.id(), Traps::new(traps), channel)))
}

fn answer_traps(traps: Traps, duty: &Duty, channel: Arc<Channel>, first_server: Arc<Once>) {
    let files = Files {
        guard: duty.guard.clone(),
        has_more_rules: duty.has_more_rules,
        reports: duty.is_witnessed.then(|| Reports::new(channel.clone())),
        git: GitWrites::new(channel.clone()),
        discarded: duty.discarded.clone(),
        channel: channel.clone(),
    };
    let allowed: Arc<[PathBuf]> = duty.sockets.clone().into();
    thread::spawn(move || {
        // SAFETY: only the umask and the folders become this thread's own. It takes on each caller's umask,
        // which a later command must not inherit.
        #[allow(unsafe_code)]
        let has_own_umask = unsafe { rustix::thread::unshare_unsafe(UnshareFlags::FS) }.is_ok();
        while has_own_umask && let Ok(call) = traps.next() {
            let channel = channel.clone();
            match call.number() {
                libc::SYS_connect => {
                    let allowed = allowed.clone();
                    // It may block, or wait for the user. If no thread can be had, the dropped call fails.
                    let _ = thread::Builder::new().spawn(move || sockets::connect(call, &allowed, &channel));
                }
                libc::SYS_listen => {
                    let for_visitors = channel.clone();
                    first_server.call_once(|| {
                        _ = thread::Builder::new().spawn(move || sockets::dial_for_visitors(&for_visitors))
                    });
                    sockets::listen(call, &channel);
                }
                _ => files.handle(call),
            }
        }
    });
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

fn needs(what: &str, error: &dyn std::fmt::Display) -> io::Error {
    io::Error::other(format!("it needs a kernel with {what} ({error})"))
}

fn exit_code_of(shell: u32) -> io::Result<i32> {
    loop {
        if let Some((_, status)) =
            wait(WaitOptions::empty())?.filter(|(pid, _)| pid.as_raw_pid() as u32 == shell)
        {
            return Ok(status
                .exit_status()
                .unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or_default()));
        }
    }
}

fn has_leftovers() -> bool {
    (0..LOOKS_FOR_LEFTOVERS).all(|_| {
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
        wait(WaitOptions::NOHANG).inspect(|_| thread::sleep(LOOK_AGAIN)).is_ok()
    })
}

/// For any child, also one that `clone` has made without an exit signal.
fn wait(
    options: WaitOptions,
) -> rustix::io::Result<Option<(rustix::process::Pid, rustix::process::WaitStatus)>> {
    let any_kind = WaitOptions::from_bits_retain(libc::__WALL as u32);
    rustix::io::retry_on_intr(|| rustix::process::wait(options | any_kind))
}

/// What is in the places that a new sandbox would have afresh.
#[derive(PartialEq)]
struct Traces {
    devices: Vec<(OsString, u64)>,
    /// System V's shared memory, queues and semaphores.
    objects: [Vec<u8>; 3],
}

impl Traces {
    fn now() -> Self {
        let entries = ["/dev", "/dev/shm"].into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        Self {
            devices: entries.map(|entry| (entry.file_name(), entry.ino())).collect(),
            objects: ["shm", "msg", "sem"]
                .map(|kind| std::fs::read(format!("/proc/sysvipc/{kind}")).unwrap_or_default()),
        }
    }
}
