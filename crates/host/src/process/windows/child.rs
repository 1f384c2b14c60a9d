//! One child, in a job of its own.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use super::job::Job;
use super::{Pipe, Program};

/// How long the end of a tree is waited for. Its files stay locked until then.
const PATIENCE: Duration = Duration::from_secs(1);

/// A running program with no window. Dropping it before it has ended kills its whole tree.
/// What it leaves behind when it exits runs on until [`end_all`](super::end_all).
pub struct Child {
    process: tokio::process::Child,
    id: u32,
    job: Arc<Job>,
    exited: bool,
}

impl Child {
    /// Needs a tokio runtime.
    pub fn spawn(program: Program) -> io::Result<Self> {
        super::detach::keep_own_streams();
        let mut command = tokio::process::Command::new(program.file()?);
        let Program { argv, cwd, env, stdio: [stdin, stdout, stderr] } = program;
        command.args(&argv[1..]).current_dir(cwd).env_clear().envs(env.iter());
        // Most programs cannot start without it.
        command.envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
        // `cmd.exe` would look for programs in the project first.
        command.env("NoDefaultCurrentDirectoryInExePath", "1");
        command
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .creation_flags(CREATE_NO_WINDOW | CREATE_SUSPENDED);
        let mut process = command.spawn()?;
        let (id, handle) = process.id().zip(process.raw_handle()).ok_or(io::ErrorKind::NotFound)?;
        let job = Job::around(handle, false).inspect_err(|_| drop(process.start_kill()))?;
        Ok(Self { job, process, id, exited: false })
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    /// Its job sees to that already.
    pub fn tie_to_this_process(&mut self) {}

    /// Safe to cancel.
    pub async fn wait(&mut self) -> io::Result<i32> {
        let status = self.process.wait().await?;
        self.exited = true;
        Ok(status.code().unwrap_or(1))
    }

    /// Ends the program and all that it started. There is no gentle way here.
    pub async fn end(&mut self) {
        self.job.end();
        self.exited = true;
        let deadline = Instant::now() + PATIENCE;
        while self.job.is_in_use() && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// See [`spare_daemons`](super::spare_daemons).
    pub fn allow_daemons(&self, _: &Pipe) {}

    /// Lets the program, and what it leaves behind, outlive nibiru.
    pub(crate) fn outlive(mut self) {
        self.job.release();
        self.exited = true;
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.exited {
            self.job.end();
        }
    }
}
