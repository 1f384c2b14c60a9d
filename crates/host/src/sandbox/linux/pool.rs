//! Gives each command a bubblewrap sandbox. Building one takes longer than most commands, so one is kept ready.
//!
//! A command that follows another at once gets that one's sandbox, if nothing was left in it. After a pause, such as
//! the model's thinking, a new one is waiting. Either is used only if it is the same as one that would be built now.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;

use super::bwrap::{self, Layers};
use super::channel::{Channel, Left};
use super::helper::{Helper, Plan};
use super::job::Job;
use super::ports::{PROXY_PORT, Ports};
use super::recipe::Recipe;
use super::supervisor::Duty;
use crate::process::{Child, Program, ReportedExit, null};
use crate::sandbox::layout::Layout;
use crate::sandbox::{Terms, proxy};
use crate::{Env, Expiring, lock};

/// An overlay remembers what it has seen of the user's caches, so a used sandbox is soon replaced.
const USED_LIFETIME: Duration = Duration::from_millis(250);
/// A new one holds memory and the warm cache layers, so an idle session gives it up.
const NEW_LIFETIME: Duration = Duration::from_secs(30);

pub(in crate::sandbox) struct Pool {
    helper: Arc<Helper>,
    bubblewrap: PathBuf,
    has_overlays: bool,
    ports: Arc<Ports>,
    ready: Expiring<Ready>,
    is_closed: AtomicBool,
}

/// A sandbox whose helper waits for a job.
struct Ready {
    child: Child,
    parts: Parts,
    is_used: bool,
}

struct Parts {
    /// `None` if it is not to be used again.
    recipe: Option<Recipe>,
    control: Channel,
    layers: Option<Layers>,
}

/// What decides how a sandbox is built.
struct Order {
    layout: Arc<Layout>,
    cwd: PathBuf,
    env: Env,
}

impl Pool {
    pub(super) fn new(helper: Arc<Helper>, bubblewrap: PathBuf, has_overlays: bool) -> Arc<Self> {
        let (ports, ready, is_closed) = Default::default();
        Arc::new(Self { helper, bubblewrap, has_overlays, ports, ready, is_closed })
    }

    /// From now on none is kept ready.
    pub(super) fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        self.ready.take();
    }

    pub(super) fn forget_used(&self) {
        self.ready.with(|ready| ready.parts.recipe.take_if(|_| ready.is_used));
    }

    pub(super) fn run(self: &Arc<Self>, terms: &Terms, program: Program) -> io::Result<Child> {
        let order =
            Order { layout: terms.layout.clone(), cwd: program.cwd.to_owned(), env: program.env.clone() };
        // The command's own environment travels in the job: LD_PRELOAD must not reach what confines it.
        let mut env = order.layout.environment(program.env, self.has_overlays);
        proxy::announce(&mut env, PROXY_PORT);
        let (job, (channel, theirs)) = (Job::new(&program, &env), Channel::pair()?);
        let theirs = OwnedFd::from(theirs);
        let give_job = |ready: &Ready| job.send(&ready.parts.control, &theirs, &program.stdio);
        if let Some(witness) = &order.layout.limits.witness {
            witness.begin();
        }
        let kept = order.writes().then(|| self.ready.take()).flatten();
        let ready = match kept.filter(|ready| self.fits(&ready.parts, &order) && give_job(ready).is_ok()) {
            Some(ready) => ready,
            None => {
                let ready = self.build(&order, program.stdio[2].try_clone()?)?;
                // If bubblewrap has failed already, its own message and exit code tell why.
                let _ = give_job(&ready);
                ready
            }
        };
        Ok(ready.child.reporting_exit(self.follow(channel, terms.clone(), ready.parts, order)?))
    }

    /// Serves the command, and then sees to the next sandbox.
    fn follow(
        self: &Arc<Self>,
        channel: Channel,
        terms: Terms,
        parts: Parts,
        order: Order,
    ) -> io::Result<oneshot::Receiver<ReportedExit>> {
        let (sender, receiver) = oneshot::channel();
        let sender = Arc::new(Mutex::new(Some(sender)));
        let report =
            move |code, heir| _ = lock(&sender).take().map(|it| it.send(ReportedExit { code, heir }));
        let report_early = report.clone();
        let end = self.ports.attend(channel, terms, move |code| report_early(code, None))?;
        let pool = self.clone();
        tokio::spawn(async move {
            let end = end.await;
            if let (Some((code, Left::Nothing)), Some(_)) = (end, &parts.recipe) {
                let keep = move |child| pool.keep_used(Ready { child, parts, is_used: true }, order);
                return report(code, Some(Box::new(keep)));
            }
            // The code goes out last, so that the next command finds the warm layers free. If they are not
            // free yet, it is left to bubblewrap's own exit.
            if parts.layers.is_none_or(Layers::release) {
                end.into_iter().for_each(|(code, _)| report(code, None));
                pool.keep_new(&order);
            }
        });
        Ok(receiver)
    }

    fn keep_used(self: Arc<Self>, used: Ready, order: Order) {
        if !self.is_closed.load(Ordering::Relaxed) {
            let pool = Arc::downgrade(&self);
            self.ready.keep(used, USED_LIFETIME, move |used| {
                drop(used.child);
                if used.parts.layers.is_none_or(Layers::release) {
                    pool.upgrade().inspect(|pool| pool.keep_new(&order));
                }
            });
        }
    }

    fn keep_new(&self, order: &Order) {
        if order.writes()
            && !self.is_closed.load(Ordering::Relaxed)
            && self.ready.with(|_| ()).is_none()
            && let Ok(ready) = null().and_then(|errors| self.build(order, errors))
            && ready.parts.recipe.is_some()
        {
            self.ready.keep(ready, NEW_LIFETIME, drop);
        }
    }

    fn fits(&self, parts: &Parts, order: &Order) -> bool {
        parts.recipe.is_some()
            && parts.layers.is_some() == self.needs_layers(order)
            && self.plan(order, parts.layers.as_ref()).is_ok_and(|(_, recipe)| recipe == parts.recipe)
    }

    /// bubblewrap's own complaints go to `errors`.
    fn build(&self, order: &Order, errors: OwnedFd) -> io::Result<Ready> {
        let layers = self.needs_layers(order).then(|| Layers::claim(&order.layout)).transpose()?;
        // Before anything is mounted, so that a change meanwhile shows as one.
        let (arguments, recipe) = self.plan(order, layers.as_ref())?;
        let (control, theirs) = Channel::pair()?;
        let plan = Plan::Supervise(self.duty(&order.layout), theirs.as_raw_fd());
        let argv = [vec![self.bubblewrap.clone().into()], arguments].concat();
        let child = self.helper.start(argv, &plan, Some(theirs.into()), [null()?, null()?, errors])?;
        Ok(Ready { child, parts: Parts { recipe, control, layers }, is_used: false })
    }

    fn needs_layers(&self, order: &Order) -> bool {
        self.has_overlays && order.layout.has_caches() && order.writes()
    }

    /// bubblewrap's arguments, and the recipe if the sandbox can be kept.
    fn plan(&self, order: &Order, layers: Option<&Layers>) -> io::Result<(Vec<OsString>, Option<Recipe>)> {
        let arguments = bwrap::arguments(&order.layout, self.has_overlays, layers, &order.cwd, &order.env)?;
        let duty = serde_json::to_vec(&self.duty(&order.layout))?;
        let recipe = order.writes().then(|| Recipe::of(&arguments, duty)).flatten();
        Ok((arguments, recipe))
    }

    fn duty(&self, layout: &Layout) -> Duty {
        Duty {
            guard: layout.guard.clone(),
            has_more_rules: layout.limits.is_protected.is_some(),
            is_witnessed: layout.limits.witness.is_some(),
            discarded: if self.has_overlays { layout.limits.discarded.clone() } else { Vec::new() },
            sockets: layout.limits.unix_sockets.iter().filter_map(|path| path.canonicalize().ok()).collect(),
        }
    }
}

impl Order {
    /// The read-only sandbox is never kept, as it must throw its changes away after each command.
    fn writes(&self) -> bool {
        !self.layout.guard.roots.is_empty()
    }
}
