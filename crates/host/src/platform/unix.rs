//! Files on Linux and macOS.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File, FileType, Metadata, OpenOptions, Permissions, TryLockError};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{
    DirBuilderExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown,
};
use std::path::Path;

use rustix::fs::{Access, AtFlags, Dir, Mode, OFlags, XattrFlags};
use rustix::io::Errno;

use super::{Advisory, FileId, Kind, Stat};

/// Where an organisation keeps the settings that it manages.
pub const MANAGED_DIR: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };
/// Linux's limit on one extended attribute, and on the list of their names.
const MAX_ATTRIBUTE_BYTES: usize = 64 * 1024;

pub fn stat(path: &Path) -> io::Result<Stat> {
    converted(rustix::fs::stat(path))
}

/// Of a link itself. What lies behind a loop of links is not found.
pub fn lstat(path: &Path) -> io::Result<Stat> {
    converted(rustix::fs::lstat(path))
}

#[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between platforms")]
fn converted(stat: Result<rustix::fs::Stat, Errno>) -> io::Result<Stat> {
    let stat = stat.map_err(as_missing)?;
    let in_ns =
        |seconds: i64, nanoseconds: i64| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds);
    Ok(Stat {
        id: FileId { device: stat.st_dev as u64, inode: stat.st_ino as u64 },
        size: stat.st_size as u64,
        modified_ns: in_ns(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        changed_ns: in_ns(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        mode: stat.st_mode as u32,
        links: stat.st_nlink as u64,
    })
}

fn as_missing(error: Errno) -> Errno {
    if matches!(error, Errno::NOTDIR | Errno::LOOP) { Errno::NOENT } else { error }
}

/// A folder that is held open, so that its entries cost no walk from the root.
pub(crate) struct OpenFolder(OwnedFd);

impl OpenFolder {
    /// A link or a file counts as not found.
    pub(crate) fn at(path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::open(path, flags, Mode::empty()).map_err(as_missing)?))
    }

    pub(crate) fn stat(&self) -> io::Result<Stat> {
        converted(rustix::fs::fstat(&self.0))
    }

    pub(crate) fn lstat(&self, name: &OsStr) -> io::Result<Stat> {
        converted(rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW))
    }

    /// Each name, and whether it is a folder itself.
    pub(crate) fn entries(&self) -> io::Result<impl Iterator<Item = io::Result<(OsString, bool)>>> {
        let entries = Dir::read_from(&self.0)?.filter(|entry| {
            !entry.as_ref().is_ok_and(|it| matches!(it.file_name().to_bytes(), b"." | b".."))
        });
        Ok(entries.map(|entry| {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            let is_folder = match entry.file_type() {
                rustix::fs::FileType::Unknown => {
                    self.lstat(name).is_ok_and(|it| Kind::of(it.mode) == Kind::Folder)
                }
                kind => kind == rustix::fs::FileType::Directory,
            };
            Ok((name.to_owned(), is_folder))
        }))
    }
}

impl Advisory for File {
    fn hold(&self) -> io::Result<()> {
        self.lock()
    }

    fn try_hold(&self) -> Result<(), TryLockError> {
        self.try_lock()
    }

    fn try_hold_shared(&self) -> Result<(), TryLockError> {
        self.try_lock_shared()
    }

    fn let_go(&self) -> io::Result<()> {
        self.unlock()
    }
}

/// What stands for a folder when processes take turns in it.
pub fn open_to_lock(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

/// For setting its times.
pub fn open_to_touch(path: &Path) -> io::Result<File> {
    File::open(path)
}

pub(crate) fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_data()
}

/// A file that these create is for its owner alone.
pub fn private_options() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// These wait for no pipe, and take no terminal.
pub(crate) fn wary_options(follows_links: bool) -> OpenOptions {
    let mut options = File::options();
    options
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY | if follows_links { 0 } else { libc::O_NOFOLLOW });
    options
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(path)
}

pub(crate) fn make_private(file: &Path) -> io::Result<()> {
    set_mode(file, 0o600)
}

/// The umask still applies.
pub(crate) fn create_with_mode(builder: &mut tempfile::Builder, mode: u32) {
    builder.permissions(Permissions::from_mode(mode));
}

/// Who may read, write and run it, as Unix counts that.
pub fn mode(file: &Metadata) -> u32 {
    file.mode() & 0o777
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(mode))
}

pub(crate) fn set_mode_of(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

pub(crate) fn require_writable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, Access::WRITE_OK)?)
}

/// Gives `staged` the owner and the attributes, access lists among them, of the file that it will replace.
pub(crate) fn imitate(staged: &File, _: &Path, target: &Path) -> io::Result<()> {
    let (new, old) = (staged.metadata()?, target.metadata()?);
    if (new.uid(), new.gid()) != (old.uid(), old.gid()) {
        fchown(staged, Some(old.uid()), Some(old.gid()))?;
    }
    let mut names = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = rustix::fs::listxattr(target, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0; MAX_ATTRIBUTE_BYTES];
        let length = rustix::fs::getxattr(target, name, &mut value[..])?;
        rustix::fs::fsetxattr(staged, name, &value[..length], XattrFlags::empty())?;
    }
    Ok(())
}

/// For something that is neither a file nor a folder.
pub(crate) fn describe_special(kind: FileType) -> &'static str {
    match kind {
        _ if kind.is_fifo() => "a pipe",
        _ if kind.is_socket() => "a socket",
        _ => "a device",
    }
}

pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

pub fn write_all_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

/// A name or a value as a program has printed it.
pub fn os_str(bytes: &[u8]) -> Cow<'_, OsStr> {
    OsStr::from_bytes(bytes).into()
}

/// The free and the whole bytes of the disk that holds `path`.
pub(crate) fn disk_space(path: &Path) -> Option<(u64, u64)> {
    let disk = rustix::fs::statvfs(path).ok().filter(|disk| disk.f_blocks > 0)?;
    Some((disk.f_bavail.saturating_mul(disk.f_frsize), disk.f_blocks.saturating_mul(disk.f_frsize)))
}
