//! A server that is a child process, with one message on each line.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use nibiru_host::process::{Child, Pipe, Program};
use serde_json::Value;
use tokio::io::AsyncWriteExt;

use tokio::sync::{Mutex, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{Channel, Inlet, PARTING, Sending, Throttle};
use crate::mcp::failure::Fault;
use crate::mcp::log::Log;
use crate::mcp::{Launch, MAX_MESSAGE_BYTES};

/// The pause after each piece of stderr, so that a flood there costs little.
const STDERR_INTERVAL: Duration = Duration::from_millis(5);

/// Dropping it kills the process and all that it started.
pub(super) struct Process {
    task: AbortOnDropHandle<()>,
    stop: CancellationToken,
    ended: oneshot::Receiver<String>,
}

impl Process {
    pub(super) fn start(
        program: &str,
        args: &[String],
        env: &BTreeMap<String, String>,
        launch: &Launch,
        log: Arc<Log>,
    ) -> Result<(Self, Channel), Fault> {
        if !launch.cwd.is_dir() {
            let cwd = launch.cwd.display();
            return Err(Fault::Other(format!(
                "its `cwd`, {cwd}, is not a folder; create it, or correct the path"
            )));
        }
        let spawn = || -> io::Result<_> {
            let ((input, stdin), (stdout, output), (stderr, errors)) =
                (io::pipe()?, Pipe::open()?, Pipe::open()?);
            let argv: Vec<_> = [program.into()].into_iter().chain(args.iter().map(Into::into)).collect();
            let mut all = launch.env.clone();
            env.iter().for_each(|(name, value)| all.set(name, value));
            let stdio = [input.into(), output.into(), errors.into()];
            let child = Child::spawn(Program { argv: &argv, cwd: &launch.cwd, env: &all, stdio })?;
            Ok((child, nibiru_host::process::sender(stdin)?, stdout, stderr))
        };
        let (mut child, stdin, stdout, stderr) = spawn().map_err(|error| {
            let advice = if error.kind() == io::ErrorKind::NotFound {
                "; install it, or give its full path"
            } else {
                ""
            };
            Fault::Other(format!("`{program}` cannot be run: {error}{advice}"))
        })?;
        child.tie_to_this_process();
        let ((inlet, incoming), (report, ended), stop) =
            (Inlet::open(), oneshot::channel(), CancellationToken::new());
        let lines = Lines { inlet, log, throttle: Throttle::new(), line: Vec::new() };
        let task = AbortOnDropHandle::new(tokio::spawn(attend(
            child,
            (stdout, stderr),
            lines,
            report,
            stop.clone(),
        )));
        let stdin = Arc::new(Mutex::new(stdin));
        let send = move |message: Value| -> Sending {
            let stdin = stdin.clone();
            Box::pin(async move {
                let written = stdin.lock().await.write_all(format!("{message}\n").as_bytes()).await;
                written.map_err(|error| Fault::Lost(error.to_string()))
            })
        };
        Ok((Self { task, stop, ended }, Channel { send: Box::new(send), incoming, _reader: None }))
    }

    pub(super) async fn cause(&mut self) -> String {
        let ended = if self.ended.is_terminated() {
            None
        } else {
            tokio::time::timeout(PARTING, &mut self.ended).await.ok()
        };
        ended.and_then(Result::ok).unwrap_or_else(|| "it stopped reading its input".into())
    }

    /// Its input has been closed, which is its cue to exit. It gets a moment to do so.
    pub(super) async fn end(mut self) {
        if tokio::time::timeout(PARTING, &mut self.task).await.is_err() {
            self.stop.cancel();
            let _ = self.task.await;
        }
    }
}

async fn attend(
    mut child: Child,
    (mut stdout, mut stderr): (Pipe, Pipe),
    mut lines: Lines,
    report: oneshot::Sender<String>,
    stop: CancellationToken,
) {
    let log = lines.log.clone();
    let messages = async { while lines.feed(stdout.next().await).await {} };
    let errors = async {
        loop {
            log.add(stderr.next().await);
            tokio::time::sleep(STDERR_INTERVAL).await;
        }
    };
    let cause = tokio::select! {
        biased;
        () = stop.cancelled() => String::new(),
        () = messages => format!("it sent a message of over {} MB", MAX_MESSAGE_BYTES >> 20),
        code = child.wait() => format!("it exited with code {}", code.unwrap_or(-1)),
        never = errors => never,
    };
    log.add(&stderr.rest());
    let _ = tokio::time::timeout(PARTING, lines.feed(&stdout.rest())).await;
    let _ = report.send(cause);
    drop(lines);
    child.end().await;
}

struct Lines {
    inlet: Inlet,
    log: Arc<Log>,
    throttle: Throttle,
    line: Vec<u8>,
}

impl Lines {
    /// Returns false once a line is too long.
    async fn feed(&mut self, mut bytes: &[u8]) -> bool {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            let mut line = std::mem::take(&mut self.line);
            line.extend(&bytes[..=end]);
            bytes = &bytes[end + 1..];
            self.take(&line).await;
            self.throttle.admit(&self.log).await;
        }
        self.line.extend(bytes);
        self.line.len() <= MAX_MESSAGE_BYTES
    }

    /// A stray `print` without a line end puts its text in front of the next message, which still counts.
    async fn take(&self, line: &[u8]) {
        let mut noise = line;
        if let Some(start) = memchr::memchr(b'{', line)
            && self.inlet.pass(&line[start..]).await
        {
            noise = &line[..start];
        }
        if !noise.trim_ascii().is_empty() {
            self.log.add(noise);
            self.log.report_once("prints text to stdout that is not an MCP message; it is ignored");
        }
    }
}
