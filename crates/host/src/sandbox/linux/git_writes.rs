//! Lets git, and nothing else, change the data in a repository that is mounted read-only.
//!
//! nibiru opens the git directory outside the sandbox, and the helper makes each change through that descriptor.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, ResolveFlags, StatVfsMountFlags};

use super::channel::{Channel, Message};
use super::entry::Entry;
use super::git_data::{self, Role};
use super::trap::{Call, status_of};

const SETTINGS_LIMIT: u64 = 16 << 20;
/// How many shells may lie between git and its editor.
const ANCESTOR_LIMIT: usize = 8;

pub(super) struct GitWrites {
    channel: Arc<Channel>,
    /// nibiru's answer for each git directory, with and without a worktree's pointers.
    opened: RefCell<HashMap<(PathBuf, bool), Option<OwnedFd>>>,
}

impl GitWrites {
    pub(super) fn new(channel: Arc<Channel>) -> Self {
        Self { channel, opened: RefCell::default() }
    }

    /// The same name in a writable folder, if it is git's data and the caller may change it.
    pub(super) fn writable(&self, call: &Call, entry: &Entry) -> Option<(Entry, Role)> {
        is_read_only(fs::fstatvfs(&entry.folder).ok()?).then_some(())?;
        let dir = entry.path.ancestors().skip(1).find(|dir| is_git_directory(dir))?;
        let path = entry.path.strip_prefix(dir).ok()?;
        let role = git_data::role(path)?;
        let is_allowed = match role {
            Role::Draft => ancestors(call.process()).any(is_git),
            Role::History => entry.kind().is_none() && is_git(call.process()),
            _ => is_git(call.process()),
        };
        if !is_allowed || entry.kind() == Some(FileType::Symlink) {
            return None;
        }
        let relinks = role == Role::Pointer;
        let mut opened = self.opened.borrow_mut();
        let top =
            opened.entry((dir.to_owned(), relinks)).or_insert_with(|| self.ask_for(dir, relinks)).as_ref()?;
        let (flags, beneath) = (OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, ResolveFlags::BENEATH);
        let parent = Path::new(".").join(path.parent()?);
        let folder =
            fs::openat2(top, &parent, flags, Mode::empty(), beneath | ResolveFlags::NO_SYMLINKS).ok()?;
        Some((Entry { folder, name: entry.name.clone(), path: entry.path.clone() }, role))
    }

    fn ask_for(&self, dir: &Path, relinks: bool) -> Option<OwnedFd> {
        let request = Message::OpenGitDirectory { dir: dir.as_os_str().into(), relinks };
        self.channel.request(&request, None).ok()?.receive().ok()?.1.pop()
    }
}

/// Puts `draft` in the place of a repository's settings, if it changes only which branch tracks which.
pub(super) fn replace_settings(draft: &Entry, settings: &Entry) -> io::Result<()> {
    let open = |entry: &Entry, flags: OFlags, mode: Mode| {
        fs::openat(&entry.folder, &entry.name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, mode)
            .map(File::from)
    };
    let read = |entry| io::read_to_string(open(entry, OFlags::RDONLY, Mode::empty())?.take(SETTINGS_LIMIT));
    let (old, new) = (read(settings)?, read(draft)?);
    if !git_data::differs_only_in_tracking(&old, &new) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    // The caller may still have its draft open, so what was checked goes into a fresh file.
    fs::unlinkat(&draft.folder, &draft.name, AtFlags::empty())?;
    if old == new {
        return Ok(());
    }
    let mode = Mode::from_raw_mode(fs::statat(&settings.folder, &settings.name, AtFlags::empty())?.st_mode);
    open(draft, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, mode)?.write_all(new.as_bytes())?;
    Ok(fs::renameat(&draft.folder, &draft.name, &settings.folder, &settings.name)?)
}

fn is_git_directory(dir: &Path) -> bool {
    let is_main = |dir: &Path| dir.join("HEAD").is_file() && dir.join("objects").is_dir();
    let worktrees = dir.parent().filter(|parent| parent.ends_with("worktrees"));
    is_main(dir) || worktrees.and_then(Path::parent).is_some_and(is_main)
}

/// A program of that name in a writable folder could be anything.
fn is_git(process: u32) -> bool {
    let program = PathBuf::from(format!("/proc/{process}/exe"));
    let has_the_name =
        |path: PathBuf| path.file_name().is_some_and(|name| name == "git" || name == "git-lfs");
    program.read_link().is_ok_and(has_the_name) && fs::statvfs(&program).is_ok_and(is_read_only)
}

fn ancestors(process: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(process), |process| status_of(*process, "PPid", 10).ok()).take(ANCESTOR_LIMIT)
}

fn is_read_only(mount: fs::StatVfs) -> bool {
    mount.f_flag.contains(StatVfsMountFlags::RDONLY)
}
