//! Messages between nibiru and the helper, with descriptors attached.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::path::PathBuf;

use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use serde::{Deserialize, Serialize};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::sandbox::blocked::Blocked;
use crate::snapshot::Touch;

/// Room for two paths of 4096 bytes, each escaped.
const MESSAGE_LIMIT: usize = 64 * 1024;

/// A request carries a fresh channel for its answer as its first descriptor. Closing that means no.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Message {
    /// To the helper, on the channel that it starts with: the file that holds a job, a channel for all other
    /// messages about that job, and its three streams.
    Run,
    Exited {
        code: i32,
        left: Left,
    },
    Blocked(Blocked),
    Listening(SocketAddr),
    /// Request: nothing inside listens here. On a yes the command is connected to the attached listener.
    Connect(SocketAddr),
    /// Request: do the rules with wildcards let this path be written?
    MayWrite(PathBuf),
    /// Request: does a checkpoint want to hear of changes in this folder?
    Watches(OsString),
    /// Request: this change is about to be made. May it go ahead?
    Touching(Touch),
    /// Request: git wants to change the data in this git directory. A yes has the directory attached.
    OpenGitDirectory {
        dir: OsString,
        /// Also the files that tie a worktree to its repository.
        relinks: bool,
    },
    /// Request to the helper: connect to this address inside, and attach the socket to the yes.
    Dial(SocketAddr),
    Yes,
}

/// What a command has left behind in its sandbox.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Left {
    /// The helper waits for another job.
    Nothing,
    /// Something that a later command could notice, so the helper exits.
    Traces,
    /// The helper exits after the last of them.
    Processes,
}

pub(super) struct Channel(OwnedFd);

impl Channel {
    pub(super) fn pair() -> io::Result<(Self, Self)> {
        let (a, b) =
            rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        Ok((Self(a), Self(b)))
    }

    /// nibiru's end, which never blocks.
    #[allow(unsafe_code)]
    pub(super) fn into_async(self) -> io::Result<AsyncFd<Self>> {
        rustix::io::ioctl_fionbio(&self.0, true)?;
        // SAFETY: a channel owns its descriptor and never changes it.
        Ok(unsafe { AsyncFd::register_with_interest(self, Interest::READABLE) }?)
    }

    pub(super) fn send(&self, message: &Message, attached: &[BorrowedFd]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(5))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(attached));
        let bytes = serde_json::to_vec(message)?;
        rustix::io::retry_on_intr(|| {
            rustix::net::sendmsg(&self.0, &[IoSlice::new(&bytes)], &mut control, SendFlags::NOSIGNAL)
        })?;
        Ok(())
    }

    /// Fails once the other end is closed.
    pub(super) fn receive(&self) -> io::Result<(Message, Vec<OwnedFd>)> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(5))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut bytes = vec![0; MESSAGE_LIMIT];
        let received = rustix::io::retry_on_intr(|| {
            rustix::net::recvmsg(
                &self.0,
                &mut [IoSliceMut::new(&mut bytes)],
                &mut control,
                RecvFlags::CMSG_CLOEXEC,
            )
        })?;
        let mut attached = Vec::new();
        for part in control.drain() {
            if let RecvAncillaryMessage::ScmRights(descriptors) = part {
                attached.extend(descriptors);
            }
        }
        Ok((serde_json::from_slice(&bytes[..received.bytes])?, attached))
    }

    /// Sends a request, and gives the channel on which its answer will come.
    pub(super) fn request(&self, message: &Message, attached: Option<BorrowedFd>) -> io::Result<Self> {
        let (ours, theirs) = Self::pair()?;
        self.send(message, &[theirs.0.as_fd()].into_iter().chain(attached).collect::<Vec<_>>())?;
        Ok(ours)
    }

    /// Sends a request and waits for its answer.
    pub(super) fn ask(&self, message: &Message, attached: Option<BorrowedFd>) -> bool {
        self.request(message, attached).and_then(|answer| answer.receive()).is_ok()
    }

    pub(super) fn report(&self, blocked: Blocked) {
        let _ = self.send(&Message::Blocked(blocked), &[]);
    }
}

pub(super) async fn next(channel: &AsyncFd<Channel>) -> io::Result<(Message, Vec<OwnedFd>)> {
    channel.async_io(Interest::READABLE, Channel::receive).await
}

impl AsRawFd for Channel {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

impl From<OwnedFd> for Channel {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor)
    }
}

impl From<Channel> for OwnedFd {
    fn from(channel: Channel) -> Self {
        channel.0
    }
}
