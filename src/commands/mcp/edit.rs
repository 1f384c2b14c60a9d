//! Adds and removes servers.

use std::io::{self, IsTerminal};

use anyhow::{Context, Error, Result, bail, ensure};
use nibiru_config::{Config, McpServers, Places, Scope, add_mcp_server, remove_mcp_server};
use nibiru_tools::mcp::{Launch, Tokens};
use serde_json::{Map, Value, json};

use super::{launch, say, tokens};

#[derive(clap::Args)]
pub(crate) struct Add {
    /// What to call it; its tools become mcp__NAME__TOOL
    name: String,
    /// The server's address, or after --, the command that starts it
    #[arg(required = true, value_name = "URL|COMMAND")]
    target: Vec<String>,
    /// The default is http for a URL, and else stdio
    #[arg(short, long, value_parser = ["stdio", "http", "sse"])]
    transport: Option<String>,
    /// A variable for the command
    #[arg(short, long, value_name = "KEY=VALUE")]
    env: Vec<String>,
    /// A header for each request
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// The OAuth client that you have registered, or the URL of its metadata document
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// The port in that client's redirect address, http://localhost:PORT/callback
    #[arg(long, value_name = "PORT")]
    callback_port: Option<u16>,
    #[command(flatten)]
    keep: Keep,
}

#[derive(clap::Args)]
pub(crate) struct Keep {
    /// local (you, in this project), project (.mcp.json) or user (you, everywhere)
    #[arg(short, long, default_value = "local")]
    scope: Scope,
    /// Store the OAuth client's secret, from MCP_CLIENT_SECRET or a pipe
    #[arg(long)]
    client_secret: bool,
}

impl Add {
    pub(super) fn run(&self, places: &Places) -> Result<()> {
        self.keep.add(places, &self.name, &self.definition()?)
    }

    fn definition(&self) -> Result<Value> {
        let is_url = ["http://", "https://"].iter().any(|scheme| self.target[0].starts_with(scheme));
        let kind = self.transport.as_deref().unwrap_or(if is_url { "http" } else { "stdio" });
        let mut fields = if kind == "stdio" { self.local()? } else { self.remote()? };
        fields.retain(|_, value| !value.is_null() && value.as_object().is_none_or(|table| !table.is_empty()));
        Ok([("type".into(), kind.into())].into_iter().chain(fields).collect::<Map<_, _>>().into())
    }

    fn local(&self) -> Result<Map<String, Value>> {
        ensure!(
            self.header.is_empty() && self.client_id.is_none(),
            "headers and OAuth are for an http or sse server"
        );
        // As in a shell, and as in `-e A=1 B=2`, assignments may come before the command.
        let assignments =
            self.target.iter().take_while(|word| word.contains('=') && !word.starts_with(['/', '.'])).count();
        let (command, args) =
            self.target[assignments..].split_first().context("give the command after --")?;
        let env = table(self.env.iter().chain(&self.target[..assignments]), '=')
            .context("write each variable as KEY=VALUE")?;
        Ok(serde_json::from_value(json!({"command": command, "args": args, "env": env}))?)
    }

    fn remote(&self) -> Result<Map<String, Value>> {
        ensure!(
            self.target.len() == 1 && self.env.is_empty(),
            "an http or sse server takes one URL, and no variables"
        );
        let headers = table(self.header.iter(), ':').context("write each header as \"Name: value\"")?;
        let oauth = [("clientId", json!(self.client_id)), ("callbackPort", json!(self.callback_port))];
        let oauth: Value = oauth.into_iter().filter(|(_, value)| !value.is_null()).collect();
        Ok(serde_json::from_value(json!({"url": self.target[0], "headers": headers, "oauth": oauth}))?)
    }
}

impl Keep {
    pub(super) fn add(&self, places: &Places, name: &str, definition: &Value) -> Result<()> {
        let secret = self.client_secret.then(|| read_secret(places)).transpose()?;
        ensure!(
            secret.is_none() || definition["oauth"]["clientId"].is_string(),
            "a client secret needs a client id"
        );
        let path = add_mcp_server(places, self.scope, name, definition)
            .map_err(|problem| Error::msg(problem.to_string()))?;
        if let Some((secret, launch)) = secret.zip(launch_in(places, self.scope, name)) {
            tokens(&launch)?.keep_client_secret(&secret).map_err(Error::msg)?;
        }
        Ok(say(format!("Added {name} to {}. `nibiru mcp get {name}` tries it.", path.display()))?)
    }
}

pub(super) fn remove(places: &Places, name: &str, scope: Option<Scope>) -> Result<()> {
    let scopes = scope.map_or(Scope::ALL.to_vec(), |scope| vec![scope]);
    let found: Vec<_> =
        scopes.iter().filter_map(|scope| Some((*scope, launch_in(places, *scope, name)?))).collect();
    if let [(first, _), (second, _), ..] = found[..] {
        bail!(
            "`{name}` is in both the {} and the {} scope; choose one with --scope",
            first.layer().name(),
            second.layer().name()
        );
    }
    // A definition that is invalid is not found, and is the likeliest to be removed.
    for scope in found.first().map_or(scopes, |(scope, _)| vec![*scope]) {
        if remove_mcp_server(places, scope, name).map_err(|problem| Error::msg(problem.to_string()))? {
            found
                .iter()
                .filter_map(|(_, launch)| Tokens::of(launch))
                .try_for_each(|tokens| tokens.forget())
                .map_err(Error::msg)?;
            return Ok(say(format!("Removed {name} from the {} scope.", scope.layer().name()))?);
        }
    }
    match found.first() {
        Some((_, launch)) => bail!(
            "`{name}` is in {}, which nibiru does not change; disable it in /mcp",
            launch.definition.source.path.display()
        ),
        None => bail!("no MCP server is named `{name}`; see `nibiru mcp list`"),
    }
}

/// Also one that a stronger scope hides.
fn launch_in(places: &Places, scope: Scope, name: &str) -> Option<Launch> {
    let config = Config::load(places, &Default::default());
    let servers = McpServers::load(&config);
    let mut all = servers.all.iter().chain(&servers.shadowed);
    all.find(|server| server.name == name && server.source.layer == scope.layer())
        .map(|server| launch(server, &config))
}

fn read_secret(places: &Places) -> Result<String> {
    let mut secret = places.env.get("MCP_CLIENT_SECRET").unwrap_or_default().to_owned();
    if secret.is_empty() && !io::stdin().is_terminal() {
        io::stdin().read_line(&mut secret)?;
    }
    ensure!(!secret.trim().is_empty(), "--client-secret needs the secret in MCP_CLIENT_SECRET, or piped in");
    Ok(secret.trim().into())
}

fn table<'a>(pairs: impl Iterator<Item = &'a String>, separator: char) -> Option<Value> {
    pairs.map(|pair| pair.split_once(separator).map(|(name, value)| (name.trim(), value.trim()))).collect()
}
