//! Makes room in the window: by masking old output where that is enough, else by a summary.

use nibiru_config::HookEvent;
use nibiru_model::Message;
use nibiru_protocol::{Compacted, Ending};
use nibiru_session::{Compaction, Conversation, Record, Source, Trigger};
use serde_json::json;

use super::images::Removal;
use super::{Context, images, typed};
use crate::api::Event;
use crate::prompts;
use crate::text::{as_reminder, bytes_in};

/// Room for the reply, and for the error in an estimate.
const MAX_RESERVE: u64 = 32_000;
const MAX_TAIL: u64 = 20_000;
const MAX_TYPED: u64 = 50_000;
/// No real model has less, so an error that names no limit is not believed below this.
const SMALLEST_WINDOW: u64 = 4000;

impl Context {
    /// The size at which automatic compaction begins.
    pub(super) fn compacts_at(&self) -> u64 {
        let window = self.model.window();
        let percent =
            self.config.loaded().config.env.number("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE").unwrap_or(100);
        (window - MAX_RESERVE.min(window / 5)).min(window.saturating_mul(percent.max(1)) / 100)
    }

    /// Takes the provider's word for the window, or without that, somewhat less than what did not fit.
    pub(crate) fn learn_from_overflow(&self, stated: Option<u64>) {
        let guess = || (self.journal.view().tokens() / 5 * 4).max(SMALLEST_WINDOW);
        self.model.learn_window(stated.unwrap_or_else(guess).min(self.model.window()));
    }

    pub(super) fn compacts_by_itself(&self) -> bool {
        let config = &self.config.loaded().config;
        config.settings.auto_compact_enabled && !config.env.is_on("DISABLE_AUTO_COMPACT")
    }

    pub(crate) async fn compact_if_full(&self) -> Result<(), Ending> {
        if self.model.current().info().sees_images {
            self.remove_images(Removal::by_count)?;
            if let Some(warning) = images::overflow(&self.journal.view()) {
                self.events.warn(warning);
            }
        }
        let conversation = self.journal.view();
        if conversation.tokens() <= self.compacts_at() || !self.compacts_by_itself() {
            return Ok(());
        }
        // What would only be told again is no gain, and must not make every step compact.
        let is_first_request =
            conversation.messages().iter().all(|message| matches!(message, Message::User { .. }));
        let fits = conversation.tokens() <= self.model.window();
        if fits && (is_first_request || removable_tokens(&conversation) < self.model.window() / 10) {
            return Ok(());
        }
        drop(conversation);
        self.shrink().await.map(drop)
    }

    /// For a request that the provider found too long. The first attempt keeps the latest steps and the
    /// second keeps nothing. Returns whether there is a shorter request to try.
    pub(crate) async fn make_room(&self, attempt: u32) -> Result<bool, Ending> {
        if !self.compacts_by_itself() {
            self.events
                .warn("The conversation no longer fits, and automatic compaction is off. Use /compact.");
            return Ok(false);
        }
        let (before, end) = (self.journal.view().tokens(), self.journal.view().messages().len());
        if attempt == 1 {
            return self.shrink().await;
        }
        Ok(self.summarise(Trigger::Auto, "", end).await?
            && (attempt == 2 || self.journal.view().tokens() < before))
    }

    /// Returns whether `choose` found any to remove.
    pub(crate) fn remove_images(&self, choose: fn(&Conversation) -> Option<Removal>) -> Result<bool, Ending> {
        let Some(removal) = choose(&self.journal.view()) else { return Ok(false) };
        self.events.warn(removal.describe());
        self.journal.record(removal.into_record())?;
        Ok(true)
    }

    /// `/compact`
    pub(crate) async fn compact_now(&self, focus: &str) -> Result<(), Ending> {
        let conversation = self.journal.view();
        if conversation.typed.is_empty() {
            return Err(Ending::Rejected("There is nothing to compact yet.".into()));
        }
        let end = conversation.messages().len();
        drop(conversation);
        self.summarise(Trigger::Manual, focus, end).await.map(drop)
    }

    async fn shrink(&self) -> Result<bool, Ending> {
        let conversation = self.journal.view();
        let room = self.compacts_at().saturating_sub(conversation.frame_tokens());
        let tail = tail_start(&conversation, MAX_TAIL.min(room / 5), room / 2);
        let through = conversation.origins()[..tail].iter().map(|origin| origin.entry).max().unwrap_or(0);
        let (tokens_before, freed) = (conversation.tokens(), conversation.maskable_tokens(through));
        let would_remain = tokens_before.saturating_sub(freed + conversation.frame_tokens());
        let keeps_unread_output = tail < conversation.messages().len();
        drop(conversation);
        if freed == 0 || would_remain > room / 2 || !keeps_unread_output {
            return self.summarise(Trigger::Auto, "", tail).await;
        }
        self.journal.record(Record::Mask { through, tokens_before })?;
        self.announce(Trigger::Auto, tokens_before, None).await?;
        Ok(true)
    }

    /// Replaces the messages before `tail`. Returns false if a hook forbids an automatic compaction.
    async fn summarise(&self, trigger: Trigger, focus: &str, tail: usize) -> Result<bool, Ending> {
        let fields = || json!({"trigger": trigger, "custom_instructions": Some(focus).filter(|focus| !focus.is_empty())});
        if let Some(reason) = self.hooks.fire(HookEvent::PreCompact, fields).await.block {
            let news = format!("Not compacted. {reason}");
            if trigger == Trigger::Manual {
                return Err(Ending::Stopped(news));
            }
            self.events.warn(news);
            return Ok(false);
        }
        self.events.emit(Event::Compacting);
        let summary = self.write_summary(trigger, tail, focus).await;
        let summary = summary.map_err(|error| match trigger {
            Trigger::Manual => Ending::Rejected(format!("Not compacted, and nothing has changed: {error}")),
            Trigger::Auto => Ending::ModelFailed(error),
        })?;
        self.replace(trigger, summary, tail).await.map(|()| true)
    }

    /// Leaves only `text` and what the user has typed. No model is asked.
    pub(crate) async fn clear_for(&self, text: String) -> Result<(), Ending> {
        let end = self.journal.view().messages().len();
        self.replace(Trigger::Manual, text, end).await
    }

    async fn replace(&self, trigger: Trigger, summary: String, tail: usize) -> Result<(), Ending> {
        let conversation = self.journal.view();
        let keep_from = conversation.origins().get(tail).map(|origin| origin.entry);
        let leaving =
            conversation.typed.partition_point(|typed| keep_from.is_none_or(|kept| typed.entry < kept));
        let typed =
            typed::quote(&conversation.typed[..leaving], bytes_in(MAX_TYPED.min(self.model.window() / 4)));
        if cuts_unread_prompt(&conversation, leaving, &typed) {
            self.events.warn(
                "Your message does not fit in the window, so the model gets only its start and end, and must \
                 search for the rest. For all of it to be read, send it in parts.",
            );
        }
        let template = self.config.loaded().prompts.get("notes/compacted").into_owned();
        let preamble = as_reminder(&prompts::fill(&template, &[("typed", &typed), ("summary", &summary)]));
        let tokens_before = conversation.tokens();
        drop(conversation);
        let compaction = Compaction { trigger, preamble, keep_from, tokens_before, summary: summary.clone() };
        self.journal.record(Record::Compaction(compaction))?;

        let fields = || json!({"trigger": trigger, "compact_summary": summary});
        self.hooks.fire(HookEvent::PostCompact, fields).await;
        if self.role.is_main() {
            self.hooks.session_start("compact").await?;
        }
        self.announce(trigger, tokens_before, Some(summary)).await
    }

    async fn announce(
        &self,
        trigger: Trigger,
        tokens_before: u64,
        summary: Option<String>,
    ) -> Result<(), Ending> {
        self.brief().await?;
        let tokens_after = self.journal.view().tokens();
        self.events.emit(Event::Compacted(Compacted { trigger, tokens_before, tokens_after, summary }));
        self.events.status_changed();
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
