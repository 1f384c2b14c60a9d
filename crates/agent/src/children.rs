//! What commands and hooks learn from their environment about who started them.

use std::sync::Arc;

use nibiru_host::Env;
use nibiru_protocol::Effort;
use nibiru_tools::shell::{Shell, ShellSettings};

use crate::access::Access;
use crate::base::Base;
use crate::choice::ModelChoice;
use crate::session_config::SessionConfig;

pub(crate) fn name_process(env: &mut Env) {
    env.set("CLAUDE_PID", std::process::id().to_string());
    if env.get("CLAUDE_CODE_ENTRYPOINT").is_none() {
        env.set("CLAUDE_CODE_ENTRYPOINT", "cli");
    }
}

pub(crate) fn name_session(env: &mut Env, id: &str, effort: Option<Effort>) {
    env.set("CLAUDE_CODE_SESSION_ID", id);
    if let Some(effort) = effort {
        env.set("CLAUDE_EFFORT", effort.name());
    }
}

/// Keeps the settings of the session's shells current.
pub(crate) struct ShellEnv {
    config: Arc<SessionConfig>,
    model: Arc<ModelChoice>,
    access: Arc<Access>,
    shell: Shell,
}

impl ShellEnv {
    pub(crate) fn new(base: &Base) -> Self {
        Self {
            config: base.config.clone(),
            model: base.model.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
        }
    }

    pub(crate) fn update(&self) {
        let loaded = self.config.loaded();
        let config = &loaded.config;
        let mut env = config.shell_env();
        if let Some(worktree) = nibiru_host::worktree::Worktree::around(&self.shell.root()) {
            crate::worktree::add_variables(&worktree, &mut env);
        }
        name_process(&mut env);
        name_session(&mut env, self.config.paths.id(), self.model.effort());
        if let Some(limit) = config.settings.bash_output_max_chars {
            env.set("BASH_MAX_OUTPUT_LENGTH", limit.to_string());
        }
        let shares_keys = matches!(config.env.get("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"), Some("0" | "false"));
        let settings = ShellSettings {
            env,
            hidden_variables: loaded.secret_variables().filter(|_| !shares_keys).collect(),
            working_dirs: self.access.session.policy().setup().working_directories.clone(),
            env_files: vec![self.config.env_file()],
        };
        self.shell.update(|old| *old = settings);
    }
}
