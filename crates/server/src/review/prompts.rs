//! What a review sends to the model.

use nibiru_protocol::request::{OpenReview, Submit};
use nibiru_protocol::words::{counted, fenced, start_of};
use nibiru_protocol::{Comment, Content, Delivery, Prompt, RequestError, ReviewFile, Scope};

use super::comments_of;
use crate::requests::{Context, failed};

const QUOTE_CHARS: usize = 300;
/// Below this, a diff may take one byte for each token of the window, which is about a quarter of it.
const MAX_DIFF_BYTES: u64 = 400_000;

/// Takes all comments off the review.
pub(crate) fn of_comments(context: &Context) -> Result<Submit, RequestError> {
    let store = comments_of(context)?;
    let comments = store.list().map_err(failed)?;
    if comments.is_empty() {
        return Err(failed("There are no comments to send."));
    }
    let entry = |comment: &Comment| {
        let source = if comment.is_finding { "A finding that I have kept: " } else { "" };
        let (name, quote) = (context.folders.show(&comment.path), start_of(&comment.quote, QUOTE_CHARS));
        format!("\n\n{name}, {}\n> {quote}\n{source}{}", comment.place(), comment.text.trim())
    };
    let text =
        format!("Deal with each of these review comments.{}", comments.iter().map(entry).collect::<String>());
    store.remove(&comments.iter().map(|comment| comment.id.clone()).collect::<Vec<_>>()).map_err(failed)?;
    Ok(Submit {
        prompt: Prompt { verbatim: true, ..Prompt::new(text) },
        shown: None,
        delivery: Delivery::NextStep,
    })
}

pub(crate) async fn for_review(scope: Scope, context: Context) -> Result<Submit, RequestError> {
    let (folders, mut room) =
        (context.folders.clone(), context.started()?.1.model.window.min(MAX_DIFF_BYTES) as usize);
    let review = super::open(OpenReview { scope: Some(scope) }, context).await?;
    let files: Vec<_> = review.files.iter().filter(|file| !file.version.is_empty()).collect();
    if files.is_empty() {
        return Err(failed("That has no changes to review."));
    }
    let section = |ReviewFile { change, remark, .. }: &ReviewFile| {
        let name = format!(
            "{} (+{} -{}) {}",
            folders.show(&change.path),
            change.added,
            change.removed,
            remark.as_deref().unwrap_or_default()
        );
        let diff = change.hunks.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
        match room.checked_sub(diff.len()) {
            Some(_) if diff.is_empty() => name,
            Some(left) => {
                room = left;
                format!("{name}\n{}", fenced("diff", &diff))
            }
            None => format!("{name}\nIts diff does not fit here, so read the file."),
        }
    };
    let diff = format!(
        "The change to review:\n\n{}",
        files.iter().copied().map(section).collect::<Vec<_>>().join("\n\n")
    );
    let text = format!(
        "/review the attached change ({}, {})",
        review.title.replace('@', ""),
        counted(files.len(), "file")
    );
    Ok(Submit {
        prompt: Prompt { media: vec![Content::text(diff)], ..Prompt::new(text) },
        shown: None,
        delivery: Delivery::AfterTurn,
    })
}
