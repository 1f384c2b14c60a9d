//! The requests that a session has paid for, from its own log and its subagents'.

use jiff::Timestamp;
use nibiru_model::{Author, Usage};
use serde::Deserialize;

use crate::{EntryId, Error, SessionPaths, Skim, Start};

/// A `subagent` entry only repeats what that subagent's own log holds, so it is not read.
const TYPES: &[&str] = &["reply", "side"];
/// An imported transcript's replies bear this name. They were paid for elsewhere, and hold no counts.
const IMPORTED: &str = "claude-code";

pub struct Charge {
    pub entry: EntryId,
    pub time: Timestamp,
    /// As `provider/id`.
    pub model: String,
    pub usage: Usage,
    pub cost_usd: f64,
}

/// A session of which only the first line has been read.
pub struct Charges {
    session: SessionPaths,
    own: Skim<Line>,
}

#[derive(Deserialize)]
struct Line {
    id: EntryId,
    time: Timestamp,
    reply: Answer,
}

/// A side call's reply is wrapped in `Ok`, and a failed one has none of these.
#[derive(Deserialize)]
struct Answer {
    #[serde(rename = "Ok")]
    side: Option<Box<Answer>>,
    author: Option<Author>,
    #[serde(default)]
    usage: Usage,
    #[serde(default)]
    cost_usd: f64,
}

impl Charges {
    pub fn open(session: &SessionPaths) -> Result<Self, Error> {
        Ok(Self { session: session.clone(), own: Skim::open(session, TYPES)? })
    }

    pub fn start(&self) -> Option<&Start> {
        self.own.start.as_ref()
    }

    /// The charges on every branch, and a description of each damaged log.
    pub fn read(self) -> Result<(Vec<Charge>, Vec<String>), Error> {
        let (mut charges, mut damage) = (Vec::new(), Vec::new());
        let subagents = self.session.subagents().into_iter().map(|subagent| Skim::open(&subagent, TYPES));
        for log in std::iter::once(Ok(self.own)).chain(subagents) {
            let mut log = log?;
            charges.extend(log.by_ref().filter_map(charge));
            damage.extend(log.damage());
        }
        Ok((charges, damage))
    }
}

fn charge(Line { id, time, mut reply }: Line) -> Option<Charge> {
    let Answer { author, usage, cost_usd, .. } = reply.side.take().map_or(reply, |side| *side);
    let author = author.filter(|author| author.provider != IMPORTED)?;
    Some(Charge { entry: id, time, model: format!("{}/{}", author.provider, author.model), usage, cost_usd })
}
