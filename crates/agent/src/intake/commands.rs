//! The slash commands that need no screen, and the user's own `!` commands.

use nibiru_config::{HookEvent, Skill};
use nibiru_model::Content;
use nibiru_policy::{Confine, Decision};
use nibiru_session::{Record, ResultRecord, Source};
use serde_json::{Value, json};

use crate::gate::verdict_of;
use crate::skills::Rendered;
use crate::turn::Turn;
use crate::{CallInfo, Ending, Event, Finished, Front, Prompt, Report};

/// The name and the arguments of `/name arguments`.
pub(crate) fn split(text: &str) -> Option<(&str, &str)> {
    let command = text.trim().strip_prefix('/')?;
    Some(command.split_once(char::is_whitespace).map_or((command, ""), |(name, rest)| (name, rest.trim())))
}

impl Turn {
    /// Returns whether the prompt was one of these commands.
    pub(super) async fn run_built_in(&mut self, prompt: &Prompt) -> Result<bool, Ending> {
        let agent = self.agent.clone();
        let Some((name @ ("clear" | "compact" | "context" | "cost" | "usage" | "model"), arguments)) =
            split(&prompt.text)
        else {
            return Ok(false);
        };
        agent.emit(Event::Prompted {
            id: prompt.id.clone(),
            text: prompt.text.clone(),
            attached: Vec::new(),
        });
        let answer = match name {
            "clear" => {
                agent.start_over()?;
                self.unless_interrupted(agent.session_start("clear")).await??;
                "The conversation is cleared.".into()
            }
            "compact" => {
                let before = agent.journal.view().tokens();
                self.compact_now(arguments).await?;
                format!("Compacted: {before} -> {} tokens.", agent.journal.view().tokens())
            }
            "context" => {
                let report = agent.context_report();
                let text = report.to_string();
                agent.emit(Event::Report(Report::Context(report)));
                text
            }
            "model" => {
                if !arguments.is_empty() {
                    agent.switch_model(arguments).await.map_err(Ending::Rejected)?;
                }
                format!("The model is {}.", agent.model().info().qualified_id())
            }
            _ => {
                let conversation = agent.journal.view();
                let (cost, usage) = (conversation.cost_usd, conversation.usage);
                format!(
                    "${cost:.4}: {} tokens in ({} from the cache), {} out.",
                    usage.prompt(),
                    usage.cache_read,
                    usage.output
                )
            }
        };
        // A terminal has drawn the events.
        if agent.shared.setup.front != Front::Terminal {
            self.tally.answer = answer;
        }
        Ok(true)
    }

    /// `None` if the prompt names no skill: an unknown `/name` is for the model.
    pub(super) async fn typed_skill(&mut self, prompt: &Prompt) -> Result<Option<(Skill, String)>, Ending> {
        let agent = self.agent.clone();
        let Some((name, arguments)) = split(&prompt.text).filter(|_| !prompt.verbatim) else {
            return Ok(None);
        };
        let Some(skill) = agent.find_skill(name) else { return Ok(None) };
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
        let outcome = self.unless_interrupted(agent.fire(HookEvent::UserPromptExpansion, fields)).await?;
        outcome.end_if_blocked()?;
        agent.add_context(&outcome)?;
        Ok(Some((skill, arguments.to_owned())))
    }

    pub(super) async fn render_typed(
        &self,
        skill: &Skill,
        arguments: &str,
        prompt_id: &str,
    ) -> Result<Rendered, Ending> {
        match self.agent.render_skill(skill, arguments, prompt_id, &self.cancel).await {
            _ if self.cancel.is_cancelled() => Err(Ending::Interrupted),
            Ok(rendered) => Ok(rendered),
            Err(why) => {
                self.agent.remind(Source::Reminder("command".into()), &why)?;
                Err(Ending::Rejected(why))
            }
        }
    }

    pub(crate) async fn run_users_command(&mut self, command: String) -> Result<(), Ending> {
        self.brief().await?;
        let (agent, id) = (self.agent.clone(), uuid::Uuid::new_v4().to_string());
        let call = CallInfo { id, tool: "Bash".into(), input: json!({"command": command}), subject: command };
        agent.emit(Event::CallStarted {
            call: call.clone(),
            verdict: verdict_of(Decision::Allow, &call.subject, "you typed it"),
        });
        let started = std::time::Instant::now();
        let ran = agent.run_own_command(&agent.shell, &call, Confine::No, None, &self.cancel).await;
        let (is_error, Ok(output) | Err(output)) = (ran.is_err(), ran);
        let note = format!("The user ran this command themselves:\n$ {}\n{output}", call.subject);
        let loaded = agent.shared.loaded();
        let masked = |text: &str| loaded.without_keys(text).to_string();
        let (subject, content) = (masked(&call.subject), vec![Content::text(masked(&output))]);
        let result = ResultRecord {
            call_id: call.id,
            tool: call.tool,
            subject: call.subject,
            content: vec![Content::text(output)],
            is_error,
            duration_ms: started.elapsed().as_millis() as u64,
            ..ResultRecord::default()
        };
        agent.record_or_warn(Record::Shell(ResultRecord { subject, content, ..result.clone() }));
        agent.emit(Event::CallEnded(Finished { result, structured: Value::Null }));
        agent.remind(Source::Shell, &note)
    }
}
