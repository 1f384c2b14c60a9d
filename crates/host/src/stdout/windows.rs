//! Writes straight to stdout and stderr. The standard library gives a console its UTF-16.

use std::io::{self, Write};

/// Holds nothing back.
pub struct Unbuffered;

/// The same for stderr.
pub struct Stderr;

impl Write for Unbuffered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes).and_then(|()| stdout.flush()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stderr().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Only a write can tell here that the reader has gone.
pub fn wait_until_deserted() -> bool {
    false
}
