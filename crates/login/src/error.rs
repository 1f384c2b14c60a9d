//! Why a sign-in, a refresh or a sign-out failed. No text holds a token.

use nibiru_config::Problem;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The sign-in was cancelled.")]
    Cancelled,
    /// The service could not be reached, or failed. A later try may work.
    #[error("{0}")]
    Unavailable(String),
    /// The service said no. `code` is OAuth's, or empty.
    #[error("{message}")]
    Refused { code: String, message: String },
    #[error("{0}")]
    Other(String),
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Other(problem.to_string())
    }
}
