//! The log and its projection, kept in step.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use nibiru_host::lock;
use nibiru_protocol::{Content, Ending};
use nibiru_session::{Conversation, EntryId, Error, Log, Note, Reader, Record, SessionPaths, Source, Told};

use crate::events::Events;
use crate::session_config::SessionConfig;
use crate::text::{as_reminder, digest};

pub(crate) struct Journal {
    pub paths: SessionPaths,
    config: Arc<SessionConfig>,
    events: Events,
    state: Mutex<State>,
}

struct State {
    log: Log,
    conversation: Arc<Conversation>,
    /// What has happened but could not be written, as on a full disk. It goes in before anything newer.
    unsaved: VecDeque<Record>,
}

impl Journal {
    pub(crate) fn new(
        log: Log,
        conversation: Conversation,
        config: Arc<SessionConfig>,
        events: Events,
    ) -> Self {
        let (paths, conversation) = (log.paths().clone(), Arc::new(conversation));
        Self {
            paths,
            config,
            events,
            state: Mutex::new(State { log, conversation, unsaved: VecDeque::new() }),
        }
    }

    /// The only way that anything enters the conversation.
    pub(crate) fn record(&self, record: Record) -> Result<EntryId, Error> {
        let state = &mut *lock(&self.state);
        let is_a_deed = matches!(record, Record::Reply { .. } | Record::Result(_) | Record::Checkpoint(_));
        let kept = is_a_deed.then(|| record.clone());
        state.catch_up().and_then(|()| state.append(record)).inspect_err(|_| state.unsaved.extend(kept))
    }

    /// Adds a note that the model can tell from anything that a file or a tool says.
    pub(crate) fn remind(&self, source: Source, text: &str) -> Result<(), Ending> {
        self.add_note(source, text, Vec::new())
    }

    pub(crate) fn add_note(&self, source: Source, text: &str, tells: Vec<Told>) -> Result<(), Ending> {
        let content = vec![Content::text(as_reminder(&self.config.loaded().without_keys(text)))];
        self.record(Record::Note(Note { source, content, tells }))?;
        Ok(())
    }

    /// For a record whose loss should not stop the work; the next one that matters will.
    pub(crate) fn record_or_warn(&self, record: Record) {
        if let Err(error) = self.record(record) {
            self.events.warn(error.to_string());
        }
    }

    /// Tells the model `text`, unless that is what it last heard on this topic. Returns whether it was news.
    pub(crate) fn tell(&self, source: Source, topic: &str, text: &str) -> Result<bool, Ending> {
        let digest = digest(text);
        if self.view().told().get(topic) == Some(&digest) {
            return Ok(false);
        }
        self.add_note(source, text, vec![Told { topic: topic.to_owned(), digest }]).map(|()| true)
    }

    /// Takes back a standing fact, if the model was told of it.
    pub(crate) fn withdraw(&self, source: Source, topic: &str, text: &str) -> Result<(), Ending> {
        if !self.view().told().contains_key(topic) {
            return Ok(());
        }
        self.add_note(source, text, vec![Told { topic: topic.to_owned(), digest: String::new() }])
    }

    /// The conversation as it is now. Holding it across a `record` makes that copy it.
    pub(crate) fn view(&self) -> Arc<Conversation> {
        lock(&self.state).conversation.clone()
    }

    /// Lets another session take the log.
    pub(crate) fn release(&self) {
        let state = &mut *lock(&self.state);
        // The failure was reported when it first happened.
        let _ = state.catch_up();
        state.log.release();
    }

    pub(crate) fn reader(&self) -> Result<Reader, Error> {
        Reader::open(&self.paths)
    }

    pub(crate) fn branch(&self, reader: &Reader, from: EntryId, cause: &str) -> Result<(), Error> {
        let state = &mut *lock(&self.state);
        state.catch_up()?;
        let State { log, conversation, .. } = state;
        let mut earlier = reader.conversation_at(from);
        earlier.apply(log.branch(from, cause)?);
        // Money spent on another branch is still spent.
        earlier.cost_usd = conversation.cost_usd;
        *conversation = Arc::new(earlier);
        Ok(())
    }
}

impl State {
    fn append(&mut self, record: Record) -> Result<EntryId, Error> {
        let entry = self.log.append(record)?;
        let id = entry.id;
        Arc::make_mut(&mut self.conversation).apply(entry);
        Ok(id)
    }

    fn catch_up(&mut self) -> Result<(), Error> {
        while let Some(record) = self.unsaved.front().cloned() {
            self.append(record)?;
            self.unsaved.pop_front();
        }
        Ok(())
    }
}
