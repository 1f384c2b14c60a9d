//! A provider that the user defines, or a change to a built-in one.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::hosts::{Kind, Quirks};
use crate::{Host, WireName};

const UNKNOWN_WINDOW: u64 = 128_000;

/// A model provider. Under a built-in provider's name, it changes only what it names.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "an object")]
#[schemars(rename = "Provider")]
pub struct Definition {
    /// The format that it speaks; `chat` unless given.
    pub wire: Option<WireName>,
    /// Its address, such as `https://llm.example.com/v1`.
    pub base_url: Option<String>,
    /// The variable that holds its key.
    pub api_key_env: Option<String>,
    /// A command that prints a key or a token, for when that variable is not set.
    pub api_key_command: Option<String>,
    /// Sent with every request. `${NAME}` in a value is that variable.
    pub headers: BTreeMap<String, String>,
    /// What `sonnet` (the default), `opus`, `fable` and `haiku` (side jobs) mean here.
    pub aliases: BTreeMap<String, String>,
    /// The window of its models, in tokens.
    pub context_window: Option<NonZeroU64>,
}

impl Definition {
    pub(super) fn into_host(self, name: &str) -> Host {
        let mut host = Host::named(name).cloned().unwrap_or_else(|| self.new_host(name));
        if self.base_url.is_some() {
            host.base_url_variable = format!("providers.{name}.baseUrl");
        }
        if let Some(variable) = &self.api_key_env {
            (host.key_variable, host.token_variable) = (variable.clone(), None);
            host.shared_key_variable = None;
        }
        host.defined = Some(self);
        host
    }

    fn new_host(&self, name: &str) -> Host {
        let wire = self.wire.unwrap_or(WireName::Chat);
        let like = |preset| Host::named(preset).and_then(|host| host.key_header.clone());
        let key_header = match wire {
            WireName::Messages => like("anthropic"),
            WireName::Gemini => like("gemini"),
            _ => None,
        };
        let window = Host::named("ollama").filter(|_| wire == WireName::Ollama).map(|host| host.window);
        Host {
            name: name.into(),
            title: name.into(),
            key_variable: format!("providers.{name}.apiKeyEnv"),
            base_url_variable: format!("providers.{name}.baseUrl"),
            wire,
            kind: Kind::Defined,
            key_header,
            window: window.unwrap_or(UNKNOWN_WINDOW),
            quirks: Quirks { pdfs: true, ..Quirks::default() },
            ..Host::default()
        }
    }

    /// The variables that its headers name.
    pub(super) fn header_variables(&self) -> impl Iterator<Item = &str> {
        let starts = self.headers.values().flat_map(|value| value.split("${").skip(1));
        starts.filter_map(|rest| Some(rest.split_once('}')?.0))
    }
}
