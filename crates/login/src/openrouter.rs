//! OpenRouter's PKCE flow (openrouter.ai/docs/guides/overview/auth/oauth), which ends in an ordinary API key.

use nibiru_config::Config;
use nibiru_model::http::Http;
use sha2::{Digest, Sha256};

use crate::client::{Client, address, token_in};
use crate::sign_in::Attempt;
use crate::stored::KeySlot;
use crate::{Error, SignedIn};

pub(crate) const PROVIDER: &str = "openrouter";
const SITE: &str = "https://openrouter.ai";

pub(crate) struct Authorization {
    client: Client,
    site: String,
    slot: KeySlot,
}

impl Authorization {
    pub(crate) fn new(config: &Config) -> Result<Self, Error> {
        Ok(Self {
            client: Client { http: Http::new(&config.env.texts()), title: "OpenRouter" },
            site: address(&config.env, "NIBIRU_OPENROUTER_AUTH_URL", SITE)?,
            slot: KeySlot::of(PROVIDER, config)?,
        })
    }

    pub(crate) fn url(&self, attempt: &Attempt) -> String {
        // The state is in the path too, so that it comes back with a refusal as well as with a code.
        let callback = format!("http://localhost:{}/callback/{}", attempt.port, attempt.state);
        attempt.url(&format!("{}/auth", self.site), &[("callback_url", &callback), ("key_label", "nibiru")])
    }

    pub(crate) async fn finish(self, attempt: &Attempt, code: &str) -> Result<SignedIn, Error> {
        let fields =
            [("code", code), ("code_verifier", &attempt.verifier), ("code_challenge_method", "S256")];
        let answer = self.client.post_json(&format!("{}/api/v1/auth/keys", self.site), &fields).await?;
        let key = token_in(&answer, "key").ok_or_else(|| self.client.lacks("a key"))?;
        let mut lines =
            vec![format!("Signed in to OpenRouter. Set the key's spending limit at {}", key_page(key))];
        lines.extend(self.slot.store(key)?);
        Ok(SignedIn { provider: PROVIDER, lines })
    }
}

/// Where its owner can limit or delete a key. OpenRouter gives an app no way to do either.
pub(crate) fn key_page(key: &str) -> String {
    format!("{SITE}/keys/{:x}", Sha256::digest(key))
}
