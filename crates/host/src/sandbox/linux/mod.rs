//! The Linux sandbox.
//!
//! bubblewrap gives a command its own mounts, processes and network. The helper runs inside as process 1 and
//! starts the command. Landlock forbids the command to make any name in the file system, and seccomp hands
//! each attempt, and each `connect`, to the helper, which checks it and does it on the command's behalf.
//! So a protected path needs no placeholder, and no check can be raced: what the helper passes back to the
//! kernel can make nothing.

mod bwrap;
mod channel;
mod entry;
mod fallback;
mod files;
mod filter;
mod git_data;
mod git_grant;
mod git_writes;
mod helper;
mod ports;
mod reports;
mod sockets;
mod trap;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use super::blocked::Blocked;
use super::{Missing, SandboxOptions, Support, Terms, proxy, try_out};
use crate::Env;
use crate::process::{Child, Program, find_program, input_file};
use channel::Channel;
pub(super) use helper::run_helper_if_asked;
use helper::{Duty, HELPER_FLAG, Plan};
use ports::{PROXY_PORT, Ports};

const INSTALLERS: &[(&str, &str)] = &[
    ("apt-get", "sudo apt-get install bubblewrap"),
    ("dnf", "sudo dnf install bubblewrap"),
    ("pacman", "sudo pacman -S bubblewrap"),
    ("zypper", "sudo zypper install bubblewrap"),
    ("apk", "sudo apk add bubblewrap"),
];
const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const APPARMOR_FIX: &str = "echo 'profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' \
    | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap";

pub(super) struct Backend {
    /// Held open, so that neither an upgrade nor a confined build can swap it.
    helper: File,
    way: Way,
    ports: Arc<Ports>,
}

enum Way {
    Bubblewrap { program: PathBuf, overlays: bool },
    LandlockAlone(Missing),
}

impl Backend {
    /// Takes the best way that can run a real command.
    pub(super) async fn probe(options: &SandboxOptions, terms: &Terms) -> Result<Self, Missing> {
        let helper = File::open(&options.helper).map_err(|error| {
            io::Error::other(format!("its helper {} cannot be opened: {error}", options.helper.display()))
        })?;
        let install = INSTALLERS.iter().find(|(manager, _)| find_program(manager, &options.env).is_some());
        let install = Some(install.map_or("install the package bubblewrap", |(_, how)| how).to_owned());
        let mut missing = Missing { why: "bubblewrap is not installed".into(), install };
        let mut backend = Self { helper, way: Way::LandlockAlone(missing.clone()), ports: Arc::default() };

        let program =
            find_program("bwrap", &options.env).filter(|program| !program.starts_with(&options.project));
        for (program, overlays) in program.iter().flat_map(|program| [(program, true), (program, false)]) {
            backend.way = Way::Bubblewrap { program: program.clone(), overlays };
            let Err(error) = try_out(|program| backend.spawn(terms, program)).await else {
                return Ok(backend);
            };
            let restricted = std::fs::read(APPARMOR_SWITCH).is_ok_and(|switch| switch.starts_with(b"1"));
            missing =
                Missing { why: error.to_string(), install: restricted.then(|| APPARMOR_FIX.to_owned()) };
        }
        backend.way = Way::LandlockAlone(missing.clone());
        try_out(|program| backend.spawn(terms, program)).await.map_err(|_| missing)?;
        Ok(backend)
    }

    pub(super) fn support(&self) -> Support {
        match &self.way {
            Way::Bubblewrap { .. } => Support::Full,
            Way::LandlockAlone(missing) => Support::ReadOnlyOnly(missing.clone()),
        }
    }

    pub(super) fn spawn(&self, terms: &Terms, program: Program) -> io::Result<Child> {
        // The command's own environment travels in the plan: LD_PRELOAD must not reach what confines it.
        let helper = OsString::from(format!("/proc/self/fd/{}", self.helper.as_raw_fd()));
        let layout = &terms.layout;
        let Way::Bubblewrap { program: bwrap, overlays } = &self.way else {
            terms.log.note(Blocked::Unwatched);
            let env = layout.environment(program.env, false);
            return self.start(
                vec![helper],
                Duty::Restrict(fallback::Grants::new(layout)),
                None,
                &env,
                program,
            );
        };
        let mut env = layout.environment(program.env, *overlays);
        proxy::announce(&mut env, PROXY_PORT);
        let layers = (*overlays && !layout.guard.roots.is_empty())
            .then(|| bwrap::Layers::claim(layout))
            .transpose()?;
        let arguments = bwrap::arguments(layout, *overlays, layers.as_ref(), program.cwd, &env)?;
        let argv = [vec![bwrap.into()], arguments, vec![helper]].concat();

        let (ours, theirs) = Channel::pair()?;
        let duty = Duty::Supervise {
            channel: theirs.as_raw_fd(),
            guard: layout.guard.clone(),
            has_more_rules: layout.limits.is_protected.is_some(),
            is_witnessed: layout.limits.witness.is_some(),
            discarded: if *overlays { layout.limits.discarded.clone() } else { Vec::new() },
            sockets: layout.limits.unix_sockets.iter().filter_map(|path| path.canonicalize().ok()).collect(),
        };
        if let Some(witness) = &layout.limits.witness {
            witness.begin();
        }
        let child = self.start(argv, duty, Some(theirs.into()), &env, program)?;
        Ok(child.reporting_exit(self.ports.attend(ours, terms.clone(), layers)?))
    }

    fn start(
        &self,
        mut argv: Vec<OsString>,
        duty: Duty,
        channel: Option<OwnedFd>,
        env: &Env,
        program: Program,
    ) -> io::Result<Child> {
        let env = env.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let plan = input_file(&serde_json::to_vec(&Plan { argv: program.argv.to_vec(), env, duty })?)?;
        argv.extend([HELPER_FLAG.into(), plan.as_raw_fd().to_string().into()]);
        let mut inherited = vec![self.helper.as_fd(), plan.as_fd()];
        inherited.extend(channel.as_ref().map(AsFd::as_fd));
        Child::inheriting(Program { argv: &argv, env: &Env::default(), ..program }, &inherited)
    }
}
