//! nibiru has no pseudo-terminals on Windows.

use std::io;

use super::Handle;

/// There is no value of this type.
pub enum Pty {}

impl Pty {
    pub const IS_AVAILABLE: bool = false;

    pub fn open(_: u16, _: u16) -> io::Result<(Self, [Handle; 3])> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub async fn read(&self, _: &mut [u8]) -> usize {
        match *self {}
    }

    pub fn read_now(&self, _: &mut [u8]) -> usize {
        match *self {}
    }

    pub async fn write(&self, _: &[u8]) -> io::Result<()> {
        match *self {}
    }

    pub fn hides_input(&self) -> bool {
        match *self {}
    }
}
