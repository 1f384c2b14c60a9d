//! Takes what has arrived into the conversation: prompts, commands and notes.

use std::borrow::Cow;

use nibiru_model::Content;
use nibiru_protocol::{Ending, Prompt};
use nibiru_session::{PromptRecord, Record, estimate_text};

use nibiru_protocol::{BuiltIn, split_command};

use super::Turn;
use crate::agent::Agent;
use crate::api::Event;
use crate::attachments::mentions_in;
use crate::inbox::Incoming;

/// Logs the prompts that wait, so that a resumed session can give them back.
pub(crate) fn save_queue(agent: &Agent, may_have_grown: bool) {
    let saved = agent.base.journal.view().queue.clone();
    if !agent.base.role.is_main()
        || !agent.base.config.setup.options.saves_queue
        || saved.is_empty() && !may_have_grown
    {
        return;
    }
    let loaded = agent.base.config.loaded();
    let prompts: Vec<_> =
        agent.base.inbox.prompts().iter().map(|text| loaded.without_keys(text).to_string()).collect();
    if prompts != saved {
        // The turn reports a log that cannot be written, and the prompts then go back to their senders.
        let _ = agent.base.journal.record(Record::Queue { prompts });
    }
}

impl Turn {
    /// Returns whether anything came in that the model should answer.
    pub(crate) async fn take_inbox(&mut self) -> Result<bool, Ending> {
        let one_at_a_time = self.tally.steps == 0
            && self.agent.base.role.is_main()
            && self.agent.base.config.setup.options.one_prompt_per_turn;
        let mut needs_answer = false;
        while let Some(incoming) = self.agent.base.inbox.take() {
            match incoming {
                Incoming::Note { source, text, wakes } => {
                    self.agent.base.journal.remind(source, &text)?;
                    needs_answer |= wakes;
                }
                Incoming::Prompt(prompt) => {
                    let taken = self.take_prompt(prompt).await;
                    save_queue(&self.agent, false);
                    match taken {
                        // A prompt that is dropped does not end the work that was already going on.
                        Err(Ending::Stopped(why) | Ending::Rejected(why))
                            if needs_answer || self.tally.steps > 0 =>
                        {
                            self.agent.base.events.warn(why)
                        }
                        taken => needs_answer |= taken?,
                    }
                    if one_at_a_time {
                        break;
                    }
                }
            }
        }
        if needs_answer {
            // A prompt's skill and mentions can bring another model, and more instructions.
            self.brief().await?;
        }
        Ok(needs_answer)
    }

    async fn take_prompt(&mut self, mut prompt: Prompt) -> Result<bool, Ending> {
        let agent = self.agent.clone();
        mask_prompt(&agent, &mut prompt).await;
        agent.shared.buffer_versions.caught_up();
        self.tally.prompts.push(prompt.id.clone());
        agent.hooks.note_prompt(&prompt);
        let arguments = split_command(&prompt.text).map_or("", |(_, arguments)| arguments);
        let sets_goal = match prompt.built_in {
            None => false,
            // The user's own command of that name comes first.
            Some(BuiltIn::Goal) if agent.base.config.find_skill("goal").is_some() => false,
            Some(BuiltIn::Loop) if agent.base.config.find_skill("loop").is_some() => false,
            Some(BuiltIn::Goal) if !matches!(arguments.trim(), "" | "clear") => true,
            Some(built_in) => return self.run_built_in(built_in, &prompt).await.map(|()| false),
        };
        require_room(&prompt, agent.base.model.window())?;
        self.unless_interrupted(agent.hooks.submit_prompt(&prompt)).await??;

        let pursuit = if sets_goal { Some(self.plan_pursuit(arguments).await?) } else { None };
        let skill = self.typed_skill(&prompt).await?;
        let served = self.unless_interrupted(agent.servers.expand_prompt(&prompt, &agent.hooks)).await??;
        if agent.base.role.is_main() {
            agent.shared.checkpoints.before_prompt().await;
        }
        let Prompt { id, text, media, verbatim, needs_answer, .. } = prompt;
        agent.name_after(&text);
        let content = [vec![Content::text(&text)], media].concat();
        agent.base.journal.record(Record::Prompt(PromptRecord { uuid: id.clone(), typed: None, content }))?;
        served.map(|note| agent.base.journal.record(note)).transpose()?;
        pursuit.map(|pursuit| self.begin_pursuit(pursuit)).transpose()?;
        let mentioned = if verbatim { Vec::new() } else { mentions_in(&text) };
        let is_typed = agent.base.config.setup.options.prompts_are_typed;
        let own = mentions_in(agent.base.config.setup.unpiped_prompt.as_deref().unwrap_or(&text));
        let mut attached = agent.attachments.attach(mentioned, is_typed, &own, &self.cancel).await?;
        if agent.base.model.is_compact() && !verbatim {
            let mut named = agent.attachments.files_named_in(&text);
            named.retain(|name| !attached.contains(name));
            attached.extend(agent.attachments.attach(named, false, &[], &self.cancel).await?);
        }
        if let Some((skill, arguments)) = skill {
            let skill = self.render_typed(&skill, &arguments, &id).await?;
            attached.extend(agent.skills.add(skill, &self.cancel).await?);
        }
        agent.base.events.emit(Event::Prompted { id, text, attached });
        self.repeats = Default::default();
        Ok(needs_answer)
    }
}

async fn mask_prompt(agent: &Agent, prompt: &mut Prompt) {
    if agent.base.role.is_main() {
        agent.base.scanner.forget_search();
    }
    // The first request should wait for a search only if the prompt could be a pasted `.env` file.
    let may_hold_variables = prompt.text.contains('=') || !prompt.media.is_empty();
    let scan = agent.base.scanner.scan();
    let scan = if may_hold_variables { scan } else { scan.without_search() };
    scan.run().await;
    if let Cow::Owned(masked) = agent.base.config.loaded().without_keys(&prompt.text) {
        prompt.text = masked;
        if agent.base.role.is_main() {
            agent.base.events.warn(
                "A secret in the prompt was masked. To let the model use it, put it in a variable or a file. \
                 To let the model see it, attach that file with @.",
            );
        }
    }
    agent.base.config.make_safe(&mut prompt.media);
}

/// Compaction could only cut such a prompt, and the model would answer as if it had read all of it.
fn require_room(prompt: &Prompt, window: u64) -> Result<(), Ending> {
    let attached = prompt.media.iter().filter_map(Content::as_text);
    let tokens = estimate_text(&prompt.text) + attached.map(estimate_text).sum::<u64>();
    if tokens <= window {
        return Ok(());
    }
    Err(Ending::Rejected(format!(
        "The prompt was not sent: it has about {tokens} tokens, and the model's window holds {window}. \
         Save the long part in a file and name that in the prompt, so that the model can search it."
    )))
}
