//! Where each scope's files come from: the session's checkpoints, or git.

use nibiru_agent::Timeline;
use nibiru_host::file::Versions;
use nibiru_host::worktree::Checkout;
use nibiru_protocol::request::ListScopes;
use nibiru_protocol::words::{counted, start_of};
use nibiru_protocol::{RequestError, RewindPoint, Row, Scope};
use nibiru_session::Reader;

use super::MAX_READ_BYTES;
use crate::requests::{Context, Outcome, failed, off_thread};

const PROMPT_CHARS: usize = 60;

pub(crate) async fn list(ListScopes { is_for_model }: ListScopes, context: Context) -> Outcome<ListScopes> {
    if is_for_model && nibiru_config::Skills::load(&context.config, &[]).find("review").is_some() {
        return Ok(Vec::new());
    }
    let turns = turns(&timeline(&context).await?);
    let mut rows = Vec::from_iter((!turns.is_empty()).then(|| Row::new(Scope::LastTurn, "The last turn")));
    rows.push(Row::new(Scope::Session, "This session"));
    if let Ok(checkout) = checkout(&context) {
        rows.push(Row::new(Scope::Uncommitted, "All that is uncommitted"));
        rows.extend(
            checkout
                .branch_base()
                .await
                .map(|(name, _)| Row::new(Scope::Branch, format!("This branch against {name}"))),
        );
    }
    let row = |turn: &RewindPoint| {
        Row::new(Scope::Turn(turn.prompt_id.clone()), title_of(turn))
            .detail(counted(turn.files_changed, "file"))
    };
    Ok(rows.into_iter().chain(turns.iter().rev().map(row)).collect())
}

/// Its title, and its files by path.
pub(super) async fn read(scope: &Scope, context: &Context) -> Result<(String, Vec<Versions>), RequestError> {
    let (title, commit) = match scope {
        Scope::Uncommitted => ("All that is uncommitted".into(), checkout(context)?.id_of("HEAD").await),
        Scope::Branch => {
            let base = checkout(context)?.branch_base().await;
            let (name, commit) = base.ok_or_else(|| {
                failed("This branch has no base: there is no origin/HEAD, main or master beside it.")
            })?;
            (format!("This branch against {name}"), Some(commit))
        }
        _ => return read_checkpoints(scope, context).await,
    };
    Ok((
        title,
        checkout(context)?
            .versions_since(commit.as_deref(), &mut { MAX_READ_BYTES })
            .await
            .map_err(failed)?,
    ))
}

pub(super) fn checkout(context: &Context) -> Result<Checkout, RequestError> {
    let root = context
        .setup
        .places
        .repo_root
        .as_ref()
        .ok_or_else(|| failed("This folder is not in a git repository."))?;
    Ok(Checkout::new(root, &context.config.env))
}

async fn read_checkpoints(scope: &Scope, context: &Context) -> Result<(String, Vec<Versions>), RequestError> {
    let timeline = timeline(context).await?;
    let turns = turns(&timeline);
    let steps_of = |turn: Option<&RewindPoint>| {
        turn.into_iter().flat_map(|turn| timeline.steps_of(&turn.prompt_id)).cloned().collect()
    };
    let (title, mut steps): (String, Vec<_>) = match scope {
        Scope::Turn(id) => {
            let turn = turns
                .iter()
                .find(|turn| turn.prompt_id == *id)
                .ok_or_else(|| failed("That turn has changed no file."))?;
            (title_of(turn), steps_of(Some(turn)))
        }
        Scope::LastTurn => ("The last turn".into(), steps_of(turns.last())),
        _ => ("This session".into(), timeline.steps().cloned().collect()),
    };
    let (snapshots, keeps_history) = (
        nibiru_agent::open_for_session(&context.setup, &context.session()?),
        matches!(scope, Scope::Turn(_)),
    );
    off_thread(move || {
        // The files of a project that is gone show no change.
        let _ = snapshots.relocate(&mut steps);
        Ok((title, snapshots.net_versions(steps, keeps_history, &mut { MAX_READ_BYTES })))
    })
    .await
}

async fn timeline(context: &Context) -> Result<Timeline, RequestError> {
    let session = context.session()?;
    off_thread(move || Ok(Timeline::read(&Reader::open(&session).map_err(failed)?))).await
}

/// Those that changed files, oldest first.
fn turns(timeline: &Timeline) -> Vec<RewindPoint> {
    timeline.points().into_iter().filter(|point| point.files_changed > 0).collect()
}

fn title_of(turn: &RewindPoint) -> String {
    format!("Turn: {}", start_of(&turn.text, PROMPT_CHARS))
}
