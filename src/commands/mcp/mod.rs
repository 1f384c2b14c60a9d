//! `nibiru mcp`

mod edit;

use std::sync::Arc;

use anyhow::{Context, Error, Result, ensure};
use nibiru_agent::{Front, McpState, McpStatus};
use nibiru_config::{Config, McpServer, McpServers, Places, Scope, ServerState};
use nibiru_host::open_browser;
use nibiru_model::http::Http;
use nibiru_protocol::words::counted;
use nibiru_tools::mcp::{Launch, Login, Nobody, Server, Tokens};
use tokio::io::{AsyncBufReadExt, BufReader};

use self::edit::{Add, Keep, remove};
use super::{load_config, say};
use crate::args::ConfigArgs;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a server: NAME URL, or NAME -- COMMAND ARGS...
    Add(Add),
    /// Add a server from its definition, as in .mcp.json
    AddJson {
        /// The server's name
        name: String,
        /// One entry of mcpServers
        json: String,
        #[command(flatten)]
        keep: Keep,
    },
    /// Connect to each server, and say how it went
    List(ConfigArgs),
    /// Show one server and its tools
    Get(Named),
    /// Remove a server, and its login
    Remove {
        /// The server's name
        name: String,
        /// Needed only if several scopes have the name
        #[arg(short, long)]
        scope: Option<Scope>,
    },
    /// Log in to an http or sse server with OAuth
    Login(Named),
    /// Forget a server's tokens
    Logout(Named),
    /// Offer the built-in tools to another program, on stdin and stdout
    Serve(ConfigArgs),
}

#[derive(clap::Args)]
pub(crate) struct Named {
    /// The server's name
    name: String,
    #[command(flatten)]
    config: ConfigArgs,
}

impl Command {
    pub(super) async fn run(self, places: Places) -> Result<i32> {
        match self {
            Self::Add(add) => add.run(&places)?,
            Self::AddJson { name, json, keep } => {
                keep.add(
                    &places,
                    &name,
                    &serde_json::from_str(&json).context("the definition is not valid JSON")?,
                )?;
            }
            Self::List(args) => list(&load_config(&places, &args)?).await?,
            Self::Get(named) => show(&named.launch(&places)?).await?,
            Self::Remove { name, scope } => remove(&places, &name, scope)?,
            Self::Login(named) => log_in(&named.launch(&places)?, &places).await?,
            Self::Logout(named) => {
                tokens(&named.launch(&places)?)?.log_out().map_err(Error::msg)?;
                say(format!("Logged out of {}.", named.name))?;
            }
            Self::Serve(args) => {
                let setup = args.setup(places, Front::Unattended)?;
                nibiru_agent::serve_tools(setup, tokio::io::stdin(), tokio::io::stdout(), crate::report)
                    .await?;
            }
        }
        Ok(0)
    }
}

impl Named {
    fn launch(&self, places: &Places) -> Result<Launch> {
        let config = load_config(places, &self.config)?;
        let servers = load_servers(&config);
        let server = servers
            .get(&self.name)
            .with_context(|| format!("no MCP server is named `{}`; see `nibiru mcp list`", self.name))?;
        Ok(launch(server, &config))
    }
}

async fn list(config: &Config) -> Result<()> {
    let servers = load_servers(config);
    if servers.all.is_empty() {
        say("There are no MCP servers. Add one with `nibiru mcp add`.")?;
    }
    let checks: Vec<_> =
        servers.all.iter().map(|server| tokio::spawn(check(launch(server, config)))).collect();
    for check in checks {
        let status = check.await?;
        say(format!("{}: {} - {}", status.name, status.summary, outcome(&status).replace('\n', "\n    ")))?;
    }
    Ok(())
}

async fn show(launch: &Launch) -> Result<()> {
    let status = check(launch.clone()).await;
    say(format!("{}\n  Scope:  {} ({})", status.name, status.layer, status.path.display()))?;
    say(format!("  Type:   {}\n  Target: {}", status.kind, status.summary))?;
    say(format!("  Status: {}", outcome(&status).replace('\n', "\n    ")))?;
    for tool in &status.tools {
        say(format!("  Tool:   {} (about {} tokens)", tool.name, tool.tokens))?;
    }
    Ok(())
}

/// A server that is not enabled is not started.
async fn check(launch: Launch) -> McpStatus {
    if launch.definition.state != ServerState::Enabled {
        return nibiru_agent::mcp_status(&launch.definition, None, &|_| false);
    }
    let server = Server::start(launch, Arc::new(Nobody));
    server.settled().await;
    let status = nibiru_agent::mcp_status(&server.launch().definition, Some(&server), &|_| false);
    server.stop().await;
    status
}

fn outcome(status: &McpStatus) -> String {
    let more = match &status.state {
        McpState::Connected => {
            format!(", {}", counted(status.tools.len(), "tool"))
        }
        McpState::Failed(why) => format!(": {why}"),
        McpState::NeedsLogin => format!(": run `nibiru mcp login {}`", status.name),
        McpState::HeldBack => ": approve it in /mcp, or try it with --trust".into(),
        _ => String::new(),
    };
    format!("{}{more}", status.state.describe())
}

async fn log_in(launch: &Launch, places: &Places) -> Result<()> {
    let name = &launch.definition.name;
    tokens(launch)?;
    // The server's refusal says where to log in, and with which scopes.
    let state = check(launch.clone()).await.state;
    ensure!(launch.definition.state == ServerState::Enabled, "{name} is {}; see /mcp", state.describe());
    let login = Login::begin(launch).await.map_err(Error::msg).context("the login cannot begin")?;
    say(format!("Open this address, and approve:\n\n{}\n", login.url))?;
    say(
        "If the browser is on another machine, it ends at a page that does not load. Paste that page's address here.",
    )?;
    open_browser(&login.url, &places.env);
    let pasted = async {
        let mut lines = BufReader::new(tokio::io::stdin()).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            if !line.trim().is_empty() {
                return Some(line);
            }
        }
        std::future::pending().await
    };
    login.finish(pasted).await.map_err(Error::msg).context("the login failed")?;
    Ok(say(format!("Logged in to {name}."))?)
}

fn load_servers(config: &Config) -> McpServers {
    let servers = McpServers::load(config);
    servers
        .problems
        .iter()
        .filter(|problem| problem.is_warning())
        .for_each(|problem| crate::report(&format!("nibiru: {problem}")));
    servers
}

fn launch(server: &McpServer, config: &Config) -> Launch {
    let keys = nibiru_agent::key_variables(&nibiru_agent::models(config));
    Launch::new(server, config, &Http::new(&config.env.texts()), &keys)
}

fn tokens(launch: &Launch) -> Result<Tokens> {
    Tokens::of(launch).context("only an http or sse server has a login")
}
