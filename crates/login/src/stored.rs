//! The credentials that nibiru keeps: storing a key, listing them all, and signing out.

use nibiru_config::{Config, Places, forget_key, store_key, stored_keys};
use nibiru_model::{Models, hosts};

use crate::{ChatGpt, Error, openrouter};

const CODING_PLAN_TERMS: &str = "Z.ai limits its Coding Plan to the tools on its own list, which does not have \
    nibiru, and may restrict an account that uses others: https://docs.z.ai/devpack/tool/others";

/// Something that signing out removes.
#[derive(Debug, Clone)]
pub struct Credential {
    /// The provider's name, or the variable's for a key that no provider reads.
    pub name: String,
    pub detail: String,
    /// `None` for the ChatGPT account.
    variable: Option<String>,
}

pub fn stored(config: &Config) -> Result<Vec<Credential>, Error> {
    let mut credentials = Vec::new();
    if let Some(detail) = ChatGpt::new(config).describe()? {
        credentials.push(Credential { name: ChatGpt::PROVIDER.into(), detail, variable: None });
    }
    let providers = providers(config);
    for variable in stored_keys(&config.places)?.into_keys() {
        let mut all = providers.hosts().chain(hosts());
        let host = all.find(|host| host.key_variable == variable);
        credentials.push(Credential {
            name: host.map_or(&variable, |host| &host.name).clone(),
            detail: format!("a key, stored as {variable}"),
            variable: Some(variable),
        });
    }
    Ok(credentials)
}

impl Credential {
    /// Revokes it where the vendor offers that, and removes it. Returns what to tell the user.
    pub async fn sign_out(&self, config: &Config) -> Result<String, Error> {
        let Some(variable) = &self.variable else { return ChatGpt::new(config).sign_out().await };
        let key = stored_keys(&config.places)?.remove(variable);
        forget_key(&config.places, variable)?;
        let mut text = format!("Forgot {variable}.");
        if let Some(key) = key.filter(|_| self.name == openrouter::PROVIDER) {
            text += &format!(" The key stays valid until you delete it at {}", openrouter::key_page(&key));
        }
        Ok(text)
    }
}

/// Where one provider's key is stored.
pub struct KeySlot {
    places: Places,
    provider: String,
    variable: String,
    /// The environment or the settings give the variable too.
    is_overridden: bool,
}

impl KeySlot {
    pub fn of(provider: &str, config: &Config) -> Result<Self, Error> {
        let providers = providers(config);
        let Some(host) = providers.hosts().find(|host| host.name.eq_ignore_ascii_case(provider)) else {
            return Err(Error::Other(
                nibiru_model::ChoiceError::UnknownProvider(provider.into()).to_string(),
            ));
        };
        let variable = host.key_variable.clone();
        if variable.contains('.') {
            return Err(Error::Other(format!("Set {variable} first, to the name to store the key under.")));
        }
        let is_overridden = config.child_env.get(&variable).is_some();
        Ok(Self { places: config.places.clone(), provider: host.name.clone(), variable, is_overridden })
    }

    /// Returns what the user should know about its use.
    pub fn store(&self, key: &str) -> Result<Vec<String>, Error> {
        store_key(&self.places, &self.variable, key)?;
        let mut lines = Vec::new();
        if self.is_overridden {
            lines.push(format!("The key is stored, but {} is set and comes first.", self.variable));
        }
        if self.provider == "glm-coding" {
            lines.push(CODING_PLAN_TERMS.into());
        }
        Ok(lines)
    }
}

fn providers(config: &Config) -> Models {
    Models::new(Default::default()).with_providers(config.settings.providers.clone())
}
