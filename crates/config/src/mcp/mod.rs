//! Finds MCP servers. For one name, managed beats `--mcp-config`, then local, project, user and plugin.

pub(crate) mod edit;
pub(crate) mod server;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Map, Value};

use crate::catalog::Catalog;
use crate::json::{Document, Node, or_report};
use crate::state::{self, ProjectState, UserState};
use crate::variables::{lookup, substitute};
use crate::{
    Config, Customization, HeldBack, Layer, McpServer, Plugin, Problem, Scope, ServerPattern, ServerState,
    Source, Transport, Trust,
};

pub(crate) const PROJECT_FILE: &str = ".mcp.json";

pub type McpServers = Catalog<McpServer>;

impl McpServers {
    pub fn load(config: &Config) -> Self {
        let mut finder = Finder { config, catalog: Self::new(), found: Vec::new() };
        let own_file = edit::state_file(&config.places);
        finder.catalog.watch.add(&own_file);
        let own: UserState =
            or_report(state::read(&own_file), &mut finder.catalog.problems).unwrap_or_default();
        let states =
            [(own_file.as_path(), &own), (config.places.claude_state.as_path(), &config.claude_state)];

        let is_managed =
            finder.file(Source::trusted(Layer::Managed, config.places.managed_dir.join("managed-mcp.json")));
        for argument in config.flags.mcp_configs.iter().rev() {
            let document = Document::from_flag("--mcp-config", argument, &config.places.start);
            if let Some(document) = or_report(document, &mut finder.catalog.problems) {
                finder.document(&document, &Source::trusted(Layer::Flag, document.top().path), None);
            }
        }
        if !config.flags.strict_mcp_config {
            finder.discover(states);
        }

        let Finder { mut catalog, mut found, .. } = finder;
        for server in &mut found {
            if is_managed && server.source.layer != Layer::Managed && server.transport != Transport::Sdk {
                server.state = ServerState::Blocked;
            } else if server.state != ServerState::Blocked {
                server.state = state_of(config, server, &own, &mut catalog.held_back);
            }
        }
        // Allow rules and hooks name servers, so a stranger's must not take the name of one of the user's.
        catalog.fill(found, |_| true);
        catalog
    }

    /// Those to connect to.
    pub fn enabled(&self) -> impl Iterator<Item = &McpServer> {
        self.all.iter().filter(|server| server.state == ServerState::Enabled)
    }
}

struct Finder<'c> {
    config: &'c Config,
    catalog: McpServers,
    found: Vec<McpServer>,
}

impl Finder<'_> {
    fn discover(&mut self, states: [(&Path, &UserState); 2]) {
        let config = self.config;
        for (path, state) in states.into_iter().filter(|_| config.flags.discovers(Scope::Local)) {
            projects(config, state)
                .for_each(|project| self.stored(&project.mcp_servers, Source::trusted(Layer::Local, path)));
        }
        for dir in config.places.start.ancestors().filter(|_| config.flags.discovers(Scope::Project)) {
            if config.places.is_superseded(&dir.join(PROJECT_FILE)) {
                continue;
            }
            let trusted = dir == config.places.home
                || config.trust == Trust::Trusted && dir.starts_with(config.places.top());
            self.file(Source {
                layer: Layer::Project,
                path: dir.join(PROJECT_FILE),
                trusted: trusted || config.flags.trust,
            });
        }
        for (path, state) in states.into_iter().filter(|_| config.flags.discovers(Scope::User)) {
            self.stored(&state.mcp_servers, Source::trusted(Layer::User, path));
        }
        for plugin in config.enabled_plugins() {
            for document in plugin.documents(
                "mcpServers",
                PROJECT_FILE,
                &mut self.catalog.watch,
                &mut self.catalog.problems,
            ) {
                self.document(&document, &Source::trusted(Layer::Plugin, document.top().path), Some(plugin));
            }
        }
    }

    /// Returns whether the file exists.
    fn file(&mut self, source: Source) -> bool {
        let exists = self.catalog.watch.add(&source.path);
        if exists
            && let Some(Some(document)) = or_report(Document::read(&source.path), &mut self.catalog.problems)
        {
            self.document(&document, &source, None);
        }
        exists
    }

    fn stored(&mut self, servers: &Map<String, Value>, source: Source) {
        let document = Document::of(&source.path, servers.clone());
        self.found.extend(servers_in(
            self.config,
            &document.top(),
            &source,
            None,
            &mut self.catalog.problems,
        ));
    }

    /// The servers are under `mcpServers`, or else at the top.
    fn document(&mut self, document: &Document, source: &Source, plugin: Option<&Plugin>) {
        let table = document.top().get("mcpServers").unwrap_or(document.top());
        self.found.extend(servers_in(self.config, &table, source, plugin, &mut self.catalog.problems));
    }
}

/// Reads an object of definitions, expands their variables, and applies the allow and deny lists.
pub(crate) fn servers_in(
    config: &Config,
    table: &Node<'_>,
    source: &Source,
    plugin: Option<&Plugin>,
    problems: &mut Vec<Problem>,
) -> Vec<McpServer> {
    if !table.value.is_object() {
        problems.push(table.problem("expected an object with a server's name for each key"));
    }
    if table.fields().next().is_none() {
        return Vec::new();
    }
    let env = config.env_for(source);
    let mut variables = config.text_variables(None);
    variables.extend(plugin.iter().flat_map(|plugin| plugin.variables(true)));
    let mut servers = Vec::new();
    for (name, node) in table.fields() {
        let mut unset = BTreeSet::new();
        let mut value_of = |inside: &str| {
            let (name, default) =
                inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
            let is_empty = env.iter().any(|(known, _)| known == name).then_some("");
            let value = lookup(&variables, name).or(env.get(name)).or(default).or(is_empty);
            unset.extend(value.is_none().then(|| name.to_owned()));
            value.map(str::to_owned)
        };
        let name = plugin.map_or_else(|| name.to_owned(), |plugin| format!("plugin:{}:{name}", plugin.name));
        let server =
            McpServer::parse(name, &node, source, &mut |text| substitute(text, &mut value_of), problems);
        let Some(mut server) = or_report(server, problems) else { continue };
        let unset =
            unset.iter().map(|name| format!("${{{name}}} is not set; set it, or write ${{{name}:-default}}"));
        problems.extend(unset.map(|message| config.about_the_setup(node.problem(message))));
        if let Some(cwd) = &mut server.cwd {
            let beside_file = source.path.parent().filter(|_| source.path.ends_with(PROJECT_FILE));
            let base =
                plugin.map(|plugin| plugin.root.as_path()).or(beside_file).unwrap_or(&config.places.start);
            *cwd = config.places.resolve(base, &cwd.to_string_lossy());
        }
        if !is_allowed(config, &server) {
            server.state = ServerState::Blocked;
        }
        if let Transport::Stdio { env, .. } = &mut server.transport {
            for (name, value) in variables.iter().filter(|(name, _)| name.starts_with("CLAUDE_")) {
                env.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        servers.push(server);
    }
    servers
}

/// What is stored for the start directory, and for the project around it.
fn projects<'s>(config: &Config, state: &'s UserState) -> impl Iterator<Item = &'s ProjectState> + use<'s> {
    let (start, project) = (&config.places.start, config.places.project());
    state.projects.get(start).filter(|_| start != project).into_iter().chain(state.projects.get(project))
}

fn state_of(config: &Config, server: &McpServer, own: &UserState, held: &mut Vec<HeldBack>) -> ServerState {
    let settings = &config.settings;
    let listed = |state: &UserState, list: fn(&ProjectState) -> &Vec<String>| {
        projects(config, state).any(|project| list(project).contains(&server.name))
    };
    let claude = &config.claude_state;
    let switched_on = listed(own, |it| &it.enabled_mcp_servers);
    let declined = settings.disabled_mcpjson_servers.contains(&server.name)
        || listed(claude, |it| &it.disabled_mcpjson_servers);
    let off_elsewhere = server.state == ServerState::Disabled
        || listed(claude, |it| &it.disabled_mcp_servers)
        || server.source.layer == Layer::Project && declined;
    if listed(own, |it| &it.disabled_mcp_servers) || off_elsewhere && !switched_on {
        return ServerState::Disabled;
    }
    // A file above a trusted folder was not part of the question, so its servers each need a yes.
    let approved = switched_on
        || settings.enable_all_project_mcp_servers
        || settings.enabled_mcpjson_servers.contains(&server.name)
        || listed(claude, |it| &it.enabled_mcpjson_servers);
    let is_users =
        server.source.layer != Layer::Project || server.source.path.parent() == Some(&config.places.home);
    if is_users || config.runs_unseen || !server.source.trusted && config.trust == Trust::Trusted && approved
    {
        return ServerState::Enabled;
    }
    let Err(item) = config.admit(&server.source, server.held_back()) else { return ServerState::Enabled };
    held.push(item);
    ServerState::HeldBack
}

/// A denial wins. Where the allow-list names commands or URLs, a server of that kind cannot pass by its name alone.
fn is_allowed(config: &Config, server: &McpServer) -> bool {
    let by_name =
        |pattern: &ServerPattern| matches!(pattern, ServerPattern::Name(name) if *name == server.name);
    let by_transport = |pattern: &ServerPattern| match (pattern, &server.transport) {
        (ServerPattern::Command(line), Transport::Stdio { command, args, .. }) => {
            Some(line.split_first() == Some((command, args)))
        }
        (ServerPattern::Url(url), Transport::Http(remote) | Transport::Sse(remote)) => {
            Some(crate::url_matches(url, &remote.url))
        }
        _ => None,
    };
    let is_denied =
        config.settings.denied_mcp_servers.iter().any(|it| by_name(it) || by_transport(it) == Some(true));
    let passes = |list: &Vec<ServerPattern>| {
        list.iter().filter_map(by_transport).max().unwrap_or_else(|| list.iter().any(by_name))
    };
    let is_locked =
        server.transport != Transport::Sdk && config.is_locked(Customization::Mcp, server.source.layer);
    !is_denied && !is_locked && config.settings.allowed_mcp_servers.as_ref().is_none_or(passes)
}
