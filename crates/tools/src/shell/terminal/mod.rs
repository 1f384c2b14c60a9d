//! The Terminal tool: programs that need a terminal, started, answered and read.

mod session;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use nibiru_host::lock;
use nibiru_policy::Effect;
use nibiru_protocol::{Confine, ToolKind};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::call::{Language, brief, named_timeout, require_runnable, timeout};
use super::wait::pattern;
use super::{NewTask, Shell};
use crate::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use session::Terminal;

const MAX_RUNNING: usize = 16;
const MAX_INPUT_BYTES: usize = 64 << 10;
const DEFAULT_WAIT: Duration = Duration::from_secs(30);
/// Without `until`: the pause in the output that ends a call, and the wait for any output at all.
const PAUSE: Duration = Duration::from_millis(500);
const FIRST_OUTPUT: Duration = Duration::from_secs(5);
/// After a match, the rest of the same screen may still be on its way.
const SETTLING: Duration = Duration::from_millis(40);
const LOOK_EVERY: Duration = Duration::from_millis(10);
const SCROLLED_BYTES: usize = 8000;

/// A session's terminals, by their owner and their name.
#[derive(Clone, Default)]
pub(super) struct Terminals(Arc<Mutex<HashMap<Key, Arc<Terminal>>>>);

type Key = (Option<String>, String);

impl Terminals {
    pub(super) fn of_task(&self, id: &str) -> Option<Arc<Terminal>> {
        lock(&self.0).values().find(|terminal| terminal.task_id == id && terminal.ending().is_none()).cloned()
    }
}

pub(super) struct TerminalTool(pub(super) Shell);

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// A short name of your choice
    name: String,
    /// Starts this command line
    command: Option<String>,
    /// Keys to type
    input: Option<String>,
    /// A regular expression for new output to wait for
    until: Option<String>,
    /// Milliseconds to wait at most; default 30000
    timeout: Option<f64>,
    /// Ask to run `command` outside the sandbox
    #[serde(rename = "dangerouslyDisableSandbox")]
    leave_sandbox: Option<bool>,
}

#[async_trait]
impl Tool for TerminalTool {
    fn name(&self) -> &str {
        "Terminal"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Command
    }

    fn is_rarely_used(&self) -> bool {
        true
    }

    fn description(&self) -> &str {
        include_str!("../../../prompts/Terminal.md")
    }

    fn is_available(&self) -> bool {
        nibiru_host::process::Pty::IS_AVAILABLE
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, cwd: &Path) -> Result<Intent, Failure> {
        let Input { name, command, input: keys, leave_sandbox, .. } = Input::parse(input)?;
        let (subject, cwd) = (command.clone(), cwd.to_owned());
        let effect = match (command, &keys) {
            (Some(text), _) => {
                Some(Effect::Command { text, cwd, leave_sandbox: leave_sandbox == Some(true) })
            }
            (None, None) => None,
            (None, Some(keys)) => {
                let terminal = self.find(&name)?;
                let confine = match &terminal.confinement {
                    Some(confinement) if confinement.is_read_only() => Confine::ReadOnly,
                    Some(_) => Confine::Workspace,
                    None => Confine::No,
                };
                Some(Effect::Keys { text: terminal.lines_with(keys), cwd, confine })
            }
        };
        let typed = keys.map(|keys| format!("{name} < {}", keys.trim_end_matches('\r').escape_debug()));
        Ok(Intent { subject: subject.or(typed).unwrap_or(name), effects: effect.into_iter().collect() })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let input = Input::parse(&input)?;
        let terminal = match &input.command {
            Some(command) => self.start(&input.name, command, &context).await?,
            None => self.find(&input.name)?,
        };
        let (until, earlier) = (pattern(input.until.as_deref())?, terminal.screen());
        let mut unseen = String::new();
        if let Some(keys) = input.input.as_deref().filter(|_| terminal.ending().is_none()) {
            // What was printed before these keys is no answer to them.
            unseen = terminal
                .look(SCROLLED_BYTES)
                .strip_suffix(&earlier)
                .unwrap_or_default()
                .replace("[The screen:]\n", "");
            terminal.type_for_model(keys).await?;
        }
        let limit =
            named_timeout(input.timeout).map_or(DEFAULT_WAIT, |named| timeout(Some(named), &self.0.env()));
        let is_ready = tokio::select! {
            () = ready(&terminal, until.as_ref(), &earlier) => true,
            () = nibiru_host::time::sleep(limit) => false,
            () = context.cancel.cancelled() => false,
            () = context.background.cancelled() => false,
        };
        let screen = unseen + &terminal.look(SCROLLED_BYTES.min(context.output_limit / 4));
        let (state, summary) = match terminal.ending() {
            Some(ending) => (ending, "ended"),
            None if terminal.asks_for_a_secret() => {
                ("It is reading hidden input. The user can type that in /tasks".into(), "asks for a password")
            }
            None if is_ready || until.is_none() => {
                (format!("Running as the task {}", terminal.task_id), "running")
            }
            None => ("Still running, and `until` has not appeared".into(), "still running"),
        };
        let blocked = terminal.confinement.as_ref().and_then(|sandbox| sandbox.explain(&screen, false));
        let text =
            format!("{screen}\n[{state}.]{}", blocked.map(|text| format!("\n{text}")).unwrap_or_default());
        let output =
            Output::text(text, json!({"screen": screen, "taskId": terminal.task_id})).summarised(summary);
        Ok(Output {
            task: input.command.map(|_| terminal.task_id.clone()).filter(|_| terminal.ending().is_none()),
            ..output
        })
    }
}

impl TerminalTool {
    async fn start(&self, name: &str, command: &str, context: &Context) -> Result<Arc<Terminal>, Failure> {
        let shell = &self.0;
        shell.require_directory(&context.cwd)?;
        let mut launch = shell.launch(Language::Posix, command, &context.cwd).await?;
        launch.env.set("TERM", "xterm-256color");
        // Here, questions can be answered.
        for name in ["GIT_EDITOR", "GIT_TERMINAL_PROMPT", "COLUMNS", "LINES"] {
            launch.env.remove(name);
        }
        let (terminals, key) = (&mut *lock(&shell.terminals.0), (shell.owner.clone(), name.to_owned()));
        terminals.retain(|_, terminal| terminal.ending().is_none());
        if terminals.contains_key(&key) {
            return Err(format!(
                "A program is still running in `{name}`. Give `input` alone, or choose another name."
            )
            .into());
        }
        if terminals.len() >= MAX_RUNNING {
            return Err(format!("{MAX_RUNNING} terminals are open already. End one with TaskStop.").into());
        }
        let about = NewTask {
            agent_type: None,
            description: brief(&format!("{name}: {command}")),
            command: Some(command.into()),
            call_id: context.call_id.clone(),
            owner: shell.owner.clone(),
            is_awaited: false,
            takes_keys: true,
        };
        let terminal =
            Terminal::start(&launch, shell.tasks.start(about, &context.output_dir), name.into(), context)
                .map_err(|error| format!("The command cannot start: {error}."))?;
        terminals.insert(key, terminal.clone());
        Ok(terminal)
    }

    fn find(&self, name: &str) -> Result<Arc<Terminal>, Failure> {
        let found = lock(&self.0.terminals.0).get(&(self.0.owner.clone(), name.into())).cloned();
        Ok(found.ok_or_else(|| format!("No terminal is named `{name}`. Give a `command` to start one."))?)
    }
}

impl Input {
    fn parse(input: &Value) -> Result<Self, Failure> {
        let mut input: Self = parse_input(input)?;
        input.command.take_if(|command| command.is_empty());
        input.input = input
            .input
            .filter(|keys| !keys.is_empty())
            .map(|keys| keys.replace("\r\n", "\r").replace('\n', "\r"));
        pattern(input.until.as_deref())?;
        input.command.as_deref().map(require_runnable).transpose()?;
        match (&input.command, &input.input) {
            (Some(_), Some(_)) => {
                Err("Start the program with `command` first, and send `input` in the next call.".into())
            }
            (_, Some(keys)) if keys.len() > MAX_INPUT_BYTES => {
                Err(format!("`input` may have {MAX_INPUT_BYTES} bytes. Put the text in a file instead.")
                    .into())
            }
            _ => Ok(input),
        }
    }
}

/// Returns when the program has ended, or seems to wait for input. `earlier` is the screen before the call.
async fn ready(terminal: &Terminal, until: Option<&Regex>, earlier: &str) {
    let started = Instant::now();
    // A full-screen program draws by moving the cursor, so its output may not read as its screen does.
    let has_appeared = |until: &Regex| {
        terminal.has_printed(until) || !until.is_match(earlier) && until.is_match(&terminal.screen())
    };
    while terminal.ending().is_none() {
        match (until, terminal.quiet_for()) {
            (Some(until), _) if has_appeared(until) => return tokio::time::sleep(SETTLING).await,
            (Some(_), Some(quiet)) if quiet >= PAUSE && terminal.asks_for_a_secret() => return,
            (None, Some(quiet)) if quiet >= PAUSE => return,
            (None, None) if started.elapsed() >= FIRST_OUTPUT => return,
            _ => tokio::time::sleep(LOOK_EVERY).await,
        }
    }
}
