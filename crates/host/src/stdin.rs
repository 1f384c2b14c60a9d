//! Reads what is piped into nibiru.

use std::io::{self, IsTerminal, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};

use crate::file;

/// How long a silent stdin is given before it is looked into.
const PATIENCE: Timespec = Timespec { tv_sec: 3, tv_nsec: 0 };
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

/// `None` for a terminal. A slow command in a pipeline is waited for. But programs often start a child with
/// a pipe that they never write to or close, so where the input `is_optional`, such a pipe is given up on.
pub fn read_piped(limit: u64, is_optional: bool, tell: &dyn Fn(&str)) -> io::Result<Option<String>> {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        return Ok(None);
    }
    if is_optional && poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&PATIENCE)) == Ok(0) {
        let stat = fstat(&stdin)?;
        if FileType::from_raw_mode(stat.st_mode) != FileType::Fifo || an_ancestor_writes_to(stat.st_ino) {
            tell(
                "nibiru: going on without stdin, which has been silent for 3 s. Add </dev/null to skip this wait.",
            );
            return Ok(None);
        }
        tell("nibiru: waiting for the input on stdin. If there is none, add </dev/null.");
    }
    let mut bytes = Vec::new();
    Stdin.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let fix = format!("it is over {} MB; save it in a file and name that in the prompt", limit >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, fix));
    }
    Ok(Some(file::decode(&bytes).into()))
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
