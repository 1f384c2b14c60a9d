//! What a plugin would run and add, and what is wrong with it. It is read by the loader that a session uses.

use std::path::Path;

use anyhow::{Result, ensure};
use nibiru_config::{
    Agents, Config, Hook, Layer, MARKETPLACE_FILE, Manifest, Marketplace, McpServer, McpServers,
    OutputStyles, PluginSource, Problem, SkillKind, Skills, Source, Transport,
};
use nibiru_host::platform::Canonical;

use crate::Section;

/// A folder with none of these holds no plugin.
const PARTS: [&str; 9] = [
    ".claude-plugin/plugin.json",
    "SKILL.md",
    "skills",
    "commands",
    "agents",
    "output-styles",
    "hooks/hooks.json",
    ".mcp.json",
    ".lsp.json",
];

pub struct Validation {
    pub sections: Vec<Section>,
    /// There are no warnings. There may be notes.
    pub passed: bool,
}

/// Checks a plugin, or a marketplace and the plugins inside it. `path` is the folder or its manifest.
pub fn validate(config: &Config, path: &Path) -> Result<Validation> {
    let path = config.places.start.join(path);
    let path = path.canonical().map_err(|error| Problem::new(path, error))?;
    let root = path.ancestors().find(|dir| dir.is_dir() && !dir.ends_with(".claude-plugin")).unwrap_or(&path);
    let is_marketplace = match path.is_dir() {
        true => root.join(MARKETPLACE_FILE).exists(),
        false => !path.ends_with("plugin.json"),
    };
    if !is_marketplace {
        check_is_plugin(root)?;
        let contents = Contents::of(&config.with_only_plugin(None, root));
        let passed = !contents.problems.iter().any(Problem::is_warning);
        return Ok(Validation { sections: contents.sections(root), passed });
    }
    let mut problems = Vec::new();
    let marketplace = Marketplace::read(if path.is_dir() { root } else { &path }, &mut problems)?;
    let mut names = std::collections::HashSet::new();
    for entry in &marketplace.plugins {
        let about = |message: String| Problem::new(&marketplace.file, format!("{}: {message}", entry.name));
        problems.extend((!names.insert(&entry.name)).then(|| about("is listed twice".into())));
        match &entry.source {
            PluginSource::Folder(folder) => match super::tree::inside(&marketplace.root, folder) {
                Ok(folder) => problems.extend(Contents::of(&config.with_only_plugin(None, &folder)).problems),
                Err(error) => problems.push(about(error.to_string())),
            },
            PluginSource::Unsupported => problems.push(Problem {
                level: nibiru_config::Level::Note,
                ..about("nibiru installs only from folders and git".into())
            }),
            _ => {}
        }
    }
    let rows =
        marketplace.plugins.iter().map(|it| (&it.name, it.manifest.description.as_deref().unwrap_or("")));
    let mut sections = vec![Section::new(&format!("Marketplace {}", marketplace.name), rows)];
    sections.extend(problem_section(&problems, root));
    Ok(Validation { sections, passed: !problems.iter().any(Problem::is_warning) })
}

pub(super) fn check_is_plugin(root: &Path) -> Result<()> {
    let is_marketplace = root.join(MARKETPLACE_FILE).exists() && !root.join(PARTS[0]).exists();
    ensure!(!is_marketplace, "it is a marketplace; add it with `nibiru plugin marketplace add`");
    ensure!(
        PARTS.iter().any(|part| root.join(part).exists()),
        "it is not a plugin, which is a folder with one of {}",
        PARTS.join(", ")
    );
    Ok(())
}

pub(super) fn missing_dependencies(config: &Config, manifest: &Manifest) -> Option<String> {
    let names = manifest.dependencies.iter().filter_map(|it| it.as_str().or(it["name"].as_str()));
    let is_missing = |name: &&str| !config.enabled_plugins().any(|it| it.name == *name || it.id == *name);
    let missing: Vec<&str> = names.filter(is_missing).collect();
    (!missing.is_empty()).then(|| format!("{}; install each yourself", missing.join(", ")))
}

pub(super) struct Contents {
    runs: Vec<(String, String)>,
    adds: Vec<(&'static str, Vec<String>)>,
    problems: Vec<Problem>,
}

impl Contents {
    /// `config` is from [`Config::with_only_plugin`].
    pub(super) fn of(config: &Config) -> Self {
        let (skills, agents) = (Skills::load(config, &[]), Agents::load(config, &[]));
        let (styles, servers) = (OutputStyles::load(config), McpServers::load(config));
        let is_its = |source: &Source| source.layer == Layer::Plugin;
        let its_skills = || skills.all.iter().filter(|skill| is_its(&skill.source));
        let hook = |hook: &Hook| {
            let name = format!("{} {} hook", hook.event.name(), hook.matcher.as_str()).replace("  ", " ");
            (name, config.without_plugin_secrets(hook.handler.summary()))
        };

        let mut runs: Vec<_> = config.hooks.iter().map(hook).collect();
        let its_servers = servers.all.iter().filter(|server| is_its(&server.source));
        runs.extend(its_servers.map(|server| (format!("MCP server {}", server.name), server_line(server))));
        for skill in its_skills() {
            let of = |what: &str| format!("/{} {what}", skill.name);
            runs.extend(skill.hooks.iter().map(hook).map(|(name, text)| (of(&name), text)));
            runs.extend(skill.inline_commands().into_iter().map(|command| (of("runs"), command)));
            runs.extend(skill.allowed_tools.iter().map(|rule| (of("allows"), rule.to_string())));
        }
        let bins = config.plugins.iter().filter_map(|plugin| plugin.bin_dir.as_ref()?.read_dir().ok());
        let mut programs: Vec<_> =
            bins.flatten().flatten().map(|it| it.file_name().display().to_string()).collect();
        programs.sort();
        runs.extend((!programs.is_empty()).then(|| ("on the shell's PATH".into(), programs.join(", "))));

        let named =
            |kind: SkillKind| its_skills().filter(|it| it.kind == kind).map(|it| it.name.clone()).collect();
        let forced = styles.chosen(config).filter(|style| is_its(&style.source));
        let adds = vec![
            ("skills", named(SkillKind::Skill)),
            ("commands", named(SkillKind::Command)),
            ("agents", agents.all.iter().filter(|it| is_its(&it.source)).map(|it| it.name.clone()).collect()),
            (
                "output styles",
                styles.all.iter().filter(|it| is_its(&it.source)).map(|it| it.name.clone()).collect(),
            ),
            ("every session's style", forced.map(|style| style.name.clone()).into_iter().collect()),
            ("every session's agent", config.settings.agent.iter().cloned().collect()),
        ];
        let problems =
            [&config.problems[..], &skills.problems, &agents.problems, &styles.problems, &servers.problems];
        Self { runs, adds, problems: problems.concat() }
    }

    pub(super) fn sections(&self, root: &Path) -> Vec<Section> {
        let root_text = root.to_string_lossy();
        let runs =
            self.runs.iter().map(|(name, text)| (name, text.replace(&*root_text, "${CLAUDE_PLUGIN_ROOT}")));
        let title =
            if self.runs.is_empty() { "It runs nothing by itself" } else { "It will run, with your rights" };
        let adds = self.adds.iter().filter(|(_, names)| !names.is_empty());
        let adds = Section::new("It adds", adds.map(|(kind, names)| (kind, names.join(", "))));
        let mut sections = vec![Section::new(title, runs)];
        sections.extend(Some(adds).filter(|adds| !adds.rows.is_empty()));
        sections.extend(problem_section(&self.problems, root));
        sections
    }
}

/// With the names of its variables and its helper, since either can start a program too.
fn server_line(server: &McpServer) -> String {
    let more = match &server.transport {
        Transport::Stdio { env, .. } => {
            let names: Vec<&str> =
                env.keys().map(String::as_str).filter(|it| !it.starts_with("CLAUDE_")).collect();
            (!names.is_empty()).then(|| format!("sets {}", names.join(", ")))
        }
        Transport::Http(remote) | Transport::Sse(remote) => {
            remote.headers_helper.as_ref().map(|command| format!("runs {command}"))
        }
        Transport::Sdk => None,
    };
    server.summary.clone() + &more.map(|more| format!("  ({more})")).unwrap_or_default()
}

fn problem_section(problems: &[Problem], root: &Path) -> Option<Section> {
    let row = |problem: &Problem| {
        let text = problem.to_string().replace(&format!("{}/", root.display()), "");
        let text = text.strip_prefix(&format!("{}: ", root.display())).unwrap_or(&text).to_owned();
        (if problem.is_warning() { "warning" } else { "note" }, text)
    };
    (!problems.is_empty()).then(|| Section::new("Problems", problems.iter().map(row)))
}
