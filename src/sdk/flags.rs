//! The flags that programs pass and people seldom type. Only `--help` lists them.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use nibiru_agent::{Approver, Setup};

use crate::report;

/// What `--permission-prompt-tool` calls the program at the other end of the pipes.
const HOST: &str = "stdio";

#[derive(clap::Args)]
#[command(next_help_heading = "For programs that use an SDK")]
pub(crate) struct SdkArgs {
    /// With stream-json, stdin carries prompts and control requests until it ends
    #[arg(long, value_name = "FORMAT", default_value = "text", hide_short_help = true)]
    pub input_format: InputFormat,
    /// Put text and thinking in stream-json as they are written
    #[arg(long, hide_short_help = true)]
    pub include_partial_messages: bool,
    /// Put what subagents say in stream-json, beside their calls
    #[arg(long, hide_short_help = true)]
    pub forward_subagent_text: bool,
    /// Echo each prompt, with its uuid, as it enters the conversation
    #[arg(long, hide_short_help = true)]
    pub replay_user_messages: bool,
    /// Who approves calls: an MCP tool, or stdio for the program that runs nibiru
    #[arg(long, value_name = "TOOL", hide_short_help = true)]
    permission_prompt_tool: Option<String>,
    /// With none, whatever would ask is denied
    #[arg(long, value_name = "WHO", value_parser = ["host", "none"], hide_short_help = true)]
    permission_prompts: Option<String>,
    /// Resume from just after the message with this uuid
    #[arg(long, value_name = "UUID", hide_short_help = true)]
    resume_session_at: Option<String>,
    /// Refuse --resume-session-at if it would drop any other prompt
    #[arg(long, value_name = "UUID", requires = "resume_session_at", hide_short_help = true)]
    resume_drops_turn: Option<String>,
    /// Leave thinking to the model, or switch it off
    #[arg(long, value_name = "KIND", value_parser = ["adaptive", "enabled", "disabled"], hide_short_help = true)]
    thinking: Option<String>,
    /// A budget for thinking, for models that take one
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_thinking_tokens: Option<u32>,
    /// Beta features of the Messages API to ask for
    #[arg(long, value_name = "A,B", value_delimiter = ',', num_args = 1.., hide_short_help = true)]
    pub betas: Vec<String>,

    // The session always starts from the first line, with whatever an `initialize` there holds.
    #[arg(long, hide = true)]
    await_initialize: bool,
    #[arg(long, hide = true)]
    initialize_fields: Option<String>,

    // Ignored, with a warning.
    #[arg(long, hide = true)]
    thinking_display: Option<String>,
    #[arg(long, hide = true)]
    task_budget: Option<String>,
    #[arg(short, long, hide = true)]
    debug: Option<Option<String>>,
    #[arg(long, hide = true)]
    debug_file: Option<String>,

    // Refused.
    #[arg(long, hide = true)]
    session_mirror: bool,
    #[arg(long, hide = true)]
    managed_settings: Option<String>,
    #[arg(long, hide = true)]
    managed_settings_in_initialize: bool,
    #[arg(long, hide = true)]
    project_config_root: Option<String>,
    #[arg(long, hide = true)]
    plugin_dir_no_mcp: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum InputFormat {
    Text,
    StreamJson,
}

impl SdkArgs {
    pub(crate) fn is_streamed(&self) -> bool {
        self.input_format == InputFormat::StreamJson
    }

    pub(crate) fn apply(&self, setup: &mut Setup) -> Result<()> {
        self.check()?;
        setup.approver = match self.permission_prompt_tool.as_deref() {
            _ if self.permission_prompts.as_deref() == Some("none") => Approver::Nobody,
            None if self.is_streamed() => Approver::Nobody,
            None => setup.approver.clone(),
            Some(HOST) => Approver::Client,
            Some(tool) if tool.starts_with("mcp__") => Approver::Tool(tool.into()),
            Some(other) => bail!("--permission-prompt-tool takes stdio or mcp__SERVER__TOOL, not `{other}`"),
        };
        ensure!(
            self.resume_session_at.is_none() || setup.session != nibiru_agent::SessionChoice::New,
            "--resume-session-at needs --resume or --continue"
        );
        setup.resume_at = self.resume_session_at.clone();
        setup.resume_drops = self.resume_drops_turn.clone();
        let is_off = self.thinking.as_deref() == Some("disabled");
        setup.thinking_budget = is_off.then_some(0).or(self.max_thinking_tokens);
        setup.betas = self.betas.clone();
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let needs_stream = [
            ("--replay-user-messages", self.replay_user_messages),
            ("--permission-prompt-tool stdio", self.permission_prompt_tool.as_deref() == Some(HOST)),
            ("--await-initialize", self.await_initialize || self.initialize_fields.is_some()),
        ];
        for (flag, is_given) in needs_stream {
            ensure!(!is_given || self.is_streamed(), "{flag} needs --input-format stream-json");
        }
        // Without these, the program would lose data, or run under looser rules than it set.
        let refused = [
            (
                "--session-mirror",
                self.session_mirror,
                "keep the logs under NIBIRU_HOME in place of a session store",
            ),
            (
                "--managed-settings",
                self.managed_settings.is_some() || self.managed_settings_in_initialize,
                "pass the settings with --settings, or put them in managed-settings.json",
            ),
            (
                "--project-config-root",
                self.project_config_root.is_some(),
                "use --setting-sources user, and pass the project's settings with --settings",
            ),
            (
                "--plugin-dir-no-mcp",
                !self.plugin_dir_no_mcp.is_empty(),
                "use --plugin-dir with --strict-mcp-config",
            ),
        ];
        for (flag, is_given, fix) in refused {
            ensure!(!is_given, "{flag} is not supported; {fix}");
        }
        let ignored = [
            (
                "--thinking-display",
                self.thinking_display.as_ref().is_some_and(|display| display != "summarized"),
                "thinking is shown as the provider gives it",
            ),
            ("--task-budget", self.task_budget.is_some(), "--max-budget-usd and --max-turns set limits"),
            ("--debug", self.debug.is_some(), "the session's log holds every request, verdict and hook"),
            (
                "--debug-file",
                self.debug_file.is_some(),
                "the session's log holds every request, verdict and hook",
            ),
        ];
        for (flag, _, why) in ignored.into_iter().filter(|(_, is_given, _)| *is_given) {
            report(&format!("nibiru: {flag} is ignored; {why}."));
        }
        Ok(())
    }
}
