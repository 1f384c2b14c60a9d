//! Files on Windows.
#![allow(unsafe_code)]

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, FileType, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{ERROR_DIRECTORY, ERROR_INVALID_NAME, ERROR_LOCK_VIOLATION};
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW, SetFileSecurityW};
use windows_sys::Win32::Storage::FileSystem::*;
use windows_sys::Win32::System::IO::OVERLAPPED;

use super::{Advisory, FileId, Kind, Stat};
use crate::win32::{OwnerOnly, checked, wide};

/// Where an organisation keeps the settings that it manages.
pub const MANAGED_DIR: &str = r"C:\Program Files\ClaudeCode";
/// From 1601 to 1970, in the 100 ns that Windows counts in.
const EPOCH_TICKS: i64 = 116_444_736_000_000_000;

pub fn stat(path: &Path) -> io::Result<Stat> {
    stat_with(path, 0)
}

/// Of a link or a junction itself.
pub fn lstat(path: &Path) -> io::Result<Stat> {
    stat_with(path, FILE_FLAG_OPEN_REPARSE_POINT)
}

fn stat_with(path: &Path, flags: u32) -> io::Result<Stat> {
    let opened = File::options()
        .access_mode(FILE_READ_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags)
        .open(path);
    let file = opened.map_err(|error| match error.raw_os_error().map(i32::cast_unsigned) {
        Some(ERROR_DIRECTORY | ERROR_INVALID_NAME) => ErrorKind::NotFound.into(),
        _ => error,
    })?;
    let (about, handle) = (file.metadata()?, file.as_raw_handle());
    let (mut identity, mut times) = (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
    // SAFETY: the handle is open, and each structure is as long as its call takes it to be.
    unsafe {
        checked(GetFileInformationByHandle(handle, &raw mut identity))?;
        checked(GetFileInformationByHandleEx(
            handle,
            FileBasicInfo,
            (&raw mut times).cast(),
            size_of_val(&times) as u32,
        ))?;
    }
    let kind = match about.file_type() {
        kind if kind.is_symlink() => Kind::Link,
        kind if kind.is_dir() => Kind::Folder,
        _ => Kind::File,
    };
    let in_ns = |ticks: i64| ticks.saturating_sub(EPOCH_TICKS).saturating_mul(100);
    let inode = u64::from(identity.nFileIndexHigh) << 32 | u64::from(identity.nFileIndexLow);
    Ok(Stat {
        id: FileId { device: identity.dwVolumeSerialNumber.into(), inode },
        size: about.len(),
        modified_ns: in_ns(times.LastWriteTime),
        changed_ns: in_ns(times.ChangeTime.max(times.LastWriteTime)),
        mode: kind as u32 | mode(&about),
        links: identity.nNumberOfLinks.into(),
    })
}

/// It holds no handle, which would keep the folder from being renamed.
pub(crate) struct OpenFolder(PathBuf);

impl OpenFolder {
    /// A link, a junction or a file counts as not found.
    pub(crate) fn at(path: &Path) -> io::Result<Self> {
        path.symlink_metadata()?.is_dir().then(|| Self(path.into())).ok_or(ErrorKind::NotFound.into())
    }

    pub(crate) fn stat(&self) -> io::Result<Stat> {
        lstat(&self.0)
    }

    pub(crate) fn lstat(&self, name: &OsStr) -> io::Result<Stat> {
        lstat(&self.0.join(name))
    }

    /// Each name, and whether it is a folder itself.
    pub(crate) fn entries(&self) -> io::Result<impl Iterator<Item = io::Result<(OsString, bool)>>> {
        Ok(self
            .0
            .read_dir()?
            .map(|entry| entry.and_then(|it| Ok((it.file_name(), it.file_type()?.is_dir())))))
    }
}

/// A lock here keeps readers and writers off its bytes, so it is on one that no file reaches.
fn far_byte() -> OVERLAPPED {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    place
}

fn lock(file: &File, flags: u32) -> Result<(), TryLockError> {
    // SAFETY: the handle is open and synchronous, so the call is over when it returns.
    checked(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut far_byte()) }).map_err(|error| {
        let is_taken = error.raw_os_error() == Some(ERROR_LOCK_VIOLATION.cast_signed());
        if is_taken { TryLockError::WouldBlock } else { TryLockError::Error(error) }
    })
}

impl Advisory for File {
    fn hold(&self) -> io::Result<()> {
        Ok(lock(self, LOCKFILE_EXCLUSIVE_LOCK)?)
    }

    fn try_hold(&self) -> Result<(), TryLockError> {
        lock(self, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY)
    }

    fn try_hold_shared(&self) -> Result<(), TryLockError> {
        lock(self, LOCKFILE_FAIL_IMMEDIATELY)
    }

    fn let_go(&self) -> io::Result<()> {
        // SAFETY: as in `lock`.
        checked(unsafe { UnlockFileEx(self.as_raw_handle(), 0, 1, 0, &mut far_byte()) })
    }
}

/// A folder cannot be locked here, so an empty file among the user's temporary ones stands for it.
pub fn open_to_lock(folder: &Path) -> io::Result<File> {
    let (FileId { device, inode }, locks) = (stat(folder)?.id, std::env::temp_dir().join("nibiru-locks"));
    crate::file::create_private_dir(&locks)?;
    File::options().read(true).append(true).create(true).open(locks.join(format!("{device:x}-{inode:x}")))
}

/// For setting its times, also if it is read-only.
pub fn open_to_touch(path: &Path) -> io::Result<File> {
    File::options().access_mode(FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES).open(path)
}

/// Only a writer may flush, so a read-only file is left to the system.
pub(crate) fn sync(path: &Path) -> io::Result<()> {
    if path.metadata()?.permissions().readonly() {
        Ok(())
    } else {
        File::options().write(true).open(path)?.sync_data()
    }
}

/// A file that these create is as private as its folder.
pub fn private_options() -> OpenOptions {
    File::options()
}

pub(crate) fn wary_options(follows_links: bool) -> OpenOptions {
    let mut options = File::options();
    options.custom_flags(if follows_links { 0 } else { FILE_FLAG_OPEN_REPARSE_POINT });
    options
}

/// All that is made in it inherits its access list.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let owner = OwnerOnly::new(true)?;
    // SAFETY: the name ends in a NUL, and the descriptor outlives the call.
    checked(unsafe { CreateDirectoryW(long(path)?.as_ptr(), &owner.attributes()) })
}

pub(crate) fn make_private(file: &Path) -> io::Result<()> {
    let owner = OwnerOnly::new(false)?;
    // SAFETY: as above.
    checked(unsafe {
        SetFileSecurityW(
            long(file)?.as_ptr(),
            DACL_SECURITY_INFORMATION,
            owner.attributes().lpSecurityDescriptor,
        )
    })
}

/// The form of a path that may be longer than 260 characters. Its folder must exist.
fn long(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::AlreadyExists)?;
    Ok(wide(folder.canonicalize()?.join(name)))
}

pub(crate) fn create_with_mode(_: &mut tempfile::Builder, _: u32) {}

/// Only whether a file is read-only can be told here. On a folder, that mark means something else.
pub fn mode(file: &Metadata) -> u32 {
    match file.permissions().readonly() {
        _ if file.is_dir() => 0o755,
        true => 0o444,
        false => 0o644,
    }
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    if path.is_dir() { Ok(()) } else { set_mode_of(&open_to_touch(path)?, mode) }
}

pub(crate) fn set_mode_of(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    file.set_permissions(permissions)
}

pub(crate) fn require_writable(path: &Path) -> io::Result<()> {
    if path.metadata()?.permissions().readonly() { Err(ErrorKind::PermissionDenied.into()) } else { Ok(()) }
}

/// Gives the file at `staged` the access list of the one that it will replace.
pub(crate) fn imitate(_: &File, staged: &Path, target: &Path) -> io::Result<()> {
    // An access list holds at most 64 KiB.
    let (mut descriptor, mut needed) = (vec![0_u64; 9 << 10], 0);
    let (size, descriptor) = (size_of_val(&descriptor[..]) as u32, descriptor.as_mut_ptr().cast());
    // SAFETY: the names end in NULs, and the buffer is as long as the size given.
    unsafe {
        checked(GetFileSecurityW(
            long(target)?.as_ptr(),
            DACL_SECURITY_INFORMATION,
            descriptor,
            size,
            &raw mut needed,
        ))?;
        checked(SetFileSecurityW(long(staged)?.as_ptr(), DACL_SECURITY_INFORMATION, descriptor))
    }
}

pub(crate) fn describe_special(_: FileType) -> &'static str {
    "a device"
}

/// It takes Developer Mode, or an administrator.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    let (target, link) = (target.as_ref(), link.as_ref());
    let is_folder = fs::metadata(link.with_file_name(target)).is_ok_and(|it| it.is_dir());
    if is_folder { symlink_dir(target, link) } else { symlink_file(target, link) }
}

pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    use std::os::windows::fs::FileExt;
    /// Threads share a file, so each read names its own place.
    struct At<'a>(&'a File, u64);
    impl Read for At<'_> {
        fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
            self.0.seek_read(bytes, self.1).inspect(|length| self.1 += *length as u64)
        }
    }
    At(file, offset).read_exact(bytes)
}

pub fn write_all_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let before = file.stream_position()?;
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes).and(file.seek(SeekFrom::Start(before)).map(drop))
}

/// A name or a value as a program has printed it.
pub fn os_str(bytes: &[u8]) -> Cow<'_, OsStr> {
    OsString::from(String::from_utf8_lossy(bytes).into_owned()).into()
}

/// The free and the whole bytes of the disk that holds `path`.
pub(crate) fn disk_space(path: &Path) -> Option<(u64, u64)> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: the name ends in a NUL, and the last pointer may be null.
    checked(unsafe { GetDiskFreeSpaceExW(wide(path).as_ptr(), &raw mut free, &raw mut total, null_mut()) })
        .ok()?;
    Some((free, total))
}
