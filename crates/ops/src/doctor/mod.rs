//! All that a session would load, from where, and what is wrong with it. It reads files and runs nothing.

mod items;
mod text;

use std::collections::HashSet;

use nibiru_agent::{BUILT_IN_AGENTS, BUILT_IN_SKILLS, policy_setup};
use nibiru_config::{
    Agents, Config, Flags, Hook, Instructions, KnownMarketplace, Layer, McpServers, Memory, OutputStyles,
    SkillKind, Skills, Trust,
};
use nibiru_policy::{Behavior, Policy};
use serde::Serialize;

use self::items::{
    Definition, Held, HookLine, InstructionLine, Named, ProblemLine, RuleLine, Server, Setting,
};
use self::items::{Shadowed, path_text};
use crate::plugins::{self, Listed};

const FORMAT_VERSION: u32 = 1;

/// Serialises to what `nibiru doctor --json` prints.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    version: u32,
    folder: String,
    trusted: bool,
    /// These three hold what comes from files and flags. What is compiled in is under `built_in`.
    skills: Vec<Definition>,
    commands: Vec<Definition>,
    agents: Vec<Definition>,
    output_styles: Vec<Definition>,
    built_in: BuiltIn,
    mcp_servers: Vec<Server>,
    hooks: Vec<HookLine>,
    rules: Rules,
    rule_sources: Vec<RuleLine>,
    instructions: Vec<InstructionLine>,
    settings: Vec<Setting>,
    plugins: Vec<Listed>,
    shadowed: Vec<Shadowed>,
    held_back: Vec<Held>,
    problems: Vec<ProblemLine>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BuiltIn {
    commands: Vec<String>,
    agents: Vec<String>,
    output_styles: Vec<String>,
}

#[derive(Serialize)]
struct Rules {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
}

impl Diagnosis {
    pub fn of(config: &Config) -> Self {
        let as_if_trusted = Config::load(&config.places, &Flags { trust: true, ..config.flags.clone() });
        let skills = Skills::load(config, BUILT_IN_SKILLS);
        let agents = Agents::load(config, BUILT_IN_AGENTS);
        let (styles, servers) = (OutputStyles::load(config), McpServers::load(config));
        let policy = Policy::new(nibiru_policy::Setup { private: None, ..policy_setup(config) });
        let instructions = Instructions::load(config, &|path| policy.hides(path));
        let memory = Memory::load(config, &|path| policy.hides(path));

        let mut problems = [
            &config.problems[..],
            &as_if_trusted.problems,
            &skills.problems,
            &agents.problems,
            &styles.problems,
            &servers.problems,
            &instructions.problems,
            &memory.problems,
            &config.misplaced_files(),
        ]
        .concat();
        KnownMarketplace::all(config, &mut problems);
        problems.sort_by_key(|problem| !problem.is_warning());
        let mut seen = HashSet::new();

        let held = config.held_back();
        let held_files: HashSet<_> = held.iter().map(|item| item.path.as_path()).collect();
        let define = |item: &dyn Named| Definition::of(config, item, &held_files);
        let of_kind = |kind: SkillKind| {
            from_files(&skills.all).filter(|skill| skill.kind == kind).map(|skill| define(skill)).collect()
        };
        let rule_sources = rules(config, &as_if_trusted);
        let texts = |behavior: Behavior| {
            let lines = rule_sources.iter().filter(|line| line.behavior == behavior.name());
            lines.map(|line| line.rule.clone()).collect()
        };
        Self {
            version: FORMAT_VERSION,
            folder: path_text(&config.places.start),
            trusted: config.trust == Trust::Trusted,
            skills: of_kind(SkillKind::Skill),
            commands: of_kind(SkillKind::Command),
            agents: from_files(&agents.all).map(|agent| define(agent)).collect(),
            output_styles: from_files(&styles.all).map(|style| define(style)).collect(),
            built_in: BuiltIn {
                commands: built_in(&skills.all),
                agents: built_in(&agents.all),
                output_styles: built_in(&styles.all),
            },
            mcp_servers: servers.all.iter().map(Server::of).collect(),
            hooks: hooks(config, &as_if_trusted),
            rules: Rules {
                allow: texts(Behavior::Allow),
                ask: texts(Behavior::Ask),
                deny: texts(Behavior::Deny),
            },
            instructions: InstructionLine::all(&instructions, &memory),
            settings: config.list().into_iter().filter_map(Setting::of).collect(),
            plugins: plugins::list(config),
            shadowed: [
                Shadowed::of(&skills),
                Shadowed::of(&agents),
                Shadowed::of(&styles),
                Shadowed::of(&servers),
            ]
            .into_iter()
            .flatten()
            .collect(),
            held_back: held.iter().map(Held::of).collect(),
            problems: problems.iter().filter(|problem| seen.insert(*problem)).map(ProblemLine::of).collect(),
            rule_sources,
        }
    }
}

fn from_files<T: Named>(all: &[T]) -> impl Iterator<Item = &T> {
    all.iter().filter(|item| item.source().layer != Layer::BuiltIn)
}

fn built_in<T: Named>(all: &[T]) -> Vec<String> {
    all.iter().filter(|item| item.source().layer == Layer::BuiltIn).map(|item| item.name().into()).collect()
}

/// Those in force, then those that trust would add.
fn hooks(config: &Config, as_if_trusted: &Config) -> Vec<HookLine> {
    let identity = |hook: &Hook| (hook.source.path.clone(), hook.event, hook.line, hook.handler.summary());
    let in_force: HashSet<_> = config.hooks.iter().map(identity).collect();
    let is_held = |hook: &&Hook| !in_force.contains(&identity(hook));
    let held = as_if_trusted.hooks.iter().filter(is_held).map(|hook| HookLine::of(as_if_trusted, hook, true));
    config.hooks.iter().map(|hook| HookLine::of(config, hook, false)).chain(held).collect()
}

fn rules(config: &Config, as_if_trusted: &Config) -> Vec<RuleLine> {
    let in_force: HashSet<_> = config.written_rules().into_iter().collect();
    let line = |(behavior, rule, path): (Behavior, String, std::path::PathBuf)| RuleLine {
        behavior: behavior.name(),
        rule: rule.clone(),
        path: path_text(&path),
        held_back: !in_force.contains(&(behavior, rule, path)),
    };
    as_if_trusted.written_rules().into_iter().map(line).collect()
}
