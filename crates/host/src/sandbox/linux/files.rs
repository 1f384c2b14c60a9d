//! Makes files, folders and links on a confined command's behalf, unless the name is protected.
//!
//! The helper has the command's own mounts and rights, so the kernel still refuses all that is read-only.

use std::ffi::OsStr;
use std::io;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use libc::{AT_FDCWD, c_long};
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::channel::{Channel, Message};
use super::entry::{Argument, Entry};
use super::filter::RENAMEAT;
use super::git_data::Role;
use super::git_writes::{self, GitWrites};
use super::reports::Reports;
use super::trap::{Call, path_of, status_of};
use crate::sandbox::blocked::Blocked;
use crate::sandbox::guard::Guard;
use crate::snapshot::Touch;

/// As many links as the kernel follows.
const LINK_LIMIT: usize = 40;

pub(super) struct Files {
    pub(super) guard: Guard,
    /// Whether nibiru has rules with wildcards, and must be asked about each name.
    pub(super) has_more_rules: bool,
    pub(super) reports: Option<Reports>,
    pub(super) git: GitWrites,
    /// Folders whose changes go to a layer that is thrown away.
    pub(super) discarded: Vec<PathBuf>,
    pub(super) channel: Arc<Channel>,
}

/// `None` leaves the call to the kernel, which lets it make nothing.
type Outcome = Option<io::Result<c_long>>;

impl Files {
    pub(super) fn handle(&self, call: Call) {
        match self.perform(&call) {
            Some(outcome) => call.finish(outcome),
            None => call.pass(),
        }
    }

    fn perform(&self, call: &Call) -> Outcome {
        let [a, b, c, d, e, _] = call.arguments();
        let here = AT_FDCWD as u64;
        match call.number() {
            libc::SYS_openat => self.open(call, (a, b), c, d),
            libc::SYS_mkdirat => self.make_folder(call, (a, b), c),
            libc::SYS_mknodat => self.make_node(call, (a, b), c),
            libc::SYS_symlinkat => self.symlink(call, a, (b, c)),
            libc::SYS_linkat => self.link(call, (a, b), (c, d), e),
            libc::SYS_renameat2 => self.rename(call, (a, b), (c, d), e),
            libc::SYS_unlinkat => self.remove(call, (a, b)),
            libc::SYS_fchmodat => self.change_mode(call, (a, b), c),
            libc::SYS_truncate => self.before_write(&Entry::of(call, (here, a))?, Touch::Replace),
            RENAMEAT => self.rename(call, (a, b), (c, d), 0),
            #[cfg(target_arch = "x86_64")]
            older => match older {
                libc::SYS_open => self.open(call, (here, a), b, c),
                libc::SYS_creat => {
                    self.open(call, (here, a), (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64, b)
                }
                libc::SYS_unlink | libc::SYS_rmdir => self.remove(call, (here, a)),
                libc::SYS_chmod => self.change_mode(call, (here, a), b),
                libc::SYS_mkdir => self.make_folder(call, (here, a), b),
                libc::SYS_mknod => self.make_node(call, (here, a), b),
                libc::SYS_symlink => self.symlink(call, a, (here, b)),
                libc::SYS_link => self.link(call, (here, a), (here, b), 0),
                libc::SYS_rename => self.rename(call, (here, a), (here, b), 0),
                _ => None,
            },
            #[cfg(not(target_arch = "x86_64"))]
            _ => None,
        }
    }

    fn open(&self, call: &Call, path: Argument, flags: u64, mode: u64) -> Outcome {
        let flags =
            Some(OFlags::from_bits_retain(flags as u32)).filter(|flags| !flags.contains(OFlags::PATH))?;
        let mut entry = Entry::of(call, path)?;
        if matches!(entry.kind(), None | Some(FileType::RegularFile))
            && let Some(data) = self.git_data(call, &entry)
        {
            let open = || fs::openat(&data.folder, &data.name, flags | OFlags::NOFOLLOW, permissions(mode));
            return Some(
                as_caller(call, open).and_then(|file| call.hand_over(file, flags.contains(OFlags::CLOEXEC))),
            );
        }
        let touch = if flags.contains(OFlags::TRUNC) { Touch::Replace } else { Touch::Modify };
        if !flags.contains(OFlags::CREATE) {
            return self.before_write(&entry, touch);
        }
        for _ in 0..LINK_LIMIT {
            let is_dangling =
                || fs::statat(&entry.folder, &entry.name, AtFlags::empty()).err() == Some(Errno::NOENT);
            match entry.kind() {
                None | Some(FileType::RegularFile) => {
                    let file = self.change(call, &entry, touch(entry.path.clone()), || {
                        fs::openat(&entry.folder, &entry.name, flags | OFlags::NOFOLLOW, permissions(mode))
                    });
                    return Some(file.and_then(|file| call.hand_over(file, flags.contains(OFlags::CLOEXEC))));
                }
                Some(FileType::Symlink)
                    if !flags.intersects(OFlags::EXCL | OFlags::NOFOLLOW) && is_dangling() =>
                {
                    let target = fs::readlinkat(&entry.folder, &entry.name, Vec::new()).ok()?;
                    let target = path_of(&entry.folder).join(OsStr::from_bytes(target.as_bytes()));
                    entry = Entry::at(&target)?;
                }
                // Devices, pipes and links to what exists: nothing is made, and opening may block.
                Some(_) => return self.before_write(&entry, touch),
            }
        }
        None
    }

    /// The kernel does the call itself, unless it must be refused.
    fn before_write(&self, entry: &Entry, touch: fn(PathBuf) -> Touch) -> Outcome {
        self.reports.as_ref()?;
        let file = entry.path.canonicalize().ok().filter(|path| path.is_file())?;
        self.announce(touch(file)).err().map(Err)
    }

    /// A repository's settings are only ever replaced, so they are not among its data.
    fn git_data(&self, call: &Call, entry: &Entry) -> Option<Entry> {
        self.git.writable(call, entry).filter(|(_, role)| *role != Role::Settings).map(|(data, _)| data)
    }

    fn change_mode(&self, call: &Call, path: Argument, mode: u64) -> Outcome {
        let data = self.git_data(call, &Entry::of(call, path)?)?;
        Some(
            as_caller(call, || fs::chmodat(&data.folder, &data.name, permissions(mode), AtFlags::empty()))
                .map(|()| 0),
        )
    }

    fn remove(&self, call: &Call, path: Argument) -> Outcome {
        let entry = Entry::of(call, path)?;
        if let Some(data) = self.git_data(call, &entry) {
            let flags =
                if data.kind() == Some(FileType::Directory) { AtFlags::REMOVEDIR } else { AtFlags::empty() };
            return Some(as_caller(call, || fs::unlinkat(&data.folder, &data.name, flags)).map(|()| 0));
        }
        self.note_if_discarded(&entry);
        // Only an empty folder can be removed, though programs do try others.
        let holds_something =
            || std::fs::read_dir(&entry.path).is_ok_and(|mut inside| inside.next().is_some());
        if entry.kind()? == FileType::Directory && holds_something() {
            return None;
        }
        self.announce(Touch::Remove(entry.path)).err().map(Err)
    }

    fn announce(&self, touch: Touch) -> io::Result<()> {
        self.reports.as_ref().map_or(Ok(()), |reports| reports.announce(touch))
    }

    fn make_folder(&self, call: &Call, path: Argument, mode: u64) -> Outcome {
        let entry = Entry::of(call, path)?;
        if let Some(data) = self.git_data(call, &entry) {
            return Some(
                as_caller(call, || fs::mkdirat(&data.folder, &data.name, permissions(mode))).map(|()| 0),
            );
        }
        self.make(call, &entry, || fs::mkdirat(&entry.folder, &entry.name, permissions(mode)))
    }

    fn make_node(&self, call: &Call, path: Argument, mode: u64) -> Outcome {
        let entry = Entry::of(call, path)?;
        let kind = if mode as u32 & libc::S_IFMT == 0 {
            FileType::RegularFile
        } else {
            FileType::from_raw_mode(mode as u32)
        };
        self.make(call, &entry, || fs::mknodat(&entry.folder, &entry.name, kind, permissions(mode), 0))
    }

    fn symlink(&self, call: &Call, target: u64, path: Argument) -> Outcome {
        let (target, entry) = (call.text(target).ok()?, Entry::of(call, path)?);
        self.make_link(call, &entry, || fs::symlinkat(&target, &entry.folder, &entry.name))
    }

    fn link(&self, call: &Call, from: Argument, to: Argument, flags: u64) -> Outcome {
        let (text, entry) = (call.text(from.1).ok()?, Entry::of(call, to)?);
        // git then renames its new object instead.
        if entry.kind().is_none() && self.git_data(call, &entry).is_some() {
            return Some(Err(Errno::XDEV.into()));
        }
        let follows = flags as i32 & libc::AT_SYMLINK_FOLLOW != 0 || text.as_os_str().is_empty();
        let flags = if follows { AtFlags::SYMLINK_FOLLOW } else { AtFlags::empty() };
        let from = call.locate(from.0 as i32, &text);
        self.make_link(call, &entry, || fs::linkat(fs::CWD, &from, &entry.folder, &entry.name, flags))
    }

    fn rename(&self, call: &Call, from: Argument, to: Argument, flags: u64) -> Outcome {
        let (from, to) = (Entry::of(call, from)?, Entry::of(call, to)?);
        let flags = RenameFlags::from_bits_retain(flags as u32);
        if flags.is_empty()
            && from.kind() != Some(FileType::Directory)
            && let Some(draft) = self.git_data(call, &from)
            && let Some((data, role)) = self.git.writable(call, &to)
        {
            let renamed = match role {
                Role::Settings => {
                    git_writes::replace_settings(&draft, &data).map_err(|_| self.refuse(&to.path))
                }
                _ => as_caller(call, || fs::renameat(&draft.folder, &draft.name, &data.folder, &data.name)),
            };
            return Some(renamed.map(|()| 0));
        }
        let is_fixed =
            |entry: &&Entry| self.guard.leads_to_protected(&entry.path) || self.protects(&entry.path);
        if let Some(fixed) = [&from, &to].into_iter().find(is_fixed) {
            return Some(Err(self.refuse(&fixed.path)));
        }
        let backwards = flags.contains(RenameFlags::EXCHANGE).then_some((&to, &from));
        let mut moves = backwards.into_iter().chain([(&from, &to)]);
        if let Some(planted) = moves.find_map(|(from, to)| self.protected_after_move(&from.path, &to.path)) {
            return Some(Err(self.refuse(&planted)));
        }
        let rename = || fs::renameat_with(&from.folder, &from.name, &to.folder, &to.name, flags);
        let touch = Touch::Move(from.path.clone(), to.path.clone());
        Some(self.change(call, &to, touch, rename).map(|()| 0))
    }

    /// A folder can be filled where names are free, such as in `node_modules`, and then be moved out.
    fn protected_after_move(&self, from: &Path, to: &Path) -> Option<PathBuf> {
        let mut pending = vec![(from.to_owned(), to.to_owned())];
        while let Some((from, to)) = pending.pop() {
            let matters =
                self.guard.names_count_in(&to) || self.has_more_rules && self.guard.root_of(&to).is_some();
            if !matters || !from.symlink_metadata().is_ok_and(|about| about.is_dir()) {
                continue;
            }
            let Ok(entries) = std::fs::read_dir(&from) else { return Some(to) };
            for entry in entries.flatten() {
                let moved = to.join(entry.file_name());
                if self.protects(&moved) {
                    return Some(moved);
                }
                pending.push((entry.path(), moved));
            }
        }
        None
    }

    /// A link in the place of a folder would decide what is found below it.
    fn make_link(
        &self,
        call: &Call,
        entry: &Entry,
        make: impl FnOnce() -> rustix::io::Result<()>,
    ) -> Outcome {
        if entry.kind().is_none() && self.guard.leads_to_protected(&entry.path) {
            return Some(Err(self.refuse(&entry.path)));
        }
        self.make(call, entry, make)
    }

    fn make(&self, call: &Call, entry: &Entry, make: impl FnOnce() -> rustix::io::Result<()>) -> Outcome {
        // `mkdir -p` goes through folders that are protected and exist.
        if entry.kind().is_some() {
            return Some(Err(Errno::EXIST.into()));
        }
        Some(self.change(call, entry, Touch::Modify(entry.path.clone()), make).map(|()| 0))
    }

    fn change<T>(
        &self,
        call: &Call,
        entry: &Entry,
        touch: Touch,
        change: impl FnOnce() -> rustix::io::Result<T>,
    ) -> io::Result<T> {
        if self.protects(&entry.path) {
            return Err(self.refuse(&entry.path));
        }
        self.announce(touch)?;
        self.note_if_discarded(entry);
        let outcome = as_caller(call, change);
        if outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::ReadOnlyFilesystem) {
            self.channel.report(Blocked::Write(entry.path.to_string_lossy().into_owned()));
        }
        outcome
    }

    fn note_if_discarded(&self, entry: &Entry) {
        if self.discarded.iter().any(|dir| entry.path.starts_with(dir)) {
            self.channel.report(Blocked::Discarded);
        }
    }

    fn protects(&self, path: &Path) -> bool {
        let is_denied =
            || !self.channel.ask(&Message::MayWrite(path.to_string_lossy().as_ref().into()), None);
        self.guard.protects(path) || self.has_more_rules && self.guard.root_of(path).is_some() && is_denied()
    }

    fn refuse(&self, path: &Path) -> io::Error {
        self.channel.report(Blocked::Protected(path.to_string_lossy().into_owned()));
        Errno::ACCESS.into()
    }
}

/// With the caller's umask.
fn as_caller<T>(call: &Call, change: impl FnOnce() -> rustix::io::Result<T>) -> io::Result<T> {
    rustix::process::umask(Mode::from_raw_mode(status_of(call.process(), "Umask", 8)?));
    Ok(change()?)
}

fn permissions(mode: u64) -> Mode {
    Mode::from_raw_mode(mode as u32 & 0o7777)
}
