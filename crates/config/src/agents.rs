//! Subagent definitions. For one name, managed beats `--agents`, then project, user, plugin and built-in.

use nibiru_policy::{Mode, Rule};

use crate::catalog::{BuiltIn, Catalog, name_parts};
use crate::json::{Document, Node, or_report};
use crate::patterns::wildcard_matches;
use crate::settings::types::effort_named;
use crate::trust::Fields;
use crate::{
    Config, Customization, Frontmatter, HeldBack, Hook, HookEvent, Layer, McpServer, Plugin, Problem, Scope,
    Source,
};
use crate::{markdown, mcp, variables};

const FIELDS: [&str; 18] = [
    "name",
    "description",
    "prompt",
    "tools",
    "disallowedTools",
    "model",
    "permissionMode",
    "skills",
    "mcpServers",
    "memory",
    "hooks",
    "maxTurns",
    "effort",
    "background",
    "isolation",
    "color",
    "omitClaudeMd",
    "initialPrompt",
];

pub type Agents = Catalog<AgentDefinition>;

#[derive(Debug, Clone, PartialEq)]
pub struct AgentDefinition {
    /// A plugin's is `plugin:name`, or `plugin:folder:name`.
    pub name: String,
    pub description: String,
    /// Its whole system prompt.
    pub prompt: String,
    /// `None` inherits all. See [`Self::has_tool`].
    pub tools: Option<Vec<Rule>>,
    pub disallowed_tools: Vec<Rule>,
    /// `None` inherits.
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permission_mode: Option<Mode>,
    /// Skills whose bodies it starts with.
    pub skills: Vec<String>,
    /// Servers of the session that it names.
    pub mcp_server_names: Vec<String>,
    /// Servers of its own.
    pub mcp_servers: Vec<McpServer>,
    /// Where it keeps notes. See [`crate::Memory::of_agent`].
    pub memory: Option<Scope>,
    /// In force while it runs. One written for Stop is here as SubagentStop.
    pub hooks: Vec<Hook>,
    pub max_turns: Option<u32>,
    pub background: Option<bool>,
    /// `isolation: worktree`
    pub worktree: bool,
    pub color: Option<String>,
    pub omit_claude_md: bool,
    /// The first turn, when it runs as the main thread.
    pub initial_prompt: Option<String>,
    pub source: Source,
}

impl AgentDefinition {
    /// Whether `tools` and `disallowedTools` leave it this tool. A disallowed rule with a pattern, such as
    /// `Bash(rm *)`, leaves the tool and is for the gate.
    pub fn has_tool(&self, tool: &str) -> bool {
        let names = |rule: &Rule| {
            let is_its_server = tool.strip_prefix(rule.tool()).is_some_and(|rest| rest.starts_with("__"));
            is_its_server || wildcard_matches(rule.tool(), tool)
        };
        !self.disallowed_tools.iter().any(|rule| rule.specifier().is_none() && names(rule))
            && self.tools.as_ref().is_none_or(|tools| tools.iter().any(names))
    }
}

impl Agents {
    pub fn load(config: &Config, built_in: &[BuiltIn]) -> Self {
        let mut reader = Reader { config, catalog: Self::new(), found: Vec::new() };
        reader.layer(Layer::Managed);
        reader.flag();
        reader.layer(Layer::Project);
        reader.layer(Layer::User);
        for plugin in config.enabled_plugins() {
            plugin
                .agents
                .iter()
                .for_each(|root| reader.folder(&Source::trusted(Layer::Plugin, root), Some(plugin)));
        }
        for (name, text) in built_in {
            let source = Source::trusted(Layer::BuiltIn, name);
            let (mut front, body) = Frontmatter::parse(&source.path, text);
            let name = front.text("name").unwrap_or_else(|| (*name).to_owned());
            reader.define(name, front, body, source, None);
        }
        let Reader { mut catalog, found, .. } = reader;
        catalog.fill(found, |agent| {
            let is_main = config.settings.agent.as_ref() == Some(&agent.name);
            is_main
                || agent.source.layer == Layer::BuiltIn
                || !agent.hooks.is_empty()
                || agent.permission_mode.is_some()
        });
        catalog
    }

    /// By name, by name in any case, or for a plugin's by its bare name if no other has it.
    pub fn find(&self, name: &str) -> Option<&AgentDefinition> {
        let in_any_case = |agent: &AgentDefinition| agent.name.eq_ignore_ascii_case(name);
        self.find_by(name, &[&in_any_case, &|agent| agent.name.rsplit(':').next() == Some(name)])
    }
}

struct Reader<'c> {
    config: &'c Config,
    catalog: Agents,
    found: Vec<AgentDefinition>,
}

impl Reader<'_> {
    fn layer(&mut self, layer: Layer) {
        if self.config.is_locked(Customization::Agents, layer) {
            return;
        }
        for folder in self.config.extension_folders(layer, false) {
            self.folder(&folder.join("agents"), None);
        }
    }

    fn folder(&mut self, root: &Source, plugin: Option<&Plugin>) {
        for source in self.catalog.markdown_files(self.config, root) {
            let Some(text) = or_report(markdown::read(&source.path), &mut self.catalog.problems).flatten()
            else {
                continue;
            };
            let (mut front, body) = Frontmatter::parse(&source.path, &text);
            let mut parts = name_parts(&root.path, &source.path);
            let file_name = parts.pop().filter(|_| plugin.is_some() && front.is_present);
            let prefix = plugin.iter().flat_map(|plugin| [&plugin.name].into_iter().chain(&parts));
            let prefix: String = prefix.map(|part| format!("{part}:")).collect();
            match front.text("name").or(file_name) {
                Some(name) if !name.contains(':') => self.define(prefix + &name, front, body, source, plugin),
                Some(_) => self
                    .catalog
                    .problems
                    .push(Problem::new(source.path, "is skipped; take the `:` out of its name")),
                None => {
                    let problem = Problem::new(
                        source.path,
                        "is skipped; an agent needs frontmatter with `name` and `description`",
                    );
                    self.catalog.problems.push(if front.is_present { problem } else { problem.into_note() });
                    self.catalog.problems.append(&mut front.problems);
                }
            }
        }
    }

    fn flag(&mut self) {
        let is_locked = self.config.is_locked(Customization::Agents, Layer::Flag);
        let Some(argument) = self.config.flags.agents.as_ref().filter(|_| !is_locked) else { return };
        let document = Document::from_flag("--agents", argument, &self.config.places.start);
        let Some(document) = or_report(document, &mut self.catalog.problems) else { return };
        for (name, node) in document.top().fields() {
            let mut front = Frontmatter::of(&node);
            match front.text("prompt") {
                Some(prompt) => {
                    self.define(name.into(), front, &prompt, Source::trusted(Layer::Flag, node.path), None)
                }
                None => self
                    .catalog
                    .problems
                    .push(node.problem("is skipped; give it a `description` and a `prompt`")),
            }
        }
    }

    fn define(
        &mut self,
        name: String,
        mut front: Frontmatter,
        body: &str,
        source: Source,
        plugin: Option<&Plugin>,
    ) {
        let Some(description) = front.text("description") else {
            return self
                .catalog
                .problems
                .push(Problem::new(source.path, format!("`{name}` is skipped; give it a `description`")));
        };
        let config = self.config;
        let variables = config.text_variables(plugin);
        let servers =
            front.with("mcpServers", |node, problems| Some(servers(config, node, &source, problems)));
        let (mcp_server_names, mcp_servers) = servers.unwrap_or_default();
        let mut agent = AgentDefinition {
            name,
            description,
            prompt: variables::fill(body.trim(), &variables),
            tools: front.rules("tools", |rule| variables::fill(rule, &variables)),
            disallowed_tools: front
                .rules("disallowedTools", |rule| variables::fill(rule, &variables))
                .unwrap_or_default(),
            model: front.text("model").filter(|model| model != "inherit"),
            effort: front.parsed("effort", effort_named),
            permission_mode: front.parsed("permissionMode", str::parse),
            skills: front.words("skills"),
            mcp_server_names,
            mcp_servers,
            memory: front.parsed("memory", str::parse),
            hooks: config.frontmatter_hooks(&mut front, &source, plugin),
            max_turns: front.parsed("maxTurns", |text| {
                text.parse().map_err(|_| format!("found `{text}`, expected a whole number"))
            }),
            background: front.flag("background"),
            worktree: front.one_of("isolation", &[("worktree", true), ("none", false)]).unwrap_or(false),
            color: front.text("color"),
            omit_claude_md: front.flag("omitClaudeMd").unwrap_or(false),
            initial_prompt: front.text("initialPrompt"),
            source,
        };
        agent
            .hooks
            .iter_mut()
            .filter(|hook| hook.event == HookEvent::Stop)
            .for_each(|hook| hook.event = HookEvent::SubagentStop);
        front.note_unknown(&FIELDS);
        self.catalog.problems.append(&mut front.problems);
        if agent.source.layer.is_in_folder() {
            self.catalog.held_back.extend(hold_back(config, &mut agent));
        } else if plugin.is_some() && take_powers(&mut agent) {
            let message = "hooks, mcpServers and permissionMode do not count in a plugin's agent";
            self.catalog.problems.push(Problem::new(&agent.source.path, message).into_note());
        }
        self.found.push(agent);
    }
}

/// Each item is names, or an object of definitions.
fn servers(
    config: &Config,
    list: &Node<'_>,
    source: &Source,
    problems: &mut Vec<Problem>,
) -> (Vec<String>, Vec<McpServer>) {
    let (mut names, mut servers) = (Vec::new(), Vec::new());
    for item in list.items() {
        match item.value.as_str() {
            Some(text) => names.extend(nibiru_policy::split_rules(text).into_iter().map(str::to_owned)),
            None => servers.extend(mcp::servers_in(config, &item, source, None, problems)),
        }
    }
    (names, servers)
}

/// Removes what would run a program or change the mode, and says whether there was any.
fn take_powers(agent: &mut AgentDefinition) -> bool {
    let had_mode = agent.permission_mode.take().is_some();
    agent.hooks.drain(..).count() + agent.mcp_servers.drain(..).count() > 0 || had_mode
}

/// Removes what would run a program, or choose a mode, a model, a folder to write in or a turn of the user's.
fn hold_back(config: &Config, agent: &mut AgentDefinition) -> Vec<HeldBack> {
    let mut held = config.hold_back_hooks(&mut agent.hooks);
    agent.mcp_servers.retain(|server| {
        config.runs_unseen
            || config.admit(&server.source, server.held_back()).map_err(|it| held.push(it)).is_ok()
    });
    let mut fields = Fields { config, source: &agent.source, name: &agent.name, held: &mut held };
    agent.permission_mode.take_if(|mode| fields.holds_back("permissionMode", mode.name().into()));
    agent.model.take_if(|model| fields.holds_back("model", model.clone()));
    agent.effort.take_if(|effort| !agent.source.trusted && fields.holds_back("effort", effort.clone()));
    agent.memory.take_if(|scope| fields.holds_back("memory", scope.layer().name().into()));
    agent.initial_prompt.take_if(|prompt| fields.holds_back("initialPrompt", prompt.clone()));
    held
}
