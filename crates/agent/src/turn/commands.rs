//! The slash commands that need no screen, and the user's own `!` commands.

use nibiru_config::{HookEvent, Skill};
use nibiru_protocol::{BuiltIn, Ending, Prompt, split_command};
use nibiru_session::Source;
use serde_json::json;

use super::Turn;
use crate::api::Event;
use crate::skills::Rendered;

impl Turn {
    pub(super) async fn run_built_in(&mut self, built_in: BuiltIn, prompt: &Prompt) -> Result<(), Ending> {
        let agent = self.agent.clone();
        let arguments = split_command(&prompt.text).map_or("", |(_, arguments)| arguments);
        agent.base.events.emit(Event::Prompted {
            id: prompt.id.clone(),
            text: prompt.text.clone(),
            attached: Vec::new(),
        });
        self.tally.answer = match built_in {
            BuiltIn::Compact => {
                let before = agent.base.journal.view().tokens();
                self.unless_interrupted(agent.context.compact_now(arguments)).await??;
                format!("Compacted: {before} -> {} tokens.", agent.base.journal.view().tokens())
            }
            BuiltIn::Goal => self.report_goal(arguments.trim() == "clear"),
            BuiltIn::Loop => {
                let done = crate::loops::obey(&agent.base, arguments).await.map_err(Ending::Rejected)?;
                agent.base.events.inform(&done);
                done
            }
            BuiltIn::Context => agent.context.report().to_string(),
            BuiltIn::Model => {
                if !arguments.is_empty() {
                    agent.switch_model(arguments).await.map_err(Ending::Rejected)?;
                }
                format!("The model is {}.", agent.base.model.current().info().qualified_id())
            }
            BuiltIn::Cost => {
                let conversation = agent.base.journal.view();
                let (cost, usage) = (conversation.cost_usd, conversation.usage);
                format!(
                    "${cost:.4}: {} tokens in ({} from the cache), {} out.",
                    usage.prompt(),
                    usage.cache_read,
                    usage.output
                )
            }
        };
        Ok(())
    }

    /// `None` if the prompt names no skill: an unknown `/name` is for the model.
    pub(super) async fn typed_skill(&mut self, prompt: &Prompt) -> Result<Option<(Skill, String)>, Ending> {
        let agent = self.agent.clone();
        let Some((name, arguments)) = split_command(&prompt.text).filter(|_| !prompt.verbatim) else {
            return Ok(None);
        };
        let Some(skill) = agent.base.config.find_skill(name) else { return Ok(None) };
        if !skill.user_invocable {
            return Err(Ending::Rejected(format!("Only the model can use the skill {name}. Ask it to.")));
        }
        let fields = || {
            json!({
                "command_name": skill.name,
                "command_args": arguments,
                "command_source": crate::hooks::command_source(skill.source.layer),
                "prompt": prompt.text,
                "expansion_type": "slash_command",
            })
        };
        let outcome =
            self.unless_interrupted(agent.hooks.fire(HookEvent::UserPromptExpansion, fields)).await?;
        outcome.end_if_blocked()?;
        agent.hooks.add_context(&outcome)?;
        Ok(Some((skill, arguments.to_owned())))
    }

    pub(super) async fn render_typed(
        &self,
        skill: &Skill,
        arguments: &str,
        prompt_id: &str,
    ) -> Result<Rendered, Ending> {
        match self.agent.skills.render(skill, arguments, prompt_id, &self.cancel).await {
            _ if self.cancel.is_cancelled() => Err(Ending::Interrupted),
            Ok(rendered) => Ok(rendered),
            Err(why) => {
                self.agent.base.journal.remind(Source::Reminder("command".into()), &why)?;
                Err(Ending::Rejected(why))
            }
        }
    }

    pub(crate) async fn run_users_command(&mut self, command: String) -> Result<(), Ending> {
        self.brief().await?;
        let (agent, base) = (&self.agent, &self.agent.base);
        base.journal.remind(Source::Shell, &agent.run_users_command(&base.shell, command, &self.cancel).await)
    }
}
