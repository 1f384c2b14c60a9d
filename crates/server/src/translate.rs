//! The agent's events as the protocol has them. One that holds a way to answer it becomes an open question.

use nibiru_agent::Event as AgentEvent;
use nibiru_protocol::{Answer, Ask, Callback, Elicited, Event, Pace, RequestError, Subagent};
use serde_json::Value;

use crate::clients::Clients;
use crate::menus;
use crate::menus::misfit;
use crate::questions::Questions;

pub(crate) fn pass_on(
    event: AgentEvent,
    by: Option<&Subagent>,
    questions: &mut Questions,
    clients: &mut Clients,
) {
    match event {
        AgentEvent::Subagent(subagent, event) => pass_on(*event, Some(&subagent), questions, clients),
        AgentEvent::Approval(asking) => questions.ask(
            asking,
            by,
            Ask::Approval,
            |approval, answer| menus::consent(&approval.verdict, answer),
            clients,
        ),
        AgentEvent::Network(asking) => questions.ask(
            asking,
            by,
            Ask::Network,
            |access, answer| menus::consent(&access.verdict, answer),
            clients,
        ),
        AgentEvent::Plan(asking) => questions.ask(asking, by, Ask::Plan, menus::plan_consent, clients),
        AgentEvent::Interview(asking) => {
            questions.ask(asking, by, Ask::Interview, menus::interview_consent, clients)
        }
        AgentEvent::Elicitation(asking) => questions.ask(asking, by, Ask::Form, form, clients),
        AgentEvent::McpLogin(asking) => questions.ask(asking, by, Ask::Login, text, clients),
        AgentEvent::Paused(asking) => questions.ask(asking, by, Ask::Pause, pace, clients),
        AgentEvent::ReadBuffer(asking) => {
            questions.call_back(asking, |client| client.buffers, Callback::ReadBuffer, text, clients)
        }
        AgentEvent::WriteBuffer(asking) => {
            questions.call_back(asking, |client| client.buffers, Callback::WriteBuffer, done, clients)
        }
        AgentEvent::McpMessage(asking) => {
            questions.call_back(asking, |client| client.callbacks, Callback::Mcp, json, clients)
        }
        AgentEvent::HookCallback(asking) => {
            questions.call_back(asking, |client| client.callbacks, Callback::Hook, hook_output, clients)
        }
        event => match (plain(event), by) {
            (Some(event), Some(subagent)) => {
                clients.publish(Event::Subagent(subagent.clone(), Box::new(event)))
            }
            (Some(event), None) => clients.publish(event),
            (None, _) => {}
        },
    }
}

/// `None` for an event that is meant for the server itself.
pub(crate) fn plain(event: AgentEvent) -> Option<Event> {
    Some(match event {
        AgentEvent::Session(info) => Event::Session(info),
        AgentEvent::Status(status) => Event::Status(status),
        AgentEvent::History(events) => Event::History(events.into_iter().filter_map(plain).collect()),
        AgentEvent::TurnStarted => Event::TurnStarted,
        AgentEvent::Prompted { id, text, attached } => Event::Prompted { id, text, attached },
        AgentEvent::Requesting => Event::Requesting,
        AgentEvent::Delta(delta) => Event::Delta(delta),
        AgentEvent::Replied(reply) => Event::Replied(reply),
        AgentEvent::CallStarted { call, verdict } => Event::CallStarted { call, verdict },
        AgentEvent::CallOutput { call_id, tail } => Event::CallOutput { call_id, tail },
        AgentEvent::CallEnded(finished) => Event::CallEnded(finished),
        AgentEvent::Stepped(step) => Event::Stepped(step),
        AgentEvent::Todos(todos) => Event::Todos(todos),
        AgentEvent::CheckStarted { command } => Event::CheckStarted { command },
        AgentEvent::CheckEnded(run) => Event::CheckEnded(run),
        AgentEvent::HookStarted(hook) => Event::HookStarted(hook),
        AgentEvent::HookEnded(hook, result) => Event::HookEnded(hook, result),
        AgentEvent::Compacting => Event::Compacting,
        AgentEvent::Compacted(compacted) => Event::Compacted(compacted),
        AgentEvent::TurnEnded(report) => Event::TurnEnded(report),
        AgentEvent::Task(task) => Event::Task(task),
        AgentEvent::Notice(notice) => Event::Notice(notice),
        _ => return None,
    })
}

fn form<Q>(_: &Q, answer: Answer) -> Result<Elicited, RequestError> {
    if let Answer::Form(form) = answer { Ok(form) } else { Err(misfit()) }
}

fn pace<Q>(_: &Q, answer: Answer) -> Result<Pace, RequestError> {
    if let Answer::Pace(pace) = answer { Ok(pace) } else { Err(misfit()) }
}

fn text<Q>(_: &Q, answer: Answer) -> Result<String, RequestError> {
    if let Answer::Text(text) = answer { Ok(text) } else { Err(misfit()) }
}

fn json<Q>(_: &Q, answer: Answer) -> Result<Value, RequestError> {
    if let Answer::Json(json) = answer { Ok(json) } else { Err(misfit()) }
}

fn done<Q>(_: &Q, answer: Answer) -> Result<(), RequestError> {
    if answer == Answer::Done { Ok(()) } else { Err(misfit()) }
}

fn hook_output<Q>(question: &Q, answer: Answer) -> Result<Result<Value, String>, RequestError> {
    if let Answer::Failed(why) = answer { Ok(Err(why)) } else { json(question, answer).map(Ok) }
}
