//! Writes straight to stdout and stderr.

use std::io::{self, Write};
use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::stdio::{stderr, stdout};

/// Takes no lock and holds nothing back. It waits where another program has left stdout non-blocking.
pub struct Unbuffered;

/// The same for stderr.
pub struct Stderr;

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write_when_ready(stdout(), bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write_when_ready(stderr(), bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_when_ready(stream: BorrowedFd, bytes: &[u8]) -> io::Result<usize> {
    loop {
        match rustix::io::write(stream, bytes) {
            Err(rustix::io::Errno::AGAIN) => poll(&mut [PollFd::new(&stream, PollFlags::OUT)], None)?,
            written => return Ok(written?),
        };
    }
}

/// Blocks until nobody can read standard output any more. It returns false if that cannot be told.
pub fn wait_until_deserted() -> bool {
    use rustix::event::{PollFd, PollFlags, poll};
    let mut pipe = [PollFd::from_borrowed_fd(rustix::stdio::stdout(), PollFlags::empty())];
    while poll(&mut pipe, None) == Err(rustix::io::Errno::INTR) {}
    pipe[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}
