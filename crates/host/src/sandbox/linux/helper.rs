//! The helper: the first process inside the sandbox.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::job::Job;
use super::supervisor::{Duty, supervise};
use super::{fallback, trap};
use crate::Env;
use crate::process::{Child, Program, input_file};

const HELPER_FLAG: &str = "--nibiru-sandbox-helper";
/// As a shell has it, for a command that could not be started.
const CANNOT_START: i32 = 126;

#[derive(Serialize, Deserialize)]
pub(super) enum Plan {
    /// Inside bubblewrap. Jobs come through this channel.
    Supervise(Duty, RawFd),
    /// With Landlock alone.
    Restrict(fallback::Grants, Job),
}

/// The helper's program. It is held open, so that neither an upgrade nor a confined build can swap it.
pub(in crate::sandbox) struct Helper(File);

impl Helper {
    pub(super) fn open(program: &Path) -> io::Result<Self> {
        File::open(program).map(Self).map_err(|error| {
            io::Error::other(format!("its helper {} cannot be opened: {error}", program.display()))
        })
    }

    /// `argv` is what comes before the helper.
    pub(super) fn start(
        &self,
        mut argv: Vec<OsString>,
        plan: &Plan,
        control: Option<OwnedFd>,
        stdio: [OwnedFd; 3],
    ) -> io::Result<Child> {
        let plan = input_file(&serde_json::to_vec(plan)?)?;
        let helper = format!("/proc/self/fd/{}", self.0.as_raw_fd());
        argv.extend([helper.into(), HELPER_FLAG.into(), plan.as_raw_fd().to_string().into()]);
        let mut inherited = vec![self.0.as_fd(), plan.as_fd()];
        inherited.extend(control.as_ref().map(AsFd::as_fd));
        Child::inheriting(
            Program { argv: &argv, cwd: Path::new("/"), env: &Env::default(), stdio },
            &inherited,
        )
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
        Plan::Supervise(duty, control) => supervise(&duty, &inherited(control)?.into()),
    }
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
