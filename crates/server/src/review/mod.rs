//! The model behind every review screen: what a scope has changed, and the comments on it.

pub(crate) mod edits;
mod hunks;
pub(crate) mod prompts;
mod scopes;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use nibiru_host::file::{Version, Versions, is_binary};
use nibiru_policy::Policy;
use nibiru_protocol::request::{ChangeComments, OpenReview};
use nibiru_protocol::{
    ChangeKind, Comment, CommentAction, FileChange, RequestError, Review, ReviewFile, Scope,
};
use nibiru_session::Comments;
pub(crate) use scopes::list;

use crate::requests::{Context, Outcome, failed, off_thread};

/// How much of all files is read, and how much of their diffs is sent. Past that, files are only named.
const MAX_READ_BYTES: u64 = 256 << 20;
const MAX_SENT_BYTES: usize = 32 << 20;

pub(crate) async fn open(OpenReview { scope }: OpenReview, context: Context) -> Outcome<OpenReview> {
    let (scope, (title, versions)) = match scope {
        Some(scope) => (scope.clone(), scopes::read(&scope, &context).await?),
        None => first_with_changes(&context).await?,
    };
    let staged = match scopes::checkout(&context) {
        Ok(checkout) => checkout.staged_versions(&mut { MAX_READ_BYTES }).await.unwrap_or_default(),
        Err(_) => BTreeMap::new(),
    };
    off_thread(move || {
        let (policy, mut room) = (Policy::new(nibiru_agent::policy_setup(&context.config)), MAX_SENT_BYTES);
        let mut files: Vec<_> =
            versions.iter().map(|it| describe(it, staged.get(&it.path), &policy, &mut room)).collect();
        let comments = comments_of(&context)?.list().map_err(failed)?;
        for Comment { path, .. } in &comments {
            if files.iter().all(|file| file.change.path != *path) {
                let remark = Some("It has comments, and no change here.".into());
                files.push(ReviewFile {
                    change: unchanged(path.clone()),
                    version: String::new(),
                    staged: Vec::new(),
                    remark,
                });
            }
        }
        Ok(Review { scope, title, files, comments })
    })
    .await
}

pub(crate) fn change_comments(
    ChangeComments { action }: ChangeComments,
    context: &Context,
) -> Outcome<ChangeComments> {
    let comments = comments_of(context)?;
    match action {
        CommentAction::Add(comment) if comment.text.trim().is_empty() => Ok(()),
        CommentAction::Add(comment) => comments.add(Comment { is_finding: false, ..comment }),
        CommentAction::Remove(id) => comments.remove(&[id]),
    }
    .and_then(|()| comments.list())
    .map_err(failed)
}

fn comments_of(context: &Context) -> Result<Comments, RequestError> {
    Ok(Comments::of(&context.session()?))
}

async fn first_with_changes(context: &Context) -> Result<(Scope, (String, Vec<Versions>)), RequestError> {
    let session = scopes::read(&Scope::Session, context).await?;
    for scope in [Scope::Uncommitted, Scope::Branch].into_iter().filter(|_| session.1.is_empty()) {
        if let Some(found) =
            scopes::read(&scope, context).await.ok().filter(|(_, versions)| !versions.is_empty())
        {
            return Ok((scope, found));
        }
    }
    Ok((Scope::Session, session))
}

fn describe(
    versions: &Versions,
    in_index: Option<&Version>,
    policy: &Policy,
    room: &mut usize,
) -> ReviewFile {
    let Versions { path, before, after, is_current } = versions;
    let mut change = FileChange::between(path, before.bytes(), after.bytes());
    let size: usize = change.hunks.iter().flat_map(|hunk| &hunk.lines).map(String::len).sum();
    let hidden = match () {
        // A comment would quote it to the model.
        () if policy.hides(path) => Some("Your rules deny reading it, so its lines are not shown."),
        () if [before, after].contains(&&Version::Unknown) || size > *room => {
            Some("It is too large to show.")
        }
        () if [before, after].iter().any(|side| side.bytes().is_some_and(is_binary)) => {
            Some("It is a binary file.")
        }
        () => None,
    };
    if [before, after].contains(&&Version::Unknown) {
        (change.added, change.removed) = (0, 0);
    }
    match hidden {
        Some(_) => change.hunks.clear(),
        None => *room -= size,
    }
    let remark = match () {
        () if !is_current => Some("It has changed again since this turn."),
        () if change.hunks.is_empty() => {
            Some("No line has changed: it is empty, or only its mode or encoding differs.")
        }
        () if hunks::is_cut_short(&change) => Some("Only the start of this large change is shown."),
        () => None,
    };
    let staged = match in_index.filter(|_| *is_current) {
        Some(in_index) => hunks::which_are_in(in_index, after, &change.hunks),
        None => vec![false; change.hunks.len()],
    };
    ReviewFile { change, version: fingerprint(versions), staged, remark: hidden.or(remark).map(String::from) }
}

fn fingerprint(versions: &Versions) -> String {
    let mut hasher = DefaultHasher::new();
    versions.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}

fn unchanged(path: PathBuf) -> FileChange {
    FileChange { path, kind: ChangeKind::Modified, added: 0, removed: 0, hunks: Vec::new() }
}
