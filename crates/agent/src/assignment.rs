//! Work for a subagent, and the session's record of who has what.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use nibiru_config::AgentDefinition;
use nibiru_host::lock;
use nibiru_tools::{Failure, Output};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::sync::CancellationToken;

use crate::inbox::Inbox;

pub(crate) const MAX_DEPTH: usize = 3;
const MAX_AT_ONCE: usize = 20;

/// Whoever can have a subagent do some work.
#[async_trait]
pub(crate) trait Delegate: Send + Sync {
    /// The result is the subagent's report or, in the background, word that it has begun.
    async fn delegate(
        self: Arc<Self>,
        assignment: Assignment,
        cancel: &CancellationToken,
    ) -> Result<Output, Failure>;
}

#[derive(Clone)]
pub(crate) struct Assignment {
    pub definition: AgentDefinition,
    /// A few words, for the user.
    pub description: String,
    pub prompt: String,
    pub call_id: String,
    pub model: Option<String>,
    /// What SendMessage may call it.
    pub name: Option<String>,
    pub in_background: bool,
    /// When this fires, the parent stops waiting.
    pub background_signal: CancellationToken,
    /// The id of the subagent to go on with.
    pub continues: Option<String>,
}

impl Assignment {
    pub(crate) fn new(
        definition: AgentDefinition,
        description: String,
        prompt: String,
        call_id: &str,
    ) -> Self {
        Self {
            in_background: definition.background == Some(true),
            definition,
            description,
            prompt,
            call_id: call_id.to_owned(),
            model: None,
            name: None,
            background_signal: CancellationToken::new(),
            continues: None,
        }
    }
}

/// The session's subagents.
pub(crate) struct Subagents {
    /// The inboxes of those at work, by id.
    running: Mutex<BTreeMap<String, Arc<Inbox>>>,
    /// What SendMessage needs to go on with one, by id and by name.
    earlier: Mutex<BTreeMap<String, (String, Assignment)>>,
    /// One for each depth, so that parents who wait for their children cannot take every place.
    places: [Semaphore; MAX_DEPTH],
}

impl Default for Subagents {
    fn default() -> Self {
        let places = std::array::from_fn(|_| Semaphore::new(MAX_AT_ONCE));
        Self { running: Mutex::default(), earlier: Mutex::default(), places }
    }
}

impl Subagents {
    pub(crate) fn begin(&self, id: &str, assignment: &Assignment, inbox: Arc<Inbox>) {
        lock(&self.running).insert(id.to_owned(), inbox);
        for key in [Some(id), assignment.name.as_deref()].into_iter().flatten() {
            let kept = Assignment { prompt: String::new(), ..assignment.clone() };
            lock(&self.earlier).insert(key.to_owned(), (id.to_owned(), kept));
        }
    }

    pub(crate) fn end(&self, id: &str) {
        lock(&self.running).remove(id);
    }

    /// `None` unless it is at work.
    pub(crate) fn inbox_of(&self, id: &str) -> Option<Arc<Inbox>> {
        lock(&self.running).get(id).cloned()
    }

    /// Gives its id too.
    pub(crate) fn assignment_of(&self, id_or_name: &str) -> Option<(String, Assignment)> {
        lock(&self.earlier).get(id_or_name).cloned()
    }

    /// Waits until one more may work at this depth.
    pub(crate) async fn place(&self, depth: usize) -> Option<SemaphorePermit<'_>> {
        self.places[depth - 1].acquire().await.ok()
    }
}
