//! Reads what a child writes, without waiting for whoever else holds the pipe.

use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};

use tokio::sync::mpsc;

use super::Handle;

const CHUNK: usize = 64 * 1024;
const HELD_CHUNKS: usize = 4;

pub type Receiver = tokio::fs::File;
pub type Sender = tokio::fs::File;

pub(crate) fn receiver(end: PipeReader) -> io::Result<Receiver> {
    Ok(File::from(Handle::from(end)).into())
}

pub fn sender(end: PipeWriter) -> io::Result<Sender> {
    Ok(File::from(Handle::from(end)).into())
}

/// These pipes cannot be polled, so a thread reads them.
pub struct Pipe {
    chunks: mpsc::Receiver<Vec<u8>>,
    chunk: Vec<u8>,
    own_end: PipeWriter,
}

impl Pipe {
    /// The pipe, and the end to give to the child.
    pub fn open() -> io::Result<(Self, PipeWriter)> {
        let ((mut reader, writer), (sender, chunks)) = (io::pipe()?, mpsc::channel(HELD_CHUNKS));
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; CHUNK];
            // It reads on when nobody listens, so that a leftover process never blocks.
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.blocking_send(buffer[..length].to_vec());
            }
        })?;
        Ok((Self { chunks, chunk: Vec::new(), own_end: writer.try_clone()? }, writer))
    }

    /// The next bytes. It never returns once the child has closed the pipe: select it against the child's exit.
    pub async fn next(&mut self) -> &[u8] {
        let Some(chunk) = self.chunks.recv().await else { return std::future::pending().await };
        self.chunk = chunk;
        &self.chunk
    }

    /// What has been written so far. A mark is sent after it, so that nothing can still be on its way.
    pub fn waiting(&mut self) -> Vec<u8> {
        let (mark, chunks, mut bytes) = (fastrand::u128(..).to_ne_bytes(), &mut self.chunks, Vec::new());
        let gather = || {
            while let Some(chunk) = chunks.blocking_recv() {
                let from = bytes.len().saturating_sub(mark.len());
                bytes.extend(chunk);
                if let Some(at) = memchr::memmem::find(&bytes[from..], &mark) {
                    return drop(bytes.drain(from + at..from + at + mark.len()));
                }
            }
        };
        // The pipe may be full, so one thread cannot both write and gather.
        std::thread::scope(|scope| {
            let _ = std::thread::Builder::new()
                .spawn_scoped(scope, gather)
                .and_then(|_| self.own_end.write_all(&mark));
        });
        bytes
    }

    /// As [`Self::waiting`], for the last time.
    pub fn rest(mut self) -> Vec<u8> {
        self.waiting()
    }
}
