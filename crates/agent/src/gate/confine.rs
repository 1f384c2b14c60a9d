//! Turns the policy into the limits that the sandbox enforces, and puts the sandbox's questions to the user.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use nibiru_config::Places;
use nibiru_host::sandbox::{Ask, Confinement, Limits, Question, Sandbox, SandboxOptions, Support};
use nibiru_host::snapshot::Witness;
use nibiru_policy::{
    Behavior, Confine, Decision, Mode, OffLimits, PROTECTED_DIRECTORIES, PROTECTED_FILES, Permission, Policy,
    SandboxSupport,
};
use nibiru_session::{CallRecord, Record};
use nibiru_tools::Failure;
use serde_json::json;

use super::verdict_of;
use crate::agent::Agent;
use crate::shared::Shared;
use crate::{Approval, CallInfo, Consent, lock};

/// The session's sandbox.
pub(crate) struct Confiner {
    /// `None` in a program that cannot serve as the sandbox's helper.
    sandbox: Option<Sandbox>,
    has_warned: AtomicBool,
    /// The sandbox remembers a test's answers for as long as it is given the same test.
    off_limits: Mutex<Option<(Vec<Permission>, OffLimits)>>,
}

/// What this machine's sandbox can enforce. `helper` is as [`Setup::sandbox_helper`](crate::Setup::sandbox_helper).
pub async fn probe_sandbox(places: &Places, helper: &Path) -> SandboxSupport {
    let sandbox = new_sandbox(places, helper, Arc::new(|_| Box::pin(async { false })));
    let support = sandbox.support().await;
    sandbox.close();
    as_policy_sees_it(&support)
}

impl Confiner {
    pub(crate) fn new(places: &Places, helper: Option<&Path>, shared: Weak<Shared>) -> Self {
        let ask: Ask = Arc::new(move |question| {
            let main = shared.upgrade().and_then(|shared| shared.main());
            Box::pin(
                async move { if let Some(main) = main { main.may_connect(question).await } else { false } },
            )
        });
        let sandbox = helper.map(|helper| new_sandbox(places, helper, ask));
        Self { sandbox, has_warned: AtomicBool::new(false), off_limits: Mutex::default() }
    }

    pub(crate) fn close(&self) {
        self.sandbox.iter().for_each(Sandbox::close);
    }

    fn off_limits(&self, policy: &Policy) -> OffLimits {
        let (rules, cached) = (&policy.setup().permissions, &mut *lock(&self.off_limits));
        cached.take_if(|(known, _)| known != rules);
        cached.get_or_insert_with(|| (rules.clone(), policy.off_limits())).1.clone()
    }
}

impl Shared {
    /// Tells the user, once, if the sandbox falls short.
    pub(crate) async fn sandbox_support(&self) -> SandboxSupport {
        let Some(sandbox) = &self.confiner.sandbox else { return SandboxSupport::Missing };
        let support = sandbox.support().await;
        if let Support::ReadOnlyOnly(missing) | Support::Missing(missing) = &support
            && !self.confiner.has_warned.swap(true, Ordering::Relaxed)
        {
            self.warn(missing.to_string());
        }
        as_policy_sees_it(&support)
    }
}

impl Agent {
    pub(super) async fn confinement(
        self: &Arc<Self>,
        confine: Confine,
        witness: Option<Witness>,
    ) -> Result<Option<Confinement>, Failure> {
        if confine == Confine::No {
            return Ok(None);
        }
        let confined = async {
            let sandbox = self.shared.confiner.sandbox.as_ref().ok_or("this program has no sandbox")?;
            sandbox
                .confine(Limits { witness, ..self.limits(confine) })
                .await
                .map_err(|missing| missing.to_string())
        };
        confined.await.map(Some).map_err(|why: String| {
            if !self.shared.confiner.has_warned.swap(true, Ordering::Relaxed) {
                self.warn(format!("A command could not be confined, so it did not run: {why}"));
            }
            format!("Not run, because it could not be confined: {why}\nSet dangerouslyDisableSandbox to ask to run it unconfined.").into()
        })
    }

    fn limits(&self, confine: Confine) -> Limits {
        let (loaded, policy) = (self.shared.loaded(), self.policy());
        let OffLimits { unreadable, unwritable } = self.shared.confiner.off_limits(&policy);
        let (setup, settings, places) =
            (policy.setup(), &loaded.config.settings.sandbox, &loaded.config.places);
        let (files, network) = (&settings.filesystem, &settings.network);
        let working = [vec![self.shell.root()], setup.working_directories.clone()].concat();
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
            hidden_variables: (self.shared.loaded().secret_variables())
                .chain(settings.credentials.env_vars.iter().map(|variable| variable.name.clone()))
                .collect(),
            allowed_domains: [network.allowed_domains.clone(), allowed_by_rules].concat(),
            denied_domains: [network.denied_domains.clone(), hosts(Behavior::Deny)].concat(),
            unix_sockets: network.allow_unix_sockets.clone(),
            allows_certificate_service: settings.enable_weaker_network_isolation,
            witness: None,
        }
    }

    async fn may_connect(self: Arc<Self>, question: Question) -> bool {
        let (loaded, mode) = (self.shared.loaded(), self.mode());
        let network = &loaded.config.settings.sandbox.network;
        let subject = question.to_string();
        let call = CallInfo {
            id: uuid::Uuid::new_v4().to_string(),
            tool: "Network".into(),
            input: json!({"question": subject}),
            subject,
        };
        let mut verdict =
            verdict_of(Decision::Ask, &call.subject, "the sandbox has no rule for this connection");
        verdict.suggestions.extend(rule_for(&question));
        let (allowed, settled) = if network.allow_local_binding && matches!(question, Question::Expose(_)) {
            (true, "allowed by sandbox.network.allowLocalBinding")
        } else if network.strict_allowlist || network.allow_managed_domains_only {
            (false, "refused by the sandbox's allow-list")
        } else if mode == Mode::BypassPermissions {
            (true, "allowed by the mode")
        } else if mode == Mode::DontAsk || !self.can_ask() {
            (false, "nobody to ask")
        } else {
            match self
                .ask_user(Approval { call: call.clone(), verdict: verdict.clone(), preview: None })
                .await
            {
                Consent::Allow { updates, .. } => {
                    updates.into_iter().for_each(|update| self.permit(update));
                    (true, "allowed by the user")
                }
                Consent::Refuse { .. } => (false, "refused by the user"),
            }
        };
        let (call_id, tool, input, settled) = (call.id, call.tool, Some(call.input), Some(settled.into()));
        let cwd = self.shell.cwd();
        self.record_or_warn(Record::Call(CallRecord {
            call_id,
            tool,
            input,
            cwd,
            mode,
            verdict,
            allowed,
            settled,
        }));
        allowed
    }
}

/// The allow rule that answers this question from now on, and no other.
fn rule_for(question: &Question) -> Option<String> {
    // A command chooses the name, and could put a wildcard in it.
    let is_plain =
        |host: &str| host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    match question {
        Question::Host(host) if is_plain(host) => Some(format!("WebFetch(domain:{host})")),
        Question::LocalPort(port) => Some(format!("WebFetch(domain:localhost:{port})")),
        _ => None,
    }
}

fn new_sandbox(places: &Places, helper: &Path, ask: Ask) -> Sandbox {
    Sandbox::new(SandboxOptions {
        helper: helper.to_owned(),
        env: places.env.clone(),
        cache_dir: places.nibiru_home.join("sandbox"),
        project: places.project().to_owned(),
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
