//! Runs a program to its end and collects what it prints: for hooks, status lines and helpers.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::io::AsyncWriteExt;

use tokio_util::sync::CancellationToken;

use super::{Child, Pipe, Program};
use crate::Env;

/// What to run. Start from [`Spec::program`] or [`Spec::shell`]: `Spec { stdin, ..Spec::shell(…) }`.
#[derive(Debug, Clone)]
pub struct Spec {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: PathBuf,
    /// The child's whole environment.
    pub env: Env,
    pub stdin: Vec<u8>,
    /// 60 s unless set.
    pub timeout: Duration,
    pub cancel: CancellationToken,
    /// The most bytes kept of each stream, 1 MiB unless set. The rest is read and dropped.
    pub output_limit: usize,
    /// Whether what the program leaves running when it exits may outlive nibiru, as a browser should.
    pub leftovers_outlive: bool,
}

impl Spec {
    pub fn program(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
        cwd: &Path,
        env: &Env,
    ) -> Self {
        Self {
            program: program.into(),
            args: args.into_iter().map(Into::into).collect(),
            cwd: cwd.to_owned(),
            env: env.clone(),
            stdin: Vec::new(),
            timeout: Duration::from_secs(60),
            cancel: CancellationToken::new(),
            output_limit: 1 << 20,
            leftovers_outlive: false,
        }
    }

    /// A command line for `sh -c`. On Windows, Git Bash reads it, or else PowerShell.
    pub fn shell(text: &str, cwd: &Path, env: &Env) -> Self {
        Self::of(super::system::shell_argv(text, env), cwd, env)
    }

    pub fn powershell(text: &str, cwd: &Path, env: &Env) -> Self {
        Self::of(super::powershell_argv(text, env), cwd, env)
    }

    fn of(mut argv: Vec<OsString>, cwd: &Path, env: &Env) -> Self {
        Self::program(argv.remove(0), argv, cwd, env)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// The exit code, or 128 plus the signal.
    Exited(i32),
    TimedOut,
    Cancelled,
}

#[derive(Debug, Clone)]
pub struct Finished {
    pub end: End,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// A stream went past [`Spec::output_limit`].
    pub cut: bool,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.end == End::Exited(0)
    }

    /// Stdout without the white space at its end.
    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(self.stdout.trim_ascii_end()).into_owned()
    }

    pub fn stderr_text(&self) -> String {
        String::from_utf8_lossy(self.stderr.trim_ascii_end()).into_owned()
    }
}

/// Returns when the program exits, even if something that it started still holds its pipes.
/// A timeout, a cancel or dropping the future ends its whole tree. Fails only if it cannot start.
pub async fn run(spec: Spec) -> io::Result<Finished> {
    let (mut out, out_end) = Pipe::open()?;
    let (mut err, err_end) = Pipe::open()?;
    let (in_end, input) = io::pipe()?;
    let mut input = super::sender(input)?;
    let argv = [std::slice::from_ref(&spec.program), &spec.args].concat();
    let stdio = [in_end.into(), out_end.into(), err_end.into()];
    let program = Program { argv: &argv, cwd: &spec.cwd, env: &spec.env, stdio };
    let mut child = Child::spawn(program).map_err(|error| explain(&error, &spec))?;

    let feed = async {
        // A child that does not want its input is not at fault.
        let _ = input.write_all(&spec.stdin).await;
        let _ = input.flush().await;
        drop(input);
        std::future::pending::<()>().await;
    };
    let timeout = crate::time::sleep(spec.timeout);
    tokio::pin!(feed, timeout);
    let (mut stdout, mut stderr, mut cut) = (Vec::new(), Vec::new(), false);
    let mut keep = |kept: &mut Vec<u8>, bytes: &[u8]| {
        let room = spec.output_limit - kept.len();
        cut |= bytes.len() > room;
        kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
    };
    let end = loop {
        tokio::select! {
            bytes = out.next() => keep(&mut stdout, bytes),
            bytes = err.next() => keep(&mut stderr, bytes),
            () = &mut feed => {}
            code = child.wait() => break End::Exited(code?),
            () = &mut timeout => break End::TimedOut,
            () = spec.cancel.cancelled() => break End::Cancelled,
        }
    };
    match end {
        End::Exited(_) if spec.leftovers_outlive => child.outlive(),
        End::Exited(_) => {}
        End::TimedOut | End::Cancelled => child.end().await,
    }
    keep(&mut stdout, &out.rest());
    keep(&mut stderr, &err.rest());
    Ok(Finished { end, stdout, stderr, cut })
}

fn explain(error: &io::Error, spec: &Spec) -> io::Error {
    let why = if spec.cwd.is_dir() {
        error.to_string()
    } else {
        format!("the working directory {} does not exist", spec.cwd.display())
    };
    io::Error::new(error.kind(), format!("cannot start {}: {why}", spec.program.display()))
}
