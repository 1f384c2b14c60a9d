//! The subcommands. Each prints what another crate works out.

mod acp;
mod app;
mod config;
mod console;
mod doctor;
mod eval;
mod fleet;
mod hooks;
mod inspect;
mod login;
mod manuals;
mod mcp;
mod models;
mod permissions;
mod plugin;
mod prompts;
mod replay;
mod sessions;
mod undo;
mod usage;

use std::path::PathBuf;

use anyhow::Result;
use nibiru_agent::Front;
use nibiru_config::{Config, Places};
pub(crate) use nibiru_ops::words::excerpt;

use self::console::{say, say_json, write_json};
use crate::args::ConfigArgs;

#[derive(clap::Subcommand)]
// Most runs name no subcommand, and need not build their arguments. So a doc comment on a struct of
// arguments would replace the description given here.
#[command(defer = true)]
pub(crate) enum Command {
    /// Show and change settings
    #[command(subcommand)]
    Config(config::Command),
    /// Try hooks on a sample payload
    #[command(subcommand)]
    Hooks(hooks::Command),
    /// Add, check and log in to MCP servers, or run nibiru as one
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// Sign in with ChatGPT or OpenRouter, or store a provider's key
    Login(login::Login),
    /// Sign out, or forget a stored key
    Logout(login::Logout),
    /// List the models that you can use, with their windows and prices, or check one
    Models(models::Options),
    /// Find out why a call would be allowed, asked about or denied
    #[command(subcommand)]
    Permissions(permissions::Command),
    /// Show the prompts, or copy them out to change them
    #[command(subcommand)]
    Prompts(prompts::Command),
    /// Measure models and prompt profiles on tasks
    Eval(Box<eval::Command>),
    /// List, search, export and delete sessions
    #[command(subcommand)]
    Sessions(sessions::Command),
    /// See all your sessions, and answer, review and merge them
    Agents(Box<fleet::Agents>),
    #[command(flatten)]
    Fleet(fleet::Command),
    /// Use all your sessions from a browser or a phone
    App(app::Options),
    /// Run a background session in this process
    #[command(hide = true)]
    Host { id: String },
    /// Take back what the last turn did to the files, keeping your own changes
    Undo(undo::UndoOptions),
    /// Take back the last undo or rewind of files
    Redo(undo::Options),
    /// Show what is loaded, from where, and what is wrong with it, without running anything
    Doctor(doctor::Command),
    /// Install, enable and check plugins
    #[command(subcommand, alias = "plugins")]
    Plugin(plugin::Command),
    /// See exactly what the model was sent, and why each call was allowed
    Inspect(inspect::Options),
    /// Judge a session's calls by today's rules, without running anything
    Replay(replay::Options),
    /// Show tokens, cost and cache hits by day, project and model
    Usage(usage::Options),
    /// Serve an editor through the Agent Client Protocol, on stdin and stdout
    Acp(Box<acp::Options>),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    ManPages { folder: PathBuf },
    /// Print the licences of the embedded syntax grammars
    #[command(hide = true)]
    GrammarLicences,
}

impl Command {
    pub(crate) async fn run(self, places: Places) -> Result<i32> {
        match self {
            Self::Agents(options) => options.run(places).await,
            Self::App(options) => options.run(places).await,
            Self::Fleet(command) => command.run(&places).await,
            Self::Host { id } => crate::background::host(&id, places).await,
            Self::Doctor(command) => command.run(&places),
            Self::Plugin(command) => command.run(&places).await,
            Self::Config(command) => command.run(&places),
            Self::Hooks(command) => command.run(places).await,
            Self::Mcp(command) => command.run(places).await,
            Self::Login(options) => options.run(&places).await,
            Self::Logout(options) => options.run(&places).await,
            Self::Models(options) => options.run(&places).await,
            Self::Permissions(command) => command.run(&places).await,
            Self::Prompts(command) => command.run(&places),
            Self::Eval(command) => command.run(&places).await,
            Self::Sessions(command) => command.run(&places),
            Self::Inspect(options) => options.run(places).await,
            Self::Replay(options) => options.run(places).await,
            Self::Usage(options) => options.run(places).await,
            Self::Acp(options) => options.run(places).await,
            Self::Completions { shell } => manuals::completions(shell),
            Self::ManPages { folder } => manuals::man_pages(&folder),
            Self::GrammarLicences => manuals::grammar_licences(),
            Self::Undo(options) => options.undo(&places),
            Self::Redo(options) => options.redo(&places),
        }
    }
}

/// The configuration as a session in the terminal would have it. What is wrong with it goes to stderr.
fn load_config(places: &Places, args: &ConfigArgs) -> Result<Config> {
    let config = Config::load(places, &args.flags(Front::Terminal)?);
    for problem in config.problems.iter().filter(|problem| problem.is_warning()) {
        crate::report(&format!("nibiru: {problem}"));
    }
    Ok(config)
}
