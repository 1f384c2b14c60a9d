//! Standard input on Linux and macOS.

use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{FileType, fstat};

const MAX_ANCESTORS: usize = 32;

/// Waits for input also where the caller has left the pipe non-blocking.
pub struct Stdin;

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stdin = rustix::stdio::stdin();
        loop {
            match rustix::io::read(stdin, &mut *buffer) {
                Err(rustix::io::Errno::AGAIN) => poll(&mut [PollFd::new(&stdin, PollFlags::IN)], None)?,
                outcome => return Ok(outcome?),
            };
        }
    }
}

pub(super) fn is_silent_for(patience: Duration) -> bool {
    poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], patience.try_into().ok().as_ref()) == Ok(0)
}

pub(super) fn is_in_a_pipeline() -> io::Result<bool> {
    let stat = fstat(io::stdin())?;
    Ok(FileType::from_raw_mode(stat.st_mode) == FileType::Fifo && !an_ancestor_writes_to(stat.st_ino))
}

/// In a shell's pipeline the writer is a sibling. Without `/proc` the answer is no.
fn an_ancestor_writes_to(inode: u64) -> bool {
    let parent_of = |pid: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
    };
    // The link's own mode says how the descriptor was opened.
    let is_write_end = |link: &Path| {
        link.symlink_metadata().is_ok_and(|link| link.mode() & 0o200 != 0)
            && link.read_link().is_ok_and(|target| target == Path::new(&format!("pipe:[{inode}]")))
    };
    let mut ancestors =
        std::iter::successors(Some(std::os::unix::process::parent_id()), parent_of).take(MAX_ANCESTORS);
    ancestors.any(|pid| {
        std::fs::read_dir(format!("/proc/{pid}/fd"))
            .into_iter()
            .flatten()
            .flatten()
            .any(|fd| is_write_end(&fd.path()))
    })
}
