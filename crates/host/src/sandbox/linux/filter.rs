//! The seccomp filters.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGE, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W,
    SECCOMP_RET_ALLOW as ALLOW, SECCOMP_RET_ERRNO, SECCOMP_RET_USER_NOTIF as TRAP, c_long, sock_filter,
};

use super::trap::checked;

const ABSENT: u32 = SECCOMP_RET_ERRNO | libc::ENOSYS as u32;
const REFUSED: u32 = SECCOMP_RET_ERRNO | libc::EPERM as u32;

/// As the audit subsystem numbers it. On any other machine every call fails, and so does the probe.
const ARCHITECTURE: u32 = if cfg!(target_arch = "aarch64") { 0xc000_00b7 } else { 0xc000_003e };
/// Calls from here up are the x32 spellings of the others.
const FIRST_X32_CALL: u32 = 0x4000_0000;

/// These would get around the filter, reach the user's keyring, or only widen the kernel's surface.
/// Programs fall back when they are absent.
const HIDDEN: &[c_long] = &[
    libc::SYS_io_uring_setup,
    libc::SYS_openat2,
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_userfaultfd,
];

const TRAPPED: &[c_long] = &[
    libc::SYS_connect,
    libc::SYS_listen,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_renameat2,
    RENAMEAT,
];
/// libc does not name it on every architecture that has it.
pub(super) const RENAMEAT: c_long = if cfg!(target_arch = "aarch64") { 38 } else { 264 };

/// These make no name, so they matter only where the project can be changed.
const CHANGING: &[c_long] = &[libc::SYS_unlinkat, libc::SYS_truncate, libc::SYS_fchmodat];

/// Changes that Landlock does not govern. The last three are `fchmodat2`, `setxattrat` and `removexattrat`.
#[rustfmt::skip]
const METADATA: &[c_long] = &[
    libc::SYS_fchmod, libc::SYS_fchmodat, libc::SYS_fchown, libc::SYS_fchownat, libc::SYS_utimensat,
    libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr,
    libc::SYS_removexattr, libc::SYS_lremovexattr, libc::SYS_fremovexattr, 452, 463, 466,
];

#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
mod older {
    use libc::*;
    pub(super) const TRAPPED: &[c_long] = &[SYS_creat, SYS_mkdir, SYS_mknod, SYS_symlink, SYS_link, SYS_rename];
    pub(super) const CHANGING: &[c_long] = &[SYS_unlink, SYS_rmdir, SYS_chmod];
    pub(super) const METADATA: &[c_long] = &[SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat];
}

#[cfg(not(target_arch = "x86_64"))]
mod older {
    pub(super) const TRAPPED: &[libc::c_long] = &[];
    pub(super) const CHANGING: &[libc::c_long] = &[];
    pub(super) const METADATA: &[libc::c_long] = &[];
}

/// Filters this thread and its children, and gives the descriptor on which their trapped calls arrive.
#[allow(unsafe_code)]
pub(super) fn supervised(sees_all_changes: bool) -> io::Result<OwnedFd> {
    let mut filter = Filter::new();
    filter.each(TRAPPED.iter().chain(older::TRAPPED), TRAP);
    let mut trapped_flags = libc::O_CREAT;
    if sees_all_changes {
        filter.each(CHANGING.iter().chain(older::CHANGING), TRAP);
        trapped_flags |= libc::O_WRONLY | libc::O_RDWR | libc::O_TRUNC;
    }
    let if_changing =
        |flags| [argument(flags), jump(BPF_JSET, trapped_flags as u32, 0, 1), give(TRAP), give(ALLOW)];
    filter.on(libc::SYS_openat, &if_changing(2));
    #[cfg(target_arch = "x86_64")]
    filter.on(libc::SYS_open, &if_changing(1));
    // Other families, such as vsock, are not kept in by the network namespace.
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let families = families.into_iter().flat_map(|family| [jump(BPF_JEQ, family as u32, 0, 1), give(ALLOW)]);
    filter.on(libc::SYS_socket, &[vec![argument(0)], families.collect(), only_unix_streams()].concat());
    // Once the helper has a call, a signal must not restart it: it would be done twice.
    let listener = filter
        .install(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)?;
    // SAFETY: the kernel has just made this descriptor for us.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

/// For Landlock alone: no sockets, and no change to any file's mode, owner or times.
pub(super) fn read_only() -> io::Result<()> {
    let mut filter = Filter::new();
    filter.each(METADATA.iter().chain(older::METADATA).chain(&[libc::SYS_socket]), REFUSED);
    filter.install(0).map(drop)
}

/// A datagram socket could send to any socket in the file system without a `connect`.
fn only_unix_streams() -> Vec<sock_filter> {
    vec![
        argument(0),
        jump(BPF_JEQ, libc::AF_UNIX as u32, 0, 4),
        argument(1),
        statement(BPF_ALU | BPF_AND, 0xf),
        jump(BPF_JEQ, libc::SOCK_STREAM as u32, 2, 0),
        jump(BPF_JEQ, libc::SOCK_SEQPACKET as u32, 1, 0),
        give(REFUSED),
        give(ALLOW),
    ]
}

struct Filter(Vec<sock_filter>);

impl Filter {
    fn new() -> Self {
        let mut filter = Self(vec![
            load(4),
            jump(BPF_JEQ, ARCHITECTURE, 1, 0),
            give(ABSENT),
            load(0),
            jump(BPF_JGE, FIRST_X32_CALL, 0, 1),
            give(ABSENT),
        ]);
        filter.each(HIDDEN, ABSENT);
        filter.on(libc::SYS_socketpair, &only_unix_streams());
        filter
    }

    fn each<'a>(&mut self, calls: impl IntoIterator<Item = &'a c_long>, action: u32) {
        calls.into_iter().for_each(|call| self.on(*call, &[give(action)]));
    }

    /// `body` must end in a verdict on every path.
    fn on(&mut self, call: c_long, body: &[sock_filter]) {
        self.0.push(jump(BPF_JEQ, call as u32, 0, body.len() as u8));
        self.0.extend_from_slice(body);
    }

    #[allow(unsafe_code)]
    fn install(mut self, flags: libc::c_ulong) -> io::Result<c_long> {
        self.0.push(give(ALLOW));
        rustix::thread::set_no_new_privs(true)?;
        let program = libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_mut_ptr() };
        // SAFETY: `program` describes a live buffer, which the kernel copies.
        checked(unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
        })
    }
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn jump(test: u32, k: u32, if_so: u8, if_not: u8) -> sock_filter {
    sock_filter { jt: if_so, jf: if_not, ..statement(BPF_JMP | test, k) }
}

fn load(offset: u32) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset)
}

/// The low half, which is all that the kernel reads of an `int`.
fn argument(index: u32) -> sock_filter {
    load(16 + 8 * index)
}

fn give(action: u32) -> sock_filter {
    statement(BPF_RET, action)
}
