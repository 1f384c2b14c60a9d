//! What commands and hooks learn from their environment about who started them.

use nibiru_host::Env;
use nibiru_tools::shell::ShellSettings;

use crate::agent::Agent;

pub(crate) fn name_process(env: &mut Env) {
    env.set("CLAUDE_PID", std::process::id().to_string());
    if env.get("CLAUDE_CODE_ENTRYPOINT").is_none() {
        env.set("CLAUDE_CODE_ENTRYPOINT", "cli");
    }
}

impl Agent {
    pub(crate) fn name_session(&self, env: &mut Env) {
        env.set("CLAUDE_CODE_SESSION_ID", self.shared.paths.id());
        if let Some(effort) = self.effort() {
            env.set("CLAUDE_EFFORT", effort.name());
        }
    }

    pub(crate) fn update_shell(&self) {
        let loaded = self.shared.loaded();
        let config = &loaded.config;
        let mut env = config.shell_env();
        name_process(&mut env);
        self.name_session(&mut env);
        if let Some(limit) = config.settings.bash_output_max_chars {
            env.set("BASH_MAX_OUTPUT_LENGTH", limit.to_string());
        }
        let shares_keys = matches!(config.env.get("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB"), Some("0" | "false"));
        let settings = ShellSettings {
            env,
            hidden_variables: loaded.secret_variables().filter(|_| !shares_keys).collect(),
            working_dirs: self.shared.policy().setup().working_directories.clone(),
            env_files: vec![self.shared.env_file()],
        };
        self.shell.update(|old| *old = settings);
    }
}
