//! What a model is asked beside the conversation, for the user's sake: a side question, and a title.

use std::sync::Arc;

use nibiru_protocol::words::{start_of, visible};
use nibiru_session::Record;

use crate::agent::Agent;
use crate::prompts;
use crate::side::Aside;
use crate::text::{bytes_in, clip};

/// A side question sees at most this much of the conversation's end, and at most half of the window.
const SEEN_TOKENS: u64 = 60_000;
/// A prompt that is no longer serves as its own title.
const TITLE_CHARS: usize = 60;
const PROMPT_BYTES: usize = 2000;

impl Agent {
    /// `/btw`
    pub(crate) async fn answer_aside(&self, question: &str) -> Result<String, String> {
        let base = &self.base;
        let work = self.context.recent_transcript(bytes_in(SEEN_TOKENS.min(base.model.window() / 2)));
        let prompt = format!("The conversation:\n\n{work}\n\nThe side question: {question}");
        let aside =
            Aside { purpose: "side question", system: prompts::ASIDE, prompt, max_output_tokens: 4096 };
        let answer = base.side.ask(&*base.model.current(), aside).await;
        base.events.status_changed();
        answer.map_err(|error| error.message)
    }

    /// Call it before a prompt is logged. Nothing waits for the title, and without one the prompt's start stands in.
    pub(crate) fn name_after(self: &Arc<Self>, prompt: &str) {
        let (base, conversation) = (&self.base, self.base.journal.view());
        let is_wanted = base.config.setup.options.prompts_are_typed
            && base.role.is_main()
            && conversation.title.is_none()
            && conversation.typed.is_empty()
            && prompt.chars().count() > TITLE_CHARS
            && !base.model.is_compact()
            && !base.stepper.is_on()
            && !base.config.loaded().config.env.is_on("CLAUDE_CODE_DISABLE_TERMINAL_TITLE");
        if !is_wanted {
            return;
        }
        let (side, model, agent) = (base.side.clone(), base.model.small(), Arc::downgrade(self));
        let aside = Aside {
            purpose: "title",
            system: prompts::TITLE,
            prompt: clip(prompt, PROMPT_BYTES).into(),
            max_output_tokens: 512,
        };
        let request = async move {
            let answer = side.ask(&*model, aside).await.ok()?;
            let title = answer.trim().lines().next()?.trim_matches(|c: char| "\"'`*#. ".contains(c));
            let agent = agent
                .upgrade()
                .filter(|agent| agent.base.journal.view().title.is_none() && !title.is_empty())?;
            agent
                .base
                .journal
                .record(Record::Title { title: visible(&start_of(title, TITLE_CHARS)) })
                .ok()?;
            agent.base.events.status_changed();
            Some(())
        };
        tokio::spawn(self.shared.closing.clone().run_until_cancelled_owned(request));
    }
}
