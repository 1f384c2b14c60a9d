//! Copies and swaps a stranger's folder. A copy holds only folders, files, and links that stay inside it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use nibiru_config::PluginStore;
use nibiru_host::file::unless_missing;
use nibiru_host::platform::Canonical;
use nibiru_host::{file, platform};
use tempfile::TempDir;

const MAX_ENTRIES: usize = 100_000;
const MAX_BYTES: u64 = 1 << 30;
const MAX_DEPTH: usize = 64;
/// A scratch folder this old belongs to an install that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// A private folder on the store's file system, removed when dropped.
pub(super) fn scratch(store: &PluginStore) -> Result<TempDir> {
    let folder = store.folder.join("staging");
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED_AFTER) {
            let _ = remove(&entry.path());
        }
    }
    let made = file::create_private_dir(&folder).and_then(|()| tempfile::tempdir_in(&folder));
    made.with_context(|| format!("cannot write in {}", folder.display()))
}

/// The real path of `path`, which must be inside `boundary`.
pub(super) fn inside(boundary: &Path, path: &Path) -> Result<PathBuf> {
    let shown = path.strip_prefix(boundary).unwrap_or(path).display();
    let real = path.canonical().with_context(|| format!("its source has no `{shown}`"))?;
    ensure!(is_content(&real, &boundary.canonical()?), "`{shown}` leads outside its source");
    Ok(real)
}

/// A repository's own folder is not content: its configuration can hold a token.
fn is_content(real: &Path, boundary: &Path) -> bool {
    real.strip_prefix(boundary).is_ok_and(|rest| rest.iter().all(|part| part != ".git"))
}

/// Copies `from` to the new folder `to`. A link to elsewhere in `boundary` becomes a copy of its target.
/// Returns what was left out: other links, and whatever is neither a file nor a folder. In a git checkout, that
/// includes empty folders, which can only be submodules that were not fetched.
pub(super) fn copy(boundary: &Path, from: &Path, to: &Path, is_checkout: bool) -> Result<Vec<PathBuf>> {
    let root = inside(boundary, from)?;
    ensure!(root.is_dir(), "{} is not a folder", from.display());
    ensure!(
        !names(&root)?.is_empty(),
        "its folder is empty, as a submodule is that could not be fetched. Check that you can clone it, and \
         update the marketplace"
    );
    file::create_private_dir(to)?;
    let mut copier = Copier {
        is_checkout,
        boundary: boundary.canonical()?,
        root: root.clone(),
        to: to.canonical()?,
        open_folders: Vec::new(),
        entries: 0,
        bytes: 0,
        left_out: Vec::new(),
    };
    copier.folder(&root, Path::new(""))?;
    Ok(copier.left_out)
}

struct Copier {
    is_checkout: bool,
    boundary: PathBuf,
    root: PathBuf,
    to: PathBuf,
    open_folders: Vec<PathBuf>,
    entries: usize,
    bytes: u64,
    left_out: Vec<PathBuf>,
}

impl Copier {
    fn folder(&mut self, from: &Path, place: &Path) -> Result<()> {
        ensure!(self.open_folders.len() < MAX_DEPTH, "its folders are nested over {MAX_DEPTH} deep");
        self.open_folders.push(from.into());
        for name in names(from)?.into_iter().filter(|name| name != ".git") {
            self.entries += 1;
            ensure!(self.entries <= MAX_ENTRIES, "it has over {MAX_ENTRIES} files and folders");
            self.entry(&from.join(&name), &place.join(&name))?;
        }
        self.open_folders.pop();
        Ok(())
    }

    fn entry(&mut self, from: &Path, place: &Path) -> Result<()> {
        let target = self.to.join(place);
        let real = from.canonical().ok().filter(|real| is_content(real, &self.boundary));
        let Some(real) = real.filter(|real| *real != self.to) else {
            self.left_out.push(place.into());
            return Ok(());
        };
        let is_loop = self.open_folders.iter().any(|open| open.starts_with(&real));
        match real.strip_prefix(&self.root) {
            Ok(within) if from.is_symlink() => {
                let up: PathBuf = place.iter().skip(1).map(|_| "..").collect();
                platform::symlink(Path::new(".").join(up).join(within), &target)?;
            }
            _ if self.is_checkout && real.is_dir() && names(&real)?.is_empty() => {
                self.left_out.push(place.into())
            }
            _ if real.is_dir() && !is_loop => {
                file::create_private_dir(&target)?;
                self.folder(&real, place)?;
            }
            _ if real.is_file() => {
                self.bytes += real.metadata()?.len();
                ensure!(self.bytes <= MAX_BYTES, "it is larger than {} GiB", MAX_BYTES >> 30);
                copy_file(&real, &target).with_context(|| format!("cannot copy {}", place.display()))?;
            }
            _ => self.left_out.push(place.into()),
        }
        Ok(())
    }
}

fn copy_file(from: &Path, to: &Path) -> io::Result<()> {
    let mut source = file::open(from)?;
    let mode = 0o600 | (platform::mode(&source.metadata()?) & 0o100);
    let mut copy = platform::private_options().write(true).create_new(true).open(to)?;
    platform::set_mode(to, mode)?;
    io::copy(&mut source, &mut copy).map(drop)
}

fn names(folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
    let mut names = folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// Whether two copies have the same names, contents, links and programs.
pub(super) fn is_same(one: &Path, other: &Path) -> io::Result<bool> {
    let (first, second) = (one.symlink_metadata()?, other.symlink_metadata()?);
    if first.file_type() != second.file_type() || platform::mode(&first) != platform::mode(&second) {
        return Ok(false);
    }
    if first.is_symlink() {
        return Ok(one.read_link()? == other.read_link()?);
    }
    if first.is_dir() {
        let listed = names(one)?;
        let same_below = |same: bool, name| Ok(same && is_same(&one.join(name), &other.join(name))?);
        return listed.iter().try_fold(listed == names(other)?, same_below);
    }
    let (mut one, mut other) = (File::open(one)?, File::open(other)?);
    let next_block = |file: &mut File| {
        let mut block = Vec::new();
        file.take(1 << 20).read_to_end(&mut block).map(|_| block)
    };
    loop {
        let block = next_block(&mut one)?;
        let is_equal = block == next_block(&mut other)?;
        if !is_equal || block.is_empty() {
            return Ok(is_equal);
        }
    }
}

/// Puts `new` at `place`. What was there moves into `scratch`, and comes back if this fails.
pub(super) fn swap(new: &Path, place: &Path, scratch: &Path) -> io::Result<()> {
    let old = scratch.join("replaced");
    place.parent().map_or(Ok(()), file::create_private_dir)?;
    unless_missing(fs::rename(place, &old))?;
    fs::rename(new, place).inspect_err(|_| _ = fs::rename(&old, place))
}

pub(super) fn remove(folder: &Path) -> io::Result<()> {
    unless_missing(fs::remove_dir_all(folder)).map(drop)
}
