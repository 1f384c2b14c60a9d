//! System calls that seccomp has stopped and handed to the helper.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use libc::c_long;
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags};

const PAGE: usize = 4096;
/// `SECCOMP_IOCTL_NOTIF_SET_FLAGS`, and its flag that runs the helper on the caller's own CPU.
const SET_FLAGS: (libc::Ioctl, libc::c_ulong) = (0x4008_2104, 1);

pub(super) struct Traps(Arc<OwnedFd>);

/// A stopped call. Dropping it unanswered makes it fail.
pub(super) struct Call {
    traps: Arc<OwnedFd>,
    request: libc::seccomp_notif,
    response: libc::seccomp_notif_resp,
}

impl Traps {
    pub(super) fn new(listener: OwnedFd) -> Self {
        // SAFETY: the request takes a plain number. An older kernel refuses it, and is only slower.
        unsafe { libc::ioctl(listener.as_raw_fd(), SET_FLAGS.0, SET_FLAGS.1) };
        Self(Arc::new(listener))
    }

    /// Fails once no process is left under the filter.
    pub(super) fn next(&self) -> io::Result<Call> {
        loop {
            let mut watched = [PollFd::new(&*self.0, PollFlags::IN)];
            rustix::io::retry_on_intr(|| rustix::event::poll(&mut watched, None))?;
            if watched[0].revents().contains(PollFlags::HUP) {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            // SAFETY: the structure is plain data, which the kernel wants zeroed and then fills.
            let (request, outcome) = unsafe {
                let mut request: libc::seccomp_notif = std::mem::zeroed();
                let outcome =
                    libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut request);
                (request, checked(outcome.into()))
            };
            match outcome {
                Ok(_) => {
                    let response =
                        libc::seccomp_notif_resp { id: request.id, val: 0, error: -libc::EACCES, flags: 0 };
                    return Ok(Call { traps: self.0.clone(), request, response });
                }
                // The caller was interrupted or killed in the meantime.
                Err(error) if matches!(error.raw_os_error(), Some(libc::EINTR | libc::ENOENT)) => {}
                Err(error) => return Err(error),
            }
        }
    }
}

impl Call {
    pub(super) fn number(&self) -> c_long {
        self.request.data.nr.into()
    }

    /// The thread that made the call.
    pub(super) fn process(&self) -> u32 {
        self.request.pid
    }

    pub(super) fn arguments(&self) -> [u64; 6] {
        self.request.data.args
    }

    /// A copy of the caller's memory; what is checked and what is used are then the same.
    pub(super) fn bytes(&self, address: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0_u8; length];
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let remote = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: `local` is our own buffer; the kernel checks `remote` against the other process.
        let read = unsafe { libc::process_vm_readv(self.request.pid as i32, &local, 1, &remote, 1, 0) };
        bytes.truncate(checked(read as c_long)? as usize);
        Ok(bytes)
    }

    pub(super) fn text(&self, address: u64) -> io::Result<PathBuf> {
        // The page after the string's may not be mapped.
        let mut bytes = self.bytes(address, PAGE - address as usize % PAGE)?;
        if !bytes.contains(&0) {
            bytes.extend(self.bytes(address + bytes.len() as u64, PAGE)?);
        }
        bytes.truncate(memchr::memchr(0, &bytes).ok_or(rustix::io::Errno::NAMETOOLONG)?);
        Ok(OsString::from_vec(bytes).into())
    }

    /// `path`, which the caller gave relative to its descriptor `dir`, spelled so that it means the same here.
    pub(super) fn locate(&self, dir: i32, path: &Path) -> PathBuf {
        let own = PathBuf::from(format!("/proc/{}", self.request.pid));
        let start = if dir == libc::AT_FDCWD { own.join("cwd") } else { own.join(format!("fd/{dir}")) };
        match (path.strip_prefix("/proc/self"), path.strip_prefix("/dev/fd")) {
            (Ok(rest), _) => own.join(rest),
            (_, Ok(rest)) => own.join("fd").join(rest),
            _ if path.as_os_str().is_empty() => start,
            _ => start.join(path),
        }
    }

    /// The same open file as the caller's descriptor.
    pub(super) fn borrow(&self, descriptor: u64) -> io::Result<OwnedFd> {
        let process =
            Pid::from_raw(status_of(self.process(), "Tgid", 10)? as i32).ok_or(io::ErrorKind::NotFound)?;
        let process = rustix::process::pidfd_open(process, PidfdFlags::empty())?;
        Ok(rustix::process::pidfd_getfd(process, descriptor as i32, PidfdGetfdFlags::empty())?)
    }

    /// Moves `file` to the caller, and gives its number there. Ours is closed before the caller goes on,
    /// or a program that it writes could not be run yet.
    pub(super) fn hand_over(&self, file: OwnedFd, close_on_exec: bool) -> io::Result<c_long> {
        let newfd_flags = if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
        let add = libc::seccomp_notif_addfd {
            id: self.request.id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags,
        };
        // SAFETY: the request reads one such structure.
        checked(
            unsafe { libc::ioctl(self.traps.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const add) }
                .into(),
        )
    }

    /// Answers in the kernel's place.
    pub(super) fn finish(mut self, outcome: io::Result<c_long>) {
        (self.response.val, self.response.error) = match outcome {
            Ok(value) => (value, 0),
            Err(error) => (0, -error.raw_os_error().unwrap_or(libc::EACCES)),
        };
    }

    /// Lets the kernel do the call. The caller may have changed its arguments by then, so this is only for
    /// calls that are safe with any arguments.
    pub(super) fn pass(mut self) {
        (self.response.error, self.response.flags) = (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32);
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        // SAFETY: the request reads one such structure. It fails only if the caller is gone.
        unsafe {
            libc::ioctl(self.traps.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut self.response)
        };
    }
}

pub(super) fn checked(outcome: c_long) -> io::Result<c_long> {
    if outcome < 0 { Err(io::Error::last_os_error()) } else { Ok(outcome) }
}

/// A path that leads to exactly this open file.
pub(super) fn path_of(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// A number from a process's `/proc` status, such as `Umask`.
pub(super) fn status_of(process: u32, field: &str, radix: u32) -> io::Result<u32> {
    let mut status = [0; 512];
    let length = rustix::io::read(std::fs::File::open(format!("/proc/{process}/status"))?, &mut status)?;
    let status = String::from_utf8_lossy(&status[..length]);
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(":\t"));
    value.and_then(|value| u32::from_str_radix(value, radix).ok()).ok_or(io::ErrorKind::NotFound.into())
}
