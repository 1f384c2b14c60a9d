//! Finds the log that a session continues, and opens, copies or creates its own.

use nibiru_host::process::Repository;
use nibiru_protocol::EntryId;
use nibiru_session::{Log, Reader, SessionPaths, Store, Transcripts};

use crate::api::{SessionChoice, Setup};
use crate::{StartError, history};

pub(crate) fn earlier_session(setup: &Setup) -> Result<Option<SessionPaths>, StartError> {
    let store = Store::new(&setup.places.nibiru_home, &setup.places.start);
    Ok(match &setup.session {
        SessionChoice::New => None,
        SessionChoice::Latest => store.list().next().map(|summary| summary.paths),
        SessionChoice::Named(name) => Some(
            Transcripts::new(&setup.places.claude_dir, &setup.places.start, &store).find_or_import(name)?,
        ),
    })
}

pub(crate) struct OpenLog {
    pub log: Log,
    /// What a resumed session holds, and the entry to go on from if that is not its last.
    pub earlier: Option<(Reader, Option<EntryId>)>,
}

pub(crate) fn open_log(setup: &Setup, earlier: Option<SessionPaths>) -> Result<OpenLog, StartError> {
    let (store, start) = (Store::new(&setup.places.nibiru_home, &setup.places.start), &setup.places.start);
    let fresh = store.paths(&setup.session_id.clone().unwrap_or_else(|| uuid::Uuid::new_v4().to_string()));
    let Some(paths) = earlier else {
        let branch = Repository::around(start).and_then(|repository| repository.branch());
        return Ok(OpenLog { log: Log::create(fresh, start, branch)?, earlier: None });
    };
    // A run that keeps nothing must not add to the stored session either.
    let (held, reader) = if setup.fork || !setup.keep_session {
        (None, Reader::open(&paths)?)
    } else {
        Log::resume(paths).map(|(log, reader)| (Some(log), reader))?
    };
    let place = history::place_to_resume(&reader, setup).map_err(StartError::Other)?;
    let log = match held {
        Some(log) => log,
        None if setup.has_moved => Log::fork_into(&reader, fresh, start)?,
        None => Log::fork(&reader, fresh)?,
    };
    Ok(OpenLog { log, earlier: Some((reader, place)) })
}
