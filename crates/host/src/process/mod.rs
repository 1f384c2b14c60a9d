//! Child processes that can always be ended, with all that they started.

mod child;
mod daemons;
mod detach;
mod exit;
mod git;
mod pipe;
mod pty;
mod run;
mod spawn;
mod table;
mod tree;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

pub use child::Child;
pub use daemons::spare_daemons;
pub use detach::{Foreground, spawn_detached};
pub use git::{Repository, git, git_blocking, git_spec, git_spec_without_filters, without_repository};
pub use pipe::{Pipe, duplex};
pub use pty::Pty;
#[cfg(target_os = "linux")]
pub(crate) use pty::take_terminal;
pub use run::{End, Finished, Spec, run};
pub use spawn::Program;
pub use tree::end_all;

use crate::Env;

/// For a stream that a child is not to have.
pub fn null() -> io::Result<OwnedFd> {
    Ok(File::options().read(true).write(true).open("/dev/null")?.into())
}

/// Looks `name` up on `PATH`. Relative entries are skipped, so a project cannot supply the program.
pub fn find_program(name: &str, env: &Env) -> Option<PathBuf> {
    let path = env.path("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let is_program = |file: &PathBuf| {
        file.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0)
    };
    std::env::split_paths(&path).filter(|dir| dir.is_absolute()).map(|dir| dir.join(name)).find(is_program)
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
