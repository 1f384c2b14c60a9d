//! Makes room in the window: by masking old output where that is enough, else by a summary.

use nibiru_config::HookEvent;
use nibiru_model::Message;
use nibiru_session::{Compaction, Conversation, Record, Source, Trigger};
use serde_json::json;

use super::images::{self, Removal};
use super::text::bytes_in;
use super::{as_reminder, typed};
use crate::agent::Agent;
use crate::turn::Turn;
use crate::{Compacted, Ending, Event, prompts};

/// Room for the reply, and for the error in an estimate.
const MAX_RESERVE: u64 = 32_000;
const MAX_TAIL: u64 = 20_000;
const MAX_TYPED: u64 = 50_000;
/// No real model has less, so an error that names no limit is not believed below this.
const SMALLEST_WINDOW: u64 = 4000;

impl Agent {
    /// The size at which automatic compaction begins.
    pub(super) fn compacts_at(&self) -> u64 {
        let window = self.window();
        let percent =
            self.shared.loaded().config.env.number("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE").unwrap_or(100);
        (window - MAX_RESERVE.min(window / 5)).min(window.saturating_mul(percent.max(1)) / 100)
    }

    /// Takes the provider's word for the window, or without that, somewhat less than what did not fit.
    pub(crate) fn learn_from_overflow(&self, stated: Option<u64>) {
        let guess = || (self.journal.view().tokens() / 5 * 4).max(SMALLEST_WINDOW);
        self.learn_window(stated.unwrap_or_else(guess).min(self.window()));
    }

    pub(super) fn compacts_by_itself(&self) -> bool {
        let config = &self.shared.loaded().config;
        config.settings.auto_compact_enabled && !config.env.is_on("DISABLE_AUTO_COMPACT")
    }
}

impl Turn {
    pub(crate) async fn compact_if_full(&mut self) -> Result<(), Ending> {
        if self.agent.model().info().sees_images {
            self.remove_images(Removal::by_count)?;
            if let Some(warning) = images::overflow(&self.agent.journal.view()) {
                self.agent.warn(warning);
            }
        }
        let (agent, conversation) = (&self.agent, self.agent.journal.view());
        if conversation.tokens() <= agent.compacts_at() || !agent.compacts_by_itself() {
            return Ok(());
        }
        // What would only be told again is no gain, and must not make every step compact.
        let is_first_request =
            conversation.messages().iter().all(|message| matches!(message, Message::User { .. }));
        let fits = conversation.tokens() <= agent.window();
        if fits && (is_first_request || removable_tokens(&conversation) < agent.window() / 10) {
            return Ok(());
        }
        drop(conversation);
        self.shrink().await.map(drop)
    }

    /// For a request that the provider found too long. The first attempt keeps the latest steps and the
    /// second keeps nothing. Returns whether there is a shorter request to try.
    pub(crate) async fn make_room(&mut self, attempt: u32) -> Result<bool, Ending> {
        if !self.agent.compacts_by_itself() {
            self.agent
                .warn("The conversation no longer fits, and automatic compaction is off. Use /compact.");
            return Ok(false);
        }
        let (before, end) = (self.agent.journal.view().tokens(), self.agent.journal.view().messages().len());
        if attempt == 1 {
            return self.shrink().await;
        }
        Ok(self.summarise(Trigger::Auto, "", end).await?
            && (attempt == 2 || self.agent.journal.view().tokens() < before))
    }

    /// Returns whether `choose` found any to remove.
    pub(crate) fn remove_images(&self, choose: fn(&Conversation) -> Option<Removal>) -> Result<bool, Ending> {
        let Some(removal) = choose(&self.agent.journal.view()) else { return Ok(false) };
        self.agent.warn(removal.describe());
        self.agent.journal.record(removal.into_record())?;
        Ok(true)
    }

    /// `/compact`
    pub(crate) async fn compact_now(&mut self, focus: &str) -> Result<(), Ending> {
        let conversation = self.agent.journal.view();
        if conversation.typed.is_empty() {
            return Err(Ending::Rejected("There is nothing to compact yet.".into()));
        }
        let end = conversation.messages().len();
        drop(conversation);
        self.summarise(Trigger::Manual, focus, end).await.map(drop)
    }

    async fn shrink(&mut self) -> Result<bool, Ending> {
        let (agent, conversation) = (self.agent.clone(), self.agent.journal.view());
        let room = agent.compacts_at().saturating_sub(conversation.frame_tokens());
        let tail = tail_start(&conversation, MAX_TAIL.min(room / 5), room / 2);
        let through = conversation.origins()[..tail].iter().map(|origin| origin.entry).max().unwrap_or(0);
        let (tokens_before, freed) = (conversation.tokens(), conversation.maskable_tokens(through));
        let would_remain = tokens_before.saturating_sub(freed + conversation.frame_tokens());
        let keeps_unread_output = tail < conversation.messages().len();
        drop(conversation);
        if freed == 0 || would_remain > room / 2 || !keeps_unread_output {
            return self.summarise(Trigger::Auto, "", tail).await;
        }
        agent.journal.record(Record::Mask { through, tokens_before })?;
        self.report(Trigger::Auto, tokens_before, None).await?;
        Ok(true)
    }

    /// Replaces the messages before `tail`. Returns false if a hook forbids an automatic compaction.
    async fn summarise(&mut self, trigger: Trigger, focus: &str, tail: usize) -> Result<bool, Ending> {
        let agent = self.agent.clone();
        let fields = || json!({"trigger": trigger, "custom_instructions": Some(focus).filter(|focus| !focus.is_empty())});
        if let Some(reason) = self.unless_interrupted(agent.fire(HookEvent::PreCompact, fields)).await?.block
        {
            let news = format!("Not compacted. {reason}");
            if trigger == Trigger::Manual {
                return Err(Ending::Stopped(news));
            }
            agent.warn(news);
            return Ok(false);
        }
        agent.emit(Event::Compacting);
        let summary = self.unless_interrupted(agent.write_summary(trigger, tail, focus)).await?;
        let summary = summary.map_err(|error| match trigger {
            Trigger::Manual => Ending::Rejected(format!("Not compacted, and nothing has changed: {error}")),
            Trigger::Auto => Ending::ModelFailed(error),
        })?;

        let conversation = agent.journal.view();
        let keep_from = conversation.origins().get(tail).map(|origin| origin.entry);
        let leaving =
            conversation.typed.partition_point(|typed| keep_from.is_none_or(|kept| typed.entry < kept));
        let typed = typed::quote(&conversation.typed[..leaving], bytes_in(MAX_TYPED.min(agent.window() / 4)));
        if cuts_unread_prompt(&conversation, leaving, &typed) {
            agent.warn(
                "Your message does not fit in the window, so the model gets only its start and end, and must \
                 search for the rest. For all of it to be read, send it in parts.",
            );
        }
        let template = agent.shared.loaded().prompts.get("notes/compacted").into_owned();
        let preamble = as_reminder(&prompts::fill(&template, &[("typed", &typed), ("summary", &summary)]));
        let tokens_before = conversation.tokens();
        drop(conversation);
        let compaction = Compaction { trigger, preamble, keep_from, tokens_before, summary: summary.clone() };
        agent.journal.record(Record::Compaction(compaction))?;

        let fields = || json!({"trigger": trigger, "compact_summary": summary});
        self.unless_interrupted(agent.fire(HookEvent::PostCompact, fields)).await?;
        if agent.is_main() {
            self.unless_interrupted(agent.session_start("compact")).await??;
        }
        self.report(trigger, tokens_before, Some(summary)).await?;
        Ok(true)
    }

    async fn report(
        &mut self,
        trigger: Trigger,
        tokens_before: u64,
        summary: Option<String>,
    ) -> Result<(), Ending> {
        self.brief().await?;
        let tokens_after = self.agent.journal.view().tokens();
        self.agent.emit(Event::Compacted(Compacted { trigger, tokens_before, tokens_after, summary }));
        self.agent.emit_status();
        Ok(())
    }
}

/// Where the messages begin that stay word for word: the last `budget` tokens, or up to `most` for what the
/// model has yet to read. A tail never starts between a call and its result.
fn tail_start(conversation: &Conversation, budget: u64, most: u64) -> usize {
    let (messages, origins) = (conversation.messages(), conversation.origins());
    let (mut start, mut tokens, mut unread) = (messages.len(), 0, true);
    for (index, (message, origin)) in messages.iter().zip(origins).enumerate().rev() {
        tokens += if origin.standing { 0 } else { origin.tokens };
        if tokens > if unread { most } else { budget } || origin.source == Some(Source::Summary) {
            break;
        }
        let is_reply = matches!(message, Message::Assistant { .. });
        let is_prompt = matches!(message, Message::User { .. }) && origin.source.is_none();
        if is_reply || is_prompt {
            start = index;
        }
        unread &= !is_reply;
    }
    start
}

/// Whether one of the first `leaving` prompts has had no reply yet, and is not whole in `quoted`.
fn cuts_unread_prompt(conversation: &Conversation, leaving: usize, quoted: &str) -> bool {
    let unread = &conversation.origins()[conversation.last_reply().map_or(0, |index| index + 1)..];
    conversation.typed[..leaving]
        .iter()
        .any(|typed| unread.iter().any(|origin| origin.entry == typed.entry) && !quoted.contains(&typed.text))
}

fn removable_tokens(conversation: &Conversation) -> u64 {
    let origins = conversation.origins().iter();
    origins
        .filter(|origin| !origin.standing && origin.source != Some(Source::Summary))
        .map(|origin| origin.tokens)
        .sum()
}
