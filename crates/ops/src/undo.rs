//! Takes back the files of a session that is not running, or brings them back.

use std::time::SystemTime;

use nibiru_agent::{
    FileRewind, Restored, RewindChoices, RewindPreview, RewindTarget, Timeline, open_snapshots,
};
use nibiru_config::Places;
use nibiru_session::{EntryId, Error, Leftover, Log, Reader, SessionPaths, Store};

/// How many of a folder's sessions are searched for one that changed files.
const MAX_SESSIONS_SEARCHED: usize = 200;

/// An undo or a redo that has been worked out but not yet done.
pub struct Undo {
    /// The prompt whose changes would go. `None` for a redo.
    pub prompt: Option<String>,
    pub preview: RewindPreview,
    /// The id of its log, if it is of a background session's merge.
    pub merge: Option<String>,
    rewind: FileRewind,
    session: SessionPaths,
    leaf: Option<EntryId>,
}

/// What a session has to take back.
struct Candidate {
    /// When that was done, in microseconds since 1970.
    at: u64,
    target: RewindTarget,
    prompt: Option<String>,
}

impl Undo {
    /// The turn that changed files last and has not been undone, in `session` or in any of this folder.
    /// A turn that was undone in part is tried again if any of `wanted` is left of it.
    pub fn last_turn(places: &Places, session: Option<&str>, wanted: &[Leftover]) -> Result<Self, String> {
        let found = Self::latest(places, session, |timeline| {
            let turn = timeline.last_change(wanted)?;
            let target = RewindTarget::BeforePrompt(turn.prompt_id.to_owned());
            Some(Candidate { at: turn.changed_at, target, prompt: Some(turn.text.to_owned()) })
        });
        found?.ok_or_else(|| match session {
            Some(name) => format!("There is nothing left to undo in the session `{name}`."),
            None => format!(
                "There is nothing left to undo in the sessions that were started in {}.",
                places.start.display()
            ),
        })
    }

    pub fn redo(places: &Places, session: Option<&str>) -> Result<Self, String> {
        let found = Self::latest(places, session, |timeline| {
            Some(Candidate {
                at: timeline.last_rewind().last()?.at,
                target: RewindTarget::Redo,
                prompt: None,
            })
        });
        found?.ok_or_else(|| "There is no rewind to take back.".into())
    }

    fn latest(
        places: &Places,
        name: Option<&str>,
        candidate_in: impl Fn(&Timeline) -> Option<Candidate>,
    ) -> Result<Option<Self>, String> {
        let mut best = None::<(Candidate, Timeline, Reader)>;
        for (written_at, session) in sessions(places, name)?.into_iter().take(MAX_SESSIONS_SEARCHED) {
            // The kernel's clock for files may lag a little.
            if best.as_ref().is_some_and(|(best, ..)| best.at > written_at + 2_000_000) {
                break;
            }
            let reader = Reader::open(&session).map_err(|error| error.to_string())?;
            let timeline = Timeline::read(&reader);
            let is_later =
                |candidate: &Candidate| best.as_ref().is_none_or(|(best, ..)| candidate.at > best.at);
            if let Some(candidate) = candidate_in(&timeline).filter(is_later) {
                best = Some((candidate, timeline, reader));
            }
        }
        let Some((Candidate { target, prompt, .. }, timeline, reader)) = best else { return Ok(None) };
        let id = reader.paths().id().to_owned();
        // A merge covers the whole checkout, wherever in it this runs.
        let merged_into = places.repo_root.clone().or(Some(places.start.clone())).filter(|root| {
            Store::of_merges(&places.nibiru_home, root).paths(&id).log() == reader.paths().log()
        });
        let places =
            Places { start: merged_into.clone().unwrap_or_else(|| places.start.clone()), ..places.clone() };
        let rewind = FileRewind::new(&places, &timeline, target)?;
        let (session, leaf) = (reader.paths().clone(), reader.leaf());
        Ok(Some(Self {
            prompt,
            merge: merged_into.map(|_| id),
            preview: rewind.preview(),
            rewind,
            session,
            leaf,
        }))
    }

    pub fn apply(self, choices: &RewindChoices) -> Result<Restored, String> {
        let (mut log, _) = Log::resume(self.session).map_err(|error| match error {
            Error::InUse(id) => {
                format!("The session {id} is still open. Use /rewind or /redo there, or close it first.")
            }
            other => other.to_string(),
        })?;
        if log.leaf() != self.leaf {
            return Err(
                "The session has gone on since the preview, so nothing was changed. Try again.".into()
            );
        }
        self.rewind.apply(choices, &mut log)
    }
}

/// Each with the time of its last entry, the latest first. A project that was moved keeps its sessions.
fn sessions(places: &Places, name: Option<&str>) -> Result<Vec<(u64, SessionPaths)>, String> {
    let store_of = |folder| Store::new(&places.nibiru_home, folder);
    let earlier = open_snapshots(places).earlier_roots();
    let sessions = match name {
        Some(name) => vec![store_of(&places.start).find(name).map_err(|error| error.to_string())?],
        None => {
            let merges =
                [Store::of_merges(&places.nibiru_home, places.repo_root.as_ref().unwrap_or(&places.start))];
            earlier
                .iter()
                .chain([&places.start])
                .map(|folder| store_of(folder))
                .chain(merges)
                .flat_map(|store| store.sessions())
                .collect()
        }
    };
    let written_at = |session: &SessionPaths| {
        let modified = session.log().metadata().and_then(|log| log.modified()).ok()?;
        Some(modified.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_micros() as u64)
    };
    let mut sessions: Vec<_> = sessions.into_iter().map(|it| (written_at(&it).unwrap_or(0), it)).collect();
    sessions.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    Ok(sessions)
}
