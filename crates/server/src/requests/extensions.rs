//! The skills and the kinds of subagent, and where each comes from.

use nibiru_agent::{BUILT_IN_AGENTS, BUILT_IN_SKILLS};
use nibiru_config::{AgentDefinition, Agents, Layer, Skill, SkillOverride, Skills};
use nibiru_protocol::request::{ListAgents, ListSkills};
use nibiru_protocol::{AgentInfo, Row, SkillInfo};

use super::{Context, Outcome, excerpt, facts};

/// Each value of `skillOverrides`, its name there, and what it means.
const VISIBILITIES: [(SkillOverride, &str, &str); 4] = [
    (SkillOverride::On, "on", "Offer it to the model"),
    (SkillOverride::NameOnly, "name-only", "Offer its name, without the description"),
    (SkillOverride::UserInvocableOnly, "user-invocable-only", "Run it only when I type it"),
    (SkillOverride::Off, "off", "Switch it off"),
];

pub(crate) fn skills(_: ListSkills, Context { config, folders, .. }: &Context) -> Outcome<ListSkills> {
    let row = |skill: &Skill| {
        let file = (skill.source.layer != Layer::BuiltIn).then(|| skill.source.path.clone());
        let place = file.as_ref().map(|file| format!(", {}", folders.show(file))).unwrap_or_default();
        let (origin, about) = (format!("{}{place}", skill.source.layer.name()), excerpt(&skill.description));
        let now = config.settings.skill_overrides.get(&skill.name).copied().unwrap_or(SkillOverride::On);
        let state = VISIBILITIES[1..].iter().find(|(value, ..)| *value == now);
        let detail = state.map(|(_, name, _)| format!("[{name}] ")).unwrap_or_default() + &about;
        let others = VISIBILITIES.into_iter().filter(|(value, ..)| *value != now);
        let info = SkillInfo {
            name: skill.name.clone(),
            facts: facts([("From", origin.clone()), ("About", about)]),
            file,
            is_off: now == SkillOverride::Off,
            visibilities: others.map(|(_, name, label)| Row::new(name.to_owned(), label)).collect(),
        };
        Row::new(info, format!("/{}", skill.name)).detail(detail).keywords(origin)
    };
    Ok(Skills::load(config, BUILT_IN_SKILLS).all.iter().map(row).collect())
}

pub(crate) fn agents(_: ListAgents, context: &Context) -> Outcome<ListAgents> {
    let names = |tools: &Vec<_>| tools.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let row = |agent: &AgentDefinition| {
        let (name, source) = (&agent.name, &agent.source);
        let file = match source.layer {
            Layer::BuiltIn => Err(format!("{name} is built in. Write one of that name to replace it.")),
            _ if source.path.is_file() => Ok(source.path.clone()),
            _ => Err(format!("{name} has no file to edit.")),
        };
        let facts = facts([
            ("About", excerpt(&agent.description)),
            ("Tools", agent.tools.as_ref().map_or_else(|| "all".to_owned(), names)),
            ("Never", names(&agent.disallowed_tools)),
            ("Model", agent.model.clone().unwrap_or_else(|| "the session's".into())),
            ("From", source.path.to_string_lossy().into_owned()),
        ]);
        Row::new(AgentInfo { facts, file }, name).detail(source.layer.name()).keywords(&agent.description)
    };
    Ok(Agents::load(&context.config, BUILT_IN_AGENTS).all.iter().map(row).collect())
}
