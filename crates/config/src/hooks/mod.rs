//! Hook configuration: which handlers an event has, and where each was written.

mod matcher;
mod parse;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use nibiru_policy::Rule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use matcher::Matcher;
pub use nibiru_protocol::HookEvent;
pub(crate) use parse::{HookTable, parse, seconds};

use crate::{HeldBack, Source};

/// In a stated order: plugins, then the settings layers from weakest to strongest, each as it is written.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hooks(Vec<Hook>);

impl Hooks {
    /// The hooks to run. `subject` is the value of the event's match field, such as the tool's name;
    /// with `None`, matchers are ignored. A handler that is written twice comes once.
    pub fn matching(&self, event: HookEvent, subject: Option<&str>) -> Vec<&Hook> {
        let matches =
            |hook: &&Hook| hook.event == event && subject.is_none_or(|name| hook.matcher.matches(name));
        let mut chosen: Vec<&Hook> = Vec::new();
        for hook in self.0.iter().filter(matches) {
            match chosen.iter_mut().find(|earlier| earlier.does_the_same_as(hook)) {
                // An untrusted copy would run in the folder's environment, and so could stand in for a guard.
                Some(earlier) if !earlier.source.trusted => *earlier = hook,
                Some(_) => {}
                None => chosen.push(hook),
            }
        }
        chosen
    }

    pub fn has(&self, event: HookEvent) -> bool {
        self.0.iter().any(|hook| hook.event == event)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Hook> {
        self.0.iter()
    }
}

impl FromIterator<Hook> for Hooks {
    fn from_iter<I: IntoIterator<Item = Hook>>(hooks: I) -> Self {
        Self(hooks.into_iter().collect())
    }
}

/// For the hooks of a skill or a subagent.
impl Extend<Hook> for Hooks {
    fn extend<I: IntoIterator<Item = Hook>>(&mut self, hooks: I) {
        self.0.extend(hooks);
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hook {
    pub event: HookEvent,
    pub matcher: Matcher,
    pub handler: Handler,
    /// The `if` field: the call must match this rule too.
    pub condition: Option<Rule>,
    /// As written, or else the default for this handler and event.
    pub timeout: Duration,
    pub on_failure: OnFailure,
    pub status_message: Option<String>,
    /// Runs only the first time.
    pub once: bool,
    /// A plugin's `CLAUDE_PLUGIN_*` variables. [`crate::Config::hook_env`] includes them.
    pub variables: Vec<(String, String)>,
    pub source: Source,
    pub line: Option<usize>,
    /// For a guard from above the start directory, the folder that it takes for the project.
    pub project_dir: Option<PathBuf>,
    /// It waits for the user's yes, and must not run.
    pub is_held_back: bool,
    /// Of its event, matcher and fields as they were written.
    digest: blake3::Hash,
}

impl Hook {
    /// `timeout` is in seconds. Fails on a bad matcher.
    pub fn callback(id: &str, event: HookEvent, matcher: &str, timeout: Option<f64>) -> Result<Self, String> {
        let handler = Handler::Callback { id: id.into() };
        Ok(Self {
            event,
            matcher: Matcher::parse(matcher, event)?,
            condition: None,
            timeout: timeout.and_then(seconds).unwrap_or_else(|| parse::default_timeout(&handler, event)),
            handler,
            on_failure: OnFailure::default(),
            status_message: None,
            once: false,
            variables: Vec::new(),
            source: Source::trusted(crate::Layer::Flag, "the calling program"),
            line: None,
            project_dir: None,
            is_held_back: false,
            digest: blake3::hash(id.as_bytes()),
        })
    }

    /// Whether it can refuse a call before that runs.
    pub fn is_guard(&self) -> bool {
        matches!(self.event, HookEvent::PreToolUse | HookEvent::PreSkillShellCommand) && !self.is_detached()
    }

    /// Whether it runs on without anybody waiting for it.
    pub fn is_detached(&self) -> bool {
        matches!(self.handler, Handler::Command { is_async, async_rewake, .. } if is_async || async_rewake)
    }

    fn does_the_same_as(&self, other: &Self) -> bool {
        self.handler == other.handler
            && self.condition == other.condition
            && self.timeout == other.timeout
            && self.on_failure == other.on_failure
            && self.once == other.once
            && self.variables == other.variables
            && self.project_dir == other.project_dir
    }

    pub(crate) fn held_back(&self) -> HeldBack {
        let what = format!("{} hook", self.event.name());
        HeldBack::new(&self.source.path, what, self.handler.summary()).defined_by(self.digest, true)
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Handler {
    Command {
        command: String,
        /// With these the program is started directly, with no shell.
        args: Option<Vec<String>>,
        shell: Option<Shell>,
        /// Is not waited for, and decides nothing.
        #[serde(default, rename = "async")]
        is_async: bool,
        /// The same, but exit code 2 wakes the model.
        #[serde(default)]
        async_rewake: bool,
    },
    Http {
        url: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
        /// The variables that may be expanded in the headers.
        #[serde(default)]
        allowed_env_vars: Vec<String>,
    },
    McpTool {
        server: String,
        tool: String,
        #[serde(default)]
        input: Map<String, Value>,
    },
    Prompt {
        prompt: String,
        model: Option<String>,
        #[serde(default)]
        continue_on_block: bool,
    },
    Agent {
        prompt: String,
        model: Option<String>,
    },
    /// A function of the embedding program. No file can name one.
    #[serde(skip)]
    Callback {
        id: String,
    },
}

impl Handler {
    /// The value of `type`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Command { .. } => "command",
            Self::Http { .. } => "http",
            Self::McpTool { .. } => "mcp_tool",
            Self::Prompt { .. } => "prompt",
            Self::Agent { .. } => "agent",
            Self::Callback { .. } => "callback",
        }
    }

    /// The command line, URL, tool or prompt, to show to the user.
    pub fn summary(&self) -> String {
        match self {
            Self::Command { command, args, .. } => command_line(command, args.as_deref().unwrap_or_default()),
            Self::Http { url, .. } => url.clone(),
            Self::McpTool { server, tool, .. } => format!("mcp__{server}__{tool}"),
            Self::Prompt { prompt, .. } | Self::Agent { prompt, .. } => prompt.clone(),
            Self::Callback { id } => id.clone(),
        }
    }
}

pub(crate) fn command_line(command: &str, args: &[String]) -> String {
    args.iter()
        .fold(command.to_owned(), |line, arg| line + " " + &shlex::try_quote(arg).unwrap_or(arg.into()))
}

/// What a handler that cannot start, times out or answers nonsense does to the action.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    /// A guard's call asks. At other events the action goes ahead.
    #[default]
    Ask,
    Continue,
    Block,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Shell {
    #[default]
    Bash,
    PowerShell,
}
