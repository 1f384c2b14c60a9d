//! Asks the providers that are set up for their lists of models.

use futures_util::future::join_all;
use ring::digest::{SHA256, digest};

use super::access::Access;
use crate::catalogue::{Listed, Refreshed};
use crate::hosts::Kind;
use crate::{Models, WireName};

impl Models {
    /// Each provider's name, with its list or the reason that it gave none. The caller stores the lists.
    pub async fn refresh(&self) -> Vec<(String, Result<Refreshed, String>)> {
        let may_ask = |access: &Access<'_>| {
            self.configured().any(|other| other.host.name == access.host.name)
                && (!access.host.is_claudes_home() || self.check_switches().is_ok())
        };
        let asking = self
            .all()
            .filter(Access::has_list)
            .filter(may_ask)
            .map(|access| async move { (access.host.name.clone(), self.refresh_at(access).await) });
        join_all(asking).await
    }

    async fn refresh_at(&self, access: Access<'_>) -> Result<Refreshed, String> {
        let remote = self.remote(access, "any").map_err(|error| error.to_string())?;
        let models = remote.list_models().await?;
        let stored = self.listings.replace(&access.host.name, access.address_digest(), models);
        stored.ok_or_else(|| "There is no folder to store its list in.".into())
    }
}

impl Access<'_> {
    /// What the provider said of its models at the last refresh.
    pub(super) fn listed(&self) -> std::sync::Arc<[Listed]> {
        self.models.listings.of(&self.host.name, || self.address_digest())
    }

    /// The clouds and Azure list models that an account may not have. A local server is asked at each start,
    /// and a plan at its sign-in.
    fn has_list(&self) -> bool {
        match self.host.kind {
            _ if self.host.quirks.chatgpt_plan => false,
            Kind::Defined => self.wire() != WireName::Ollama,
            Kind::Server => false,
            _ => self.host.base_url.is_some(),
        }
    }

    /// An address may hold a password, so it is not stored as it is.
    fn address_digest(&self) -> String {
        let address = self.base().map(String::from).unwrap_or_default();
        digest(&SHA256, address.as_bytes()).as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
