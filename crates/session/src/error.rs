use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {source}.{}", path.display(), fix(source))]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error(
        "session {0} is open in another nibiru process. Wait for that one to end, or add --fork-session to go on in a copy."
    )]
    InUse(String),
    #[error("session {0} already exists. Resume it with --resume, or choose another id.")]
    Exists(String),
    #[error(
        "no session is named `{0}`. `nibiru sessions list` shows the sessions of this folder, and with --all those of others, which need their whole id."
    )]
    NotFound(String),
    #[error("{} has format version {version}, which a later nibiru wrote. Upgrade nibiru to open it.", path.display())]
    TooNew { path: PathBuf, version: u32 },
}

impl Error {
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}

fn fix(error: &io::Error) -> &'static str {
    use io::ErrorKind::{NotADirectory, PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    match error.kind() {
        StorageFull | QuotaExceeded => " Free some space and try again; -c resumes a session.",
        PermissionDenied | ReadOnlyFilesystem | NotADirectory => {
            " Set NIBIRU_HOME to a folder that you can write to."
        }
        _ => "",
    }
}

impl From<Error> for nibiru_protocol::Ending {
    fn from(error: Error) -> Self {
        Self::Failed(format!("The session cannot be saved: {error}"))
    }
}
