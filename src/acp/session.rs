//! One open session: it passes on the editor's requests, and answers each when the agent has done with it.

use std::collections::HashMap;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{self as acp, ClientRequest, SessionUpdate, StopReason};
use agent_client_protocol::{Error, ErrorCode};
use futures_util::FutureExt;
use nibiru_model::{ErrorKind, Stop};
use nibiru_protocol::{
    Ask, Client, CloseReason, Command, Delivery, Ending, Event, Level, Message as ServerMessage, Question,
    RequestError, RequestId, Status, TurnReport, Update, View,
};
use tokio::sync::mpsc::UnboundedReceiver;

use super::choices::Choices;
use super::editor::Editor;
use super::transcript::Transcript;
use super::{Message, approval, choices, failed, input, invalid, refuse, respond, transport};
use crate::relays::Relays;

pub(super) struct Session {
    client: Client,
    view: View,
    editor: Editor,
    transcript: Transcript,
    models: Vec<String>,
    /// As the editor has last been told them.
    pub choices: Choices,
    prompts: Vec<Pending>,
    awaited: HashMap<RequestId, Awaited>,
    relays: Relays,
    title: Option<String>,
}

/// A prompt whose turn has not ended.
struct Pending {
    id: String,
    responder: Responder,
    is_cancelled: bool,
}

/// What is left to do once the agent has obeyed a command.
enum Awaited {
    Mode(Responder),
    Option(Responder),
    Cancel,
}

impl Session {
    pub(super) fn new(client: Client, editor: Editor, models: Vec<String>) -> Self {
        Self {
            client,
            view: View::default(),
            transcript: Transcript::new(editor.clone()),
            editor,
            models,
            choices: Choices::default(),
            prompts: Vec::new(),
            awaited: HashMap::new(),
            relays: Relays::default(),
            title: None,
        }
    }

    /// Takes all that has come so far into the view, and shows the history. The rest is for [`Self::react`].
    pub(super) fn take_greeting(&mut self) -> Vec<ServerMessage> {
        let greeting: Vec<_> = std::iter::from_fn(|| self.client.try_next()).collect();
        for message in &greeting {
            self.view.follow(message);
        }
        self.choices = Choices::of(&self.view, &self.models);
        let is_history = |message: &ServerMessage| {
            matches!(message, ServerMessage::Update(Update { event: Event::History(_), .. }))
        };
        let (history, rest): (Vec<_>, _) = greeting.into_iter().partition(is_history);
        for message in history {
            self.react(message);
        }
        rest
    }

    pub(super) async fn run(mut self, mut inbox: UnboundedReceiver<Message>) {
        let closer = loop {
            tokio::select! {
                // What a slow editor has yet to read waits with the server, which keeps it on disk.
                message = async {
                    transport::until_written().await;
                    self.client.next().await
                } => match message {
                    Some(message) => self.show(message),
                    None => break None,
                },
                message = inbox.recv() => match message {
                    Some(Message::Cancel(_)) => self.cancel(),
                    Some(Message::Request(request, responder)) => match *request {
                        ClientRequest::CloseSessionRequest(_) => break Some(responder),
                        request => self.take(request, responder),
                    },
                    None => break None,
                },
            }
        };
        drop(inbox);
        self.prompts.iter_mut().for_each(|prompt| prompt.is_cancelled = true);
        self.client.requests.run(Command::Close(CloseReason::Other));
        while let Some(message) = self.client.next().await {
            self.show(message);
        }
        self.answer_cancelled();
        if let Some(closer) = closer {
            respond(closer, Ok(acp::CloseSessionResponse::new()));
        }
    }

    fn take(&mut self, request: ClientRequest, responder: Responder) {
        let (command, awaited): (_, fn(Responder) -> Awaited) = match request {
            ClientRequest::PromptRequest(request) => return self.prompt(request, responder),
            ClientRequest::SetSessionModeRequest(request) => {
                (self.choices.command_to_set(choices::MODE, &request.mode_id.0), Awaited::Mode)
            }
            ClientRequest::SetSessionConfigOptionRequest(request) => {
                let value = request.value.as_value_id().ok_or_else(|| invalid("the value must be a string"));
                (
                    value.and_then(|it| self.choices.command_to_set(&request.config_id.0, &it.0)),
                    Awaited::Option,
                )
            }
            _ => return refuse(responder, Error::method_not_found()),
        };
        match command {
            Ok(command) => self.send_and_await(command, awaited(responder)),
            Err(error) => refuse(responder, error),
        }
    }

    fn prompt(&mut self, request: acp::PromptRequest, responder: Responder) {
        match input::prompt(request.prompt) {
            Ok(prompt) => {
                self.prompts.push(Pending { id: prompt.id.clone(), responder, is_cancelled: false });
                self.client.requests.submit(prompt, Delivery::NextStep);
            }
            Err(error) => refuse(responder, error),
        }
    }

    fn cancel(&mut self) {
        for prompt in &mut self.prompts {
            prompt.is_cancelled = true;
            self.client.requests.run(Command::Withdraw(prompt.id.clone()));
        }
        self.send_and_await(Command::Interrupt, Awaited::Cancel);
    }

    fn send_and_await(&mut self, command: Command, awaited: Awaited) {
        self.awaited.insert(self.client.requests.run(command), awaited);
    }

    fn obeyed(&mut self, id: RequestId, problem: Option<RequestError>) {
        match self.awaited.remove(&id) {
            Some(Awaited::Mode(responder) | Awaited::Option(responder)) if let Some(problem) = problem => {
                refuse(responder, invalid(&problem));
            }
            Some(Awaited::Mode(responder)) => respond(responder, Ok(acp::SetSessionModeResponse::new())),
            Some(Awaited::Option(responder)) => {
                respond(responder, Ok(acp::SetSessionConfigOptionResponse::new(self.choices.options())));
            }
            // The prompts were withdrawn before any turn took them.
            Some(Awaited::Cancel) if !self.view.chat.is_busy() => self.answer_cancelled(),
            Some(Awaited::Cancel) | None => {}
        }
    }

    fn show(&mut self, message: ServerMessage) {
        self.view.follow(&message);
        self.react(message);
    }

    /// For a message that the view holds already.
    pub(super) fn react(&mut self, message: ServerMessage) {
        match message {
            ServerMessage::Update(update) => self.show_event(update.event),
            ServerMessage::Response { id, outcome } => self.obeyed(id, outcome.err()),
            ServerMessage::Callback { id, callback } => {
                self.relays.open(id, self.editor.call_back(callback), &self.client.requests)
            }
            ServerMessage::CallbackCancelled(id) => self.relays.close(id),
            ServerMessage::Snapshot { .. } => {}
        }
    }

    fn show_event(&mut self, event: Event) {
        match event {
            Event::Asked(question) => self.ask(question),
            Event::Settled(id) => self.relays.close(id),
            Event::Notice(notice) => self.editor.notify(notice.level, &notice.text),
            Event::Session(_) => {
                self.update_choices();
                self.editor.update(SessionUpdate::AvailableCommandsUpdate(choices::commands(&self.view)));
            }
            Event::Status(status) => {
                self.update_choices();
                self.show_status(status);
            }
            Event::TurnEnded(report) => self.end_turn(&report),
            Event::Subagent(subagent, event) => self.transcript.show(*event, Some(&subagent), &self.view),
            event => self.transcript.show(event, None, &self.view),
        }
    }

    fn ask(&mut self, question: Question) {
        let id = question.id;
        let answer = match (&question.ask, question.ask.as_call()) {
            (Ask::Form(form), _) => self.editor.elicit(form),
            (_, Some((call, _))) => {
                let call = self.transcript.propose(&call, question.asker.as_ref(), &self.view);
                Some(approval::ask(self.editor.clone(), question, call).boxed())
            }
            (_, None) => None,
        };
        self.relays.open(id, answer, &self.client.requests);
    }

    fn update_choices(&mut self) {
        let before = std::mem::replace(&mut self.choices, Choices::of(&self.view, &self.models));
        if self.choices.mode != before.mode {
            let update = acp::CurrentModeUpdate::new(self.choices.mode.name());
            self.editor.update(SessionUpdate::CurrentModeUpdate(update));
        }
        if self.choices != before {
            let update = acp::ConfigOptionUpdate::new(self.choices.options());
            self.editor.update(SessionUpdate::ConfigOptionUpdate(update));
        }
    }

    fn show_status(&mut self, status: Status) {
        let cost = status.model.prices.map(|_| acp::Cost::new(status.cost_usd, "USD"));
        let usage = acp::UsageUpdate::new(status.context_tokens, status.model.window).cost(cost);
        self.editor.update(SessionUpdate::UsageUpdate(usage));
        if let Some(title) = status.title.filter(|title| self.title.as_ref() != Some(title)) {
            self.title = Some(title.clone());
            self.editor.update(SessionUpdate::SessionInfoUpdate(acp::SessionInfoUpdate::new().title(title)));
        }
    }

    fn end_turn(&mut self, report: &TurnReport) {
        // A built-in command's output, which no delta has carried.
        if report.steps == 0 && !report.answer.is_empty() {
            self.editor.say(nibiru_protocol::words::fenced("", &report.answer));
        }
        let why = report.ending.describe().unwrap_or_default();
        let outcome = match &report.ending {
            _ if matches!(report.failed_stop, Some(Stop::Refused { .. })) => Ok(StopReason::Refusal),
            _ if report.failed_stop.is_some() => Ok(StopReason::MaxTokens),
            Ending::ModelFailed(error) if error.kind == ErrorKind::Authentication => {
                Err(Error::new(ErrorCode::AUTH_REQUIRED, why.clone()))
            }
            Ending::ModelFailed(_) | Ending::Failed(_) => Err(failed(&why)),
            Ending::MaxTurns(_) => Ok(StopReason::MaxTurnRequests),
            _ => Ok(StopReason::EndTurn),
        };
        self.answer_cancelled();
        // When nibiru itself fails, it drops the prompts that were waiting too.
        let drops_all = matches!(report.ending, Ending::Failed(_));
        let taken: Vec<_> =
            self.prompts.extract_if(.., |prompt| drops_all || report.prompts.contains(&prompt.id)).collect();
        let is_told = outcome.is_err() && !taken.is_empty();
        if !is_told && !matches!(report.ending, Ending::Completed | Ending::Interrupted) {
            self.editor.notify(Level::Warning, &why);
        }
        for prompt in taken {
            respond(prompt.responder, outcome.clone().map(acp::PromptResponse::new));
        }
    }

    fn answer_cancelled(&mut self) {
        for prompt in self.prompts.extract_if(.., |prompt| prompt.is_cancelled) {
            respond(prompt.responder, Ok(acp::PromptResponse::new(StopReason::Cancelled)));
        }
    }
}
