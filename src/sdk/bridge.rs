//! Turns the host's lines into requests, and the server's messages into lines for the host.

use nibiru_protocol::Command;
use std::collections::VecDeque;

use nibiru_agent::{SessionChoice, Setup};
use nibiru_protocol::request::{Run, Start};
use nibiru_protocol::{
    Capabilities, Client, CloseReason, Event, McpCommand, Message, RequestError, RequestId, read_response,
};
use nibiru_server::{Server, ServerOptions};
use serde_json::{Map, Value, json};

use super::input::{BadPrompt, Incoming};
use super::link::Link;
use super::pipes::Writer;
use super::requests::{Outcome, Plan, Response};
use crate::args::Args;
use crate::headless::messages::{Messages, bare_result};
use crate::relays::Relays;

pub(super) struct Bridge {
    pub client: Client,
    /// The servers that `mcp_set_servers` replaces.
    pub own_servers: Map<String, Value>,
    /// What `--settings` stands at.
    pub settings: Option<String>,
    /// What `apply_flag_settings` last sent. The next one may come before the outcome, and adds to it.
    pub newest_settings: Option<String>,
    pub started_from_initialize: bool,
    pub messages: Messages,
    /// The prompts that are not yet in the conversation, by id, each with its message.
    pub sent: VecDeque<(String, Value)>,
    pub link: Link,
    pub out: Writer,
    /// Whether the last result was an error.
    pub has_failed: bool,
    relays: Relays,
    pending: Vec<Pending>,
    /// The newest [`Command::AwaitIdle`], until its response.
    busy: Option<RequestId>,
    is_closing: bool,
    is_input_over: bool,
    replays: bool,
    state: &'static str,
    /// If the host wants to hear of the state: whether it shows that to its program.
    shows_state: Option<bool>,
}

/// A control request whose commands are not all done.
struct Pending {
    request_id: String,
    unanswered: Vec<RequestId>,
    plan: Plan,
    outcome: Outcome,
}

impl Bridge {
    pub(super) fn new(setup: Setup, args: &Args, link: Link, out: Writer) -> Self {
        let env = &setup.places.env;
        let is_shown = env.is_on("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS");
        let shows_state = (is_shown || env.is_on("CLAUDE_CODE_SDK_READS_SESSION_STATE")).then_some(is_shown);
        let (settings, is_resumed) = (setup.flags.settings.clone(), setup.session != SessionChoice::New);
        let capabilities = Capabilities { callbacks: true, ..Capabilities::default() };
        let mut bridge = Self {
            client: Server::new(setup, ServerOptions::default()).attach(capabilities),
            own_servers: Map::new(),
            settings,
            newest_settings: None,
            started_from_initialize: false,
            messages: Messages::new(args),
            sent: VecDeque::new(),
            link,
            out,
            has_failed: false,
            relays: Relays::default(),
            pending: Vec::new(),
            busy: None,
            is_closing: false,
            is_input_over: false,
            replays: args.sdk.replay_user_messages,
            state: "idle",
            shows_state,
        };
        // A resumed session may go on with a deferred call, unprompted.
        if is_resumed {
            bridge.await_idle();
        }
        bridge
    }

    pub(super) async fn start(&mut self, first: Incoming) -> Result<(), RequestError> {
        if !self.own_servers.is_empty() {
            self.run(Command::Mcp(McpCommand::SetServers(self.own_servers.clone().into())));
        }
        // The hooks of the start look for a prompt that waits.
        let (early, late) =
            if matches!(first, Incoming::User(Ok(_))) { (Some(first), None) } else { (None, Some(first)) };
        if let Some(prompt) = early {
            self.take(prompt);
        }
        self.client.call(Start).await?;
        while let Some(message) = self.client.try_next() {
            self.show(message);
        }
        if let Some(line) = late {
            self.take(line);
        }
        Ok(())
    }

    pub(super) fn take(&mut self, line: Incoming) {
        match line {
            Incoming::Response { id, response } => self.link.settle(&id, response),
            Incoming::Request { id, request } => match request.and_then(|request| self.plan(&request)) {
                Ok(plan) => self.carry_out(id, plan),
                Err(problem) => self.out.send(&control_response(&id, Err(problem))),
            },
            Incoming::User(Ok(said)) => {
                self.sent.push_back((said.prompt.id.clone(), said.message));
                self.client.requests.submit(said.prompt, said.delivery);
                self.await_idle();
            }
            Incoming::User(Err(BadPrompt { id, problem })) => {
                self.say(bare_result(Err(&problem), id.as_deref()))
            }
        }
    }

    /// The work that is left is done, and then the session closes.
    pub(super) fn end_input(&mut self) {
        self.is_input_over = true;
        self.link.close();
        self.await_idle();
    }

    pub(super) fn close(&mut self, reason: CloseReason) {
        self.is_closing = true;
        self.run(Command::Close(reason));
    }

    pub(super) fn run(&self, command: Command) -> RequestId {
        self.client.requests.run(command)
    }

    pub(super) fn show(&mut self, message: Message) {
        for line in self.messages.of(&message) {
            self.say(line);
        }
        match message {
            Message::Update(update) => self.react(update.event),
            Message::Response { id, .. } if self.busy == Some(id) => self.go_on(),
            Message::Response { id, outcome } => {
                self.conclude(id, read_response::<Run>(outcome).map_err(|error| error.to_string()))
            }
            Message::Callback { id, callback } => {
                self.relays.open(id, self.link.call_back(callback), &self.client.requests)
            }
            Message::CallbackCancelled(id) => self.relays.close(id),
            Message::Snapshot { .. } => {}
        }
    }

    /// To be called when the server has ended.
    pub(super) fn finish(&mut self) {
        for pending in self.pending.drain(..) {
            self.out.send(&control_response(&pending.request_id, Err(RequestError::Ended.to_string())));
        }
        self.busy = None;
    }

    /// Tells an SDK whether it must keep stdin open after a result.
    pub(super) fn report_state(&mut self) {
        let state = match self.busy {
            _ if !self.messages.view.questions.is_empty() => "requires_action",
            Some(_) => "running",
            None => "idle",
        };
        if std::mem::replace(&mut self.state, state) != state
            && let Some(is_shown) = self.shows_state
        {
            self.say(json!({"type": "system", "subtype": "session_state_changed", "state": state, "sdk_host_only": !is_shown}));
        }
    }

    pub(super) fn take_sent(&mut self, id: &str) -> Option<Value> {
        let at = self.sent.iter().position(|(sent, _)| sent == id)?;
        self.sent.remove(at).map(|(_, message)| message)
    }

    fn react(&mut self, event: Event) {
        if let Some(news) = crate::headless::progress::news(&event) {
            crate::report(&news);
        }
        match event {
            Event::Asked(question) => {
                self.relays.open(question.id, self.link.put(&question), &self.client.requests)
            }
            Event::Settled(id) => self.relays.close(id),
            Event::Switched { .. } => {
                let new = self.messages.view.info.as_ref().map(|info| info.id.clone());
                self.say(
                    json!({"type": "conversation_reset", "new_conversation_id": new, "trigger": "clear"}),
                );
            }
            Event::TurnStarted if self.busy.is_none() => self.await_idle(),
            Event::Prompted { id, .. } => {
                if let Some(message) = self.take_sent(&id).filter(|_| self.replays) {
                    self.say(json!({"type": "user", "message": message, "parent_tool_use_id": null, "uuid": id, "isReplay": true}));
                }
            }
            // A prompt that a hook dropped never entered the conversation.
            Event::TurnEnded(report) => self.sent.retain(|(id, _)| !report.prompts.contains(id)),
            _ => {}
        }
    }

    /// The agent is idle.
    fn go_on(&mut self) {
        for (id, _) in std::mem::take(&mut self.sent) {
            self.say(bare_result(Err("the session stopped before it took this prompt"), Some(&id)));
        }
        self.busy = None;
        self.close_if_done();
    }

    fn close_if_done(&mut self) {
        if self.is_input_over && !self.is_closing && self.busy.is_none() && self.pending.is_empty() {
            self.close(CloseReason::Exit);
        }
    }

    fn await_idle(&mut self) {
        self.busy = Some(self.run(Command::AwaitIdle));
    }

    fn carry_out(&mut self, request_id: String, mut plan: Plan) {
        let unanswered: Vec<_> = plan.commands.drain(..).map(|command| self.run(command)).collect();
        self.settle(Pending { request_id, unanswered, plan, outcome: Ok(None) });
    }

    fn conclude(&mut self, id: RequestId, outcome: Outcome) {
        let Some(at) = self.pending.iter().position(|pending| pending.unanswered.contains(&id)) else {
            return;
        };
        let mut pending = self.pending.remove(at);
        pending.unanswered.retain(|other| *other != id);
        pending.outcome = pending.outcome.and(outcome);
        self.settle(pending);
    }

    fn settle(&mut self, pending: Pending) {
        if !pending.unanswered.is_empty() {
            return self.pending.push(pending);
        }
        let response = (pending.plan.wording)(pending.outcome, self);
        self.out.send(&control_response(&pending.request_id, response));
        self.close_if_done();
    }

    pub(super) fn say(&mut self, message: Value) {
        if message["type"] == "result" {
            self.has_failed = message["is_error"] == true;
        }
        self.out.send(&self.messages.stamp(message));
    }
}

pub(super) fn control_response(request_id: &str, response: Response) -> Value {
    let response = match response {
        Ok(response) => json!({"subtype": "success", "request_id": request_id, "response": response}),
        Err(error) => json!({"subtype": "error", "request_id": request_id, "error": error}),
    };
    json!({"type": "control_response", "response": response})
}
