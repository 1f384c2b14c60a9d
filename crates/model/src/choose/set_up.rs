//! What makes a provider set up, beyond a key of its own: a sign-in, a switch, or another program's set-up.

use std::sync::Arc;

use super::access::Access;
use super::alias::Alias;
use crate::Account;
use crate::hosts::Cloud;

/// It prints the credentials of `AWS_PROFILE`, and is kept from asking a metadata service.
const AWS_COMMAND: &str = "AWS_EC2_METADATA_DISABLED=true aws configure export-credentials";
const GOOGLE_COMMAND: &str = "gcloud auth application-default print-access-token";

impl<'a> Access<'a> {
    /// Whether the user has set it up for nibiru, so that it can be the default.
    pub(super) fn is_chosen(&self) -> bool {
        match &self.host.switch_variable {
            Some(switch) => self.variables.is_on(switch),
            None => self.has_key() && !self.has_only_shared_key(),
        }
    }

    /// Why it is the default, to follow "as".
    pub(super) fn why_chosen(&self) -> String {
        if self.account().is_some() {
            return format!("you are signed in to {}", self.host.title);
        }
        let switch = self.host.switch_variable.clone().filter(|_| self.is_chosen());
        let origin = switch.or_else(|| self.key_origin());
        format!("{} is set", origin.as_ref().unwrap_or(&self.host.base_url_variable))
    }

    /// Whether an id that names no provider is meant for it.
    pub(super) fn takes_bare(&self, id: &str) -> bool {
        self.host.makes(id) && (!self.host.alternative || self.is_chosen())
    }

    /// The variable that holds it, and its value.
    pub(super) fn shared_key(&self) -> Option<(&'a str, &'a str)> {
        self.variables.first(&[self.host.shared_key_variable.as_deref()?])
    }

    pub(super) fn has_only_shared_key(&self) -> bool {
        self.shared_key().is_some_and(|(variable, _)| self.key_origin().as_deref() == Some(variable))
    }

    pub(super) fn shared_address(&self) -> Option<&'a str> {
        self.variables.get(self.host.shared_url_variable.as_deref()?)
    }

    /// The account that is signed in, unless a key takes its place.
    pub(super) fn account(&self) -> Option<&'a Arc<dyn Account>> {
        let account = self.models.accounts.get(&self.host.name)?;
        (self.fixed_key().is_none() && account.is_signed_in()).then_some(account)
    }

    /// What `alias` means here. A plan may lack the preset's model, and then its own first one stands in.
    pub(super) fn resolve(&self, alias: Alias) -> Option<String> {
        alias.chosen(self.host, self.variables).or_else(|| self.preset(alias))
    }

    pub(super) fn preset(&self, alias: Alias) -> Option<String> {
        let preset = alias.preset(self.host)?;
        let offered = self.account_models();
        Some(offered.first().filter(|_| !offered.contains(&preset)).cloned().unwrap_or(preset))
    }

    pub(super) fn account_models(&self) -> Vec<String> {
        self.account().map(|account| account.models()).unwrap_or_default()
    }

    /// The cloud's own command that prints a credential, if the user has set that program up.
    pub(super) fn vendor_command(&self) -> Option<&'static str> {
        let (variable, command) = match (self.host.cloud, &self.host.vertex_publisher) {
            (Some(Cloud::Bedrock), _) => ("AWS_PROFILE", AWS_COMMAND),
            (_, Some(_)) => ("GOOGLE_APPLICATION_CREDENTIALS", GOOGLE_COMMAND),
            _ => return None,
        };
        self.variables.get(variable).map(|_| command).filter(|_| !self.skips_credential())
    }
}
