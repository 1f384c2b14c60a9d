//! An account that the user signs in to, whose tokens expire and are replaced.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;

use super::Fault;
use crate::lock;

/// Keeps an account's tokens, since this crate reads no file. Any answer can change while a session runs.
#[async_trait]
pub trait Account: Send + Sync {
    fn is_signed_in(&self) -> bool;

    /// The ids of the models that the account may use, best first. Empty if they are not known.
    fn models(&self) -> Vec<String>;

    /// Every token that has been seen.
    fn secrets(&self) -> Vec<String>;

    /// A token for one request, other than the one that the provider has `refused`.
    async fn token(&self, refused: Option<&str>) -> Result<String, TokenError>;
}

#[derive(Debug)]
pub enum TokenError {
    /// A later try may work.
    Unavailable(String),
    /// The text says how to sign in again.
    SignedOut(String),
}

/// One model's use of an account.
pub(crate) struct Bearer {
    pub(super) account: Arc<dyn Account>,
    /// The token that was sent last, and whether it was refused.
    last: Mutex<Option<(String, bool)>>,
}

impl Bearer {
    pub(crate) fn new(account: Arc<dyn Account>) -> Self {
        Self { account, last: Mutex::default() }
    }

    pub(super) async fn token(&self) -> Result<String, Fault> {
        let refused = match &*lock(&self.last) {
            Some((token, true)) => Some(token.clone()),
            _ => None,
        };
        let token = self.account.token(refused.as_deref()).await.map_err(|error| match error {
            TokenError::Unavailable(why) => Fault::Broken(why),
            TokenError::SignedOut(why) => Fault::Unauthorized(why),
        })?;
        *lock(&self.last) = Some((token.clone(), false));
        Ok(token)
    }

    pub(super) fn note_refusal(&self) {
        if let Some((_, is_refused)) = &mut *lock(&self.last) {
            *is_refused = true;
        }
    }
}
