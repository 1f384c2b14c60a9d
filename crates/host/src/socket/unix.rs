//! A socket in the file system, for processes of the same user.

use std::io;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tokio::net::{UnixListener, UnixStream};

pub type Stream = UnixStream;

/// A socket's address holds about 100 bytes.
const ADDRESS_BYTES: usize = 100;

/// Dropping it removes the socket.
pub struct Listener {
    listener: UnixListener,
    path: PathBuf,
}

impl Listener {
    /// Takes the place of whatever is at `path`. Needs a tokio runtime.
    pub fn bind(path: &Path) -> io::Result<Self> {
        crate::file::unless_missing(std::fs::remove_file(path))?;
        let (address, _folder) = address_of(path)?;
        let listener = Self { listener: UnixListener::bind(address)?, path: path.into() };
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o600))?;
        Ok(listener)
    }

    /// Another user's connection is dropped. Safe to cancel.
    pub async fn accept(&self) -> io::Result<Stream> {
        loop {
            let (stream, _) = self.listener.accept().await?;
            if stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
                return Ok(stream);
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

pub async fn connect(path: &Path) -> io::Result<Stream> {
    let (address, _folder) = address_of(path)?;
    UnixStream::connect(address).await
}

/// Asks the process that listens at `path` to end, or with `is_forced` kills it. The kernel says which process that is,
/// so a stored id that has gone to a stranger does no harm.
pub async fn end_listener(path: &Path, is_forced: bool) -> io::Result<()> {
    use rustix::process::{Pid, Signal};
    let process =
        connect(path).await?.peer_cred()?.pid().and_then(Pid::from_raw).ok_or(io::ErrorKind::NotFound)?;
    Ok(rustix::process::kill_process(process, if is_forced { Signal::KILL } else { Signal::TERM })?)
}

/// A long path is reached through a link to its folder, which must stay meanwhile.
fn address_of(path: &Path) -> io::Result<(PathBuf, Option<tempfile::TempDir>)> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > ADDRESS_BYTES => {
            let near = tempfile::tempdir_in("/tmp")?;
            crate::platform::symlink(folder, near.path().join("to"))?;
            Ok((near.path().join("to").join(name), Some(near)))
        }
        _ => Ok((path.into(), None)),
    }
}
