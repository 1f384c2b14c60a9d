//! Language servers, as settings and plugins define them.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::disk::Watch;
use crate::json::or_report;
use crate::variables::fill;
use crate::{Config, Plugin, Problem};

/// A language server that speaks on its standard input and output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object")]
pub struct LspServer {
    /// A program's name or path.
    pub command: String,
    /// The files that it serves, such as `{".go": "go"}`.
    pub extension_to_language: BTreeMap<String, String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Its folder, if that is not the project's.
    pub workspace_folder: Option<String>,
    #[serde(default)]
    pub initialization_options: Value,
    /// The server's own settings.
    #[serde(default)]
    pub settings: Value,
    /// In milliseconds.
    pub startup_timeout: Option<u64>,
    #[serde(default = "yes")]
    pub restart_on_crash: bool,
    pub max_restarts: Option<u32>,
    /// False leaves it to the LSP tool alone.
    #[serde(default = "yes")]
    pub diagnostics: bool,
}

fn yes() -> bool {
    true
}

impl Default for LspServer {
    fn default() -> Self {
        Self {
            command: String::new(),
            extension_to_language: BTreeMap::new(),
            args: Vec::new(),
            env: BTreeMap::new(),
            workspace_folder: None,
            initialization_options: Value::Null,
            settings: Value::Null,
            startup_timeout: None,
            restart_on_crash: true,
            max_restarts: None,
            diagnostics: true,
        }
    }
}

impl LspServer {
    /// `None` for a file that it does not serve.
    pub fn language_of(&self, path: &Path) -> Option<&str> {
        let extension = path.extension()?;
        let mut languages = self.extension_to_language.iter();
        languages
            .find(|(known, _)| extension.eq_ignore_ascii_case(known.trim_start_matches('.')))
            .map(|(_, it)| it.as_str())
    }

    fn with_variables(mut self, variables: &[(String, String)]) -> Self {
        let texts = self.args.iter_mut().chain(self.env.values_mut()).chain(&mut self.workspace_folder);
        for text in texts.chain([&mut self.command]) {
            *text = fill(text, variables);
        }
        self
    }
}

impl Config {
    /// The server for a file, with its name. The settings come before the plugins.
    pub fn lsp_server_for(&self, path: &Path) -> Option<(String, LspServer)> {
        let of_plugins = self.enabled_plugins().flat_map(|plugin| &plugin.lsp_servers);
        let (name, server) = self
            .settings
            .lsp_servers
            .iter()
            .chain(of_plugins)
            .find(|(_, it)| it.language_of(path).is_some())?;
        Some((name.clone(), server.clone().with_variables(&self.text_variables(None))))
    }
}

impl Plugin {
    pub(crate) fn read_lsp_servers(
        &self,
        watch: &mut Watch,
        problems: &mut Vec<Problem>,
    ) -> BTreeMap<String, LspServer> {
        let mut servers = BTreeMap::new();
        for document in self.documents("lspServers", ".lsp.json", watch, problems) {
            let table = document.top().get("lspServers").unwrap_or(document.top());
            for (name, node) in table.fields() {
                let parsed = node.parse::<LspServer>(&["command", "extensionToLanguage"], problems);
                if let Some(server) = or_report(parsed, problems) {
                    servers.insert(
                        format!("{}:{name}", self.name),
                        server.with_variables(&self.variables(true)),
                    );
                }
            }
        }
        servers
    }
}
