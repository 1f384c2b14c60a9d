//! The addresses in OpenAI's OpenID configuration.

use serde::Deserialize;
use url::Url;

use crate::Error;
use crate::client::Client;

#[derive(Deserialize)]
pub(super) struct Discovery {
    pub(super) issuer: String,
    pub(super) authorization_endpoint: String,
    pub(super) token_endpoint: String,
    pub(super) jwks_uri: String,
    pub(super) revocation_endpoint: Option<String>,
}

impl Discovery {
    pub(super) async fn fetch(client: &Client, issuer: &str) -> Result<Self, Error> {
        let document = client.get(&format!("{issuer}/.well-known/openid-configuration")).await?;
        let discovery = Self::deserialize(document).ok().filter(|discovery| discovery.stays_at(issuer));
        discovery.ok_or_else(|| client.lacks(&format!("sign-in addresses at {issuer}")))
    }

    /// Tokens go to the issuer alone.
    fn stays_at(&self, issuer: &str) -> bool {
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        let endpoints = [&self.authorization_endpoint, &self.token_endpoint, &self.jwks_uri];
        let mut endpoints = endpoints.into_iter().chain(&self.revocation_endpoint);
        self.issuer.trim_end_matches('/') == issuer && endpoints.all(|url| origin(url) == origin(issuer))
    }
}
