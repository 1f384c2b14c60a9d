//! The Skill tool.

use std::path::Path;

use async_trait::async_trait;
use nibiru_host::lock;
use nibiru_policy::Effect;
use nibiru_protocol::ToolKind;
use nibiru_tools::{Context, Failure, Intent, Output, Tool, parse_input, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Skills;
use crate::context::purpose;
use crate::owner::Owner;
use crate::text::clip;

const MAX_MATCHES: usize = 8;

pub(crate) struct SkillTool(pub Owner<Skills>);

#[derive(Deserialize, JsonSchema)]
struct Input {
    skill: String,
    args: Option<String>,
}

#[async_trait]
impl Tool for SkillTool {
    fn name(&self) -> &str {
        "Skill"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Load
    }

    /// A skill that waits for its `paths` counts, so that the list of tools need not change when it wakes.
    fn is_available(&self) -> bool {
        let has_any = |skills: std::sync::Arc<Skills>| {
            lock(&skills.config.loaded().skills).all.iter().any(|it| it.model_invocable)
        };
        self.0.get().is_ok_and(has_any)
    }

    fn description(&self) -> &str {
        include_str!("../../prompts/tools/Skill.md")
    }

    fn schema(&self) -> Value {
        schema_of::<Input>()
    }

    fn intent(&self, input: &Value, _: &Path) -> Result<Intent, Failure> {
        let (skills, Input { skill, args }) = (self.0.get()?, parse_input(input)?);
        // Rules see the skill's own name, whatever alias was used.
        let name = skills.config.find_skill(&skill).ok_or_else(|| search(&skills, &skill))?.name;
        Ok(Intent {
            subject: name.clone(),
            effects: vec![Effect::Skill { name, arguments: args.unwrap_or_default() }],
        })
    }

    async fn run(&self, input: Value, context: Context) -> Result<Output, Failure> {
        let (skills, Input { skill, args }) = (self.0.get()?, parse_input(&input)?);
        let skill = skills.config.find_skill(&skill).ok_or("The skill has just been removed.")?;
        if !skill.model_invocable {
            return Err(format!("Only the user can start /{}, by typing it.", skill.name).into());
        }
        if !skills.access.may_use_skill(&skill.name) {
            return Err(format!("The skill {} is switched off in this session.", skill.name).into());
        }
        let rendered =
            skills.render(&skill, &args.unwrap_or_default(), &context.call_id, &context.cancel).await?;
        let structured = json!({"success": true, "commandName": skill.name});
        if skill.fork {
            return Ok(Output::text(rendered.text, structured).summarised("ran in a subagent"));
        }
        skills
            .add(rendered, &context.cancel)
            .await
            .map_err(|ending| ending.describe().unwrap_or_default())?;
        Ok(Output::text(format!("Loaded {}; its instructions follow.", skill.name), structured)
            .summarised("loaded"))
    }
}

/// The skills that share the most words with `query`; a rare word counts for more.
fn search(skills: &Skills, query: &str) -> String {
    let loaded = skills.config.loaded();
    let lines: Vec<_> = lock(&loaded.skills)
        .offered()
        .filter(|skill| skills.access.may_use_skill(&skill.name))
        .map(|skill| format!("- {}: {}", skill.name, purpose(skill)))
        .collect();
    let lower: Vec<_> = lines.iter().map(|line| line.to_lowercase()).collect();
    let mut scores = vec![0.0; lines.len()];
    for word in
        query.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).take(20)
    {
        let holders: Vec<_> = (0..lines.len()).filter(|&index| lower[index].contains(word)).collect();
        holders
            .iter()
            .for_each(|&index| scores[index] += (1.0 + lines.len() as f64 / holders.len() as f64).ln());
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(&lines).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    match ranked
        .iter()
        .take(MAX_MATCHES)
        .map(|(_, line)| clip(line, 400))
        .collect::<Vec<_>>()
        .join("\n")
        .as_str()
    {
        "" => format!("No skill is named or described as `{query}`."),
        matches => format!("No skill is named `{query}`. These come closest:\n{matches}"),
    }
}
