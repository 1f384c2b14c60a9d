//! Carries one client's requests and messages. The session never waits for a client: what that has yet to read
//! goes to a temporary file, so nothing is lost and memory stays bounded.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use nibiru_protocol::{Capabilities, Client, Message};
use serde::Deserialize;
use tokio::sync::mpsc::{UnboundedSender, channel, unbounded_channel};

use crate::hub::Inbound;

/// How many messages wait for a client in memory.
const HELD_MESSAGES: usize = 256;
/// A client that falls further behind is detached.
const MAX_BACKLOG_BYTES: u64 = 4 << 30;

pub(crate) fn connect(capabilities: Capabilities, hub: UnboundedSender<Inbound>) -> Client {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    let client = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    let (envelope_sender, mut envelopes) = unbounded_channel();
    let (to_client, messages) = channel(HELD_MESSAGES);
    let (outbox, mut outgoing) = unbounded_channel();
    let _ = hub.send(Inbound::Attach { client, capabilities, outbox });
    tokio::spawn(async move {
        let (mut backlog, mut is_served) = (Backlog::default(), true);
        while (is_served || !backlog.is_empty()) && backlog.end < MAX_BACKLOG_BYTES {
            tokio::select! {
                biased;
                envelope = envelopes.recv() => match envelope {
                    Some(envelope) => drop(hub.send(Inbound::Request { client, envelope })),
                    None => break,
                },
                room = to_client.reserve(), if !backlog.is_empty() => match (room, backlog.pop()) {
                    (Ok(room), Ok(message)) => room.send(message),
                    _ => break,
                },
                message = outgoing.recv(), if is_served => match message {
                    Some(message) => match to_client.try_reserve() {
                        Ok(room) if backlog.is_empty() => room.send(message),
                        _ => backlog.push(message),
                    },
                    None => is_served = false,
                },
            }
        }
        let _ = hub.send(Inbound::Detach { client });
    });
    Client::new(envelope_sender, messages)
}

/// A queue of messages in a file that has no name, and so goes with the process.
#[derive(Default)]
struct Backlog {
    file: Option<File>,
    start: u64,
    end: u64,
    /// Those that could not be written, as on a full disk. They come after all that is in the file.
    unwritten: VecDeque<Message>,
}

impl Backlog {
    fn is_empty(&self) -> bool {
        self.start == self.end && self.unwritten.is_empty()
    }

    fn push(&mut self, message: Message) {
        if !self.unwritten.is_empty() || self.write(&message).is_err() {
            self.unwritten.push_back(message);
        }
    }

    fn write(&mut self, message: &Message) -> io::Result<()> {
        let json = serde_json::to_vec(message)?;
        let record = [&(json.len() as u64).to_le_bytes()[..], &json].concat();
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        file.seek(SeekFrom::Start(self.end))?;
        file.write_all(&record)?;
        self.end += record.len() as u64;
        Ok(())
    }

    fn pop(&mut self) -> io::Result<Message> {
        let Some(file) = self.file.as_mut().filter(|_| self.start < self.end) else {
            return self.unwritten.pop_front().ok_or(io::ErrorKind::UnexpectedEof.into());
        };
        let mut length = [0; 8];
        file.seek(SeekFrom::Start(self.start))?;
        file.read_exact(&mut length)?;
        let mut json = vec![0; u64::from_le_bytes(length) as usize];
        file.read_exact(&mut json)?;
        self.start += (length.len() + json.len()) as u64;
        if self.start == self.end {
            (self.file, self.start, self.end) = (None, 0, 0);
        }
        // It was written here, so any depth that it has is one that this process could hold.
        let mut reader = serde_json::Deserializer::from_slice(&json);
        reader.disable_recursion_limit();
        Ok(Message::deserialize(&mut reader)?)
    }
}
