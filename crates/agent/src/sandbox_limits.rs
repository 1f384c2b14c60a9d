//! Turns the policy into the limits that the sandbox enforces.

use std::path::PathBuf;

use nibiru_host::sandbox::Limits;
use nibiru_policy::{Behavior, Confine, OffLimits, PROTECTED_DIRECTORIES, PROTECTED_FILES, Policy};

use crate::loaded::Loaded;

pub(crate) fn limits(
    confine: Confine,
    loaded: &Loaded,
    policy: &Policy,
    off_limits: OffLimits,
    root: PathBuf,
) -> Limits {
    let OffLimits { unreadable, unwritable } = off_limits;
    let (setup, settings, places) = (policy.setup(), &loaded.config.settings.sandbox, &loaded.config.places);
    let (files, network) = (&settings.filesystem, &settings.network);
    let working = [vec![root], setup.working_directories.clone()].concat();
    let credential_files = settings.credentials.files.iter().map(|file| file.path.clone()).collect();
    let own_files = vec![places.claude_dir.clone(), places.claude_state.clone(), places.managed_dir.clone()];
    let hosts = |behavior: Behavior| {
        let rules = setup
            .permissions
            .iter()
            .filter(|held| held.behavior == behavior && held.rule.tool() == "WebFetch");
        rules
            .flat_map(|held| {
                if behavior == Behavior::Allow { vec![held.rule.clone()] } else { held.rule.alternatives() }
            })
            .filter_map(|rule| Some(rule.specifier()?.strip_prefix("domain:")?.to_owned()))
            .collect::<Vec<_>>()
    };
    let allowed_by_rules =
        if network.allow_managed_domains_only { Vec::new() } else { hosts(Behavior::Allow) };
    let may_write = confine == Confine::Workspace;
    Limits {
        writable: if may_write { [&working[..], &files.allow_write].concat() } else { Vec::new() },
        discarded: Vec::new(),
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
        hidden_variables: (loaded.secret_variables())
            .chain(settings.credentials.env_vars.iter().map(|variable| variable.name.clone()))
            .collect(),
        allowed_domains: [network.allowed_domains.clone(), allowed_by_rules].concat(),
        denied_domains: [network.denied_domains.clone(), hosts(Behavior::Deny)].concat(),
        unix_sockets: network.allow_unix_sockets.clone(),
        allows_certificate_service: settings.enable_weaker_network_isolation,
        witness: None,
    }
}
