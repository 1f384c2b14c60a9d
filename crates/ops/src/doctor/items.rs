//! The entries of a diagnosis, as `--json` prints them.

use std::collections::HashSet;
use std::path::Path;

use nibiru_config::{
    AgentDefinition, Catalog, Config, Entry, HeldBack, Hook, Instructions, LoadReason, McpServer, Memory,
    OutputStyle, Problem, ServerState, Skill, SkillKind, Source,
};
use serde::Serialize;
use serde_json::Value;

/// What skills, agents, styles and servers have in common.
pub(super) trait Named {
    fn kind(&self) -> &'static str;
    fn name(&self) -> &str;
    fn description(&self) -> &str;
    fn source(&self) -> &Source;
    fn hooks(&self) -> &[Hook];
}

macro_rules! named {
    ($type:ty, |$it:ident| $kind:expr, $description:expr, $hooks:expr) => {
        impl Named for $type {
            fn kind(&$it) -> &'static str {
                $kind
            }

            fn name(&$it) -> &str {
                &$it.name
            }

            fn description(&$it) -> &str {
                $description
            }

            fn source(&$it) -> &Source {
                &$it.source
            }

            fn hooks(&$it) -> &[Hook] {
                $hooks
            }
        }
    };
}

named!(
    Skill,
    |self| if self.kind == SkillKind::Skill { "skill" } else { "command" },
    &self.description,
    &self.hooks
);
named!(AgentDefinition, |self| "agent", &self.description, &self.hooks);
named!(OutputStyle, |self| "output style", &self.description, &[]);
named!(McpServer, |self| "MCP server", &self.summary, &[]);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Definition {
    pub name: String,
    pub description: String,
    pub path: String,
    pub layer: &'static str,
    pub trusted: bool,
    /// Its text counts, but something that it grants or runs does not.
    pub held_back: bool,
    pub hooks: Vec<HookLine>,
}

impl Definition {
    pub(super) fn of(config: &Config, item: &dyn Named, held_files: &HashSet<&Path>) -> Self {
        let source = item.source();
        Self {
            name: item.name().into(),
            description: item.description().into(),
            path: path_text(&source.path),
            layer: source.layer.name(),
            trusted: source.trusted,
            held_back: held_files.contains(source.path.as_path()),
            hooks: item.hooks().iter().map(|hook| HookLine::of(config, hook, hook.is_held_back)).collect(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Server {
    pub name: String,
    pub path: String,
    pub r#type: &'static str,
    pub target: String,
    pub state: &'static str,
    pub held_back: bool,
}

impl Server {
    pub(super) fn of(server: &McpServer) -> Self {
        Self {
            name: server.name.clone(),
            path: path_text(&server.source.path),
            r#type: server.transport.kind(),
            target: server.summary.clone(),
            state: match server.state {
                ServerState::Enabled => "enabled",
                ServerState::Disabled => "disabled",
                ServerState::HeldBack => "held back",
                ServerState::Blocked => "blocked",
            },
            held_back: server.state == ServerState::HeldBack,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct HookLine {
    pub event: &'static str,
    pub matcher: String,
    pub r#type: &'static str,
    /// Or the URL, tool or prompt.
    pub command: String,
    pub path: String,
    pub line: Option<usize>,
    pub held_back: bool,
}

impl HookLine {
    pub(super) fn of(config: &Config, hook: &Hook, held_back: bool) -> Self {
        Self {
            event: hook.event.name(),
            matcher: hook.matcher.as_str().into(),
            r#type: hook.handler.kind(),
            command: config.without_plugin_secrets(hook.handler.summary()),
            path: path_text(&hook.source.path),
            line: hook.line,
            held_back,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RuleLine {
    pub behavior: &'static str,
    pub rule: String,
    pub path: String,
    pub held_back: bool,
}

#[derive(Serialize)]
pub(super) struct InstructionLine {
    pub path: String,
    pub loads: String,
}

impl InstructionLine {
    pub(super) fn all(instructions: &Instructions, memory: &Memory) -> Vec<Self> {
        let line = |path: &Path, loads: String| Self { path: path_text(path), loads };
        let loaded = instructions.files.iter().map(|file| match &file.reason {
            LoadReason::Import { parent } => {
                line(&file.source.path, format!("imported by {}", parent.display()))
            }
            _ => line(&file.source.path, "at the start".into()),
        });
        let waiting = instructions
            .waiting_rules()
            .map(|(source, globs)| line(&source.path, format!("once a file matches {}", globs.join(", "))));
        let notes = memory.indexes.iter().map(|index| line(&index.path, "at the start, as memory".into()));
        loaded.chain(waiting).chain(notes).collect()
    }
}

#[derive(Serialize)]
pub(super) struct Setting {
    pub key: String,
    pub value: Value,
    pub paths: Vec<String>,
}

impl Setting {
    /// `None` for those that have lists of their own.
    pub(super) fn of(Entry { key, value, sources }: Entry) -> Option<Self> {
        let is_listed =
            ["hooks", "permissions.allow", "permissions.ask", "permissions.deny"].contains(&&*key);
        let paths = sources.iter().map(|source| path_text(&source.path)).collect();
        (!is_listed).then_some(Self { key, value, paths })
    }
}

#[derive(Serialize)]
pub(super) struct Shadowed {
    pub kind: &'static str,
    pub name: String,
    pub path: String,
    pub by: String,
}

impl Shadowed {
    pub(super) fn of<T: Named>(catalog: &Catalog<T>) -> Vec<Self> {
        let place = |item: &T| match item.source().layer {
            nibiru_config::Layer::BuiltIn => "built-in".to_owned(),
            _ => path_text(&item.source().path),
        };
        let entry = |loser: &T| Self {
            kind: loser.kind(),
            name: loser.name().into(),
            path: place(loser),
            by: catalog.get(loser.name()).map(place).unwrap_or_default(),
        };
        catalog.shadowed.iter().map(entry).collect()
    }
}

#[derive(Serialize)]
pub(super) struct Held {
    pub what: String,
    pub detail: String,
    pub path: String,
    pub runs: bool,
}

impl Held {
    pub(super) fn of(item: &HeldBack) -> Self {
        let HeldBack { path, what, detail, runs, .. } = item.clone();
        Self { what, detail, path: path_text(&path), runs }
    }
}

#[derive(Serialize)]
pub(super) struct ProblemLine {
    pub path: String,
    pub message: String,
    pub line: Option<usize>,
    pub level: &'static str,
}

impl ProblemLine {
    pub(super) fn of(problem: &Problem) -> Self {
        let level = if problem.is_warning() { "warning" } else { "note" };
        Self { path: path_text(&problem.path), message: problem.message.clone(), line: problem.line, level }
    }
}

/// JSON cannot hold a name that is not UTF-8.
pub(super) fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
