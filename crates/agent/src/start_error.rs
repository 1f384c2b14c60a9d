//! Why a session cannot start.

use nibiru_model::ChoiceError;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// No key is set and no model is chosen. The text lists the ways to get one.
    #[error("{0}")]
    NoModel(String),
    #[error("{0}")]
    Other(String),
}

impl From<ChoiceError> for StartError {
    fn from(error: ChoiceError) -> Self {
        match error {
            ChoiceError::NothingConfigured
            | ChoiceError::MissingKey { .. }
            | ChoiceError::SignedOut { .. } => Self::NoModel(error.to_string()),
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<nibiru_session::Error> for StartError {
    fn from(error: nibiru_session::Error) -> Self {
        Self::Other(error.to_string())
    }
}
