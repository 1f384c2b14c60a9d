//! Takes back the files of a session that is not running, or brings them back.

use std::path::PathBuf;

use nibiru_agent::{Arrival, Journey, RewindPreview, RewindTarget, Timeline};
use nibiru_config::Places;
use nibiru_session::{Error, Log, Reader, SessionPaths, Store};

/// How many of a folder's sessions are searched for one that changed files.
const MAX_SESSIONS_SEARCHED: usize = 50;

/// An undo or a redo that has been worked out but not yet done.
pub struct Undo {
    /// The prompt whose changes would go. `None` for a redo.
    pub prompt: Option<String>,
    pub preview: RewindPreview,
    journey: Journey,
    session: SessionPaths,
    leaf: Option<nibiru_session::EntryId>,
}

impl Undo {
    /// The last turn that changed files and has not been undone. With no `session`, in the newest that changed any.
    pub fn last_turn(places: &Places, session: Option<&str>) -> Result<Self, String> {
        Self::new(places, session, |timeline| {
            let (id, text) = timeline
                .last_change()
                .ok_or("There is nothing left to undo in the last session that changed files. For an earlier one, add --session.")?;
            Ok((RewindTarget::BeforePrompt(id.to_owned()), Some(text.to_owned())))
        })
    }

    pub fn redo(places: &Places, session: Option<&str>) -> Result<Self, String> {
        Self::new(places, session, |_| Ok((RewindTarget::Redo, None)))
    }

    fn new(
        places: &Places,
        name: Option<&str>,
        aim: impl FnOnce(&Timeline) -> Result<(RewindTarget, Option<String>), String>,
    ) -> Result<Self, String> {
        let store = Store::new(&places.nibiru_home, &places.start);
        let sessions = match name {
            Some(name) => vec![store.find(name).map_err(|error| error.to_string())?],
            None => store.sessions(),
        };
        for session in sessions.into_iter().take(MAX_SESSIONS_SEARCHED) {
            let reader = Reader::open(&session).map_err(|error| error.to_string())?;
            let timeline = Timeline::read(&reader);
            if timeline.has_changes() {
                let (target, prompt) = aim(&timeline)?;
                let journey = Journey::new(places, &timeline, target)?;
                return Ok(Self {
                    prompt,
                    preview: journey.preview(),
                    journey,
                    session,
                    leaf: reader.leaf(),
                });
            }
        }
        Err(match name {
            Some(name) => format!("The session `{name}` has changed no file."),
            None => format!(
                "No recent session that was started in {} has changed a file.",
                places.start.display()
            ),
        })
    }

    /// Of the files in conflict, only those in `overwrite` are restored.
    pub fn apply(self, overwrite: &[PathBuf]) -> Result<Arrival, String> {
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
        self.journey.apply(overwrite, &mut log)
    }
}
