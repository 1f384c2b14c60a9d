//! A repository's refs, stash and index at one moment. Git is run only when a `stat` shows that they have changed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Git;
use super::change::{Head, Stash};
use crate::Env;
use crate::listing::{as_path, fields};
use crate::process::Repository;
use crate::snapshot::leaf::Stamp;
use crate::snapshot::store::entries;

const MAX_REPOSITORIES: usize = 64;
/// Git keeps one of these while a merge, a rebase or the like waits for the user.
const MIDWAY_MARKS: &[&str] =
    &["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"];
pub(super) const STASH: &str = "refs/stash";

/// For each path, its lines of `git ls-files --stage`, without the path.
pub(super) type Index = BTreeMap<PathBuf, Vec<String>>;

#[derive(Default)]
pub(in crate::snapshot) struct Repositories(BTreeMap<PathBuf, (Repository, Option<Arc<RepositoryState>>)>);

pub(in crate::snapshot) struct RepositoryState {
    pub(super) repository: Repository,
    pub(super) refs: Arc<Refs>,
    /// Git replaces the index and never writes to it, so holding it open keeps this version.
    index: Option<File>,
    pub(super) index_stamp: Option<Stamp>,
    pub(super) reflog_length: u64,
    /// Those of the files and folders that change whenever a ref does. `None` if they were too fresh to rely on.
    stamps: Option<Vec<Option<Stamp>>>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Refs {
    pub(super) head: Head,
    /// Branches and tags.
    pub(super) named: BTreeMap<String, String>,
    /// Newest first.
    pub(super) stashes: Vec<Stash>,
}

impl Repositories {
    pub(in crate::snapshot) fn add_around(&mut self, folder: &Path) {
        if let Some(repository) = Repository::around(folder).filter(|_| self.0.len() < MAX_REPOSITORIES) {
            self.0.entry(repository.root.clone()).or_insert((repository, None));
        }
    }

    /// A state is the same `Arc` as before for as long as nothing has changed. What git cannot read is left out.
    pub(in crate::snapshot) fn states(&mut self, env: &Env) -> Vec<Arc<RepositoryState>> {
        let refresh = |(repository, last): &mut (Repository, Option<Arc<RepositoryState>>)| {
            *last = RepositoryState::read(repository, last.take(), env).ok();
            last.clone()
        };
        self.0.values_mut().filter_map(refresh).collect()
    }
}

impl RepositoryState {
    pub(super) fn read(repository: &Repository, last: Option<Arc<Self>>, env: &Env) -> io::Result<Arc<Self>> {
        let Repository { git_dir, .. } = repository;
        // Without its HEAD, git would take the repository around this one instead.
        Stamp::at(&git_dir.join("HEAD"))?;
        let (stamps, index_stamp) = (stamps_of(repository), Stamp::at(&git_dir.join("index")).ok());
        let refs = match last.filter(|last| last.stamps.as_ref() == Some(&stamps)) {
            Some(last) if last.index_stamp == index_stamp => return Ok(last),
            Some(last) => last.refs.clone(),
            None => Arc::new(Refs::read(repository, env)?),
        };
        Ok(Arc::new(Self {
            repository: repository.clone(),
            refs,
            index: File::open(git_dir.join("index")).ok(),
            index_stamp,
            reflog_length: Stamp::at(&git_dir.join("logs/HEAD")).map_or(0, |stamp| stamp.size),
            stamps: Some(stamps).filter(|stamps| stamps.iter().flatten().all(Stamp::is_settled)),
        }))
    }

    pub(super) fn list_index(&self, env: &Env) -> io::Result<Index> {
        let Some(mut index) = self.index.as_ref() else { return Ok(Index::new()) };
        let mut copy = tempfile::NamedTempFile::new()?;
        index.rewind()?;
        io::copy(&mut index, &mut copy)?;
        let mut git = Git::new(&self.repository.root, env);
        git.env.set("GIT_INDEX_FILE", copy.path());
        let mut listed = Index::new();
        for line in fields(&git.run(&["ls-files", "--stage", "-z"])?) {
            if let Some(tab) = memchr::memchr(b'\t', line) {
                let entry = String::from_utf8_lossy(&line[..tab]).into_owned();
                listed.entry(as_path(&line[tab + 1..]).to_owned()).or_default().push(entry);
            }
        }
        Ok(listed)
    }
}

impl Refs {
    fn read(repository: &Repository, env: &Env) -> io::Result<Self> {
        let git = Git::new(&repository.root, env);
        let format = "--format=%(HEAD)%(objectname) %(refname)";
        let (mut head, mut named) = (Head::default(), BTreeMap::new());
        for line in git.text(&["for-each-ref", format, "refs/heads", "refs/tags", STASH])?.lines() {
            let Some((id, name)) = line.get(1..).and_then(|rest| rest.split_once(' ')) else { continue };
            if line.starts_with('*') {
                (head.branch, head.commit) = (Some(name.to_owned()), Some(id.to_owned()));
            }
            named.insert(name.to_owned(), id.to_owned());
        }
        if head.branch.is_none() {
            head.branch = git.text(&["symbolic-ref", "--quiet", "HEAD"]).ok();
            head.commit = git.text(&["rev-parse", "--quiet", "--verify", "HEAD"]).ok();
        }
        head.is_midway = MIDWAY_MARKS.iter().any(|mark| repository.git_dir.join(mark).exists());
        let mut stashes = Vec::new();
        if named.remove(STASH).is_some() {
            let listed = git.text(&["log", "--walk-reflogs", "--format=%H %gs", STASH, "--"])?;
            let entries = listed.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
            stashes.extend(
                entries.map(|(commit, message)| Stash { commit: commit.into(), message: message.into() }),
            );
        }
        Ok(Self { head, named, stashes })
    }
}

fn stamps_of(Repository { git_dir, common_dir, .. }: &Repository) -> Vec<Option<Stamp>> {
    let own = ["HEAD", "logs/HEAD", "reftable"].iter().chain(MIDWAY_MARKS).map(|name| git_dir.join(name));
    let shared = ["packed-refs", STASH, "logs/refs/stash", "reftable"].map(|name| common_dir.join(name));
    let mut paths: Vec<_> = own.chain(shared).collect();
    // A ref is written by a rename, which shows in its folder.
    let mut folders = vec![common_dir.join("refs/heads"), common_dir.join("refs/tags")];
    while let Some(folder) = folders.pop() {
        let inner = entries(&folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.extend(inner.map(|entry| entry.path()));
        paths.push(folder);
    }
    paths.iter().map(|path| Stamp::at(path).ok()).collect()
}
