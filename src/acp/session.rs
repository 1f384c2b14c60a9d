//! One open session: it passes on the editor's requests, and answers each when the agent has done with it.

use std::collections::VecDeque;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{self as acp, ClientRequest, SessionUpdate, StopReason};
use agent_client_protocol::{Error, ErrorCode};
use nibiru_agent::{CloseReason, Command, Ending, Event, Level, Status, Subagent, TurnReport};
use nibiru_model::{ErrorKind, Stop};
use tokio::sync::mpsc::UnboundedReceiver;

use super::choices::{self, Choices};
use super::editor::Editor;
use super::transcript::Transcript;
use super::{Message, approval, failed, input, invalid, refuse, respond};

pub(super) struct Session {
    agent: nibiru_agent::Session,
    editor: Editor,
    transcript: Transcript,
    choices: Choices,
    prompts: Vec<Pending>,
    awaited: VecDeque<Awaited>,
    is_working: bool,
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
    pub(super) fn new(agent: nibiru_agent::Session, editor: Editor, choices: Choices) -> Self {
        let (transcript, prompts, awaited) = (Transcript::new(editor.clone()), Vec::new(), VecDeque::new());
        Self { agent, editor, transcript, choices, prompts, awaited, is_working: false, title: None }
    }

    pub(super) async fn run(mut self, mut inbox: UnboundedReceiver<Message>) {
        let closer = loop {
            tokio::select! {
                event = self.agent.next() => match event {
                    Some(event) => self.show(event),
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
        self.agent.send(Command::Close(CloseReason::Other));
        while let Some(event) = self.agent.next().await {
            self.show(event);
        }
        self.answer_cancelled();
        closer.into_iter().for_each(|closer| respond(closer, Ok(acp::CloseSessionResponse::new())));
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
                self.agent.send(Command::Prompt(prompt));
            }
            Err(error) => refuse(responder, error),
        }
    }

    fn cancel(&mut self) {
        for prompt in &mut self.prompts {
            prompt.is_cancelled = true;
            self.agent.send(Command::Withdraw(prompt.id.clone()));
        }
        self.send_and_await(Command::Interrupt, Awaited::Cancel);
    }

    /// These commands are obeyed in order, so an outcome needs no id of its own.
    fn send_and_await(&mut self, command: Command, awaited: Awaited) {
        self.agent.send(Command::Tracked { id: String::new(), command: command.into() });
        self.awaited.push_back(awaited);
    }

    fn obeyed(&mut self, problem: Option<String>) {
        match self.awaited.pop_front() {
            Some(Awaited::Mode(responder) | Awaited::Option(responder)) if let Some(problem) = problem => {
                refuse(responder, invalid(&problem));
            }
            Some(Awaited::Mode(responder)) => respond(responder, Ok(acp::SetSessionModeResponse::new())),
            Some(Awaited::Option(responder)) => {
                respond(responder, Ok(acp::SetSessionConfigOptionResponse::new(self.choices.options())));
            }
            // The prompts were withdrawn before any turn took them.
            Some(Awaited::Cancel) if !self.is_working => self.answer_cancelled(),
            Some(Awaited::Cancel) | None => {}
        }
    }

    pub(super) fn show(&mut self, event: Event) {
        self.show_from(event, None);
    }

    fn show_from(&mut self, event: Event, by: Option<&Subagent>) {
        if matches!(event, Event::Session(_) | Event::Status(_)) {
            self.update_choices(&event);
        }
        match event {
            Event::Subagent(subagent, event) => self.show_from(*event, Some(&subagent)),
            Event::Approval(asking) => {
                let call = self.transcript.propose(&asking.question.call, by);
                approval::ask(&self.editor, asking, call, &self.choices);
            }
            Event::Elicitation(asking) => self.editor.elicit(asking),
            Event::ReadBuffer(asking) => self.editor.read_buffer(asking),
            Event::WriteBuffer(asking) => self.editor.write_buffer(asking),
            Event::Notice(notice) => self.editor.notify(notice.level, &notice.text),
            Event::Outcome { outcome, .. } => self.obeyed(outcome.err()),
            Event::Session(info) => {
                self.editor.update(SessionUpdate::AvailableCommandsUpdate(choices::commands(&info.commands)));
            }
            Event::Status(status) => self.show_status(status),
            Event::TurnEnded(report) if by.is_none() => self.end_turn(&report),
            event => {
                self.is_working |= by.is_none() && matches!(event, Event::TurnStarted);
                self.transcript.show(event, by);
            }
        }
    }

    fn update_choices(&mut self, event: &Event) {
        let before = self.choices.clone();
        self.choices.learn(event);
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
        self.transcript.cwd = status.cwd;
        let cost = status.model.prices.map(|_| acp::Cost::new(status.cost_usd, "USD"));
        let usage = acp::UsageUpdate::new(status.context_tokens, status.model.window).cost(cost);
        self.editor.update(SessionUpdate::UsageUpdate(usage));
        if let Some(title) = status.title.filter(|title| self.title.as_ref() != Some(title)) {
            self.title = Some(title.clone());
            self.editor.update(SessionUpdate::SessionInfoUpdate(acp::SessionInfoUpdate::new().title(title)));
        }
    }

    fn end_turn(&mut self, report: &TurnReport) {
        self.is_working = false;
        // A built-in command's output, which no delta has carried.
        if report.steps == 0 && !report.answer.is_empty() {
            self.editor.say(nibiru_ops::sessions::fenced("", &report.answer));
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
