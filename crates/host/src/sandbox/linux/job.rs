//! One command, on its way from nibiru to the helper.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::channel::{Channel, Message};
use crate::Env;
use crate::process::{Program, input_file};

#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    argv: Vec<OsString>,
    cwd: OsString,
    env: Vec<(OsString, OsString)>,
}

impl Job {
    /// `env` stands in for the program's own.
    pub(super) fn new(program: &Program, env: &Env) -> Self {
        Self {
            argv: program.argv.to_vec(),
            cwd: program.cwd.into(),
            env: env.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        }
    }

    /// The helper is to tell of the job on `channel`.
    pub(super) fn send(&self, control: &Channel, channel: &OwnedFd, stdio: &[OwnedFd; 3]) -> io::Result<()> {
        let job = input_file(&serde_json::to_vec(self)?)?;
        let [stdin, stdout, stderr] = stdio.each_ref().map(AsFd::as_fd);
        control.send(&Message::Run, &[job.as_fd(), channel.as_fd(), stdin, stdout, stderr])
    }

    /// Gives the job and its channel, or `None` if nibiru has no more. Its streams become this process's own.
    pub(super) fn receive(control: &Channel) -> io::Result<Option<(Self, Channel)>> {
        let Ok((_, attached)) = control.receive() else { return Ok(None) };
        let [job, channel, stdin, stdout, stderr] =
            <[OwnedFd; 5]>::try_from(attached).map_err(|_| io::ErrorKind::InvalidInput)?;
        take_streams([&stdin, &stdout, &stderr])?;
        Ok(Some((serde_json::from_reader(BufReader::new(File::from(job)))?, channel.into())))
    }

    pub(super) fn command(self) -> io::Result<Command> {
        let (program, arguments) = self.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.cwd).env_clear().envs(self.env);
        if io::stdin().is_terminal() {
            give_terminal(&mut command);
        } else if std::process::id() == 1 {
            // Otherwise `kill 0` would reach bubblewrap.
            command.process_group(0);
        }
        Ok(command)
    }
}

pub(super) fn take_streams([stdin, stdout, stderr]: [&OwnedFd; 3]) -> io::Result<()> {
    rustix::stdio::dup2_stdin(stdin)?;
    rustix::stdio::dup2_stdout(stdout)?;
    Ok(rustix::stdio::dup2_stderr(stderr)?)
}

/// So that Ctrl+C and job control reach the command, and not the sandbox around it.
#[allow(unsafe_code)]
fn give_terminal(command: &mut Command) {
    let take = || {
        let _ = rustix::process::setsid();
        crate::process::take_terminal();
        Ok(())
    };
    // SAFETY: the closure makes system calls only.
    unsafe { command.pre_exec(take) };
}
