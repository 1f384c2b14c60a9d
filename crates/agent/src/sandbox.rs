//! The session's sandbox, and a confinement for each command.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use nibiru_config::Places;
use nibiru_host::lock;
use nibiru_host::sandbox::{Ask, Confinement, Limits, Sandbox, SandboxOptions, Support, TempFolder};
use nibiru_host::snapshot::Witness;
use nibiru_policy::{Confine, Mode, OffLimits, Permission, Policy, SandboxSupport};
use nibiru_tools::Failure;

use crate::access::Access;
use crate::base::Base;
use crate::events::Events;
use crate::network::NetworkGuard;
use crate::sandbox_limits;
use crate::session_config::SessionConfig;

/// The session's sandbox.
pub(crate) struct Confiner {
    config: Arc<SessionConfig>,
    events: Events,
    /// `None` in a program that cannot serve as the sandbox's helper.
    sandbox: Option<Sandbox>,
    has_warned: AtomicBool,
    /// The sandbox remembers a test's answers for as long as it is given the same test.
    off_limits: Mutex<Option<(Vec<Permission>, OffLimits)>>,
}

/// What this machine's sandbox can enforce. `helper` is as [`Setup::sandbox_helper`](crate::Setup::sandbox_helper).
pub async fn probe_sandbox(places: &Places, helper: &Path) -> SandboxSupport {
    let temp = Arc::new(TempFolder::new(&places.env));
    let sandbox = new_sandbox(places, helper, temp, Arc::new(|_| Box::pin(async { false })));
    let support = sandbox.support().await;
    sandbox.close();
    as_policy_sees_it(&support)
}

impl Confiner {
    pub(crate) fn new(base: &Base, guard: Arc<NetworkGuard>) -> Self {
        let setup = &base.config.setup;
        let ask: Ask = Arc::new(move |question| Box::pin(guard.clone().may_connect(question)));
        Self {
            config: base.config.clone(),
            events: base.events.clone(),
            sandbox: setup
                .sandbox_helper
                .as_ref()
                .map(|helper| new_sandbox(&setup.places, helper, base.config.temp.clone(), ask)),
            has_warned: AtomicBool::new(false),
            off_limits: Mutex::default(),
        }
    }

    pub(crate) fn close(&self) {
        self.sandbox.iter().for_each(Sandbox::close);
    }

    fn off_limits(&self, policy: &Policy) -> OffLimits {
        let (rules, cached) = (&policy.setup().permissions, &mut *lock(&self.off_limits));
        cached.take_if(|(known, _)| known != rules);
        cached.get_or_insert_with(|| (rules.clone(), policy.off_limits())).1.clone()
    }

    pub(crate) fn is_expected(&self) -> bool {
        self.sandbox.as_ref().is_some_and(Sandbox::is_expected)
    }

    /// Tells the user, once, if the sandbox falls short.
    pub(crate) async fn support(&self) -> SandboxSupport {
        let Some(sandbox) = &self.sandbox else { return SandboxSupport::Missing };
        let support = sandbox.support().await;
        if let Support::ReadOnlyOnly(missing) | Support::Missing(missing) = &support
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            self.events.warn(missing.to_string());
        }
        as_policy_sees_it(&support)
    }

    /// `access` and `root` are those of the agent whose command it is.
    pub(crate) async fn confinement(
        &self,
        confine: Confine,
        witness: Option<Witness>,
        access: &Access,
        root: PathBuf,
    ) -> Result<Option<Confinement>, Failure> {
        if confine == Confine::No {
            self.sandbox.iter().for_each(Sandbox::expect_outside_changes);
            return Ok(None);
        }
        let confined = async {
            let sandbox = self.sandbox.as_ref().ok_or("this program has no sandbox")?;
            sandbox
                .confine(Limits { witness, ..self.limits(confine, access, root) })
                .await
                .map_err(|missing| missing.to_string())
        };
        confined.await.map(Some).map_err(|why: String| {
            if !self.has_warned.swap(true, Ordering::Relaxed) {
                self.events.warn(format!("A command could not be confined, so it did not run: {why}"));
            }
            format!("Not run, because it could not be confined: {why}\nSet dangerouslyDisableSandbox to ask to run it unconfined.").into()
        })
    }

    fn limits(&self, confine: Confine, access: &Access, root: PathBuf) -> Limits {
        let policy = access.policy();
        let mut limits = sandbox_limits::limits(
            confine,
            &self.config.loaded(),
            &policy,
            self.off_limits(&policy),
            root.clone(),
        );
        if confine == Confine::ReadOnly && access.mode() == Mode::Plan {
            limits.discarded = [vec![root], policy.setup().working_directories.clone()].concat();
        }
        limits
    }

    /// For a language server: it writes nothing in the project, and nobody is asked about its connections.
    pub(crate) async fn for_server(&self, access: &Access, root: PathBuf) -> Result<Confinement, String> {
        let limits = self.limits(Confine::ReadOnly, access, root);
        let limits = Limits { discarded: Vec::new(), denied_domains: vec!["*".into()], ..limits };
        let sandbox = self.sandbox.as_ref().ok_or("This program has no sandbox.")?;
        sandbox.confine(limits).await.map_err(|missing| missing.to_string())
    }
}

pub(crate) fn new_sandbox(places: &Places, helper: &Path, temp: Arc<TempFolder>, ask: Ask) -> Sandbox {
    Sandbox::new(SandboxOptions {
        helper: helper.to_owned(),
        env: places.env.clone(),
        cache_dir: places.nibiru_home.join("sandbox"),
        project: places.project().to_owned(),
        temp,
        ask,
    })
}

fn as_policy_sees_it(support: &Support) -> SandboxSupport {
    match support {
        Support::Full => SandboxSupport::Full,
        Support::ReadOnlyOnly(_) => SandboxSupport::ReadOnlyOnly,
        Support::Missing(_) => SandboxSupport::Missing,
    }
}
