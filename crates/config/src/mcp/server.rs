//! One MCP server's definition.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use crate::hooks::{command_line, seconds};
use crate::json::Node;
use crate::settings::types::Scalar;
use crate::settings::view::{MASK, is_secret};
use crate::{HeldBack, Problem, Source};

#[derive(Debug, Clone, PartialEq)]
pub struct McpServer {
    /// A plugin's is `plugin:<plugin>:<server>`.
    pub name: String,
    /// With its variables expanded, so it may hold keys.
    pub transport: Transport,
    /// The command line or URL as it was written, to show to the user.
    pub summary: String,
    /// Where a stdio server starts, unless that is the start directory.
    pub cwd: Option<PathBuf>,
    /// For each call.
    pub timeout: Option<Duration>,
    /// Its tools are never deferred.
    pub always_load: bool,
    pub state: ServerState,
    pub source: Source,
    /// For the question about trust: the other fields that bear on what runs or is sent, without secrets.
    extras: String,
    /// Of its definition as it was written.
    digest: blake3::Hash,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ServerState {
    Enabled,
    /// The user switched it off.
    Disabled,
    /// Its folder is not trusted, or has gained it since.
    HeldBack,
    /// `allowedMcpServers`, `deniedMcpServers` or `managed-mcp.json` rules it out.
    Blocked,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Transport {
    /// Start it in [`crate::Config::env_for`] its source, with `env` on top.
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, String>,
    },
    Http(Remote),
    Sse(Remote),
    /// It lives in the program that drives nibiru through the SDK protocol.
    Sdk,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Remote {
    pub url: String,
    pub headers: BTreeMap<String, String>,
    /// A command that prints more headers as a JSON object.
    pub headers_helper: Option<String>,
    pub oauth: OAuth,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub struct OAuth {
    pub client_id: Option<String>,
    pub callback_port: Option<u16>,
    /// Separated by spaces.
    #[serde(deserialize_with = "scopes")]
    pub scopes: Option<String>,
    pub auth_server_metadata_url: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Written {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    args: Vec<Scalar>,
    cwd: Option<String>,
    url: Option<String>,
    headers_helper: Option<String>,
    oauth: OAuth,
    /// In milliseconds.
    timeout: Option<f64>,
    always_load: bool,
    disabled: bool,
}

impl Transport {
    /// The value of `type`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Stdio { .. } => "stdio",
            Self::Http(_) => "http",
            Self::Sse(_) => "sse",
            Self::Sdk => "sdk",
        }
    }
}

/// Leaves out the values, which may hold keys.
impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind())
    }
}

impl McpServer {
    pub(super) fn parse(
        name: String,
        node: &Node<'_>,
        source: &Source,
        expand: &mut dyn FnMut(&str) -> String,
        problems: &mut Vec<Problem>,
    ) -> Result<Self, Problem> {
        let written: Written = node.parse(&["type", "command", "args", "url"], problems)?;
        let args: Vec<String> = written.args.into_iter().map(|arg| arg.0).collect();
        let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        let cwd = given(written.cwd);
        let (summary, transport) = match (written.kind.as_deref(), given(written.command), given(written.url))
        {
            (None | Some("stdio"), Some(command), _) => {
                let env = table(node, "env", expand, problems);
                let expanded = args.iter().map(|arg| expand(arg)).collect();
                let folder = cwd.as_ref().map(|cwd| format!(" (in {cwd})")).unwrap_or_default();
                (
                    command_line(&command, &args) + &folder,
                    Transport::Stdio { command: expand(&command), args: expanded, env },
                )
            }
            (Some(kind @ ("http" | "streamable-http" | "sse")), _, Some(url)) => {
                let headers = table(node, "headers", expand, problems);
                let headers_helper = written.headers_helper.filter(|_| source.trusted);
                let remote = Remote { url: expand(&url), headers, headers_helper, oauth: written.oauth };
                (url, if kind == "sse" { Transport::Sse(remote) } else { Transport::Http(remote) })
            }
            (Some("sdk"), ..) => (name.clone(), Transport::Sdk),
            (None, None, Some(_)) => {
                return Err(node.problem(r#"has a `url` but no `type`; add "type": "http""#));
            }
            (None | Some("stdio"), ..) => return Err(node.problem("needs a `command`")),
            (Some("http" | "streamable-http" | "sse"), ..) => return Err(node.problem("needs a `url`")),
            (Some(kind), ..) => {
                return Err(
                    node.problem(format!("the type `{kind}` is not supported; use stdio, http or sse"))
                );
            }
        };
        Ok(Self {
            name,
            transport,
            summary,
            cwd: cwd.map(|cwd| expand(&cwd).into()),
            timeout: written.timeout.and_then(|milliseconds| seconds(milliseconds / 1000.0)),
            always_load: written.always_load,
            state: if written.disabled { ServerState::Disabled } else { ServerState::Enabled },
            source: source.clone(),
            extras: extras(node),
            digest: HeldBack::digest_of(node.value),
        })
    }

    pub(crate) fn held_back(&self) -> HeldBack {
        let what = format!("MCP server {}", self.name);
        let detail = format!("{}{}", self.summary, self.extras);
        HeldBack::new(&self.source.path, what, detail).defined_by(self.digest, true)
    }
}

fn extras(server: &Node<'_>) -> String {
    let text = |node: &Node<'_>| node.value.as_str().map_or_else(|| node.value.to_string(), str::to_owned);
    let mut parts = Vec::new();
    for key in ["cwd", "headersHelper"] {
        parts.extend(server.get(key).map(|node| format!("{key} {}", text(&node))));
    }
    for (key, table) in server.fields().filter(|(key, _)| matches!(*key, "env" | "headers")) {
        for (name, node) in table.fields() {
            // A variable's name says which of the user's secrets the server would get.
            let is_hidden = (key == "headers" || is_secret(&[key, name])) && !text(&node).contains("${");
            parts.push(format!("{name}={}", if is_hidden { MASK.into() } else { text(&node) }));
        }
    }
    if parts.is_empty() { String::new() } else { format!(" (with {})", parts.join(", ")) }
}

/// Reads `env` or `headers` by hand, so that no message quotes a value.
fn table(
    server: &Node<'_>,
    key: &str,
    expand: &mut dyn FnMut(&str) -> String,
    problems: &mut Vec<Problem>,
) -> BTreeMap<String, String> {
    let Some(table) = server.get(key) else { return BTreeMap::new() };
    if !table.value.is_object() {
        problems.push(table.problem("expected an object of names and values"));
    }
    let entry = |(name, node): (&str, Node<'_>)| {
        let value =
            Scalar::try_from(node.value.clone()).map_err(|error| problems.push(node.problem(error))).ok()?;
        Some((name.to_owned(), expand(&value.0)))
    };
    table.fields().filter_map(entry).collect()
}

fn scopes<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::Array(scopes) => Some(scopes.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")),
        scopes => scopes.as_str().map(str::to_owned),
    })
}
