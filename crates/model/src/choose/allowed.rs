//! An organisation's limit on where requests may go.

use super::access::Access;
use crate::ChoiceError;

/// The name under which a provider may be used at one of the organisation's own addresses.
const CUSTOM: &str = "customEndpoint";

#[derive(Debug, Clone)]
pub struct AllowedProviders {
    pub names: Vec<String>,
    /// The only base URLs that may replace a provider's own.
    pub addresses: Vec<String>,
}

impl AllowedProviders {
    pub(super) fn check(&self, access: Access<'_>) -> Result<(), ChoiceError> {
        let lists = |name: &str| self.names.iter().any(|listed| listed.trim().eq_ignore_ascii_case(name));
        let (host, address) = (access.host, access.own_address().filter(|_| access.is_elsewhere()));
        let is_pinned = |address: &str| self.addresses.iter().any(|pinned| pinned.trim() == address.trim());
        let what = match address {
            None if lists(&host.name) => return Ok(()),
            Some(address) if is_pinned(address) && (lists(&host.name) || lists(CUSTOM)) => return Ok(()),
            Some(_) if lists(&host.name) || lists(CUSTOM) => {
                format!("the address in {}", host.base_url_variable)
            }
            _ => host.title.clone(),
        };
        let allowed = if self.names.is_empty() { "none".into() } else { self.names.join(", ") };
        Err(ChoiceError::NotAllowed { what, allowed })
    }
}
