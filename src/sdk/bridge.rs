//! Passes the host's lines to a session, and the session's events to the host.

use std::collections::HashMap;

use nibiru_agent::{CloseReason, Command, Event, McpCommand, Session, SessionChoice, Setup};
use serde_json::{Map, Value, json};
use tokio::task::JoinSet;

use super::input::{BadPrompt, Incoming, Priority, Said};
use super::link::Link;
use super::pipes::Writer;
use super::prompts::Prompts;
use super::requests::{Outcome, Plan, Response};
use crate::args::Args;
use crate::headless::messages::{Messages, bare_result};

pub(super) struct Bridge {
    pub session: Session,
    /// What the session after a `/clear` starts from.
    pub setup: Setup,
    /// The servers that `mcp_set_servers` replaces.
    pub own_servers: Map<String, Value>,
    /// What `apply_flag_settings` last sent. The next one may come before the outcome, and adds to it.
    pub newest_settings: Option<String>,
    pub started_from_initialize: bool,
    pub messages: Messages,
    pub prompts: Prompts,
    pub link: Link,
    pub out: Writer,
    /// The open questions that a person may be thinking about.
    pub questions: JoinSet<()>,
    pub closing: Option<CloseReason>,
    /// Whether the last result was an error.
    pub has_failed: bool,
    /// By the id of their commands.
    pending: HashMap<String, Pending>,
    /// The requests that came while one session was making way for the next.
    postponed: Vec<Incoming>,
    /// The id of the newest [`Command::AwaitIdle`], until its outcome.
    busy: Option<String>,
    last_id: u64,
    /// The id of the `/clear` that is under way.
    clear_id: Option<String>,
    is_input_over: bool,
    replays: bool,
    state: &'static str,
}

struct Pending {
    request_id: String,
    /// Its commands are those without an outcome yet.
    plan: Plan,
    outcome: Outcome,
}

impl Bridge {
    pub(super) fn new(session: Session, setup: Setup, args: &Args, link: Link, out: Writer) -> Self {
        Self {
            session,
            setup,
            own_servers: Map::new(),
            newest_settings: None,
            started_from_initialize: false,
            messages: Messages::new(args),
            prompts: Prompts::default(),
            link,
            out,
            questions: JoinSet::new(),
            closing: None,
            has_failed: false,
            pending: HashMap::new(),
            postponed: Vec::new(),
            busy: None,
            last_id: 0,
            clear_id: None,
            is_input_over: false,
            replays: args.sdk.replay_user_messages,
            state: "idle",
        }
    }

    /// To be called before the session gets any prompt.
    pub(super) fn open(&mut self) {
        if !self.own_servers.is_empty() {
            self.session.send(Command::Mcp(McpCommand::SetServers(self.own_servers.clone().into())));
        }
        // A resumed session may go on with a deferred call, unprompted.
        if self.setup.session != SessionChoice::New {
            self.await_idle();
        }
        while let Ok(event) = self.session.events.try_recv() {
            self.show(event);
        }
    }

    pub(super) fn take(&mut self, line: Incoming) {
        match line {
            Incoming::Response { id, response } => self.link.settle(&id, response),
            Incoming::Request { .. } if self.clear_id.is_some() => self.postponed.push(line),
            Incoming::Request { id, request } => match request.and_then(|request| self.plan(&request)) {
                Ok(plan) => self.carry_out(id, plan),
                Err(problem) => self.out.send(&control_response(&id, Err(problem))),
            },
            Incoming::User(Ok(said)) => match self.prompts.admit(*said, self.clear_id.is_some()) {
                Some(said) => self.submit(said),
                None if self.busy.is_none() => self.await_idle(),
                None => {}
            },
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
        self.closing = Some(reason);
        self.session.send(Command::Close(reason));
    }

    pub(super) fn show(&mut self, event: Event) {
        crate::headless::progress::news(&event).iter().for_each(|news| crate::report(news));
        self.messages.of(&event).into_iter().for_each(|message| self.say(message));
        let (agent_id, event) = match event {
            Event::Subagent(subagent, event) => (Some(subagent.id), *event),
            event => (None, event),
        };
        match event {
            Event::Approval(asking) => drop(self.questions.spawn(self.link.approve(asking, agent_id))),
            Event::Elicitation(asking) => drop(self.questions.spawn(self.link.elicit(asking))),
            Event::McpMessage(asking) => drop(tokio::spawn(self.link.pass_on(asking))),
            Event::TurnStarted if self.busy.is_none() => self.await_idle(),
            Event::Prompted { id, .. } => {
                if let Some(message) = self.prompts.take_sent(&id).filter(|_| self.replays) {
                    self.say(json!({"type": "user", "message": message, "parent_tool_use_id": null, "uuid": id, "isReplay": true}));
                }
            }
            // A prompt that a hook dropped never entered the conversation.
            Event::TurnEnded(report) => report.prompts.iter().for_each(|id| drop(self.prompts.take_sent(id))),
            Event::Outcome { id, .. } if self.busy.as_ref() == Some(&id) => self.go_on(),
            Event::Outcome { id, outcome } => self.conclude(&id, outcome),
            _ => {}
        }
    }

    /// Tells an SDK whether it must keep stdin open after a result.
    pub(super) fn report_state(&mut self) {
        let state = match &self.busy {
            _ if !self.questions.is_empty() => "requires_action",
            Some(_) => "running",
            None => "idle",
        };
        if std::mem::replace(&mut self.state, state) == state {
            return;
        }
        let env = &self.setup.places.env;
        let is_shown = env.is_on("CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS");
        if is_shown || env.is_on("CLAUDE_CODE_SDK_READS_SESSION_STATE") {
            self.say(json!({"type": "system", "subtype": "session_state_changed", "state": state, "sdk_host_only": !is_shown}));
        }
    }

    /// To be called when the events have ended. Returns whether a new session has taken the old one's place.
    pub(super) async fn start_afresh(&mut self) -> anyhow::Result<bool> {
        for (_, Pending { request_id, .. }) in self.pending.drain() {
            self.out.send(&control_response(&request_id, Err("the session has ended".into())));
        }
        if self.closing.take() != Some(CloseReason::Clear) {
            self.busy = None;
            return Ok(false);
        }
        self.setup.take_over(self.messages.session.as_ref(), self.messages.status.as_ref());
        self.session = nibiru_agent::start(self.setup.clone()).await?;
        self.open();
        let (prompt_id, new) = (self.clear_id.take(), self.messages.session.as_ref().map(|it| it.id.clone()));
        self.say(json!({"type": "conversation_reset", "new_conversation_id": new, "trigger": "clear"}));
        self.messages.init().into_iter().for_each(|init| self.say(init));
        self.say(bare_result(Ok(()), prompt_id.as_deref()));
        std::mem::take(&mut self.postponed).into_iter().for_each(|request| self.take(request));
        self.await_idle();
        Ok(true)
    }

    fn submit(&mut self, Said { prompt, message, priority }: Said) {
        if priority == Priority::Now && self.busy.is_some() {
            self.session.send(Command::Interrupt);
        }
        self.prompts.note_sent(prompt.id.clone(), message);
        self.session.send(Command::Prompt(prompt));
        self.await_idle();
    }

    /// The agent is idle.
    fn go_on(&mut self) {
        for id in self.prompts.take_all_sent() {
            self.say(bare_result(Err("the session stopped before it took this prompt"), Some(&id)));
        }
        match self.prompts.next_held() {
            _ if self.closing.is_some() => {}
            Some(said) if said.is_clear() => {
                self.clear_id = Some(said.prompt.id);
                self.close(CloseReason::Clear);
            }
            Some(said) => self.submit(Said { priority: Priority::Next, ..said }),
            None => {
                self.busy = None;
                if self.is_input_over && self.pending.is_empty() {
                    self.close(CloseReason::Exit);
                }
            }
        }
    }

    fn await_idle(&mut self) {
        self.busy = Some(self.track(&[Command::AwaitIdle]));
    }

    fn track(&mut self, commands: &[Command]) -> String {
        self.last_id += 1;
        let id = self.last_id.to_string();
        for command in commands {
            self.session.send(Command::Tracked { id: id.clone(), command: command.clone().into() });
        }
        id
    }

    fn carry_out(&mut self, request_id: String, plan: Plan) {
        let (id, is_done) = (self.track(&plan.commands), plan.commands.is_empty());
        self.pending.insert(id.clone(), Pending { request_id, plan, outcome: Ok(None) });
        if is_done {
            self.conclude(&id, Ok(None));
        }
    }

    fn conclude(&mut self, id: &str, outcome: Outcome) {
        let Some(mut pending) = self.pending.remove(id) else { return };
        pending.outcome = pending.outcome.and(outcome);
        pending.plan.commands.pop();
        if !pending.plan.commands.is_empty() {
            self.pending.insert(id.into(), pending);
            return;
        }
        let response = (pending.plan.wording)(pending.outcome, self);
        self.out.send(&control_response(&pending.request_id, response));
        if self.is_input_over && self.busy.is_none() {
            self.go_on();
        }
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
