//! A glass box: what the model was sent, and why each thing happened. All of it comes from a session's logs.

mod cache;
mod calls;
mod diff;
mod find;
mod listing;
mod page;
mod parts;
mod rebuild;
mod report;
mod timeline;

use anyhow::{Context, Result};
use nibiru_config::Places;
use nibiru_session::{Reader, SessionPaths, Store};

pub use find::Finding;
pub use nibiru_protocol::styled::{Row, Tone};
pub use page::{LOOK, Page, Secrets, page_sources};
pub use rebuild::Rebuilt;
pub use report::Inspection;

use report::{Agent, Item, Request, Totals};

/// The version of the JSON forms.
pub const VERSION: u32 = 1;

/// The session of this name, or else the newest one that was started here.
pub fn session(places: &Places, name: Option<&str>) -> Result<SessionPaths> {
    let Some(name) = name else {
        let newest = Store::new(&places.nibiru_home, &places.start).list().next();
        let none = "there is no session in this folder; `nibiru sessions list --all` lists the others";
        return newest.map(|summary| summary.paths).context(none);
    };
    Ok(crate::sessions::find(places, name)?)
}

/// The log of the session's subagent with this id.
pub fn subagent(session: &SessionPaths, id: &str) -> Result<SessionPaths> {
    let all = session.subagents();
    all.iter().find(|paths| paths.agent_id() == id).cloned().with_context(|| {
        let ids = all.iter().map(SessionPaths::agent_id).collect::<Vec<_>>().join(", ");
        format!("the session has no subagent `{id}`; it has {}", if all.is_empty() { "none" } else { &ids })
    })
}

impl Inspection {
    /// Reads a log and those of its subagents once each, and encodes nothing.
    pub fn read(paths: &SessionPaths) -> Result<Self> {
        let mut agents = vec![timeline::read(&Reader::open(paths)?)];
        for paths in paths.subagents() {
            let agent = timeline::read(&Reader::open(&paths)?);
            agents.push(Agent { id: Some(paths.agent_id().into()), ..agent });
        }
        agents[1..].sort_by_key(|agent| agent.started);
        let types: std::collections::HashMap<_, _> = (agents.iter().flat_map(Agent::requests))
            .flat_map(|request| request.calls.iter().filter_map(|call| call.subagent.as_ref()))
            .chain(agents.iter().flat_map(|agent| &agent.other_runs))
            .map(|run| (Some(run.id.clone()), run.agent_type.clone()))
            .collect();
        let mut totals = Totals::default();
        for agent in &mut agents {
            agent.agent_type = types.get(&agent.id).cloned();
            totals.add(&agent.totals);
        }
        Ok(Self { version: VERSION, session: paths.id().into(), totals, agents })
    }

    fn main(&self) -> &Agent {
        &self.agents[0]
    }
}

impl Agent {
    fn requests(&self) -> impl DoubleEndedIterator<Item = &Request> {
        self.timeline.iter().filter_map(|item| match item {
            Item::Request(request) => Some(&**request),
            _ => None,
        })
    }

    fn name(&self) -> String {
        let id = self.id.as_deref().unwrap_or_default();
        match &self.agent_type {
            Some(agent_type) => format!("subagent {id} ({agent_type})"),
            None => format!("subagent {id}"),
        }
    }
}

fn no_such_request(number: usize, count: usize) -> anyhow::Error {
    match count {
        0 => anyhow::anyhow!("there is no request {number}: nibiru has sent none in this session"),
        _ => anyhow::anyhow!("there is no request {number}; give a number from 1 to {count}"),
    }
}
