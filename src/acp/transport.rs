//! Lines on stdin and stdout. No line, however bad, ends the connection.

use std::io::{self, Write};

use agent_client_protocol::Lines;
use futures_util::{Sink, Stream, sink, stream};
use nibiru_host::stdout::Unbuffered;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::sync::Mutex;

const MAX_LINE_BYTES: u64 = 64 << 20;

/// Held while a line is being written.
static WRITING: Mutex<()> = Mutex::const_new(());

/// Waits for an editor that is not reading.
pub(super) async fn until_written() {
    drop(WRITING.lock().await);
}

pub(super) fn stdio()
-> Lines<impl Sink<String, Error = io::Error> + Send, impl Stream<Item = io::Result<String>> + Send> {
    let outgoing = sink::unfold((), |(), line: String| async move {
        let _writing = WRITING.lock().await;
        tokio::task::spawn_blocking(move || Unbuffered.write_all((line + "\n").as_bytes())).await?
    });
    let incoming = stream::unfold(BufReader::new(tokio::io::stdin()), |mut stdin| async move {
        Some((next_line(&mut stdin).await.transpose()?, stdin))
    });
    Lines::new(Box::pin(outgoing), Box::pin(incoming))
}

/// A line over the limit gives way to words that are not JSON, which the editor is answered with.
async fn next_line(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<String>> {
    let (mut line, mut is_too_long) = (Vec::new(), false);
    while (&mut *input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? as u64 == MAX_LINE_BYTES
        && !line.ends_with(b"\n")
    {
        is_too_long = true;
        line.clear();
    }
    if is_too_long {
        return Ok(Some(format!("a message was over the limit of {MAX_LINE_BYTES} bytes")));
    }
    Ok((!line.is_empty()).then(|| nibiru_model::foreign_json::fixed(line.trim_ascii_end())))
}
