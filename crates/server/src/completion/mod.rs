//! The project's files. A thread, started by the first `@`, lists and searches them, so that a key costs
//! the same in a tree of any size.

mod rank;

use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use ignore::{Walk, WalkBuilder};
use nibiru_protocol::request::CompletePath;
use nibiru_protocol::{Completions, Folders};
use tokio::sync::oneshot;

use self::rank::best_paths;

/// Files past this many are found only by typing their folder.
const MAX_PATHS: usize = 500_000;
const MAX_RESULTS: usize = 50;
/// How many paths are listed between two looks for a new query.
const BATCH: usize = 2000;
/// How often a first listing that is still running reports what it has.
const PROGRESS: Duration = Duration::from_millis(200);

/// One client's. A query that has no answer yet gives way to the next.
#[derive(Default)]
pub(crate) struct Files {
    thread: Option<(Folders, Sender<Query>)>,
}

struct Query {
    request: CompletePath,
    respects_git: bool,
    answer: oneshot::Sender<Completions>,
}

impl Files {
    pub(crate) fn search(
        &mut self,
        request: CompletePath,
        folders: Folders,
        respects_git: bool,
    ) -> oneshot::Receiver<Completions> {
        self.thread.take_if(|(listed, _)| *listed != folders);
        let (_, queries) = self.thread.get_or_insert_with(|| {
            let (ask, queries) = channel();
            let index = Index { folders: folders.clone(), paths: Vec::new(), listing: None };
            // Without a thread there are no suggestions, and paths can still be typed.
            std::thread::Builder::new().name("files".into()).spawn(move || index.serve(&queries)).ok();
            (folders, ask)
        });
        let (answer, answered) = oneshot::channel();
        queries.send(Query { request, respects_git, answer }).ok();
        answered
    }
}

struct Index {
    folders: Folders,
    /// Relative to the project, with `/` after a folder.
    paths: Vec<String>,
    /// A walk in progress, and what it has found.
    listing: Option<(Walk, Vec<String>)>,
}

impl Index {
    /// Runs until its client has gone, and sleeps while there is nothing to do. During a walk the old list goes on answering.
    fn serve(mut self, queries: &Receiver<Query>) {
        let (mut open, mut answered) = (None::<Query>, Instant::now());
        loop {
            let first = match queries.recv_timeout(if self.listing.is_some() {
                Duration::ZERO
            } else {
                Duration::MAX
            }) {
                Err(std::sync::mpsc::RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            for query in first.into_iter().chain(queries.try_iter()) {
                if query.request.relist && self.listing.is_none() {
                    self.listing = Some((self.walk(query.respects_git), Vec::new()));
                }
                open = Some(query);
            }
            self.list_more();
            let has_news = self.listing.is_none() || self.paths.is_empty() && answered.elapsed() > PROGRESS;
            if let Some(Query { request, answer, .. }) =
                open.take_if(|query| has_news || !query.request.is_repeat)
            {
                let is_file = self.folders.resolve(&request.query).is_file();
                answer
                    .send(Completions {
                        paths: self.search(&request.query),
                        is_partial: self.listing.is_some(),
                        is_file,
                    })
                    .ok();
                answered = Instant::now();
            }
        }
    }

    fn walk(&self, respects_git: bool) -> Walk {
        let mut walk = WalkBuilder::new(&self.folders.start);
        walk.hidden(false).require_git(false).git_global(false).current_dir(&self.folders.start);
        walk.git_ignore(respects_git).git_exclude(respects_git);
        walk.filter_entry(|entry| {
            !nibiru_host::file::REPOSITORY_FOLDERS.iter().any(|name| entry.file_name() == *name)
        });
        if respects_git {
            walk.add_ignore(self.folders.home.join(".config/git/ignore"));
        }
        walk.build()
    }

    fn list_more(&mut self) {
        let Some((walk, found)) = &mut self.listing else { return };
        let batch: Vec<_> = walk.take(BATCH).collect();
        let done = batch.len() < BATCH || found.len() >= MAX_PATHS;
        found.extend(batch.into_iter().flatten().filter_map(|entry| {
            spell(entry.path().strip_prefix(&self.folders.start).ok()?, entry.file_type()?.is_dir())
        }));
        if done {
            self.paths = std::mem::take(found);
            self.listing = None;
        }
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
        let entries = self.folders.resolve(folder).read_dir().into_iter().flatten().flatten().take(MAX_PATHS);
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
