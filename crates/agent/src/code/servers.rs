//! Chooses the language server for a file, and starts it confined.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nibiru_code::lsp::{self, Launch, Servers};
use nibiru_config::{LspServer, Trust};
use nibiru_host::Env;
use nibiru_host::process::{Child, Program};
use nibiru_host::sandbox::spawn;
use nibiru_policy::SandboxSupport;
use nibiru_tools::shell::Shell;

use crate::access::Access;
use crate::base::Base;
use crate::sandbox::Confiner;
use crate::session_config::SessionConfig;
use crate::shared::Shared;

/// One agent's way to the session's servers.
pub(crate) struct LanguageServers {
    pub(super) running: Arc<Servers>,
    config: Arc<SessionConfig>,
    access: Arc<Access>,
    shell: Shell,
    confiner: Arc<Confiner>,
}

/// A server that may run.
pub(super) struct Chosen {
    pub name: String,
    pub definition: LspServer,
    pub root: PathBuf,
    env: Env,
    spawn: Box<dyn Fn(Program) -> io::Result<Child> + Send + Sync>,
}

impl LanguageServers {
    pub(crate) fn new(base: &Base, shared: &Shared) -> Self {
        Self {
            running: shared.language_servers.clone(),
            config: base.config.clone(),
            access: base.access.clone(),
            shell: base.shell.clone(),
            confiner: shared.confiner.clone(),
        }
    }

    /// The error says why there is none.
    pub(super) async fn choose(&self, path: &Path) -> Result<Chosen, String> {
        let (config, root) = (&self.config.loaded().config, self.shell.root());
        // A server may run the project's build scripts, macros and plugins.
        if config.trust != Trust::Trusted {
            return Err("Language servers run only in a folder that the user has trusted.".into());
        }
        let (configured, env) = (config.lsp_server_for(path), self.shell.environment().await);
        let is_configured = configured.is_some();
        let detects = config.settings.detect_lsp_servers && !config.flags.bare;
        let installed = || detects.then(|| lsp::installed_servers(path, &root, &env).next()).flatten();
        let (name, definition) = configured
            .or_else(installed)
            .ok_or("No language server is installed for this kind of file. Use Grep and Read.")?;
        let confinement = if self.confiner.support().await != SandboxSupport::Missing {
            self.config.temp.expect(&format!("{} {}", definition.command, definition.args.join(" ")), &[]);
            Some(self.confiner.for_server(&self.access, root.clone()).await?)
        } else if is_configured {
            None
        } else {
            return Err(format!("With no sandbox, {name} runs only if the user names it in `lspServers`."));
        };
        Ok(Chosen {
            name,
            definition,
            root,
            env,
            spawn: Box::new(move |program| spawn(confinement.as_ref(), program)),
        })
    }
}

impl Chosen {
    pub(super) fn launch(&self) -> Launch<'_> {
        Launch {
            name: &self.name,
            definition: &self.definition,
            root: &self.root,
            env: &self.env,
            spawn: &self.spawn,
        }
    }

    pub(super) fn explain(&self, error: &lsp::Error) -> String {
        match error {
            lsp::Error::Invalid(sentence) => sentence.clone(),
            error => format!("The language server {} {error}.", self.name),
        }
    }
}
