//! Reverting and staging, and taking either back.

use std::path::PathBuf;

use nibiru_host::file::{Encoding, Version, Versions};
use nibiru_host::lock;
use nibiru_host::snapshot::Touch;
use nibiru_host::worktree::IndexEntry;
use nibiru_protocol::request::ChangeReview;
use nibiru_protocol::{FileChange, Hunk, RequestError, ReviewAction, Scope, Selection};
use nibiru_session::SessionPaths;

use super::{MAX_READ_BYTES, fingerprint, hunks, scopes};
use crate::checkpoint::undoably;
use crate::requests::{Context, Outcome, failed};

/// Each holds what was there before, and what it has left.
pub(crate) enum Edit {
    /// `log` has its checkpoint, for `nibiru undo`.
    Revert {
        path: PathBuf,
        was: Version,
        became: Version,
        log: SessionPaths,
    },
    Stage {
        path: PathBuf,
        was: IndexEntry,
        became: IndexEntry,
    },
}

pub(crate) async fn change(
    ChangeReview { scope, action }: ChangeReview,
    context: Context,
) -> Outcome<ChangeReview> {
    let (edit, verb, selection) = match action {
        ReviewAction::Undo => return undo(&context).await,
        ReviewAction::Revert(selection) => {
            (revert(&scope, &selection, &context).await?, "Reverted", selection)
        }
        ReviewAction::Stage(selection) => (stage(&scope, &selection, &context).await?, "Staged", selection),
    };
    lock(&context.review_edits).push(edit);
    let part = if selection.hunk.is_some() { "a hunk of " } else { "" };
    Ok(format!("{verb} {part}{}.", context.folders.show(&selection.path)))
}

async fn revert(scope: &Scope, selection: &Selection, context: &Context) -> Result<Edit, RequestError> {
    let (Versions { path, before, after, .. }, hunk) = find(scope, selection, context).await?;
    let became = match (&hunk, &before, &after) {
        (_, Version::Unknown, _) | (_, _, Version::Unknown) => {
            return Err(failed("It is too large to revert here."));
        }
        (Some(hunk), Version::File { bytes: old, .. }, Version::File { bytes, is_executable }) => {
            Version::File {
                bytes: hunks::without(hunk, old, bytes).ok_or_else(outdated)?,
                is_executable: *is_executable,
            }
        }
        _ => before,
    };
    let touch =
        if became == Version::Absent { Touch::Remove(path.clone()) } else { Touch::Replace(path.clone()) };
    let write = async {
        if Version::read(&path, &mut { MAX_READ_BYTES }) != after {
            return Err(outdated().to_string());
        }
        became.write(&path).map_err(|error| format!("cannot write {}: {error}", path.display()))
    };
    let what = format!("revert {} in a review", context.folders.show(&path));
    let log = undoably(&context.setup.places, &what, vec![touch], write).await.map_err(failed)?;
    Ok(Edit::Revert { path, was: after, became, log })
}

async fn stage(scope: &Scope, selection: &Selection, context: &Context) -> Result<Edit, RequestError> {
    let (checkout, (Versions { path, after, .. }, hunk)) =
        (scopes::checkout(context)?, find(scope, selection, context).await?);
    let was = checkout.index_entry(&path).await.map_err(failed)?;
    let text =
        match (hunk, checkout.version_in_index(&path, &mut { MAX_READ_BYTES }).await.map_err(failed)?, after)
        {
            (Some(hunk), Version::File { bytes: in_index, .. }, Version::File { bytes, .. }) => {
                Some(hunks::with(&hunk, &in_index, &bytes))
            }
            _ => None,
        };
    checkout.stage(&path, text).await.map_err(failed)?;
    let became = checkout.index_entry(&path).await.map_err(failed)?;
    if became == was {
        Err(failed("That is staged or committed already."))
    } else {
        Ok(Edit::Stage { path, was, became })
    }
}

async fn undo(context: &Context) -> Result<String, RequestError> {
    let edit = lock(&context.review_edits).pop().ok_or_else(|| failed("There is nothing to undo."))?;
    let (Edit::Revert { path, .. } | Edit::Stage { path, .. }) = &edit;
    let name = context.folders.show(path);
    match &edit {
        Edit::Revert { became, .. } if Version::read(path, &mut { MAX_READ_BYTES }) != *became => {
            Err(failed(format!(
                "{name} has changed since it was reverted. `nibiru undo` can bring those lines back."
            )))
        }
        Edit::Revert { was, log, .. } => {
            was.write(path).map_err(failed)?;
            // A log that stays would only be an undo that finds nothing to do.
            let _ = log.delete();
            Ok(format!("{name} has those changes again."))
        }
        Edit::Stage { was, became, .. } => {
            let checkout = scopes::checkout(context)?;
            if checkout.index_entry(path).await.map_err(failed)? != *became {
                return Err(failed(format!("{name} has been staged again since, so it stays as it is.")));
            }
            checkout.restore_index_entry(path, was).await.map_err(failed)?;
            Ok(format!("That part of {name} is no longer staged."))
        }
    }
}

/// The file as the client has seen it, and its hunk.
async fn find(
    scope: &Scope,
    selection: &Selection,
    context: &Context,
) -> Result<(Versions, Option<Hunk>), RequestError> {
    let all = scopes::read(scope, context).await?.1;
    let is_it = |it: &Versions| it.path == selection.path && fingerprint(it) == selection.version;
    let versions = all.into_iter().find(is_it).ok_or_else(outdated)?;
    if !versions.is_current {
        return Err(failed("It has changed again since that turn. Choose a wider scope, or use /rewind."));
    }
    let Some(index) = selection.hunk else { return Ok((versions, None)) };
    let change = FileChange::between(&versions.path, versions.before.bytes(), versions.after.bytes());
    let is_utf16 = [&versions.before, &versions.after]
        .iter()
        .any(|side| Encoding::detect(side.bytes().unwrap_or_default()).is_utf16());
    if is_utf16 || hunks::is_cut_short(&change) && index + 1 == change.hunks.len() {
        return Err(failed("This hunk cannot be reverted or staged by itself. Choose the whole file."));
    }
    Ok((versions, Some(change.hunks.into_iter().nth(index).ok_or_else(outdated)?)))
}

fn outdated() -> RequestError {
    failed("The file has changed since it was shown. Look at it again.")
}
