//! `nibiru hooks`

use anyhow::{Context, Result, bail};
use nibiru_agent::{CloseReason, Event, Front, HookCall, HookEnd, HookResult, HookTrial, Level};
use nibiru_config::{HookEvent, Places};
use serde_json::{Map, Value};

use super::say;
use crate::args::ConfigArgs;

const SHOWN_LINES: usize = 40;
const SHOWN_CHARS: usize = 500;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run an event's hooks on a sample payload, and show what each answer would do
    Test {
        /// Such as PreToolUse or Stop
        event: HookEvent,
        /// What matchers are held against, such as a tool's name
        subject: Option<String>,
        /// Fields for the payload, such as '{"tool_input": {"command": "git push"}}'
        #[arg(long, value_name = "JSON")]
        payload: Option<String>,
        #[command(flatten)]
        config: ConfigArgs,
    },
}

impl Command {
    pub(super) async fn run(self, places: Places) -> Result<i32> {
        let Self::Test { event, subject, payload, config } = self;
        let fields: Map<String, Value> = serde_json::from_str(payload.as_deref().unwrap_or("{}"))
            .context("--payload is not a JSON object")?;
        let mut setup = config.setup(places, Front::Unattended)?;
        // Trying a hook is no reason to run a stranger's.
        setup.flags = config.flags(Front::Terminal)?;
        let mut session =
            nibiru_agent::try_hooks(setup, HookTrial { event, subject, fields: fields.into() }).await?;
        let (mut any_failed, mut problem) = (false, None);
        while let Some(event) = session.next().await {
            match event {
                Event::Notice(notice) if notice.level == Level::Info => say(notice.text)?,
                Event::Notice(notice) => crate::report(&format!("nibiru: {}", notice.text)),
                Event::HookEnded(call, result) => {
                    any_failed |= result.end == HookEnd::Failed;
                    show(&call, &result)?;
                }
                Event::TurnEnded(report) => {
                    problem = report.ending.describe();
                    session.send(nibiru_agent::Command::Close(CloseReason::Other));
                }
                _ => {}
            }
        }
        match problem {
            Some(problem) => bail!("{problem}"),
            None => Ok(any_failed.into()),
        }
    }
}

fn show(call: &HookCall, result: &HookResult) -> std::io::Result<()> {
    let word = match result.end {
        HookEnd::Passed => "ok",
        HookEnd::Blocked => "blocked",
        HookEnd::Failed => "failed",
        HookEnd::Cancelled => "stopped",
    };
    let code = result.exit_code.map(|code| format!("exit code {code}, ")).unwrap_or_default();
    say(format!("\n{word:<8}{}", call.handler))?;
    say(format!("        {}; {code}{} ms", call.origin, result.duration.as_millis()))?;
    for (name, text) in [("stdout", &result.stdout), ("stderr", &result.stderr)] {
        for line in text.lines().take(SHOWN_LINES) {
            say(format!("        {name}: {}", line.chars().take(SHOWN_CHARS).collect::<String>()))?;
        }
        if let more @ 1.. = text.lines().skip(SHOWN_LINES).count() {
            say(format!("        {name}: ({more} more lines)"))?;
        }
    }
    result
        .effects
        .iter()
        .try_for_each(|effect| say(format!("        -> {}", effect.replace('\n', "\n           "))))
}
