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
mod job;
mod pool;
mod ports;
mod recipe;
mod reports;
mod sockets;
mod supervisor;
mod trap;

use std::io;
use std::sync::Arc;

use super::blocked::Blocked;
use super::{Missing, SandboxOptions, Support, Terms, try_out};
use crate::process::{Child, Program, find_program};
pub(super) use helper::run_helper_if_asked;
use helper::{Helper, Plan};
use job::Job;
use pool::Pool;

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

pub(super) enum Backend {
    Bubblewrap(Arc<Pool>),
    LandlockAlone(Arc<Helper>, Missing),
}

impl Backend {
    /// Takes the best way that can run a real command.
    pub(super) async fn probe(options: &SandboxOptions, terms: &Terms) -> Result<Self, Missing> {
        let helper = Arc::new(Helper::open(&options.helper)?);
        let install = INSTALLERS.iter().find(|(manager, _)| find_program(manager, &options.env).is_some());
        let install = Some(install.map_or("install the package bubblewrap", |(_, how)| how).to_owned());
        let mut missing = Missing { why: "bubblewrap is not installed".into(), install };

        let program =
            find_program("bwrap", &options.env).filter(|program| !program.starts_with(&options.project));
        for (program, overlays) in program.iter().flat_map(|program| [(program, true), (program, false)]) {
            let new_pool = || Pool::new(helper.clone(), program.clone(), overlays);
            // No later command would fit the trial's sandbox.
            let trial = new_pool();
            trial.close();
            let Err(error) = try_out(|program| trial.run(terms, program)).await else {
                return Ok(Self::Bubblewrap(new_pool()));
            };
            let restricted = std::fs::read(APPARMOR_SWITCH).is_ok_and(|switch| switch.starts_with(b"1"));
            missing =
                Missing { why: error.to_string(), install: restricted.then(|| APPARMOR_FIX.to_owned()) };
        }
        let backend = Self::LandlockAlone(helper, missing.clone());
        try_out(|program| backend.spawn(terms, program)).await.map_err(|_| missing)?;
        Ok(backend)
    }

    pub(super) fn support(&self) -> Support {
        match self {
            Self::Bubblewrap(_) => Support::Full,
            Self::LandlockAlone(_, missing) => Support::ReadOnlyOnly(missing.clone()),
        }
    }

    pub(super) fn close(&self) {
        if let Self::Bubblewrap(pool) = self {
            pool.close();
        }
    }

    pub(super) fn forget_used(&self) {
        if let Self::Bubblewrap(pool) = self {
            pool.forget_used();
        }
    }

    pub(super) fn spawn(&self, terms: &Terms, program: Program) -> io::Result<Child> {
        match self {
            Self::Bubblewrap(pool) => pool.run(terms, program),
            Self::LandlockAlone(helper, _) => {
                terms.log.note(Blocked::Unwatched);
                let job = Job::new(&program, &terms.layout.environment(program.env, false));
                let plan = Plan::Restrict(fallback::Grants::new(&terms.layout), job);
                helper.start(Vec::new(), &plan, None, program.stdio)
            }
        }
    }
}
