//! A pseudo-terminal for a child.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// nibiru's side of it.
pub struct Pty(AsyncFd<OwnedFd>);

impl Pty {
    pub const IS_AVAILABLE: bool = true;

    /// The terminal, and a child's three streams. Needs a tokio runtime.
    #[allow(unsafe_code)]
    pub fn open(rows: u16, columns: u16) -> io::Result<(Self, [OwnedFd; 3])> {
        let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC)?;
        pty::grantpt(&ours)?;
        pty::unlockpt(&ours)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs = File::from(rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?);
        termios::tcsetwinsize(
            &theirs,
            Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 },
        )?;
        rustix::io::ioctl_fionbio(&ours, true)?;
        // SAFETY: the descriptor is owned here, and never changed.
        let ours = unsafe { AsyncFd::register_with_interest(ours, Interest::READABLE | Interest::WRITABLE) }?;
        Ok((Self(ours), [theirs.try_clone()?.into(), theirs.try_clone()?.into(), theirs.into()]))
    }

    /// What the program has printed. It never returns once the terminal is closed: select it against the child's exit.
    pub async fn read(&self, buffer: &mut [u8]) -> usize {
        match self.0.async_io(Interest::READABLE, |fd| Ok(rustix::io::read(fd, &mut *buffer)?)).await {
            Ok(length @ 1..) => length,
            _ => std::future::pending().await,
        }
    }

    /// As [`Self::read`], but 0 at once if there is nothing.
    pub fn read_now(&self, buffer: &mut [u8]) -> usize {
        rustix::io::read(self.0.get_ref(), buffer).unwrap_or_default()
    }

    pub async fn write(&self, mut keys: &[u8]) -> io::Result<()> {
        while !keys.is_empty() {
            keys =
                &keys[self.0.async_io(Interest::WRITABLE, |fd| Ok(rustix::io::write(fd, keys)?)).await?..];
        }
        Ok(())
    }

    /// Whether the program reads a line without showing it, as for a password.
    pub fn hides_input(&self) -> bool {
        let modes = termios::tcgetattr(self.0.get_ref()).map(|settings| settings.local_modes);
        modes.is_ok_and(|modes| modes.contains(LocalModes::ICANON) && !modes.contains(LocalModes::ECHO))
    }
}

/// Makes stdin the controlling terminal of this process's session, if it is a terminal that has none. It makes
/// system calls only.
pub(crate) fn take_terminal() {
    let _ = rustix::process::ioctl_tiocsctty(rustix::stdio::stdin());
}
