//! The session protocol over a socket: one JSON value to a line. The client's first is its capabilities.

use std::io;

use anyhow::{Result, bail};
use nibiru_host::socket::Stream;
use nibiru_protocol::{Capabilities, Client, Envelope, Message, VERSION};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;

use crate::Server;

/// A snapshot holds a whole conversation.
const MAX_LINE_BYTES: u64 = 1 << 30;
const HELD_MESSAGES: usize = 256;

/// Serves one connection until either side ends.
pub(super) async fn serve(stream: Stream, server: Server) -> io::Result<()> {
    let (input, mut output) = tokio::io::split(stream);
    let mut input = BufReader::new(input);
    let capabilities: Capabilities = read(&mut input).await?;
    let mut client = server.attach(capabilities);
    let requests = client.requests.clone();
    let listen = async {
        loop {
            requests.forward(read::<Envelope>(&mut input).await?);
        }
    };
    let tell = async {
        while let Some(message) = client.next().await {
            write(&mut output, &message).await?;
        }
        Ok(())
    };
    tokio::select! {
        outcome = listen => outcome,
        outcome = tell => outcome,
    }
}

/// `None` if the session was just ending.
pub(super) async fn attach(stream: Stream, capabilities: Capabilities, id: &str) -> Result<Option<Client>> {
    let (input, mut output) = tokio::io::split(stream);
    let mut input = BufReader::new(input);
    let greeting = async {
        write(&mut output, &capabilities).await?;
        read::<Message>(&mut input).await
    };
    let snapshot = match greeting.await {
        Ok(snapshot @ Message::Snapshot { version: VERSION, .. }) => snapshot,
        Err(error) if error.kind() != io::ErrorKind::InvalidData => return Ok(None),
        _ => {
            bail!("the session runs another release of nibiru; `nibiru respawn {id}` restarts it on this one")
        }
    };
    // The connection closes once both its halves are dropped.
    let unwanted = tokio_util::sync::CancellationToken::new();
    let is_wanted = unwanted.clone().drop_guard();
    let ((envelopes, mut outgoing), (incoming, messages)) =
        (mpsc::unbounded_channel(), mpsc::channel(HELD_MESSAGES));
    tokio::spawn(async move {
        while let Some(envelope) = outgoing.recv().await {
            write::<Envelope>(&mut output, &envelope).await?;
        }
        drop(is_wanted);
        io::Result::Ok(())
    });
    tokio::spawn(unwanted.run_until_cancelled_owned(async move {
        let mut message = snapshot;
        while incoming.send(message).await.is_ok() {
            message = read(&mut input).await?;
        }
        io::Result::Ok(())
    }));
    Ok(Some(Client::new(envelopes, messages)))
}

async fn write<T: Serialize>(output: &mut (impl AsyncWrite + Unpin), value: &T) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    output.write_all(&line).await
}

async fn read<T: DeserializeOwned>(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<T> {
    let mut line = Vec::new();
    input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await?;
    if line.last() != Some(&b'\n') {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    // A call's input may be as deep as JSON is allowed to be, and lies deeper still in here.
    let mut reader = serde_json::Deserializer::from_slice(&line);
    reader.disable_recursion_limit();
    Ok(T::deserialize(&mut reader)?)
}
