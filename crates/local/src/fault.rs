//! What can go wrong, in words for the user.

use std::io;
use std::path::{Path, PathBuf};

use nibiru_model::{Error, ErrorKind};

pub(crate) type Result<T> = std::result::Result<T, Fault>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    /// Nobody waits for the result any more.
    #[error("the embedded model was stopped")]
    Stopped,
    #[error("the conversation is longer than the embedded model's window of {window} tokens")]
    TooLong { window: usize },
    #[error(
        "could not download {file} from {host}: {problem}. Run again to resume, \
         set HF_ENDPOINT to a mirror, or pass --local=FILE.gguf"
    )]
    Download { file: &'static str, host: String, problem: String },
    #[error(
        "the disk that holds {} is too full for the embedded model. Free {}, or set NIBIRU_HOME to \
         a folder on another disk; what was downloaded is kept",
        .folder.display(),
        size_in_words(*.missing)
    )]
    DiskFull { folder: PathBuf, missing: u64 },
    #[error("{}: {source}", .path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("cannot use {} as a model: {problem}. {fix}", .path.display())]
    Unusable { path: PathBuf, problem: String, fix: &'static str },
    #[error("{0}")]
    Model(String),
}

impl Fault {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    pub(crate) fn model(problem: impl ToString) -> Self {
        Self::Model(problem.to_string())
    }
}

impl From<candle_core::Error> for Fault {
    fn from(error: candle_core::Error) -> Self {
        // With RUST_BACKTRACE set, candle appends a backtrace to its message.
        Self::model(error.to_string().lines().next().unwrap_or_default())
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let (kind, preface) = match &fault {
            Fault::TooLong { window } => (ErrorKind::TooLong { window: Some(*window as u64) }, ""),
            Fault::Download { .. } => (ErrorKind::Transport, ""),
            Fault::Unusable { .. } => (ErrorKind::ModelNotFound, ""),
            Fault::Stopped | Fault::DiskFull { .. } => (ErrorKind::Server, ""),
            Fault::Io { .. } | Fault::Model(_) => (ErrorKind::Server, "the embedded model failed: "),
        };
        Self { kind, status: None, message: format!("{preface}{fault}") }
    }
}

pub(crate) fn size_in_words(bytes: u64) -> String {
    match bytes {
        1_000_000_000.. => format!("{:.1} GB", bytes as f64 / 1e9),
        _ => format!("{} MB", bytes.div_ceil(1_000_000)),
    }
}
