//! Reads what a child writes, without waiting for whoever else holds the pipe.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec};
use tokio::io::AsyncReadExt;
pub use tokio::net::unix::pipe::{Receiver, Sender};

const CHUNK: usize = 64 * 1024;

pub(crate) fn receiver(end: PipeReader) -> io::Result<Receiver> {
    Receiver::from_owned_fd(end.into())
}

pub fn sender(end: PipeWriter) -> io::Result<Sender> {
    Sender::from_owned_fd(end.into())
}

pub struct Pipe {
    receiver: Receiver,
    chunk: Vec<u8>,
    closed: bool,
}

impl Pipe {
    /// The pipe, and the end to give to the child. Needs a tokio runtime.
    pub fn open() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self { receiver: receiver(reader)?, chunk: Vec::with_capacity(CHUNK), closed: false }, writer))
    }

    /// The next bytes. It never returns once the pipe is closed: select it against the child's exit.
    pub async fn next(&mut self) -> &[u8] {
        self.chunk.clear();
        if self.closed || !matches!(self.receiver.read_buf(&mut self.chunk).await, Ok(1..)) {
            self.closed = true;
            std::future::pending::<()>().await;
        }
        &self.chunk
    }

    /// What is in the pipe now.
    pub fn waiting(&mut self) -> Vec<u8> {
        let mut bytes = vec![0; rustix::io::ioctl_fionread(&self.receiver).unwrap_or_default() as usize];
        let length = rustix::io::read(&self.receiver, &mut bytes[..]).unwrap_or_default();
        bytes.truncate(length);
        bytes
    }

    /// A second reading end, if something can still write to the pipe.
    pub(super) fn share_if_in_use(&self) -> Option<OwnedFd> {
        let mut watched = [PollFd::new(&self.receiver, PollFlags::IN)];
        rustix::event::poll(&mut watched, Some(&Timespec::default())).ok()?;
        let is_in_use = !watched[0].revents().contains(PollFlags::HUP);
        is_in_use.then(|| self.receiver.as_fd().try_clone_to_owned().ok())?
    }

    /// As [`Self::waiting`], for the last time. Whatever a leftover process writes later is thrown away, so that it
    /// neither blocks nor dies of SIGPIPE.
    pub fn rest(mut self) -> Vec<u8> {
        if self.closed {
            return Vec::new();
        }
        let rest = self.waiting();
        tokio::spawn(async move { tokio::io::copy(&mut self.receiver, &mut tokio::io::sink()).await });
        rest
    }
}
