//! Puts a change that no session has made, such as a merge, within reach of `nibiru undo`.

use std::sync::Arc;

use anyhow::{Error, Result};
use nibiru_config::Places;
use nibiru_host::snapshot::{Hints, Touch};
use nibiru_protocol::Content;
use nibiru_session::{Log, PromptRecord, Record, SessionPaths, Store};

/// Runs `change` under a checkpoint, which goes into a log of its own. Gives that log.
pub(crate) async fn undoably(
    places: &Places,
    what: &str,
    touches: Vec<Touch>,
    change: impl Future<Output = Result<(), String>>,
) -> Result<SessionPaths> {
    let (root, id) = (places.repo_root.as_ref().unwrap_or(&places.start), uuid::Uuid::new_v4().to_string());
    let mut log = Log::create(Store::of_merges(&places.nibiru_home, root).paths(&id), root, None)?;
    log.append(Record::Prompt(PromptRecord { uuid: id, typed: None, content: vec![Content::text(what)] }))?;
    let snapshots = Arc::new(nibiru_agent::open_snapshots(&Places { start: root.clone(), ..places.clone() }));
    let (hints, before) = (Hints { touches, runs_git: true, ..Hints::default() }, snapshots.clone());
    let open = tokio::task::spawn_blocking(move || before.before_step(&hints)).await?;
    let outcome = change.await;
    let step = tokio::task::spawn_blocking(move || snapshots.after_step(open)).await?;
    log.append(Record::Checkpoint(step.into()))?;
    outcome.map(|()| log.paths().clone()).map_err(Error::msg)
}
