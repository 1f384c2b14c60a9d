//! A command while it runs, in the foreground or the background.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use nibiru_host::process::{Child, Pipe};
use nibiru_host::sandbox::Confinement;
use nibiru_host::{platform, process};
use tokio::time::{Instant, sleep_until};

use super::capture::Capture;
use super::dialect::{Dialect, REPORT_FILE};
use super::process::Process;
use super::standby::Start;
use super::state::Launch;
use super::tasks::{Readers, fresh_id};
use super::{TaskHandle, TaskStatus};
use crate::Context;

/// New output is passed on at most this often.
const UPDATE_EVERY: Duration = Duration::from_millis(100);
/// The side channel holds a path, or the reason why the shell did not start.
const REPORT_LIMIT: usize = 16 * 1024;

pub(super) struct Running {
    child: Child,
    output: Pipe,
    report: Pipe,
    report_file: Option<tempfile::TempPath>,
    confinement: Option<Confinement>,
    /// Those who are about to read the task's file.
    readers: Option<Readers>,
    pub(super) capture: Capture,
}

pub(super) struct Ended {
    pub(super) capture: Capture,
    /// Where the shell was when the command ended; empty if that directory is gone.
    pub(super) cwd: Option<PathBuf>,
}

impl Running {
    pub(super) fn start(launch: &Launch, context: &Context) -> io::Result<Self> {
        let (argv, cwd, mut env) = (&launch.interpreter.argv(&launch.env), &context.cwd, launch.env.clone());
        let mut report_file = None;
        if launch.interpreter.dialect == Dialect::PowerShell {
            env.set(REPORT_FILE, &**report_file.insert(tempfile::NamedTempFile::new()?.into_temp_path()));
        }
        let (input, confinement) =
            (format!("{}\0{}\0", launch.script, launch.command), context.confinement.as_ref());
        let standby = launch.standby.as_ref().filter(|_| confinement.is_none());
        let start = || Start { argv: argv.clone(), cwd: cwd.clone(), env: env.clone() };
        let Process { child, output, report } = match standby.and_then(|it| it.engage(start(), &input)) {
            Some(process) => process,
            None => {
                let stdin = process::input_file(input.as_bytes())?.into();
                Process::spawn(argv, cwd, &env, stdin, confinement, report_file.is_some())?
            }
        };
        let capture = Capture::new(context.output_dir.join(format!("{}.txt", fresh_id('b'))));
        Ok(Self {
            child,
            output,
            report,
            report_file,
            capture,
            readers: None,
            confinement: context.confinement.clone(),
        })
    }

    /// Collects output until the shell exits, and gives its exit code. Safe to cancel.
    pub(super) async fn follow(&mut self, mut on_output: impl FnMut(&mut Capture)) -> io::Result<i32> {
        let mut update_at = None;
        loop {
            tokio::select! {
                bytes = self.output.next() => {
                    self.capture.push(bytes);
                    update_at.get_or_insert_with(|| Instant::now() + UPDATE_EVERY);
                    // A flood must not starve the rest of the program.
                    tokio::task::yield_now().await;
                }
                () = sleep_until(update_at.unwrap_or_else(Instant::now)), if update_at.is_some() => {
                    update_at = None;
                    on_output(&mut self.capture);
                }
                Some(done) = async { self.readers.as_mut()?.recv().await } => {
                    self.capture.push(&self.output.waiting());
                    on_output(&mut self.capture);
                    let _ = done.send(());
                }
                code = self.child.wait() => return code,
            }
        }
    }

    /// Ends the command and all that it started.
    pub(super) async fn end(&mut self) {
        self.child.end().await;
    }

    /// For a command that has exited by itself. A sandbox ends with nibiru, whatever is in it.
    pub(super) fn allow_daemons(&self) {
        if self.confinement.is_none() {
            self.child.allow_daemons(&self.output);
        }
    }

    pub(super) fn finish(mut self) -> Ended {
        self.capture.push(&self.output.rest());
        let report = self
            .report_file
            .map_or_else(|| self.report.rest(), |file| std::fs::read(file).unwrap_or_default());
        let mut parts = report[..report.len().min(REPORT_LIMIT)].split(|byte| *byte == 0);
        self.capture.push(parts.next().unwrap_or_default());
        let cwd = parts.next().map(|line| {
            platform::native(platform::os_str(line.strip_suffix(b"\n").unwrap_or(line)).as_ref()).into_owned()
        });
        Ended { capture: self.capture, cwd }
    }

    /// Sends the output to the task's file from now on.
    pub(super) fn serve(&mut self, task: &TaskHandle) {
        self.readers = Some(task.readers());
        self.child.tie_to_this_process();
        self.capture.save_as(&task.output_file);
    }

    /// Lets the command run on as `task`, with its output going to the task's file.
    pub(super) fn detach(mut self, task: TaskHandle, description: String, limit: Option<Duration>) {
        self.serve(&task);
        let (confinement, mut told) = (self.confinement.take(), None);
        // A server may never end, so what the sandbox blocks goes into its output as it happens.
        let mut update = move |capture: &mut Capture, failed: bool| {
            let blocked =
                confinement.as_ref().and_then(|sandbox| sandbox.explain(&capture.last_lines(), failed));
            if let Some(text) = blocked.filter(|text| told.as_ref() != Some(text)) {
                capture.push(format!("\n{text}\n").as_bytes());
                told = Some(text);
            }
            capture.save();
        };
        tokio::spawn(async move {
            let (status, how) = outcome(self.follow(|capture| update(capture, false)), &task, limit).await;
            if status == TaskStatus::Killed {
                self.end().await;
            }
            let mut capture = self.finish().capture;
            update(&mut capture, status == TaskStatus::Failed);
            task.finish_with_output(
                status,
                format!("Background command \"{description}\" {how}"),
                capture.last_lines(),
            );
        });
    }
}

/// Waits for a task's `exit`, its time limit or a request to stop. Gives the end of a sentence about it too.
pub(super) async fn outcome(
    exit: impl Future<Output = io::Result<i32>>,
    task: &TaskHandle,
    limit: Option<Duration>,
) -> (TaskStatus, String) {
    tokio::select! {
        code = exit => match code {
            Ok(0) => (TaskStatus::Completed, "completed (exit code 0)".to_owned()),
            Ok(code) => (TaskStatus::Failed, format!("failed with exit code {code}")),
            Err(error) => (TaskStatus::Failed, format!("was lost: {error}")),
        },
        () = nibiru_host::time::sleep(limit.unwrap_or_default()), if limit.is_some() => {
            (TaskStatus::Killed, "reached its timeout and was ended".to_owned())
        }
        () = task.stop.cancelled() => (TaskStatus::Killed, "was stopped".to_owned()),
    }
}
