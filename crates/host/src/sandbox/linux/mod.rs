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
mod spare;
mod trap;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::blocked::Blocked;
use super::layout::Layout;
use super::{Missing, SandboxOptions, Support, Terms, proxy, try_out};
use crate::Env;
use crate::process::{Child, Program, find_program, input_file, null};
use channel::{Channel, Message};
pub(super) use helper::run_helper_if_asked;
use helper::{Duty, HELPER_FLAG, Job, Plan};
use ports::{Afterwards, PROXY_PORT, Ports};
use spare::{Recipe, Spare, Waiting};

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
    spare: Spare,
    /// Not during the trial, and not once the session is over.
    keeps_a_spare: AtomicBool,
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
        let mut backend = Self {
            helper,
            way: Way::LandlockAlone(missing.clone()),
            ports: Arc::default(),
            spare: Spare::default(),
            keeps_a_spare: false.into(),
        };

        let program =
            find_program("bwrap", &options.env).filter(|program| !program.starts_with(&options.project));
        for (program, overlays) in program.iter().flat_map(|program| [(program, true), (program, false)]) {
            backend.way = Way::Bubblewrap { program: program.clone(), overlays };
            let Err(error) = try_out(|program| backend.run(terms, program, None)).await else {
                *backend.keeps_a_spare.get_mut() = true;
                return Ok(backend);
            };
            let restricted = std::fs::read(APPARMOR_SWITCH).is_ok_and(|switch| switch.starts_with(b"1"));
            missing =
                Missing { why: error.to_string(), install: restricted.then(|| APPARMOR_FIX.to_owned()) };
        }
        backend.way = Way::LandlockAlone(missing.clone());
        try_out(|program| backend.run(terms, program, None)).await.map_err(|_| missing)?;
        Ok(backend)
    }

    pub(super) fn support(&self) -> Support {
        match &self.way {
            Way::Bubblewrap { .. } => Support::Full,
            Way::LandlockAlone(missing) => Support::ReadOnlyOnly(missing.clone()),
        }
    }

    pub(super) fn close(&self) {
        self.keeps_a_spare.store(false, Ordering::Relaxed);
        self.spare.take();
    }

    pub(super) fn spawn(self: &Arc<Self>, terms: &Terms, program: Program) -> io::Result<Child> {
        // The spare is for commands that may write, which most are.
        if terms.layout.guard.roots.is_empty() || matches!(self.way, Way::LandlockAlone(_)) {
            return self.run(terms, program, None);
        }
        let (backend, layout, cwd, env) =
            (self.clone(), terms.layout.clone(), program.cwd.to_owned(), program.env.clone());
        let prepare = move || _ = backend.prepare_spare(&layout, &cwd, &env);
        // The next command wants the cache layers that this one holds.
        if terms.layout.has_caches() {
            return self.run(terms, program, Some(Box::new(prepare)));
        }
        self.run(terms, program, None).inspect(|_| prepare())
    }

    fn run(&self, terms: &Terms, program: Program, afterwards: Option<Afterwards>) -> io::Result<Child> {
        let layout = &terms.layout;
        let Way::Bubblewrap { overlays, .. } = self.way else {
            terms.log.note(Blocked::Unwatched);
            let job = Job::new(program.argv, &layout.environment(program.env, false));
            return self.start_helper(
                Vec::new(),
                &Plan::Restrict(fallback::Grants::new(layout), job),
                None,
                program.cwd,
                program.stdio,
            );
        };
        // The command's own environment travels in the job: LD_PRELOAD must not reach what confines it.
        let mut env = layout.environment(program.env, overlays);
        proxy::announce(&mut env, PROXY_PORT);
        let fits = |(recipe, waiting): &(Recipe, Waiting)| {
            let arguments =
                bwrap::arguments(layout, overlays, waiting.layers.as_ref(), program.cwd, program.env);
            waiting.layers.is_some() == (overlays && layout.has_caches())
                && arguments.is_ok_and(|it| self.recipe(layout, &it).as_ref() == Some(recipe))
        };
        let job = input_file(&serde_json::to_vec(&Job::new(program.argv, &env))?)?;
        let [stdin, stdout, stderr] = &program.stdio;
        let give_job = |waiting: &Waiting| {
            waiting.channel.send(&Message::Run, &[job.as_fd(), stdin.as_fd(), stdout.as_fd(), stderr.as_fd()])
        };
        if let Some(witness) = &layout.limits.witness {
            witness.begin();
        }
        let spare = (!layout.guard.roots.is_empty()).then(|| self.spare.take()).flatten().filter(fits);
        let Waiting { child, channel, layers } = match spare.filter(|(_, waiting)| give_job(waiting).is_ok())
        {
            Some((_, waiting)) => waiting,
            None => {
                let (_, waiting) = self.build(layout, program.cwd, program.env, stderr.try_clone()?)?;
                // If bubblewrap has failed already, its own message and exit code tell why.
                let _ = give_job(&waiting);
                waiting
            }
        };
        Ok(child.reporting_exit(self.ports.attend(channel, terms.clone(), layers, afterwards)?))
    }

    fn prepare_spare(&self, layout: &Layout, cwd: &Path, env: &Env) -> io::Result<()> {
        if self.keeps_a_spare.load(Ordering::Relaxed)
            && !self.spare.is_there()
            && let (Some(recipe), waiting) = self.build(layout, cwd, env, null()?)?
        {
            self.spare.keep(recipe, waiting);
        }
        Ok(())
    }

    /// bubblewrap's own complaints go to `errors`.
    fn build(
        &self,
        layout: &Layout,
        cwd: &Path,
        env: &Env,
        errors: OwnedFd,
    ) -> io::Result<(Option<Recipe>, Waiting)> {
        let Way::Bubblewrap { program, overlays } = &self.way else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        let layers = (*overlays && layout.has_caches() && !layout.guard.roots.is_empty())
            .then(|| bwrap::Layers::claim(layout))
            .transpose()?;
        let arguments = bwrap::arguments(layout, *overlays, layers.as_ref(), cwd, env)?;
        // Before anything is mounted, so that a change meanwhile shows as one.
        let recipe = self.recipe(layout, &arguments);
        let (channel, theirs) = Channel::pair()?;
        let plan = Plan::Supervise(self.duty(layout), theirs.as_raw_fd());
        let argv = [vec![program.into()], arguments].concat();
        let child = self.start_helper(argv, &plan, Some(theirs.into()), cwd, [null()?, null()?, errors])?;
        Ok((recipe, Waiting { child, channel, layers }))
    }

    fn recipe(&self, layout: &Layout, arguments: &[OsString]) -> Option<Recipe> {
        Recipe::of(arguments, serde_json::to_vec(&self.duty(layout)).ok()?)
    }

    fn duty(&self, layout: &Layout) -> Duty {
        let has_overlays = matches!(self.way, Way::Bubblewrap { overlays: true, .. });
        Duty {
            guard: layout.guard.clone(),
            has_more_rules: layout.limits.is_protected.is_some(),
            is_witnessed: layout.limits.witness.is_some(),
            discarded: if has_overlays { layout.limits.discarded.clone() } else { Vec::new() },
            sockets: layout.limits.unix_sockets.iter().filter_map(|path| path.canonicalize().ok()).collect(),
        }
    }

    /// `argv` is what comes before the helper.
    fn start_helper(
        &self,
        mut argv: Vec<OsString>,
        plan: &Plan,
        channel: Option<OwnedFd>,
        cwd: &Path,
        stdio: [OwnedFd; 3],
    ) -> io::Result<Child> {
        let plan = input_file(&serde_json::to_vec(plan)?)?;
        let helper = format!("/proc/self/fd/{}", self.helper.as_raw_fd());
        argv.extend([helper.into(), HELPER_FLAG.into(), plan.as_raw_fd().to_string().into()]);
        let mut inherited = vec![self.helper.as_fd(), plan.as_fd()];
        inherited.extend(channel.as_ref().map(AsFd::as_fd));
        Child::inheriting(Program { argv: &argv, cwd, env: &Env::default(), stdio }, &inherited)
    }
}
