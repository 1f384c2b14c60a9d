//! What a client has been shown and has yet to agree to, so that its yes covers that and nothing newer.

use std::collections::HashMap;
use std::sync::Mutex;

use nibiru_config::HeldBack;
use nibiru_host::lock;
use nibiru_login::{Paste, SignIn};
use nibiru_ops::plugins::Staged;
use nibiru_protocol::request::Discard;
use nibiru_protocol::{RequestError, Token};

use super::{Context, Outcome};

#[derive(Default)]
pub(crate) struct Pending(Mutex<(Token, HashMap<Token, Offer>)>);

pub(super) enum Offer {
    Trust(Vec<HeldBack>),
    Plugin {
        staged: Box<Staged>,
        is_update: bool,
    },
    /// Dropping `paste` cancels it.
    SignIn {
        sign_in: Option<Box<SignIn>>,
        paste: Paste,
    },
}

impl Pending {
    pub(super) fn hold(&self, offer: Offer) -> Token {
        let (last, offers) = &mut *lock(&self.0);
        *last += 1;
        offers.insert(*last, offer);
        *last
    }

    pub(super) fn take(&self, token: Token) -> Option<Offer> {
        lock(&self.0).1.remove(&token)
    }

    pub(super) fn with<T>(
        &self,
        token: Token,
        work: impl FnOnce(&mut Offer) -> Option<T>,
    ) -> Result<T, RequestError> {
        lock(&self.0).1.get_mut(&token).and_then(work).ok_or(RequestError::NotOpen)
    }
}

pub(crate) fn discard(request: Discard, context: &Context) -> Outcome<Discard> {
    context.pending.take(request.token);
    Ok(())
}
