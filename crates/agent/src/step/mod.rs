//! `--step`: pauses before each request and each tool run, and shows what goes out and what comes back.
//! While it is off, each place here costs one look at a flag.

mod abridge;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use nibiru_host::lock;
use nibiru_model::{Body, Provider, Reply};
use nibiru_policy::{Confine, Decision, Verdict};
use nibiru_protocol::{CallInfo, Ending, Pace, Step};
use nibiru_session::ResultRecord;
use serde_json::{Value, json};

use self::abridge::abridged;
use crate::api::Event;
use crate::events::Events;
use crate::role::Role;

pub(crate) struct Stepper {
    events: Events,
    role: Arc<Role>,
    state: Arc<State>,
}

/// What all agents of a session have in common.
#[derive(Default)]
struct State {
    is_on: AtomicBool,
    /// By subagent: how many requests have been shown, and the last of them.
    shown: Mutex<HashMap<Option<String>, (usize, Value)>>,
    /// Subagents work side by side, but the user gets one pause at a time.
    pausing: tokio::sync::Mutex<()>,
}

impl Stepper {
    pub(crate) fn new(events: Events, role: Arc<Role>, is_on: bool) -> Self {
        Self { events, role, state: Arc::new(State { is_on: is_on.into(), ..State::default() }) }
    }

    pub(crate) fn for_subagent(&self, events: Events, role: Arc<Role>) -> Self {
        Self { events, role, state: self.state.clone() }
    }

    pub(crate) fn is_on(&self) -> bool {
        self.state.is_on.load(Ordering::Relaxed)
    }

    pub(crate) fn switch(&self, on: bool) {
        self.state.is_on.store(on, Ordering::Relaxed);
        lock(&self.state.shown).clear();
    }

    pub(crate) async fn pause_before_request(&self, model: &dyn Provider, body: &Body) -> Result<(), Ending> {
        self.pause(self.request_step(model, body)).await
    }

    fn request_step(&self, model: &dyn Provider, body: &Body) -> Step {
        let (json, shown) = (parsed(body), &mut *lock(&self.state.shown));
        let (number, earlier) = shown.entry(self.role.id().map(String::from)).or_default();
        *number += 1;
        let abridged = abridge::request(&json, &std::mem::replace(earlier, json.clone()));
        let why = match number {
            1 => "It holds all that the model will know: the system prompt, the tools and the conversation",
            _ => {
                "A model keeps nothing between requests, so it is all sent again, with what is new at the end"
            }
        };
        let title = format!("Request {number} to {}", model.info().qualified_id());
        Step { title, explanation: format!("{why} ({} bytes).", body.json.len()), json, abridged }
    }

    /// A request with a time limit is only shown, since a pause would use the time up.
    pub(crate) async fn pause_before_aside(
        &self,
        purpose: &str,
        model: &dyn Provider,
        body: &Body,
    ) -> Result<(), Ending> {
        if !self.is_on() {
            return Ok(());
        }
        let title = format!("Side request to {}", model.info().qualified_id());
        let why = format!("nibiru asks for a {purpose} in a request that is not part of the conversation.");
        let step = step(title, why, parsed(body));
        if matches!(purpose, "summary" | "web search") {
            return self.pause(step).await;
        }
        self.events.emit(Event::Stepped(step));
        Ok(())
    }

    pub(crate) async fn pause_before_call(&self, call: &CallInfo, verdict: &Verdict) -> Result<(), Ending> {
        if !self.is_on() {
            return Ok(());
        }
        let place = if verdict.confine == Confine::No { "" } else { " in the sandbox" };
        let why = match verdict.decision {
            Decision::Allow => verdict
                .parts
                .first()
                .filter(|_| verdict.parts.len() == 1)
                .map_or_else(|| verdict.reason(), |only| only.reason.clone()),
            _ => "it has been approved".into(),
        };
        let why = format!("The model can only ask; nibiru runs the tool{place}, because {why}.");
        self.pause(step(format!("Call of {}", call.tool), why, call.input.clone())).await
    }

    /// `purpose` is that of a side request.
    pub(crate) fn show_reply(&self, reply: &Reply, purpose: Option<&str>) {
        if !self.is_on() {
            return;
        }
        let calls: Vec<_> = reply.calls().map(|call| call.name.as_str()).collect();
        let why = match purpose {
            Some(purpose) => format!("This is the {purpose}, which nibiru reads itself."),
            None if calls.is_empty() => {
                "The model asks for no tool, which is how it says that it is done.".into()
            }
            None => format!("The model asks for {}, so the loop goes on.", calls.join(", ")),
        };
        let json = json!({"blocks": reply.blocks, "stop": reply.native_stop, "usage": reply.usage});
        self.events.emit(Event::Stepped(step("Reply".into(), why, json)));
    }

    pub(crate) fn show_result(&self, result: &ResultRecord) {
        if !self.is_on() {
            return;
        }
        let why = match (result.refused, result.is_error) {
            (true, _) => "The call was refused and did not run; the next request tells the model why.",
            (false, true) => "The call failed; the next request tells the model, which can try another way.",
            (false, false) => {
                "This joins the conversation, and is all that the model learns of what happened."
            }
        };
        let json = json!({"call_id": result.call_id, "is_error": result.is_error, "content": result.content});
        self.events.emit(Event::Stepped(step(format!("Result of {}", result.tool), why.into(), json)));
    }

    async fn pause(&self, step: Step) -> Result<(), Ending> {
        // A hook that runs out of time lets its call through.
        if self.role.is_hook_judge() {
            self.events.emit(Event::Stepped(step));
            return Ok(());
        }
        let _alone = self.state.pausing.lock().await;
        if self.is_on() {
            let answered = self.events.ask(Event::Paused, step);
            if answered.await.map_err(|_| Ending::Interrupted)? == Pace::WithoutPauses {
                self.switch(false);
            }
        }
        Ok(())
    }
}

fn step(title: String, explanation: String, json: Value) -> Step {
    Step { title, explanation, abridged: abridged(&json), json }
}

fn parsed(body: &Body) -> Value {
    serde_json::from_slice(&body.json).unwrap_or_else(|_| String::from_utf8_lossy(&body.json).into())
}
