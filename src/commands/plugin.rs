//! `nibiru plugin`

use std::io;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use nibiru_agent::Front;
use nibiru_config::{Config, Flags, Places, Scope};
use nibiru_ops::plugins;
use nibiru_ops::plugins::Staged;
use nibiru_protocol::words::visible;
use serde_json::json;

use super::console::{agrees, write_json};
use super::doctor::write_sections;
use super::{console, say};
use crate::args::ConfigArgs;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show what a plugin will run, ask, and install it
    #[command(visible_alias = "i")]
    Install {
        /// NAME, NAME@MARKETPLACE, ./FOLDER, OWNER/REPO or a git URL
        plugin: String,
        /// Where it is switched on: user, project or local
        #[arg(short, long, default_value = "user")]
        scope: Scope,
        /// Set one of its options
        #[arg(long = "config", value_name = "KEY=VALUE", value_parser = parse_option)]
        options: Vec<(String, String)>,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
        /// Print the outcome as JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a plugin that nibiru installed
    #[command(visible_alias = "remove")]
    Uninstall(Target),
    /// Switch a plugin on
    Enable(Target),
    /// Switch a plugin off, and keep its files
    Disable(Target),
    /// Fetch a plugin again; if it has changed, show what it will run and ask
    Update {
        /// By default, all that nibiru installed
        plugin: Option<String>,
        /// Accepted for Claude Code's sake: all scopes share one copy
        #[arg(short = 's', long = "scope", hide = true)]
        _scope: Option<Scope>,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// List the installed plugins
    List {
        /// List what the marketplaces offer instead
        #[arg(long)]
        available: bool,
        /// Print a JSON list
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        config: Box<ConfigArgs>,
    },
    /// Check a plugin's or a marketplace's folder, without running anything
    Validate {
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// Manage the lists that plugins are installed from
    #[command(subcommand)]
    Marketplace(Marketplace),
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// NAME or NAME@MARKETPLACE
    plugin: String,
    /// user, project or local
    #[arg(short, long)]
    scope: Option<Scope>,
}

#[derive(clap::Subcommand)]
pub(crate) enum Marketplace {
    /// Add one from a folder, OWNER/REPO or a git URL; the last two may end in #REF
    Add {
        /// Where it is
        source: String,
    },
    /// List them, Claude Code's too
    List {
        /// Print a JSON list
        #[arg(long)]
        json: bool,
    },
    /// Fetch one's list again, or all. Installed plugins do not change
    Update {
        /// The marketplace; by default all
        name: Option<String>,
    },
    /// Remove one, and uninstall its plugins
    #[command(visible_alias = "rm")]
    Remove {
        /// The marketplace
        name: String,
    },
}

impl Command {
    pub(super) async fn run(self, places: &Places) -> Result<i32> {
        let flags = match &self {
            Self::List { config, .. } => config.flags(Front::Terminal)?,
            _ => Flags::default(),
        };
        let config = &Config::load(places, &flags);
        match self {
            Self::Install { plugin, scope, options, yes, json } => {
                let staged = plugins::stage(config, &plugin).await?;
                staged.check_options(&options)?;
                confirm(&staged, "Install", yes, json)?;
                let id = staged.id.clone();
                let message = staged.install(config, scope, &options)?;
                let installed = plugins::list(&config.reload()).into_iter().find(|plugin| plugin.id == id);
                if json { write_json(&json!(installed))? } else { say(message)? }
            }
            Self::Uninstall(it) => say(plugins::uninstall(config, &it.plugin, it.scope)?)?,
            Self::Enable(it) => say(plugins::set_enabled(config, &it.plugin, it.scope, true)?)?,
            Self::Disable(it) => say(plugins::set_enabled(config, &it.plugin, it.scope, false)?)?,
            Self::Update { plugin, yes, .. } => {
                let own = plugins::list(config).into_iter().filter(|it| it.is_own()).map(|it| it.id);
                return for_each(plugin, own, async |name| update(config, name, yes).await).await;
            }
            Self::List { available: true, json: true, .. } => write_json(&json!(plugins::offers(config)))?,
            Self::List { available: true, .. } => {
                let rows = plugins::offers(config).into_iter().map(|it| [it.id, it.description]);
                table(
                    rows,
                    "There are no more plugins to install. `nibiru plugin marketplace add` adds a marketplace.",
                )?;
            }
            Self::List { json: true, .. } => write_json(&json!(plugins::list(config)))?,
            Self::List { .. } => {
                let rows = plugins::list(config).into_iter().map(|it| [it.id.clone(), it.state()]);
                table(rows, "No plugin is installed.")?;
            }
            Self::Validate { path } => {
                let validation = plugins::validate(config, &path)?;
                write_sections(&mut io::stdout(), &validation.sections)?;
                say(if validation.passed { "\nIt is valid." } else { "\nIt is not valid." })?;
                return Ok(i32::from(!validation.passed));
            }
            Self::Marketplace(command) => return command.run(config).await,
        }
        Ok(0)
    }
}

impl Marketplace {
    async fn run(self, config: &Config) -> Result<i32> {
        match self {
            Self::Add { source } => say(plugins::add_marketplace(config, &source).await?)?,
            Self::List { json: true } => write_json(&json!(plugins::marketplaces(config)))?,
            Self::List { json: false } => {
                let all = plugins::marketplaces(config).into_iter();
                table(
                    all.map(|it| [it.name, format!("{}  ({})", it.source, it.state)]),
                    "There is no marketplace.",
                )?;
            }
            Self::Update { name } => {
                let all = plugins::marketplaces(config).into_iter().map(|it| it.name);
                return for_each(name, all, async |name| plugins::update_marketplace(config, name).await)
                    .await;
            }
            Self::Remove { name } => say(plugins::remove_marketplace(config, &name)?)?,
        }
        Ok(0)
    }
}

async fn update(config: &Config, name: &str, yes: bool) -> Result<String> {
    let Some(staged) = plugins::stage_update(config, name).await? else {
        return Ok(format!("{name} is up to date."));
    };
    confirm(&staged, "Update", yes, false)?;
    staged.update(config)
}

/// Updates the one that is named, or else all. A failure does not stop the rest.
async fn for_each(
    named: Option<String>,
    all: impl Iterator<Item = String>,
    update: impl AsyncFn(&str) -> Result<String>,
) -> Result<i32> {
    let (names, mut code) = (named.map_or_else(|| all.collect(), |name| vec![name]), 0);
    if names.is_empty() {
        say("There is nothing to update.")?;
    }
    for name in names {
        match update(&name).await {
            Ok(message) => say(message)?,
            Err(error) => {
                crate::report(&format!("Error: {error:#}"));
                code = 1;
            }
        }
    }
    Ok(code)
}

/// What is asked about goes where the question goes, even when stdout is piped away.
fn confirm(staged: &Staged, verb: &str, yes: bool, json: bool) -> Result<()> {
    let mut out: Box<dyn Write> = if yes && !json { Box::new(io::stdout()) } else { Box::new(io::stderr()) };
    write_sections(&mut out, &staged.sections)?;
    writeln!(out)?;
    if yes {
        return Ok(());
    }
    ensure!(
        io::stdin().is_terminal(),
        "nothing was changed: there is no terminal to ask on; add --yes to agree"
    );
    ensure!(agrees(&mut out, &format!("{verb} {}?", staged.id))?, "nothing was changed");
    Ok(())
}

fn table(rows: impl Iterator<Item = [String; 2]>, when_empty: &str) -> io::Result<()> {
    let table = console::table(rows.map(|row| row.map(|cell| visible(&cell)).into()));
    say(if table.is_empty() { when_empty } else { &table })
}

fn parse_option(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write it as KEY=VALUE")
}
