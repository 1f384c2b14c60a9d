//! Gets one reply, and fixes the conversation when the provider will not take it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use nibiru_host::lock;
use nibiru_model::{Author, Block, Delta, Error, ErrorKind, Message, ModelInfo, Reply, Stop, Usage};
use nibiru_protocol::Ending;
use nibiru_session::{Conversation, EntryId, Record};

use super::Turn;
use crate::api::Event;
use crate::context::Removal;
use crate::hooks::Screen;
use crate::pace::in_batches;

/// How often one request may be fixed before the turn gives up.
const MAX_FIXES: u32 = 8;
/// A reply with fewer deltas is never held up for batching.
const LONG_REPLY: usize = 20;

impl Turn {
    pub(crate) async fn ask_model(&mut self) -> Result<Reply, Ending> {
        let mut fixed = Fixed::default();
        loop {
            let error = match self.request().await? {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            // The provider bounds these itself, as each one changes the request in a new way.
            if let ErrorKind::Adapted { notice } = error.kind {
                if let Some(notice) = notice {
                    self.agent.base.events.warn(notice);
                }
                continue;
            }
            fixed.count += 1;
            if fixed.count > MAX_FIXES || !self.fix(&error, &mut fixed).await? {
                return Err(Ending::ModelFailed(error));
            }
        }
    }

    async fn request(&mut self) -> Result<Result<Reply, Error>, Ending> {
        self.unless_interrupted(self.pause_before_request()).await??;
        let (agent, model) = (self.agent.clone(), self.agent.base.model.current());
        agent.context.update_frame()?;
        let body = model.encode(&agent.base.journal.view().request());
        let hash = blake3::hash(&body.json).to_hex().to_string();
        let encoding =
            model.encoding().filter(|now| agent.base.journal.view().encoding.as_ref() != Some(now));
        agent.base.journal.record(Record::Request {
            encoder: body.encoder.into(),
            hash,
            bytes: body.json.len(),
            encoding,
        })?;
        agent.base.events.emit(Event::Requesting);
        agent.warm_up();

        let (shown, retries) = (Mutex::new(String::new()), Mutex::new(Vec::new()));
        let screen = Screen::new(&agent.hooks);
        let deltas = AtomicUsize::new(0);
        let is_long = || deltas.load(Ordering::Relaxed) > LONG_REPLY;
        let meter = agent.base.ledger.meter(model.info(), agent.base.journal.view().tokens());
        let sink = |delta: Delta| {
            meter.note(&delta);
            match &delta {
                Delta::Usage { .. } => return,
                Delta::Text(text) => lock(&shown).push_str(text),
                Delta::Retry { error, delay, .. } => {
                    lock(&shown).clear();
                    let (error, delay_ms) = (error.message.clone(), delay.as_millis() as u64);
                    lock(&retries).push(Record::Retry { error, delay_ms });
                }
                _ => {}
            }
            deltas.fetch_add(1, Ordering::Relaxed);
            screen.show(delta);
        };
        let started = Instant::now();
        let conversation = agent.base.journal.view();
        let answer = {
            let request = conversation.request();
            let sending = in_batches(model.send(&request, &body, &sink), is_long);
            self.unless_interrupted(screen.during(sending)).await
        };
        drop(conversation);
        lock(&retries).drain(..).for_each(|retry| agent.base.journal.record_or_warn(retry));
        let duration_ms = started.elapsed().as_millis() as u64;
        let reply = match answer {
            Ok(Ok(reply)) => reply,
            Ok(Err(error)) => {
                meter.settle(None);
                agent
                    .base
                    .journal
                    .record_or_warn(Record::Failure { error: error.message.clone(), duration_ms });
                return Ok(Err(error));
            }
            // The model should know what the user has seen of its answer.
            Err(_) => cut_short(model.info(), std::mem::take(&mut lock(&shown)), meter.reported()),
        };
        meter.settle(Some(&reply));
        agent.base.journal.record(Record::Reply { reply: reply.clone(), duration_ms })?;
        self.tally.add_reply(&reply);
        self.take_answer(&reply);
        agent.base.model.note_usage(reply.usage);
        agent.base.events.emit(Event::Replied(reply.clone()));
        agent.base.stepper.show_reply(&reply, None);
        agent.base.events.status_changed();
        if reply.stop == Stop::Interrupted { Err(Ending::Interrupted) } else { Ok(Ok(reply)) }
    }

    /// Under `--step`, goes on once the user has seen the very request that will go out.
    async fn pause_before_request(&self) -> Result<(), Ending> {
        let (base, mut seen) = (&self.agent.base, None);
        while base.stepper.is_on() {
            self.agent.context.update_frame()?;
            let model = base.model.current();
            let body = model.encode(&base.journal.view().request());
            // The model or the effort can be changed during a pause.
            if seen.replace(body.json.clone()).as_ref() == Some(&body.json) {
                break;
            }
            base.stepper.pause_before_request(&*model, &body).await?;
        }
        Ok(())
    }

    /// Returns whether the request is worth another try.
    async fn fix(&mut self, error: &Error, fixed: &mut Fixed) -> Result<bool, Ending> {
        let agent = self.agent.clone();
        let entries = match &error.kind {
            ErrorKind::TooLong { window } => {
                // A 413 is about bytes, and says nothing of the window unless it names one.
                if error.status != Some(413) || window.is_some() {
                    agent.context.learn_from_overflow(*window);
                } else if agent.context.remove_images(Removal::by_size)? {
                    return Ok(true);
                }
                fixed.compactions += 1;
                return self.unless_interrupted(agent.context.make_room(fixed.compactions)).await?;
            }
            ErrorKind::Overloaded | ErrorKind::ModelNotFound | ErrorKind::Server => {
                let fell_back = agent.base.model.fall_back(error);
                self.brief().await?;
                return Ok(fell_back);
            }
            ErrorKind::RejectedThinking if !fixed.thinking => Vec::new(),
            ErrorKind::RejectedBlock { suspects } => match blame(&agent.base.journal.view(), suspects) {
                entries if entries.is_empty() => return Ok(false),
                entries => entries,
            },
            _ => return Ok(false),
        };
        let what = if entries.is_empty() { "the earlier reasoning" } else { "part of the conversation" };
        agent
            .base
            .events
            .warn(format!("The provider refused {what}, so nibiru has set it aside. It said: {error}"));
        fixed.thinking = true;
        agent.base.journal.record(Record::SetAside {
            entries,
            cause: error.message.clone(),
            notice: None,
        })?;
        Ok(true)
    }
}

#[derive(Default)]
struct Fixed {
    count: u32,
    compactions: u32,
    thinking: bool,
}

/// The entries to set aside: the suspects; if they are gone already, their neighbours in the same message
/// on the wire; if the provider names none, the newest message with an image or a document.
fn blame(conversation: &Conversation, suspects: &[usize]) -> Vec<EntryId> {
    let (messages, origins) = (conversation.messages(), conversation.origins());
    let untried = |index: &usize| origins.get(*index).is_some_and(|origin| !origin.removed);
    let content = |index: usize| match messages.get(index) {
        Some(Message::User { content } | Message::Result { content, .. }) => Some(content),
        _ => None,
    };
    let has_media =
        |index: &usize| content(*index).is_some_and(|all| all.iter().any(|part| part.as_text().is_none()));

    let named: Vec<_> = suspects.iter().copied().filter(untried).collect();
    let blamed = match suspects.first() {
        None => (0..messages.len()).rfind(has_media).into_iter().collect(),
        Some(_) if named.iter().any(has_media) => named.into_iter().filter(has_media).collect(),
        Some(_) if !named.is_empty() => named,
        Some(&first) => {
            let on_users_side = |index: &usize| content(*index).is_some();
            let before = (0..first).rev().take_while(on_users_side);
            (first..messages.len())
                .take_while(on_users_side)
                .chain(before)
                .find(untried)
                .into_iter()
                .collect()
        }
    };
    blamed.into_iter().map(|index: usize| origins[index].entry).collect()
}

fn cut_short(model: &ModelInfo, text: String, (usage, cost_usd): (Usage, f64)) -> Reply {
    Reply {
        id: format!("msg_{}", uuid::Uuid::new_v4().simple()),
        author: Author { provider: model.provider.clone(), model: model.id.clone() },
        blocks: if text.trim().is_empty() { Vec::new() } else { vec![Block::text(text)] },
        stop: Stop::Interrupted,
        native_stop: "interrupted".into(),
        usage,
        cost_usd,
    }
}
