//! Decides whether a confined command may make a connection that no rule covers.

use std::sync::Arc;

use nibiru_host::sandbox::Question;
use nibiru_policy::{Decision, Mode};
use nibiru_protocol::{Consent, NetworkAccess};
use nibiru_session::{CallRecord, Record};
use nibiru_tools::shell::Shell;

use crate::access::Access;
use crate::api::Event;
use crate::asker::Asker;
use crate::base::Base;
use crate::journal::Journal;
use crate::permit::PermissionEditor;
use crate::proposal::verdict_of;
use crate::session_config::SessionConfig;

pub(crate) struct NetworkGuard {
    config: Arc<SessionConfig>,
    journal: Arc<Journal>,
    access: Arc<Access>,
    shell: Shell,
    asker: Asker,
    permit: Arc<PermissionEditor>,
}

impl NetworkGuard {
    pub(crate) fn new(base: &Base, asker: Asker, permit: Arc<PermissionEditor>) -> Self {
        Self {
            config: base.config.clone(),
            journal: base.journal.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
            asker,
            permit,
        }
    }

    pub(crate) async fn may_connect(self: Arc<Self>, question: Question) -> bool {
        let (loaded, mode) = (self.config.loaded(), self.access.mode());
        let network = &loaded.config.settings.sandbox.network;
        let text = question.to_string();
        let mut verdict = verdict_of(Decision::Ask, &text, "the sandbox has no rule for this connection");
        verdict.suggestions.extend(rule_for(&question));
        let access =
            NetworkAccess { id: uuid::Uuid::new_v4().to_string(), question: text, verdict: verdict.clone() };
        let call = access.as_call();
        let (allowed, settled) = if network.allow_local_binding && matches!(question, Question::Expose(_)) {
            (true, "allowed by sandbox.network.allowLocalBinding")
        } else if network.strict_allowlist || network.allow_managed_domains_only {
            (false, "refused by the sandbox's allow-list")
        } else if mode == Mode::BypassPermissions {
            (true, "allowed by the mode")
        } else if mode == Mode::DontAsk || !self.config.can_ask() {
            (false, "nobody to ask")
        } else {
            match self.asker.ask(&call, Event::Network, access).await {
                Consent::Allow { updates, .. } => {
                    updates.into_iter().for_each(|update| self.permit.permit(update));
                    (true, "allowed by the user")
                }
                Consent::Refuse { .. } => (false, "refused by the user"),
            }
        };
        let (call_id, tool, input, settled) = (call.id, call.tool, Some(call.input), Some(settled.into()));
        let cwd = self.shell.cwd();
        self.journal.record_or_warn(Record::Call(CallRecord {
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
