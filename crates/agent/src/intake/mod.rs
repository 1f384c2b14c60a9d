//! Takes what has arrived into the conversation: prompts, commands and notes.

mod commands;
mod mentions;

use nibiru_model::Content;
use nibiru_session::{PromptRecord, Record};

pub(crate) use self::commands::split;
use crate::inbox::Letter;
use crate::turn::Turn;
use crate::{Ending, Event, Front, Prompt};

impl Turn {
    /// Returns whether anything came in that the model should answer.
    pub(crate) async fn take_inbox(&mut self) -> Result<bool, Ending> {
        // A program expects a result for each prompt that it sent while the agent was idle.
        let one_at_a_time =
            self.tally.steps == 0 && self.agent.is_main() && self.agent.shared.setup.front != Front::Terminal;
        let mut needs_answer = false;
        while let Some(letter) = self.agent.inbox.take() {
            match letter {
                Letter::Note { source, text, wakes } => {
                    self.agent.remind(source, &text)?;
                    needs_answer |= wakes;
                }
                Letter::Prompt(prompt) => {
                    match self.take_prompt(prompt).await {
                        // A prompt that is dropped does not end the work that was already going on.
                        Err(Ending::Stopped(why)) if needs_answer || self.tally.steps > 0 => {
                            self.agent.warn(why)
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
        agent.shared.loaded().hide_keys(&mut prompt.text);
        agent.make_safe(&mut prompt.media);
        agent.shared.buffers.caught_up();
        self.tally.prompts.push(prompt.id.clone());
        agent.note_prompt(&prompt);
        if !prompt.verbatim && self.run_built_in(&prompt).await? {
            return Ok(false);
        }
        self.unless_interrupted(agent.submit_prompt(&prompt)).await??;

        let skill = self.typed_skill(&prompt).await?;
        let served = self.expand_server_prompt(&prompt).await?;
        agent.checkpoint_prompt().await;
        let Prompt { id, text, media, verbatim, needs_answer } = prompt;
        let content = [vec![Content::text(&text)], media].concat();
        agent.journal.record(Record::Prompt(PromptRecord { uuid: id.clone(), typed: None, content }))?;
        served.map(|note| agent.journal.record(note)).transpose()?;
        let mentioned = if verbatim { Vec::new() } else { mentions::find(&text) };
        let is_typed = agent.shared.setup.front == Front::Terminal;
        let mut attached = agent.attach(mentioned, is_typed, &self.cancel).await?;
        if let Some((skill, arguments)) = skill {
            let skill = self.render_typed(&skill, &arguments, &id).await?;
            attached.extend(agent.add_skill(skill, &self.cancel).await?);
        }
        agent.emit(Event::Prompted { id, text, attached });
        self.repeats = Default::default();
        Ok(needs_answer)
    }
}
