//! The agent behind the server: starting it, exchanging it for another, and what waits for it meanwhile.

mod held;
mod switch;

use std::collections::{HashMap, VecDeque};

use futures_util::future::BoxFuture;
use nibiru_agent::{Event as AgentEvent, Session, SessionChoice, StartError};
use nibiru_protocol::request::Run;
use nibiru_protocol::{
    CloseReason, Command, Ending, Event, McpCommand, Prompt, RequestError, Switch, TurnReport,
};
use serde_json::Value;

use crate::clients::{Caller, Clients};
use crate::workspace::Workspace;

#[derive(Default)]
pub(crate) struct Conversation {
    state: State,
    /// The start that is under way, or that follows once the present agent has closed.
    change: Option<Change>,
    /// What was sent while no agent could take it.
    waiting: Vec<(Option<Caller>, Command)>,
    /// By the id that they are tracked under.
    unanswered: HashMap<String, (Caller, Command)>,
    held: VecDeque<Held>,
    /// The id of a `/clear` whose turn ends once the hooks of the new start have run.
    clearing: Option<String>,
    awaiting_idle: Vec<Caller>,
    /// The id of the newest question whether the agent is idle, until its answer.
    idle_probe: Option<String>,
    /// A program's own MCP servers, which each new agent is given.
    given_servers: Option<Value>,
    last_id: u64,
    clear_keeps_id: bool,
}

#[derive(Default)]
enum State {
    #[default]
    Stopped,
    Starting(BoxFuture<'static, Result<Session, StartError>>),
    Running(Session),
    /// Its last events are still to come.
    Closing(Session),
    Ended,
}

struct Change {
    cause: Cause,
    how: Option<Switch>,
    /// What reopens the conversation before it, where there was one.
    way_back: Option<SessionChoice>,
}

/// Who is told how a start went.
enum Cause {
    Start(Caller),
    Switch(Caller),
    /// The id of a `/clear` that came as a prompt, and so is answered as a turn.
    Prompt(String),
    /// It goes back to the conversation before a switch that has failed.
    Recovery,
}

/// A prompt that waits for the agent to be idle, or waits behind a `/clear` that does.
struct Held {
    prompt: Prompt,
    is_clear: bool,
    needs_idle: bool,
    /// It is a `/clear` or follows one, so what follows it is meant for the next conversation too.
    holds_back: bool,
}

#[allow(clippy::large_enum_variant, reason = "it is moved once")]
pub(crate) enum Progress {
    Event(AgentEvent),
    Started(Result<Session, StartError>),
    Closed,
}

impl Conversation {
    pub(crate) fn new(clear_keeps_id: bool) -> Self {
        Self { clear_keeps_id, ..Self::default() }
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended)
    }

    /// Safe to cancel.
    pub(crate) async fn next(&mut self) -> Progress {
        match &mut self.state {
            State::Stopped | State::Ended => std::future::pending().await,
            State::Starting(start) => {
                let started = start.await;
                self.state = State::Stopped;
                Progress::Started(started)
            }
            State::Running(session) | State::Closing(session) => {
                session.next().await.map_or(Progress::Closed, Progress::Event)
            }
        }
    }

    pub(crate) fn run(&mut self, caller: Caller, command: Command, clients: &mut Clients) {
        match command {
            Command::AwaitIdle => {
                self.awaiting_idle.push(caller);
                return self.probe_idle();
            }
            Command::Close(reason) => self.close(reason, clients),
            Command::Withdraw(id) if self.held.iter().any(|held| held.prompt.id == id) => {
                self.held.retain(|held| held.prompt.id != id);
                clients.publish(Event::Unqueued(id));
            }
            // A tracked command waits for the servers, and one of them may wait for this message.
            Command::Mcp(McpCommand::Deliver(_)) => self.send(None, command),
            command => {
                match &command {
                    Command::Shell(line) => clients.publish(Event::CommandQueued(line.clone())),
                    Command::Mcp(McpCommand::SetServers(servers)) => {
                        self.given_servers = Some(servers.clone())
                    }
                    _ => {}
                }
                return self.send(Some(caller), command);
            }
        }
        clients.respond::<Run>(caller, Ok(None));
    }

    /// For good: no other agent follows.
    pub(crate) fn close(&mut self, reason: CloseReason, clients: &mut Clients) {
        if let Some(change) = self.change.take() {
            self.conclude(change.cause, Err(RequestError::Ended), clients);
        }
        if !self.close_agent(reason) {
            self.state = State::Ended;
        }
    }

    /// Takes what is meant for the server, and gives back an event that is for the clients.
    pub(crate) fn take(
        &mut self,
        event: AgentEvent,
        workspace: &mut Workspace,
        clients: &mut Clients,
    ) -> Option<AgentEvent> {
        match event {
            AgentEvent::Outcome { id, .. } if self.idle_probe.as_ref() == Some(&id) => {
                self.go_on(workspace, clients)
            }
            AgentEvent::Outcome { id, outcome } => {
                let (caller, command) = self.unanswered.remove(&id)?;
                match command {
                    _ if outcome.is_err() => {}
                    Command::Withdraw(id) => clients.publish(Event::Unqueued(id)),
                    command => workspace.remember(command),
                }
                clients.respond::<Run>(caller, outcome.map_err(RequestError::Failed));
            }
            // As on a full disk. The agent has dropped what it had not yet saved.
            AgentEvent::TurnEnded(TurnReport { ending: Ending::Failed(_), .. }) => {
                self.drop_sent_prompts(clients);
                return Some(event);
            }
            event => return Some(event),
        }
        None
    }

    /// Without a caller, a failure becomes a notice.
    fn send(&mut self, caller: Option<Caller>, command: Command) {
        let State::Running(session) = &self.state else { return self.waiting.push((caller, command)) };
        let Some(caller) = caller else { return session.send(command) };
        self.last_id += 1;
        session.send(Command::Tracked { id: self.last_id.to_string(), command: Box::new(command.clone()) });
        self.unanswered.insert(self.last_id.to_string(), (caller, command));
    }
}
