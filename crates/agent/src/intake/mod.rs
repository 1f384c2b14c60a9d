//! Takes what has arrived into the conversation: prompts, commands and notes.

mod commands;
mod mentions;

use std::borrow::Cow;

use nibiru_model::Content;
use nibiru_session::{PromptRecord, Record, estimate_text};

pub(crate) use self::commands::split;
use crate::agent::Agent;
use crate::inbox::Letter;
use crate::secrets::Scan;
use crate::turn::Turn;
use crate::{Ending, Event, Front, Prompt, lock};

impl Agent {
    /// Logs the prompts that wait, so that a resumed session can give them back. A program keeps its own.
    pub(crate) fn save_queue(&self, may_have_grown: bool) {
        let saved = self.journal.view().queue.clone();
        if !self.is_main()
            || self.shared.setup.front != Front::Terminal
            || saved.is_empty() && !may_have_grown
        {
            return;
        }
        let loaded = self.shared.loaded();
        let prompts: Vec<_> =
            self.inbox.prompts().iter().map(|text| loaded.without_keys(text).to_string()).collect();
        if prompts != saved {
            // The turn reports a log that cannot be written, and the terminal then takes its queue back.
            let _ = self.journal.record(Record::Queue { prompts });
        }
    }
}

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
                    let taken = self.take_prompt(prompt).await;
                    self.agent.save_queue(false);
                    match taken {
                        // A prompt that is dropped does not end the work that was already going on.
                        Err(Ending::Stopped(why) | Ending::Rejected(why))
                            if needs_answer || self.tally.steps > 0 =>
                        {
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
        mask_prompt(&agent, &mut prompt).await;
        agent.shared.buffers.caught_up();
        self.tally.prompts.push(prompt.id.clone());
        agent.note_prompt(&prompt);
        if !prompt.verbatim && self.run_built_in(&prompt).await? {
            return Ok(false);
        }
        require_room(&prompt, agent.window())?;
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
        let own = mentions::find(agent.shared.setup.unpiped_prompt.as_deref().unwrap_or(&text));
        let mut attached = agent.attach(mentioned, is_typed, &own, &self.cancel).await?;
        if let Some((skill, arguments)) = skill {
            let skill = self.render_typed(&skill, &arguments, &id).await?;
            attached.extend(agent.add_skill(skill, &self.cancel).await?);
        }
        agent.emit(Event::Prompted { id, text, attached });
        self.repeats = Default::default();
        Ok(needs_answer)
    }
}

async fn mask_prompt(agent: &Agent, prompt: &mut Prompt) {
    if agent.is_main() {
        *lock(&agent.shared.env_search) = Default::default();
    }
    // The first request should wait for a search only if the prompt could be a pasted `.env` file.
    let may_hold_variables = prompt.text.contains('=') || !prompt.media.is_empty();
    let scan = Scan::of(agent);
    let scan = if may_hold_variables { scan } else { scan.without_search() };
    scan.run().await;
    if let Cow::Owned(masked) = agent.shared.loaded().without_keys(&prompt.text) {
        prompt.text = masked;
        if agent.is_main() {
            agent.warn(
                "A secret in the prompt was masked. To let the model use it, put it in a variable or a file. \
                 To let the model see it, attach that file with @.",
            );
        }
    }
    agent.make_safe(&mut prompt.media);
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
