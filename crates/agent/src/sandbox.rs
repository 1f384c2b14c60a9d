//! Turns the policy into the limits that the sandbox enforces.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use nibiru_config::Places;
use nibiru_host::lock;
use nibiru_host::sandbox::{Ask, Confinement, Limits, Sandbox, SandboxOptions, Support, TempFolder};
use nibiru_host::snapshot::Witness;
use nibiru_policy::{
    Behavior, Confine, Mode, OffLimits, PROTECTED_DIRECTORIES, PROTECTED_FILES, Permission, Policy,
    SandboxSupport,
};
use nibiru_tools::Failure;

use crate::access::Access;
use crate::base::Base;
use crate::events::Events;
use crate::network::NetworkGuard;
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

    /// For a language server: it writes nothing in the project, and nobody is asked about its connections.
    pub(crate) async fn for_server(&self, access: &Access, root: PathBuf) -> Result<Confinement, String> {
        let limits = self.limits(Confine::ReadOnly, access, root);
        let limits = Limits { discarded: Vec::new(), denied_domains: vec!["*".into()], ..limits };
        let sandbox = self.sandbox.as_ref().ok_or("This program has no sandbox.")?;
        sandbox.confine(limits).await.map_err(|missing| missing.to_string())
    }

    fn limits(&self, confine: Confine, access: &Access, root: PathBuf) -> Limits {
        let loaded = self.config.loaded();
        let policy = &access.policy();
        let OffLimits { unreadable, unwritable } = self.off_limits(policy);
        let (setup, settings, places) =
            (policy.setup(), &loaded.config.settings.sandbox, &loaded.config.places);
        let (files, network) = (&settings.filesystem, &settings.network);
        let working = [vec![root], setup.working_directories.clone()].concat();
        let credential_files = settings.credentials.files.iter().map(|file| file.path.clone()).collect();
        let own_files =
            vec![places.claude_dir.clone(), places.claude_state.clone(), places.managed_dir.clone()];
        let hosts = |behavior: Behavior| {
            let rules = setup
                .permissions
                .iter()
                .filter(|held| held.behavior == behavior && held.rule.tool() == "WebFetch");
            rules
                .flat_map(|held| {
                    if behavior == Behavior::Allow {
                        vec![held.rule.clone()]
                    } else {
                        held.rule.alternatives()
                    }
                })
                .filter_map(|rule| Some(rule.specifier()?.strip_prefix("domain:")?.to_owned()))
                .collect::<Vec<_>>()
        };
        let allowed_by_rules =
            if network.allow_managed_domains_only { Vec::new() } else { hosts(Behavior::Allow) };
        let may_write = confine == Confine::Workspace;
        Limits {
            writable: if may_write { [&working[..], &files.allow_write].concat() } else { Vec::new() },
            discarded: if !may_write && access.mode() == Mode::Plan { working.clone() } else { Vec::new() },
            protected: [unwritable.paths, files.deny_write.clone(), own_files].concat(),
            protected_names: PROTECTED_DIRECTORIES
                .iter()
                .chain(PROTECTED_FILES)
                .map(|name| name.to_string())
                .collect(),
            is_protected: unwritable.test.filter(|_| may_write),
            hidden: [
                unreadable.paths,
                files.deny_read.clone(),
                credential_files,
                vec![places.nibiru_home.clone()],
            ]
            .concat(),
            is_hidden: unreadable.test,
            searched: [working, unreadable.searched].concat(),
            visible: [&setup.readable[..], &setup.writable, &files.allow_read].concat(),
            hidden_variables: (self.config.loaded().secret_variables())
                .chain(settings.credentials.env_vars.iter().map(|variable| variable.name.clone()))
                .collect(),
            allowed_domains: [network.allowed_domains.clone(), allowed_by_rules].concat(),
            denied_domains: [network.denied_domains.clone(), hosts(Behavior::Deny)].concat(),
            unix_sockets: network.allow_unix_sockets.clone(),
            allows_certificate_service: settings.enable_weaker_network_isolation,
            witness: None,
        }
    }
}

fn new_sandbox(places: &Places, helper: &Path, temp: Arc<TempFolder>, ask: Ask) -> Sandbox {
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
