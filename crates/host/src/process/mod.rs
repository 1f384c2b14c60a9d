//! Child processes that can always be ended, with all that they started.

mod git;
mod run;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use git::{Repository, git, git_blocking, git_spec, git_spec_without_filters, without_repository};
pub use run::{End, Finished, Spec, run};
pub use system::{
    Child, Foreground, Handle, Pipe, Pty, Receiver, Sender, bash, end_all, powershell, sender, spare_daemons,
    spawn_detached,
};
#[cfg(target_os = "linux")]
pub(crate) use system::{ReportedExit, take_terminal};

use crate::Env;

/// What to start.
pub struct Program<'a> {
    /// The first is a path, or a name on the `PATH` of `env`.
    pub argv: &'a [OsString],
    pub cwd: &'a Path,
    /// The whole environment.
    pub env: &'a Env,
    pub stdio: [Handle; 3],
}

impl Program<'_> {
    fn file(&self) -> io::Result<PathBuf> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "No such file or directory");
        let name = self.argv.first().ok_or_else(missing)?;
        if name.to_string_lossy().contains(std::path::is_separator) {
            return Ok(system::as_program(self.cwd.join(name)).unwrap_or_else(|| name.into()));
        }
        name.to_str().and_then(|name| find_program(name, self.env)).ok_or_else(missing)
    }
}

/// For a stream that a child is not to have.
pub fn null() -> io::Result<Handle> {
    Ok(File::options().read(true).write(true).open(system::NULL)?.into())
}

/// For a conversation with a child: what it prints, its input, and the ends to give it as stdin and stdout.
pub fn duplex() -> io::Result<(Receiver, Sender, [Handle; 2])> {
    let ((stdin, to_child), (from_child, stdout)) = (io::pipe()?, io::pipe()?);
    Ok((system::receiver(from_child)?, sender(to_child)?, [stdin.into(), stdout.into()]))
}

/// Looks `name` up on `PATH`. Relative entries are skipped, so a project cannot supply the program.
pub fn find_program(name: &str, env: &Env) -> Option<PathBuf> {
    let path = env.path("PATH").unwrap_or_else(|| system::USUAL_PATH.into());
    std::env::split_paths(&path)
        .filter(|dir| dir.is_absolute())
        .find_map(|dir| system::as_program(dir.join(name)))
}

/// Runs `text` in PowerShell, with no profile.
pub fn powershell_argv(text: &str, env: &Env) -> Vec<OsString> {
    let bypasses = cfg!(windows) && !env.is_on("CLAUDE_CODE_POWERSHELL_RESPECT_EXECUTION_POLICY");
    let policy = ["-ExecutionPolicy", "Bypass"].into_iter().filter(|_| bypasses);
    let options = ["-NoProfile", "-NonInteractive"].into_iter().chain(policy).chain(["-Command", text]);
    [powershell(env).unwrap_or("pwsh".into()).into()].into_iter().chain(options.map(OsString::from)).collect()
}

/// A nameless file that holds `bytes`. As a child's stdin it never blocks us, whether it is read or not.
pub fn input_file(bytes: &[u8]) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    let mut file = File::from(rustix::fs::memfd_create("input", rustix::fs::MemfdFlags::CLOEXEC)?);
    #[cfg(not(target_os = "linux"))]
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

/// The command for [`spawn_detached`], before what differs by system.
fn detached(program: &Path, args: &[&str], cwd: &Path, env: &Env, log: File) -> Command {
    let mut command = Command::new(program);
    command.args(args).current_dir(cwd).env_clear().envs(env.iter());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log);
    command
}

fn exit_of(mut child: std::process::Child) -> io::Result<tokio::sync::oneshot::Receiver<()>> {
    let (exited, exit) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().spawn(move || {
        let _ = child.wait();
        exited.send(())
    })?;
    Ok(exit)
}
