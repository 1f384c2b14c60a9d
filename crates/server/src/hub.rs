//! The server's loop: wait for a client, the agent or a job, and pass on what comes of it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use nibiru_agent::{Event as AgentEvent, Setup};
use nibiru_protocol::{Capabilities, CloseReason, Envelope, Event, Message, Notice, Transcript, View};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::task::JoinSet;
use tokio_util::sync::DropGuard;

use crate::clients::{Caller, ClientId, Clients};
use crate::completion::Files;
use crate::conversation::{Conversation, Progress};
use crate::questions::Questions;
use crate::requests::pending::Pending;
use crate::workspace::Workspace;
use crate::{ServerOptions, commands, translate};

pub(crate) enum Inbound {
    Attach { client: ClientId, capabilities: Capabilities, outbox: UnboundedSender<Message> },
    Request { client: ClientId, envelope: Envelope },
    Detach { client: ClientId },
}

/// What to do once a job has finished.
pub(crate) type Then = Box<dyn FnOnce(&mut Hub) + Send>;

pub(crate) struct Hub {
    pub clients: Clients,
    pub questions: Questions,
    pub conversation: Conversation,
    pub workspace: Workspace,
    pub jobs: JoinSet<Then>,
    pub belongings: HashMap<ClientId, Belongings>,
    pub began: Instant,
    pub job_arguments: Vec<String>,
    pub review_edits: Arc<std::sync::Mutex<Vec<crate::review::edits::Edit>>>,
}

/// What the server holds for one client. It goes when the client does.
#[derive(Default)]
pub(crate) struct Belongings {
    pub pending: Arc<Pending>,
    pub files: Files,
    /// Dropping it ends the status line's command.
    pub status_line: Option<DropGuard>,
}

impl Hub {
    pub(crate) fn new(setup: Setup, options: ServerOptions) -> Self {
        let chat = if options.keeps_transcript { Transcript::default() } else { Transcript::transient() };
        Self {
            clients: Clients::new(View { chat, built_in_commands: commands::list(), ..View::default() }),
            questions: Questions::default(),
            conversation: Conversation::new(options.clear_keeps_id),
            workspace: Workspace::new(setup),
            jobs: JoinSet::new(),
            belongings: HashMap::new(),
            began: Instant::now(),
            job_arguments: options.job_arguments,
            review_edits: Arc::default(),
        }
    }

    pub(crate) async fn run(mut self, mut inbound: UnboundedReceiver<Inbound>) {
        let mut has_clients = true;
        while !self.conversation.has_ended() {
            tokio::select! {
                // A flood of events must not hold up an interrupt.
                biased;
                message = inbound.recv(), if has_clients => match message {
                    Some(message) => self.receive(message),
                    None => {
                        has_clients = false;
                        self.conversation.close(CloseReason::Other, &mut self.clients);
                    }
                },
                id = self.questions.withdrawn() => self.questions.close(id, &mut self.clients),
                Some(Ok(then)) = self.jobs.join_next() => then(&mut self),
                progress = self.conversation.next() => self.advance(progress),
            }
        }
    }

    /// Only a client with screens follows them, so the settings are not even read without one.
    pub(crate) fn update_preferences(&mut self) {
        if self.clients.offering(|client| client.screens).is_some() {
            publish_preferences(&mut self.workspace, &mut self.clients);
        }
    }

    fn receive(&mut self, message: Inbound) {
        match message {
            Inbound::Attach { client, capabilities, outbox } => {
                if capabilities.screens {
                    publish_preferences(&mut self.workspace, &mut self.clients);
                }
                self.workspace.setup.has_buffers |= capabilities.buffers;
                self.clients.attach(client, capabilities, outbox);
            }
            Inbound::Request { client, envelope } => {
                self.dispatch(Caller { client, request: envelope.id }, envelope.request)
            }
            Inbound::Detach { client } => {
                self.clients.detach(client);
                self.questions.drop_callbacks_of(client);
                self.belongings.remove(&client);
            }
        }
    }

    fn advance(&mut self, progress: Progress) {
        let Self { conversation, questions, workspace, clients, .. } = self;
        match progress {
            Progress::Event(event) => {
                let may_change_preferences =
                    matches!(event, AgentEvent::TurnEnded(_) | AgentEvent::Outcome { .. });
                if let Some(event) = conversation.take(event, workspace, clients) {
                    pass_on(event, questions, workspace, clients);
                }
                if may_change_preferences {
                    self.update_preferences();
                }
            }
            Progress::Started(started) => {
                let greet = |event, workspace: &mut Workspace, clients: &mut Clients| {
                    pass_on(event, questions, workspace, clients)
                };
                conversation.started(started, workspace, clients, greet);
            }
            Progress::Closed => {
                questions.close_all(clients);
                conversation.closed(workspace, clients);
            }
        }
    }
}

fn pass_on(event: AgentEvent, questions: &mut Questions, workspace: &mut Workspace, clients: &mut Clients) {
    if let AgentEvent::Session(info) = &event {
        if let Err(problem) = workspace.follow(info) {
            clients.publish(Event::Notice(Notice::warning(problem)));
        }
        if clients.offering(|client| client.screens).is_some() {
            publish_preferences(workspace, clients);
        }
    }
    translate::pass_on(event, None, questions, clients);
}

fn publish_preferences(workspace: &mut Workspace, clients: &mut Clients) {
    let preferences = workspace.preferences();
    if preferences != clients.view().preferences {
        clients.publish(Event::Preferences(preferences));
    }
}
