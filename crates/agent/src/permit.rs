//! Changes the rules, the mode or the folders, and tells all that depends on them.

use std::sync::Arc;

use nibiru_config::HookEvent;
use nibiru_protocol::PermissionUpdate;
use serde_json::json;

use crate::base::Base;
use crate::children::ShellEnv;
use crate::events::Events;
use crate::hooks::Hooks;
use crate::mcp::Servers;
use crate::permissions::Permissions;

pub(crate) struct PermissionEditor {
    events: Events,
    permissions: Arc<Permissions>,
    hooks: Arc<Hooks>,
    servers: Arc<Servers>,
    shell_env: Arc<ShellEnv>,
}

impl PermissionEditor {
    pub(crate) fn new(
        base: &Base,
        hooks: Arc<Hooks>,
        servers: Arc<Servers>,
        shell_env: Arc<ShellEnv>,
    ) -> Self {
        Self {
            events: base.events.clone(),
            permissions: base.access.session.clone(),
            hooks,
            servers,
            shell_env,
        }
    }

    pub(crate) fn permit(&self, update: PermissionUpdate) {
        self.try_permit(update).unwrap_or_else(|problem| self.events.warn(problem));
    }

    pub(crate) fn try_permit(&self, update: PermissionUpdate) -> Result<(), String> {
        let moves_roots = matches!(
            update,
            PermissionUpdate::AddDirectory { .. } | PermissionUpdate::RemoveDirectory { .. }
        );
        let outcome = self.permissions.apply(update);
        if moves_roots {
            self.servers.announce_roots();
        }
        self.shell_env.update();
        self.events.status_changed();
        if let Some(folder) = outcome? {
            let fields = json!({"directory": folder.to_string_lossy(), "source": "slash_command"});
            self.hooks.fire_and_forget(HookEvent::DirectoryAdded, fields);
        }
        Ok(())
    }
}
