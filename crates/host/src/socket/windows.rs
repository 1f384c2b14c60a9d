//! A named pipe, for processes of the same user. Its name is random, and kept in a private file, so that nobody can take it first.
#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions};
use tokio::sync::Mutex;
use tokio_util::either::Either;
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
use windows_sys::Win32::System::Pipes::GetNamedPipeServerProcessId;
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_TERMINATE, TerminateProcess};

use crate::file;
use crate::win32::{Event, OwnerOnly, checked, owned};

const PREFIX: &str = r"\\.\pipe\nibiru-";
/// While the listener makes its next instance.
const BUSY_TRIES: usize = 500;

pub type Stream = Either<NamedPipeServer, NamedPipeClient>;

/// Dropping it removes the file.
pub struct Listener {
    name: String,
    /// Each client takes an instance of the pipe.
    next: Mutex<NamedPipeServer>,
    path: PathBuf,
}

impl Listener {
    /// Takes the place of whatever is at `path`. Needs a tokio runtime.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let id = format!("{}-{:032x}", std::process::id(), fastrand::u128(..));
        let name = format!("{PREFIX}{id}");
        let next = Mutex::new(instance(&name, true)?);
        file::write_private(path, id.as_bytes())?;
        Ok(Self { name, next, path: path.into() })
    }

    /// Safe to cancel.
    pub async fn accept(&self) -> io::Result<Stream> {
        let mut next = self.next.lock().await;
        // A client that has gone again shows as a stream that has ended.
        let _ = next.connect().await;
        Ok(Either::Left(std::mem::replace(&mut next, instance(&self.name, false)?)))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

fn instance(name: &str, is_first: bool) -> io::Result<NamedPipeServer> {
    let owner = OwnerOnly::new(false)?;
    let mut attributes = owner.attributes();
    // SAFETY: the attributes and their descriptor outlive the call.
    unsafe {
        ServerOptions::new()
            .first_pipe_instance(is_first)
            .create_with_security_attributes_raw(name, (&raw mut attributes).cast())
    }
}

pub async fn connect(path: &Path) -> io::Result<Stream> {
    Ok(Either::Right(open(path).await?.0))
}

/// With the process that listens. After a crash, another may have taken the name.
async fn open(path: &Path) -> io::Result<(NamedPipeClient, u32)> {
    let id = file::read_text(path, 100)?;
    for _ in 0..BUSY_TRIES {
        match ClientOptions::new().open(format!("{PREFIX}{id}")) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY.cast_signed()) => {}
            opened => {
                let (pipe, mut process) = (opened?, 0);
                // SAFETY: the handle is open.
                checked(unsafe { GetNamedPipeServerProcessId(pipe.as_raw_handle(), &raw mut process) })?;
                return id
                    .starts_with(&format!("{process}-"))
                    .then_some((pipe, process))
                    .ok_or(io::ErrorKind::ConnectionRefused.into());
            }
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    Err(io::ErrorKind::TimedOut.into())
}

/// Asks the process that listens at `path` to end, or with `is_forced` kills it.
pub async fn end_listener(path: &Path, is_forced: bool) -> io::Result<()> {
    let (_, process) = open(path).await?;
    if !is_forced {
        return Event::of(process, crate::signals::END)?.set();
    }
    // SAFETY: the handle is new, and open for the second call.
    unsafe {
        checked(TerminateProcess(owned(OpenProcess(PROCESS_TERMINATE, 0, process))?.as_raw_handle(), 137))
    }
}
