//! The command line. Names and shapes are Claude Code's, because people's scripts use them.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, ValueEnum};
use nibiru_model::Effort;
use nibiru_policy::Mode;

use crate::commands::Command;
use crate::{absent, help};

/// A coding agent: any model, your .claude set-up, and nothing hidden
#[derive(Parser)]
#[command(name = "nibiru", version)]
#[command(disable_version_flag = true, args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(disable_help_subcommand = true)]
pub(crate) struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// What to do. Piped input is added to it
    pub prompt: Option<String>,
    /// For screen readers: words in place of colour, marks and motion
    #[arg(long, visible_alias = "plain")]
    pub ax_screen_reader: bool,
    /// Pause before each request and tool run, and show what goes out and comes back
    #[arg(long)]
    pub step: bool,
    /// Claude Code's switches for what nibiru always does
    #[arg(long = "no-chrome", alias = "exclude-dynamic-system-prompt-sections", hide = true)]
    pub is_so_anyway: bool,
    /// Run in the background, in a worktree of its own, and return at once
    #[arg(long = "bg", visible_alias = "background", conflicts_with_all = ["print", "no_session_persistence", "init_only", "step"])]
    pub background: bool,
    /// With --bg: try the task this many times side by side. --model may name several, as in sonnet,gpt-5
    #[arg(long, value_name = "N", requires = "background", value_parser = clap::value_parser!(u8).range(1..=32))]
    pub attempts: Option<u8>,
    /// Run --bg or a command for background sessions on another machine, through ssh
    #[arg(long, value_name = "HOST[:FOLDER]", requires = "background")]
    pub host: Option<String>,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long)]
    pub version: bool,

    /// Answer once and exit. This is the default when stdout is not a terminal
    #[arg(short, long, help_heading = "Running without a terminal")]
    pub print: bool,
    /// The format of stdout: text, json or stream-json
    #[arg(long, value_name = "FORMAT", default_value = "text", help_heading = "Running without a terminal")]
    pub output_format: OutputFormat,
    /// Show every step; stream-json needs it
    #[arg(long, help_heading = "Running without a terminal")]
    pub verbose: bool,
    /// Put the start and end of every hook in stream-json
    #[arg(long, help_heading = "Running without a terminal")]
    pub include_hook_events: bool,
    /// Run the Setup hooks first
    #[arg(long, help_heading = "Running without a terminal")]
    pub init: bool,
    /// Run the Setup and SessionStart hooks, and exit
    #[arg(long, help_heading = "Running without a terminal")]
    pub init_only: bool,
    /// Run the Setup hooks first, with the trigger `maintenance`
    #[arg(long, conflicts_with_all = ["init", "init_only"], help_heading = "Running without a terminal")]
    pub maintenance: bool,
    /// The answer must be JSON that fits this schema
    #[arg(long, value_name = "JSON", help_heading = "Running without a terminal")]
    pub json_schema: Option<String>,
    /// Stop after this many replies
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    #[arg(help_heading = "Running without a terminal")]
    pub max_turns: Option<u32>,
    /// Stop once this much has been spent
    #[arg(long, value_name = "DOLLARS", value_parser = dollars, help_heading = "Running without a terminal")]
    pub max_budget_usd: Option<f64>,

    #[command(flatten)]
    pub model: ModelArgs,
    #[command(flatten)]
    pub session: SessionArgs,
    #[command(flatten)]
    pub behaviour: BehaviourArgs,
    #[command(flatten)]
    pub config: ConfigArgs,
    #[command(flatten)]
    pub sdk: crate::sdk::SdkArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum OutputFormat {
    Text,
    Json,
    StreamJson,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub(crate) struct ModelArgs {
    /// An alias such as sonnet, an id, or provider/id
    #[arg(long)]
    pub model: Option<String>,
    /// Run the embedded model, or with =FILE.gguf another, on this machine's CPU
    #[arg(long, value_name = "FILE.gguf", require_equals = true)]
    pub local: Option<Option<PathBuf>>,
    /// How hard the model thinks: low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL")]
    pub effort: Option<Effort>,
    /// Models to use for a turn when the main one is overloaded
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub fallback_model: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Session")]
pub(crate) struct SessionArgs {
    /// Continue the newest session of this folder
    #[arg(short = 'c', long = "continue", conflicts_with = "resume")]
    pub latest: bool,
    /// Resume a session by its id or name, or pick one from a list
    #[arg(short, long, value_name = "SESSION")]
    pub resume: Option<Option<String>>,
    /// Continue in a copy of the session, with a new id
    #[arg(long)]
    pub fork_session: bool,
    /// The id for a new session
    #[arg(long, value_name = "UUID")]
    pub session_id: Option<uuid::Uuid>,
    /// A name to resume the session by
    #[arg(short, long)]
    pub name: Option<String>,
    /// Work in a git worktree of its own, which is removed if nothing changes
    #[arg(short, long, value_name = "NAME")]
    pub worktree: Option<Option<String>>,
    /// Keep nothing once the run ends
    #[arg(long)]
    pub no_session_persistence: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Prompt and tools")]
pub(crate) struct BehaviourArgs {
    /// Replace the system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "system_prompt_file")]
    pub system_prompt: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE")]
    pub system_prompt_file: Option<PathBuf>,
    /// Add to the system prompt
    #[arg(
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        conflicts_with = "append_system_prompt_file"
    )]
    pub append_system_prompt: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE")]
    pub append_system_prompt_file: Option<PathBuf>,
    /// Run as this subagent, with its prompt, tools and model
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// Use this prompt profile, not the one for the model's family
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Which built-in tools exist: names, "default", or "" for none
    #[arg(long, value_name = "TOOL", num_args = 1..)]
    pub tools: Option<Vec<String>>,
}

// What decides which settings and rules are in force. Subcommands take these too.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Permissions and settings")]
pub(crate) struct ConfigArgs {
    /// default, acceptEdits, plan, auto, dontAsk or bypassPermissions
    #[arg(long, value_name = "MODE")]
    pub permission_mode: Option<Mode>,
    /// Run every call without asking, unless a rule says otherwise
    #[arg(long)]
    pub dangerously_skip_permissions: bool,
    /// Add bypassPermissions to the modes that Shift+Tab offers
    #[arg(long)]
    pub allow_dangerously_skip_permissions: bool,
    /// Allow rules, such as "Bash(git log *)" Edit
    #[arg(long = "allowedTools", alias = "allowed-tools", value_name = "RULE", num_args = 1..)]
    pub allowed_tools: Vec<String>,
    /// Deny rules
    #[arg(long = "disallowedTools", alias = "disallowed-tools", value_name = "RULE", num_args = 1..)]
    pub disallowed_tools: Vec<String>,
    /// More folders to work in
    #[arg(long, value_name = "FOLDER", num_args = 1..)]
    pub add_dir: Vec<PathBuf>,
    /// More settings, above the user's and the project's
    #[arg(long, value_name = "FILE|JSON")]
    pub settings: Option<String>,
    /// Which of user, project and local settings load
    #[arg(long, value_name = "A,B")]
    pub setting_sources: Option<String>,
    /// Load the plugin in this folder, for this run; may be repeated
    #[arg(long, value_name = "FOLDER")]
    pub plugin_dir: Vec<PathBuf>,
    /// More subagents: {"name": {"description": "...", "prompt": "..."}}
    #[arg(long, value_name = "FILE|JSON")]
    pub agents: Option<String>,
    /// More MCP servers
    #[arg(long, value_name = "FILE|JSON", num_args = 1..)]
    pub mcp_config: Vec<String>,
    /// Use only the servers from --mcp-config
    #[arg(long)]
    pub strict_mcp_config: bool,
    /// Trust this folder's settings for this run
    #[arg(long)]
    pub trust: bool,
    /// Load no hooks, skills, servers or instructions. Use it on a stranger's repository
    #[arg(long)]
    pub bare: bool,
}

impl Args {
    /// Exits after printing the help.
    pub(crate) fn read() -> Result<Self> {
        let mut given: Vec<_> = std::env::args_os().collect();
        let first = given.get(1).map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();
        if first == "help" {
            given.remove(1);
            given.push("--help".into());
            return Err(help::print_and_exit(given));
        }
        if let Some(advice) = absent::command(&first) {
            bail!(advice);
        }
        let error = match Self::try_parse() {
            Ok(args) if given.iter().any(|word| word == "--") => return Ok(args),
            Ok(args) => return args.unless_prompt_is_a_command(),
            Err(error) if !error.use_stderr() => return Err(help::print_and_exit(given)),
            Err(error) => error,
        };
        let named = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
        let is_a_stray_word = !first.starts_with('-') && !is_command(&first);
        let advice = match error.kind() {
            ErrorKind::UnknownArgument | ErrorKind::ArgumentConflict
                if is_a_stray_word
                    && given.get(2).is_some_and(|word| !word.as_encoded_bytes().starts_with(b"-")) =>
            {
                Some(format!(
                    "`{first}` is not a command; `nibiru --help` lists them. Put a prompt in quotes."
                ))
            }
            ErrorKind::UnknownArgument => match Self::with_dashed_prompt() {
                Some(args) => return Ok(args),
                None => absent::flag(&named(ContextKind::InvalidArg)),
            },
            ErrorKind::InvalidSubcommand => {
                absent::subcommand(&first, &named(ContextKind::InvalidSubcommand))
            }
            _ => None,
        };
        bail!(advice.unwrap_or_else(|| error.to_string().trim_start_matches("error: ").trim_end().into()))
    }

    /// After an option, a command's name would go to the model.
    fn unless_prompt_is_a_command(self) -> Result<Self> {
        match self.prompt.as_deref() {
            Some(name) if !self.print && is_command(name) => bail!(
                "put `{name}` first, and its options after it. To send the word as a prompt, write -- before it."
            ),
            _ => Ok(self),
        }
    }

    /// A prompt such as "- fix a\n- fix b" is not a flag: no flag has a space in its name.
    fn with_dashed_prompt() -> Option<Self> {
        let lenient = Self::command().mut_arg("prompt", |prompt| prompt.allow_hyphen_values(true));
        let args = Self::from_arg_matches(&lenient.try_get_matches().ok()?).ok()?;
        args.prompt.as_ref()?.split('=').next()?.contains(char::is_whitespace).then_some(args)
    }
}

fn is_command(word: &str) -> bool {
    <Command as clap::Subcommand>::has_subcommand(word)
}

pub(crate) fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount > 0.0)
        .ok_or("give an amount above 0, such as 2.50")
}
