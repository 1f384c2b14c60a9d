//! Goes through the logs, and counts each request once.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use nibiru_config::Places;
use nibiru_host::lock;
use nibiru_model::Author;
use nibiru_session::{EntryId, Error, SessionPaths, Skim, Store};
use serde::Deserialize;

use super::{Scope, Sum, Usage};

const MAX_THREADS: usize = 8;
/// An imported transcript's replies bear this name. They were paid for elsewhere, and hold no counts.
const IMPORTED: &str = "claude-code";

/// What is needed of a `reply` or `side` entry.
#[derive(Deserialize)]
struct Charge {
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
    usage: nibiru_model::Usage,
    #[serde(default)]
    cost_usd: f64,
}

/// What the threads that read logs have in common.
struct Count<'a> {
    places: &'a Places,
    zone: TimeZone,
    usage: Usage,
    /// A fork copies entries with their times and ids.
    seen: HashSet<(Timestamp, EntryId)>,
    projects: HashMap<PathBuf, PathBuf>,
}

impl Usage {
    pub fn read(places: &Places, scope: Scope) -> Self {
        let zone = TimeZone::system();
        let from = scope.since.and_then(|day| day.to_zoned(zone.clone()).ok()).map(|day| day.timestamp());
        let sessions = Mutex::new(Store::all(&places.nibiru_home).into_iter().flat_map(|it| it.sessions()));
        let usage = Self { since: scope.since, ..Self::default() };
        let count = Mutex::new(Count { places, zone, usage, seen: HashSet::new(), projects: HashMap::new() });
        let here = scope.this_project_only.then(|| project_of(&places.start, places));
        let is_wanted =
            |folder: &Path| here.as_ref().is_none_or(|here| *here == lock(&count).project_of(folder));
        let work = || {
            while let Some(session) = sessions.lock().ok().and_then(|mut sessions| sessions.next()) {
                if from.is_none_or(|from| was_written_since(&session, from))
                    && let Some(found) = charges(&session, is_wanted).transpose()
                {
                    lock(&count).add(found);
                }
            }
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
        count.into_inner().unwrap_or_else(PoisonError::into_inner).usage
    }
}

struct Charges {
    /// Where the session started.
    folder: PathBuf,
    all: Vec<Charge>,
    damage: Vec<String>,
}

impl Count<'_> {
    fn project_of(&mut self, folder: &Path) -> PathBuf {
        self.projects.entry(folder.into()).or_insert_with(|| project_of(folder, self.places)).clone()
    }

    fn add(&mut self, found: Result<Charges, Error>) {
        let Charges { folder, all, damage } = match found {
            Ok(found) => found,
            Err(error) => return self.usage.problems.push(error.to_string()),
        };
        let project = self.project_of(&folder);
        self.usage.problems.extend(damage);
        for Charge { id, time, mut reply } in all {
            let reply = reply.side.take().map_or(reply, |side| *side);
            let Some(author) = reply.author.filter(|author| author.provider != IMPORTED) else { continue };
            let day = self.zone.to_datetime(time).date();
            if self.usage.since.is_none_or(|since| day >= since) && self.seen.insert((time, id)) {
                let key = (day, project.clone(), format!("{}/{}", author.provider, author.model));
                *self.usage.rows.entry(key).or_default() +=
                    Sum { requests: 1, tokens: reply.usage, cost_usd: reply.cost_usd };
            }
        }
    }
}

/// A session's requests with its subagents'. A `subagent` entry only repeats
/// what that subagent's own log holds, so it is not read.
fn charges(session: &SessionPaths, is_wanted: impl Fn(&Path) -> bool) -> Result<Option<Charges>, Error> {
    const TYPES: &[&str] = &["reply", "side"];
    let mut own = Skim::<Charge>::open(session, TYPES)?;
    let folder = own.start.take().map_or("(unknown)".into(), |start| start.cwd);
    if !is_wanted(&folder) {
        return Ok(None);
    }
    let mut charges = Charges { folder, all: Vec::new(), damage: Vec::new() };
    let subagents = session.subagents().into_iter().map(|subagent| Skim::open(&subagent, TYPES));
    for log in std::iter::once(Ok(own)).chain(subagents) {
        let mut log = log?;
        charges.all.extend(&mut log);
        charges.damage.extend(log.damage());
    }
    Ok(Some(charges))
}

fn was_written_since(session: &SessionPaths, from: Timestamp) -> bool {
    let modified = session.log().metadata().and_then(|log| log.modified());
    modified.ok().and_then(|time| Timestamp::try_from(time).ok()).is_none_or(|time| time >= from)
}

/// A repository's subfolders and worktrees are one project.
fn project_of(folder: &Path, places: &Places) -> PathBuf {
    let found = folder.is_absolute().then(|| Places::find(&places.env, folder).ok()).flatten();
    found.and_then(|found| found.main_checkout).unwrap_or_else(|| folder.to_owned())
}
