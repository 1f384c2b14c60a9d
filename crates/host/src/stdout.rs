//! Writes straight to stdout.

use std::io::{self, Write};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::stdio::stdout;

/// Takes no lock and holds nothing back. It waits where another program has left stdout non-blocking.
pub struct Unbuffered;

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match rustix::io::write(stdout(), bytes) {
                Err(rustix::io::Errno::AGAIN) => poll(&mut [PollFd::new(&stdout(), PollFlags::OUT)], None)?,
                written => return Ok(written?),
            };
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
