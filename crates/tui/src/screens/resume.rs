//! `/resume`: goes on with an earlier session.

use crossterm::event::KeyCode;
use nibiru_agent::{CloseReason, SessionChoice};
use nibiru_ops::sessions::{self, Listed, Reach};

use super::facts::{excerpt, facts};
use super::feed::Feed;
use crate::format;
use crate::screen::{Flow, List, Picker, Row};
use crate::ui::Ui;

/// Older sessions are resumed by id or title.
const MAX_SESSIONS: usize = 1000;

struct Session {
    id: String,
    facts: [(&'static str, String); 7],
}

pub(crate) fn open(ui: &mut Ui, arguments: &str) {
    if arguments.is_empty() {
        return load(ui, Reach::WithWorktrees, show);
    }
    let (places, name) = (ui.launch.clone(), arguments.to_owned());
    ui.spawn_blocking(
        move || sessions::find(&places, &name),
        |ui, found| match found {
            Ok(paths) => resume(ui, paths.id()),
            Err(error) => ui.complain(error),
        },
    );
}

fn resume(ui: &mut Ui, id: &str) {
    if ui.info.is_some() {
        ui.head_next_session("Resumed");
    }
    // The session brings back its own mode.
    ui.switch(CloseReason::Resume, SessionChoice::Named(id.to_owned()), |setup| setup.mode = None);
}

fn show(ui: &mut Ui, rows: Vec<Row<Session>>) {
    let (feed, mut reach) = (Feed::new(), Reach::WithWorktrees);
    let picker = Picker::new("Resume a session", List::searchable(rows), |ui, session: &Session| {
        resume(ui, &session.id);
        Flow::CloseAll
    });
    let picker = feed.clone().into_picker(picker).shortcut(move |ui, _, key| {
        if key.code != KeyCode::Tab {
            return Flow::Ignored;
        }
        reach = if reach == Reach::WithWorktrees { Reach::Everywhere } else { Reach::WithWorktrees };
        let feed = feed.clone();
        load(ui, reach, move |_, rows| feed.send(rows));
        Flow::Stay
    });
    ui.open(
        picker
            .preview(|session, area| {
                facts(&session.facts.each_ref().map(|(name, it)| (*name, it.as_str())), area)
            })
            .hints(&["enter to resume", "tab for all folders, or this one", "esc to go back"]),
    );
}

fn load(ui: &mut Ui, reach: Reach, then: impl FnOnce(&mut Ui, Vec<Row<Session>>) + 'static) {
    let places = ui.launch.clone();
    let newest = move || sessions::list(&places, reach, MAX_SESSIONS);
    ui.spawn_blocking(newest, |ui, sessions| {
        let is_other = |it: &&Listed| ui.info.as_ref().is_none_or(|info| info.id != it.summary.paths.id());
        let rows = sessions.iter().filter(is_other).map(|listed| row(listed, ui)).collect();
        then(ui, rows);
    });
}

fn row(Listed { summary, is_transcript }: &Listed, ui: &Ui) -> Row<Session> {
    let (id, first) = (summary.paths.id().to_owned(), excerpt(&summary.first_prompt));
    let last = Some(excerpt(&summary.last_prompt)).filter(|last| *last != first).unwrap_or_default();
    let files = summary.files.iter().map(|file| format::path(file, &summary.cwd, &ui.setup.places.home));
    let launch = &ui.launch;
    let worktree = summary.worktree.as_ref();
    let started_in = worktree.map_or(&summary.cwd, |worktree| &worktree.checkout);
    let is_here = *started_in == launch.start || worktree.is_some() && started_in == launch.project();
    let folder = if is_here { String::new() } else { format::path(started_in, &launch.start, &launch.home) };
    let gone = if worktree.is_some_and(|worktree| !worktree.exists()) { " (gone)" } else { "" };
    let in_worktree = worktree.map(|it| format!("worktree {}{gone}", it.name)).unwrap_or_default();
    let worktree =
        worktree.map(|it| format::path(&it.path, &launch.start, &launch.home) + gone).unwrap_or_default();
    let branch = summary.git_branch.clone().unwrap_or_default();
    let place = if in_worktree.is_empty() { branch.clone() } else { in_worktree };
    let source = if *is_transcript { "from Claude Code" } else { "" };
    let detail = [format::ago(summary.modified), place, folder.clone(), source.into()];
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
    Row::new(Session { id, facts }, label).detail(detail.join("  ")).keywords(keywords)
}
