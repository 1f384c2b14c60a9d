//! Starting an agent, and exchanging it for another on `/clear`, `/resume` and `/branch`.

use nibiru_agent::{Event as AgentEvent, Session, SessionChoice, StartError};
use nibiru_config::Places;
use nibiru_protocol::request::{Run, Start, SwitchSession};
use nibiru_protocol::{
    CloseReason, Command, Ending, Event, McpCommand, Notice, RequestError, Switch, TurnReport, View,
};

use super::{Cause, Change, Conversation, State};
use crate::clients::{Caller, Clients};
use crate::workspace::Workspace;

impl Conversation {
    pub(crate) fn start(&mut self, caller: Caller, workspace: &Workspace, clients: &Clients) {
        if !matches!(self.state, State::Stopped) {
            return clients
                .respond::<Start>(caller, Err(RequestError::failed("The session has started already.")));
        }
        self.change = Some(Change { cause: Cause::Start(caller), how: None, way_back: None });
        self.launch(workspace, clients.view());
    }

    /// Ends the agent at once, whatever it is doing.
    pub(crate) fn switch(
        &mut self,
        caller: Caller,
        how: Switch,
        workspace: &mut Workspace,
        clients: &mut Clients,
    ) {
        if matches!(how, Switch::Fork { .. }) && reopening(workspace, clients.view()) == SessionChoice::New {
            let problem = RequestError::failed("There is no saved conversation to copy yet.");
            return clients.respond::<SwitchSession>(caller, Err(problem));
        }
        if let Switch::Folder(folder) = &how {
            let is_in_worktree = clients.view().info.as_ref().is_some_and(|info| info.worktree.is_some());
            let there = Places::find(&workspace.launch.env, folder).map_err(RequestError::failed);
            let stays =
                || RequestError::failed("A session stays in its worktree. Start another one in that folder.");
            match there.and_then(|there| if is_in_worktree { Err(stays()) } else { Ok(there) }) {
                Ok(there) => {
                    workspace.destination =
                        Some(Places { nibiru_home: workspace.launch.nibiru_home.clone(), ..there })
                }
                Err(problem) => return clients.respond::<SwitchSession>(caller, Err(problem)),
            }
        }
        self.begin_switch(Cause::Switch(caller), how, workspace, clients);
    }

    pub(crate) fn closed(&mut self, workspace: &Workspace, clients: &mut Clients) {
        self.state = State::Ended;
        self.idle_probe = None;
        if let Some(id) = self.clearing.take() {
            clients.publish(Event::Unqueued(id));
        }
        for (_, (caller, _)) in self.unanswered.drain() {
            clients.respond::<Run>(caller, Err(RequestError::Ended));
        }
        if self.change.is_some() {
            clients.publish(Event::Closed);
            self.drop_sent_prompts(clients);
            self.launch(workspace, clients.view());
        }
    }

    /// `greet` passes on one of the new agent's first events, which come before the response.
    pub(crate) fn started(
        &mut self,
        started: Result<Session, StartError>,
        workspace: &mut Workspace,
        clients: &mut Clients,
        mut greet: impl FnMut(AgentEvent, &mut Workspace, &mut Clients),
    ) {
        let Some(Change { cause, mut how, way_back }) = self.change.take() else { return };
        let mut session = match started {
            Ok(session) => session,
            Err(error) => return self.failed_to_start(error, cause, way_back, workspace, clients),
        };
        let mut unsent = Vec::new();
        while let Ok(event) = session.events.try_recv() {
            let names_session = matches!(event, AgentEvent::Session(_));
            match event {
                AgentEvent::Unsent(prompts) => unsent = prompts,
                event => greet(event, workspace, clients),
            }
            if let Some(how) = how.take_if(|_| names_session && way_back.is_some()) {
                let previous =
                    if let Some(SessionChoice::Named(id)) = &way_back { Some(id.clone()) } else { None };
                clients.publish(Event::Switched { how, previous });
            }
        }
        self.state = State::Running(session);
        match cause {
            Cause::Prompt(id) => self.clearing = Some(id),
            cause => self.conclude(cause, Ok(unsent), clients),
        }
        if let Some(servers) = self.given_servers.clone() {
            self.send(None, Command::Mcp(McpCommand::SetServers(servers)));
        }
        for (caller, command) in std::mem::take(&mut self.waiting) {
            self.send(caller, command);
        }
        self.release_held();
    }

    pub(super) fn failed_to_start(
        &mut self,
        error: StartError,
        cause: Cause,
        way_back: Option<SessionChoice>,
        workspace: &mut Workspace,
        clients: &mut Clients,
    ) {
        let error = match error {
            StartError::NoModel(why) => RequestError::NoModel(why),
            StartError::Other(why) => RequestError::Failed(why),
        };
        // A person can choose a model, and start again.
        let may_retry =
            matches!((&error, &cause), (RequestError::NoModel(_), Cause::Start(_) | Cause::Switch(_)));
        self.conclude(cause, Err(error), clients);
        if let Some(way_back) = way_back.filter(|_| !may_retry) {
            workspace.move_back();
            let setup = &mut workspace.setup;
            (setup.session, setup.fork, setup.opening.after_clear) = (way_back, false, false);
            self.change = Some(Change { cause: Cause::Recovery, how: None, way_back: None });
            self.launch(workspace, clients.view());
        }
    }

    pub(super) fn conclude(
        &mut self,
        cause: Cause,
        outcome: Result<Vec<String>, RequestError>,
        clients: &mut Clients,
    ) {
        match (cause, outcome) {
            (Cause::Start(caller), outcome) => clients.respond::<Start>(caller, outcome),
            (Cause::Switch(caller), outcome) => clients.respond::<SwitchSession>(caller, outcome),
            (Cause::Prompt(id), outcome) => {
                let mut report = TurnReport { prompts: vec![id], ..TurnReport::default() };
                match outcome {
                    // With a new id, that is the news.
                    Ok(_) if self.clear_keeps_id => report.answer = "The conversation is cleared.".into(),
                    Ok(_) => {}
                    Err(error) => report.ending = Ending::Rejected(error.to_string()),
                }
                clients.publish(Event::TurnStarted);
                clients.publish(Event::TurnEnded(report));
            }
            (Cause::Recovery, Err(error)) => {
                clients.publish(Event::Notice(Notice::warning(error.to_string())));
                self.state = State::Ended;
            }
            (Cause::Recovery, Ok(_)) => {}
        }
    }

    pub(super) fn begin_switch(
        &mut self,
        cause: Cause,
        how: Switch,
        workspace: &mut Workspace,
        clients: &mut Clients,
    ) {
        let view = clients.view();
        let this = reopening(workspace, view);
        let setup = &mut workspace.setup;
        if view.info.is_some() {
            setup.take_over(view.info.as_ref(), view.status.as_ref());
        }
        match &how {
            Switch::Clear if self.clear_keeps_id => {
                setup.title = view.status.as_ref().and_then(|status| status.title.clone());
                setup.session = view
                    .info
                    .as_ref()
                    .map_or(SessionChoice::New, |info| SessionChoice::Named(info.id.clone()));
            }
            Switch::Clear => setup.session = SessionChoice::New,
            // The session brings back its own mode.
            Switch::Resume(name) => (setup.session, setup.mode) = (SessionChoice::Named(name.clone()), None),
            Switch::Folder(_) => (setup.session, setup.fork) = (this.clone(), this != SessionChoice::New),
            Switch::Fork { title } => {
                (setup.session, setup.fork, setup.title) = (this.clone(), true, title.clone())
            }
        }
        setup.opening.after_clear = how == Switch::Clear;
        workspace.move_on();
        let reason = if how == Switch::Clear { CloseReason::Clear } else { CloseReason::Resume };
        let change = Change { cause, how: Some(how), way_back: view.info.is_some().then_some(this) };
        if let Some(overtaken) = self.change.replace(change) {
            self.conclude(overtaken.cause, Err(RequestError::Cancelled), clients);
        }
        if !self.close_agent(reason) {
            self.launch(workspace, clients.view());
        }
    }

    pub(super) fn launch(&mut self, workspace: &Workspace, view: &View) {
        let mut setup = workspace.setup.clone();
        setup.places = workspace.launch.clone();
        // An agent that keeps nothing, or that closed before its first prompt, has left no log to start over in.
        if let SessionChoice::Named(id) = &setup.session
            && setup.opening.after_clear
            && !view.info.as_ref().is_some_and(|info| info.transcript.exists())
        {
            (setup.session_id, setup.session) = (Some(id.clone()), SessionChoice::New);
        }
        self.state = State::Starting(Box::pin(nibiru_agent::start(setup)));
    }

    /// Returns whether there is an agent whose last events are still to come.
    pub(super) fn close_agent(&mut self, reason: CloseReason) -> bool {
        self.state = match std::mem::take(&mut self.state) {
            State::Running(session) => {
                session.send(Command::Close(reason));
                State::Closing(session)
            }
            State::Closing(session) => State::Closing(session),
            _ => return false,
        };
        true
    }
}

/// What reopens the present conversation.
fn reopening(workspace: &Workspace, view: &View) -> SessionChoice {
    match &view.info {
        Some(info) if workspace.setup.keep_session && view.chat.has_prompts => {
            SessionChoice::Named(info.id.clone())
        }
        _ => SessionChoice::New,
    }
}
