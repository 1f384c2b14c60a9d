//! The stored sessions that can be resumed.

use super::failed;
use nibiru_config::Places;
use nibiru_host::file::shown_briefly;
use nibiru_ops::sessions;
use nibiru_ops::sessions::{Listed, Reach};
use nibiru_protocol::request::{FindSession, ListSessions};
use nibiru_protocol::words::ago;
use nibiru_protocol::{Row, StoredSession};

use super::{Context, Outcome, excerpt};

/// Older sessions are resumed by id or title.
const MAX_SESSIONS: usize = 1000;

pub(crate) fn list(request: ListSessions, context: &Context) -> Outcome<ListSessions> {
    let reach = if request.everywhere { Reach::Everywhere } else { Reach::WithWorktrees };
    let is_other =
        |listed: &&Listed| context.info.as_ref().is_none_or(|info| info.id != listed.summary.paths.id());
    let stored = sessions::list(&context.launch, reach, MAX_SESSIONS);
    Ok(stored.iter().filter(is_other).map(|listed| row(listed, &context.launch)).collect())
}

pub(crate) fn find(request: FindSession, context: &Context) -> Outcome<FindSession> {
    Ok(sessions::find(&context.launch, &request.name).map_err(failed)?.id().to_owned())
}

fn row(Listed { summary, is_transcript }: &Listed, launch: &Places) -> Row<StoredSession> {
    let (id, first) = (summary.paths.id().to_owned(), excerpt(&summary.first_prompt));
    let last = Some(excerpt(&summary.last_prompt)).filter(|last| *last != first).unwrap_or_default();
    let files = summary.files.iter().map(|file| shown_briefly(file, Some(&summary.cwd), &launch.home));

    let worktree = summary.worktree.as_ref();
    let started_in = worktree.map_or(&summary.cwd, |worktree| &worktree.checkout);
    let is_here = *started_in == launch.start || worktree.is_some() && started_in == launch.project();
    let folder =
        if is_here { String::new() } else { shown_briefly(started_in, Some(&launch.start), &launch.home) };
    let gone = if worktree.is_some_and(|worktree| !worktree.exists()) { " (gone)" } else { "" };
    let in_worktree = worktree.map(|it| format!("worktree {}{gone}", it.name)).unwrap_or_default();
    let worktree = worktree
        .map(|it| shown_briefly(&it.path, Some(&launch.start), &launch.home) + gone)
        .unwrap_or_default();
    let branch = summary.git_branch.clone().unwrap_or_default();
    let place = if in_worktree.is_empty() { branch.clone() } else { in_worktree };
    let source = if *is_transcript { "from Claude Code" } else { "" };
    let detail = [ago(summary.modified), place, folder.clone(), source.into()];
    let detail: Vec<String> = detail.into_iter().filter(|part| !part.is_empty()).collect();
    let label = summary.title.clone().unwrap_or_else(|| first.clone());
    let facts = [
        ("First", first),
        ("Last", last),
        ("Files", excerpt(&files.collect::<Vec<_>>().join(", "))),
        ("Branch", branch),
        ("Folder", folder),
        ("Worktree", worktree),
        ("Id", id.clone()),
    ];
    let keywords = facts.each_ref().map(|(_, value)| value.as_str()).join(" ");
    Row::new(StoredSession { id, facts: super::facts(facts) }, label)
        .detail(detail.join("  "))
        .keywords(keywords)
}
