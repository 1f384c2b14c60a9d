//! Confines a command's files and network.
//!
//! Make one [`Sandbox`] per session. For each command, [`Sandbox::confine`] turns [`Limits`] into a
//! [`Confinement`], or says why it cannot.

#![cfg_attr(windows, allow(dead_code, reason = "nothing is confined there"))]

#[cfg(windows)]
mod absent;
mod access;
mod blocked;
mod caches;
mod guard;
mod index;
mod layout;
mod limits;
#[cfg(target_os = "linux")]
mod linux;
mod proxy;
#[cfg(any(target_os = "macos", all(unix, test)))]
mod seatbelt;
mod secrets;
mod survey;
mod temp;

use std::ffi::OsString;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

use tokio::sync::OnceCell;

pub use access::{Ask, Question};
#[doc(hidden)]
pub use blocked::HOW_TO_ASK;
pub use limits::{Limits, PathTest};
pub use temp::TempFolder;

use crate::Env;
use crate::lock;
use crate::process::{Child, Pipe, Program, null};
#[cfg(windows)]
use absent::Backend;
use access::{Answers, Network};
use blocked::Log;
use layout::Layout;
#[cfg(target_os = "linux")]
use linux::Backend;
#[cfg(target_os = "macos")]
use seatbelt::Backend;
use survey::Survey;

const PROBE_LIMIT: Duration = Duration::from_secs(20);

/// Call this first in `main`. If the process was started as the sandbox's helper, it does not return.
pub fn run_helper_if_asked() {
    #[cfg(target_os = "linux")]
    linux::run_helper_if_asked();
}

pub struct SandboxOptions {
    /// A program that calls [`run_helper_if_asked`]: normally `std::env::current_exe()`.
    pub helper: PathBuf,
    /// The user's own environment. It says where home, the caches and an upstream proxy are.
    pub env: Env,
    /// Where confined commands' build caches are kept, one folder per project.
    pub cache_dir: PathBuf,
    pub project: PathBuf,
    pub temp: Arc<TempFolder>,
    pub ask: Ask,
}

/// What this machine can enforce.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Support {
    Full,
    /// Only limits with nothing writable, and then with no network at all.
    ReadOnlyOnly(Missing),
    Missing(Missing),
}

/// Why a sandbox cannot be had. It prints as a sentence for the user.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("The sandbox is not available: {why}.{}", install.as_ref().map(|how| format!(" To get it: {how}")).unwrap_or_default())]
pub struct Missing {
    pub why: String,
    /// The command that fixes it.
    pub install: Option<String>,
}

/// Making one costs nothing: the machine is probed at first use. Clones are the same sandbox.
#[derive(Clone)]
pub struct Sandbox(Arc<Session>);

struct Session {
    options: SandboxOptions,
    answers: Arc<Answers>,
    survey: Mutex<Survey>,

    backend: OnceCell<Result<Arc<Backend>, Missing>>,
}

/// The limits that one command runs under.
#[derive(Clone)]
pub struct Confinement {
    backend: Arc<Backend>,
    terms: Terms,
}

/// What a backend is asked to enforce.
#[derive(Clone)]
struct Terms {
    layout: Arc<Layout>,
    network: Arc<Network>,
    log: Log,
}

impl Sandbox {
    pub fn new(options: SandboxOptions) -> Self {
        let answers = Arc::new(Answers::new(options.ask.clone()));
        let (survey, backend) = Default::default();
        Self(Arc::new(Session { options, answers, survey, backend }))
    }

    /// Tries the sandbox out, once.
    pub async fn support(&self) -> Support {
        self.backend().await.map_or_else(Support::Missing, |backend| backend.support())
    }

    /// Whether commands that write can be confined. Until the sandbox has been tried out, this goes by what is installed.
    pub fn is_expected(&self) -> bool {
        let is_installed = || {
            cfg!(target_os = "macos")
                || cfg!(target_os = "linux")
                    && crate::process::find_program("bwrap", &self.0.options.env).is_some()
        };
        let tried = self.0.backend.get();
        tried.map_or_else(is_installed, |backend| {
            backend.as_ref().is_ok_and(|it| it.support() == Support::Full)
        })
    }

    /// Call it before anything runs unconfined, so that the next confined command sees what that did to the build caches.
    pub fn expect_outside_changes(&self) {
        #[cfg(target_os = "linux")]
        if let Some(Ok(backend)) = self.0.backend.get() {
            backend.forget_used();
        }
    }

    /// Whether a [`Limits::witness`] hears anything on this system. Where it does, git can write to repositories too.
    pub const fn reports_changes() -> bool {
        cfg!(target_os = "linux")
    }

    /// Fails if any of the limits cannot be enforced; the command must then not run on their strength.
    /// Call it just before each command: it looks at which protected and denied files exist now.
    pub async fn confine(&self, limits: Limits) -> Result<Confinement, Missing> {
        let backend = self.backend().await?;
        if let (Support::ReadOnlyOnly(missing), false) = (backend.support(), limits.writable.is_empty()) {
            return Err(missing);
        }
        Ok(Confinement { backend, terms: self.terms(limits).await? })
    }

    /// Closes the temp folder. Call it as the session ends, after its commands.
    pub fn close(&self) {
        #[cfg(target_os = "linux")]
        if let Some(Ok(backend)) = self.0.backend.get() {
            backend.close();
        }
        self.0.options.temp.close();
    }

    async fn backend(&self) -> Result<Arc<Backend>, Missing> {
        let probe = async || {
            // Something must be writable for the trial to use all that a real command would.
            let terms =
                self.terms(Limits { writable: vec![self.0.options.temp.path()], ..Limits::default() });
            Backend::probe(&self.0.options, &terms.await?).await.map(Arc::new)
        };
        self.0.backend.get_or_init(probe).await.clone()
    }

    async fn terms(&self, limits: Limits) -> Result<Terms, Missing> {
        let (session, log) = (self.0.clone(), Log::default());
        let network =
            Arc::new(Network::new(&limits, &session.options.env, session.answers.clone(), log.clone()));
        let lay_out = move || Layout::new(limits, &session.options, &mut lock(&session.survey));
        let mut layout = tokio::task::spawn_blocking(lay_out).await.map_err(io::Error::other)??;
        index::pass_over_hidden_files(&mut layout, &self.0.options.env).await?;
        Ok(Terms { layout: Arc::new(layout), network, log })
    }
}

impl Confinement {
    /// The program needs an absolute path. Call it from the runtime's own thread: the sandbox ends with the thread that started it.
    pub fn spawn(&self, program: Program) -> io::Result<Child> {
        self.backend.spawn(&self.terms, program)
    }

    pub fn is_read_only(&self) -> bool {
        self.terms.layout.limits.writable.is_empty()
    }

    /// Whether [`Self::explain`] names something that was refused.
    pub fn has_blocked(&self, output: &str, failed: bool) -> bool {
        !self.terms.log.refusals(output, failed).is_empty()
    }

    /// What the model should be told about what was blocked, given the command's output.
    pub fn explain(&self, output: &str, failed: bool) -> Option<String> {
        self.terms.log.explain(output, failed)
    }
}

/// Starts the program confined, or else as it is.
pub fn spawn(confinement: Option<&Confinement>, program: Program) -> io::Result<Child> {
    match confinement {
        Some(confinement) => confinement.spawn(program),
        None => Child::spawn(program),
    }
}

/// Runs a command that makes a file, which is what most of the machinery is needed for.
async fn try_out(spawn: impl FnOnce(Program) -> io::Result<Child>) -> io::Result<()> {
    let argv = ["/bin/sh", "-c", r#": > "$TMPDIR/.probe""#].map(OsString::from);
    let (errors, errors_end) = Pipe::open()?;
    let stdio = [null()?, null()?, errors_end.into()];
    let mut child = spawn(Program { argv: &argv, cwd: Path::new("/"), env: &Env::default(), stdio })?;
    match tokio::time::timeout(PROBE_LIMIT, child.wait()).await?? {
        0 => Ok(()),
        code => {
            let errors = String::from_utf8_lossy(errors.rest().trim_ascii()).replace('\n', " ");
            Err(io::Error::other(format!("a trial ended with code {code}: {errors}")))
        }
    }
}

impl fmt::Debug for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(&self.terms.layout.places).finish()
    }
}

impl From<io::Error> for Missing {
    fn from(error: io::Error) -> Self {
        Self { why: error.to_string(), install: None }
    }
}
