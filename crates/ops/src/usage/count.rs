//! Goes through the logs, and counts each request once.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use nibiru_config::Places;
use nibiru_host::lock;
use nibiru_session::{Charge, Charges, EntryId, Error, SessionPaths, Store};

use super::{Scope, Sum, Usage};

const MAX_THREADS: usize = 8;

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

struct Found {
    /// Where the session started.
    folder: PathBuf,
    all: Vec<Charge>,
    damage: Vec<String>,
}

impl Count<'_> {
    fn project_of(&mut self, folder: &Path) -> PathBuf {
        self.projects.entry(folder.into()).or_insert_with(|| project_of(folder, self.places)).clone()
    }

    fn add(&mut self, found: Result<Found, Error>) {
        let Found { folder, all, damage } = match found {
            Ok(found) => found,
            Err(error) => return self.usage.problems.push(error.to_string()),
        };
        let project = self.project_of(&folder);
        self.usage.problems.extend(damage);
        for Charge { entry, time, model, usage, cost_usd } in all {
            let day = self.zone.to_datetime(time).date();
            if self.usage.since.is_none_or(|since| day >= since) && self.seen.insert((time, entry)) {
                *self.usage.rows.entry((day, project.clone(), model)).or_default() +=
                    Sum { requests: 1, tokens: usage, cost_usd };
            }
        }
    }
}

fn charges(session: &SessionPaths, is_wanted: impl Fn(&Path) -> bool) -> Result<Option<Found>, Error> {
    let charges = Charges::open(session)?;
    let folder = charges.start().map_or("(unknown)".into(), |start| start.cwd.clone());
    if !is_wanted(&folder) {
        return Ok(None);
    }
    let (all, damage) = charges.read()?;
    Ok(Some(Found { folder, all, damage }))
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
