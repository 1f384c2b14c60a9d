//! Standard input on Windows.
#![allow(unsafe_code)]

use std::io::{self, Read};
use std::os::windows::io::AsRawHandle;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use windows_sys::Win32::System::Pipes::PeekNamedPipe;

pub struct Stdin;

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        io::stdin().read(buffer)
    }
}

pub(super) fn is_silent_for(patience: Duration) -> bool {
    let (deadline, mut waiting) = (Instant::now() + patience, 0);
    // SAFETY: all but the count may be null. The call fails for a file, and for a pipe that is closed.
    while unsafe {
        PeekNamedPipe(io::stdin().as_raw_handle(), null_mut(), 0, null_mut(), &raw mut waiting, null_mut())
    } != 0
        && waiting == 0
    {
        if Instant::now() > deadline {
            return true;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    false
}

/// Who holds the other end cannot be told here.
pub(super) fn is_in_a_pipeline() -> io::Result<bool> {
    Ok(false)
}
