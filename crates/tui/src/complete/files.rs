//! The project's files. A thread, started by the first `@`, lists and searches them, so that a key costs
//! the same in a tree of any size.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use ignore::{Walk, WalkBuilder};

use super::rank::best_paths;

/// Files past this many are found only by typing their folder.
const MAX_PATHS: usize = 500_000;
const MAX_RESULTS: usize = 50;
/// How many paths are listed between two looks for a new query.
const BATCH: usize = 2000;
/// How often a first listing that is still running reports what it has.
const PROGRESS: Duration = Duration::from_millis(200);
/// How long Tab waits for the answer to the last key.
const PATIENCE: Duration = Duration::from_millis(300);

type Wake = Arc<dyn Fn() + Send + Sync>;

#[derive(Clone)]
pub(super) struct Roots {
    pub(super) project: PathBuf,
    pub(super) home: Option<PathBuf>,
}

impl Roots {
    pub(super) fn resolve(&self, path: &str) -> PathBuf {
        self.home.as_ref().map_or_else(
            || self.project.join(path),
            |home| nibiru_host::file::located(path, &self.project, home),
        )
    }
}

pub(super) struct Files {
    roots: Roots,
    wake: Wake,
    /// Whether the next listing obeys `.gitignore`.
    pub(super) respects_git: bool,
    thread: Option<(Sender<Query>, Receiver<Answer>)>,
    /// The query that was sent last, and whether it has had an answer.
    latest: (String, bool),
}

struct Query {
    text: String,
    relist: bool,
    respects_git: bool,
}

struct Answer {
    query: String,
    paths: Vec<String>,
}

impl Files {
    pub(super) fn new(roots: Roots, wake: Wake) -> Self {
        Self { roots, wake, respects_git: true, thread: None, latest: (String::new(), true) }
    }

    /// With `relist` the tree is walked again, while the old list goes on answering.
    pub(super) fn search(&mut self, text: &str, relist: bool) {
        let (queries, _) = self.thread.get_or_insert_with(|| {
            let ((ask, queries), (answers, answered)) = (channel(), channel());
            let (roots, wake) = (self.roots.clone(), self.wake.clone());
            let index = Index { roots, wake, answers, paths: Vec::new(), listing: None };
            // Without a thread there are no suggestions, and paths can still be typed.
            std::thread::Builder::new().name("files".into()).spawn(move || index.serve(&queries)).ok();
            (ask, answered)
        });
        queries.send(Query { text: text.to_owned(), relist, respects_git: self.respects_git }).ok();
        self.latest = (text.to_owned(), false);
    }

    /// The newest answer to the last query, if one has come since the last call.
    pub(super) fn poll(&mut self) -> Option<Vec<String>> {
        let answer =
            self.thread.as_ref()?.1.try_iter().filter(|answer| answer.query == self.latest.0).last()?;
        self.latest.1 = true;
        Some(answer.paths)
    }

    pub(super) fn is_answered(&self) -> bool {
        self.latest.1
    }

    /// As `poll`, but waits a moment for a first answer. No paths are better than those of an older query.
    pub(super) fn wait(&mut self) -> Option<Vec<String>> {
        if self.is_answered() {
            return None;
        }
        let (answers, deadline) = (&self.thread.as_ref()?.1, Instant::now() + PATIENCE);
        let next = || answers.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        let answer = std::iter::from_fn(next).find(|answer| answer.query == self.latest.0);
        self.latest.1 = answer.is_some();
        Some(answer.map(|answer| answer.paths).unwrap_or_default())
    }
}

struct Index {
    roots: Roots,
    wake: Wake,
    answers: Sender<Answer>,
    /// Relative to the project, with `/` after a folder.
    paths: Vec<String>,
    /// A walk in progress, and what it has found.
    listing: Option<(Walk, Vec<String>)>,
}

impl Index {
    /// Runs until the completer is dropped, and sleeps while there is nothing to do.
    fn serve(mut self, queries: &Receiver<Query>) {
        let (mut text, mut answered) = (String::new(), Instant::now());
        loop {
            let first = match queries.recv_timeout(if self.listing.is_some() {
                Duration::ZERO
            } else {
                Duration::MAX
            }) {
                Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            let mut due = first.is_some();
            for query in first.into_iter().chain(queries.try_iter()) {
                if query.relist && self.listing.is_none() {
                    self.listing = Some((self.walk(query.respects_git), Vec::new()));
                }
                text = query.text;
            }
            due |= self.list_more() || (self.paths.is_empty() && answered.elapsed() > PROGRESS);
            if due {
                self.answers.send(Answer { paths: self.search(&text), query: text.clone() }).ok();
                (self.wake)();
                answered = Instant::now();
            }
        }
    }

    fn walk(&self, respects_git: bool) -> Walk {
        let mut walk = WalkBuilder::new(&self.roots.project);
        walk.hidden(false).require_git(false).git_global(false).current_dir(&self.roots.project);
        walk.git_ignore(respects_git).git_exclude(respects_git);
        walk.filter_entry(|entry| {
            !nibiru_host::file::REPOSITORY_FOLDERS.iter().any(|name| entry.file_name() == *name)
        });
        if let Some(home) = self.roots.home.as_ref().filter(|_| respects_git) {
            walk.add_ignore(home.join(".config/git/ignore"));
        }
        walk.build()
    }

    /// Returns whether this batch ended the walk.
    fn list_more(&mut self) -> bool {
        let Some((walk, found)) = &mut self.listing else { return false };
        let batch: Vec<_> = walk.take(BATCH).collect();
        let done = batch.len() < BATCH || found.len() >= MAX_PATHS;
        found.extend(batch.into_iter().flatten().filter_map(|entry| {
            spell(entry.path().strip_prefix(&self.roots.project).ok()?, entry.file_type()?.is_dir())
        }));
        if done {
            self.paths = std::mem::take(found);
            self.listing = None;
        }
        done
    }

    /// A folder that is outside the project, or ignored, is read on the spot.
    fn search(&self, query: &str) -> Vec<String> {
        let paths = match &self.listing {
            Some((_, found)) if self.paths.is_empty() => found,
            _ => &self.paths,
        };
        let outside = ["/", "~/", "./", "../"].iter().any(|start| query.starts_with(start));
        let (folder, name) = query.split_at(query.rfind('/').map_or(0, |at| at + 1));
        let found = if outside { Vec::new() } else { best_paths(query, paths, MAX_RESULTS) };
        if found.iter().any(|path| path != folder) || (folder.is_empty() && name.is_empty()) {
            return found;
        }
        let entries = self.roots.resolve(folder).read_dir().into_iter().flatten().flatten().take(MAX_PATHS);
        let names = entries.filter_map(|entry| spell(Path::new(&entry.file_name()), entry.path().is_dir()));
        let names: Vec<String> = names.filter(|name| name != ".git/").collect();
        let inside = best_paths(name, &names, MAX_RESULTS).into_iter().map(|name| format!("{folder}{name}"));
        found.into_iter().chain(inside).collect()
    }
}

/// Leaves out the paths that a mention cannot hold.
fn spell(path: &Path, is_folder: bool) -> Option<String> {
    let path = path
        .to_str()
        .filter(|path| !path.is_empty() && !path.contains(|c: char| c == '"' || c.is_control()))?;
    Some([path, if is_folder { "/" } else { "" }].concat())
}
