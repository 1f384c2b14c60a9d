//! The providers that need no set-up beyond a key, from `data/hosts.json`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Definition, WireName};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Host {
    /// The `provider` of `provider/id`.
    pub name: String,
    /// For people, such as "LM Studio".
    pub title: String,
    pub key_variable: String,
    pub base_url_variable: String,
    /// `None` where each customer has an address of their own.
    pub base_url: Option<String>,
    pub(crate) wire: WireName,
    pub(crate) kind: Kind,
    /// The header that takes the key, where it is not a bearer token.
    pub(crate) key_header: Option<String>,
    /// A bearer token that is used in preference to the key.
    pub(crate) token_variable: Option<String>,
    pub(crate) headers_variable: Option<String>,
    /// Headers that are sent if their variable is set.
    #[serde(default)]
    pub(crate) header_variables: BTreeMap<String, String>,
    /// A key that is often set for another program, so any other provider that is set up comes first.
    pub(crate) shared_key_variable: Option<String>,
    /// An address that is set for another program, so it draws no requests away from other providers.
    pub(crate) shared_url_variable: Option<String>,
    /// A second way to a maker's models, such as a subscription. It gets bare ids only once it is set up.
    #[serde(default)]
    pub(crate) alternative: bool,
    /// What sets it up, where a key alone does not.
    pub(crate) switch_variable: Option<String>,
    /// Whose models it serves on Vertex AI.
    pub(crate) vertex_publisher: Option<String>,
    /// How the ids of its own models begin.
    #[serde(default)]
    pub(crate) families: Vec<String>,
    /// The window assumed for a model that the catalogue lacks.
    pub(crate) window: u64,
    /// Its like of each alias. `sonnet` is the default model.
    #[serde(default)]
    pub(crate) aliases: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) quirks: Quirks,
    /// Where its API starts, for a base URL that has no path.
    pub(crate) api_path: Option<String>,
    pub(crate) cloud: Option<Cloud>,
    pub(crate) dialect: Option<Dialect>,
    /// What the user's settings say of it.
    #[serde(skip)]
    pub(crate) defined: Option<Definition>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    /// A maker whose API others copy: at another base URL, any server and any model may answer.
    Standard,
    Maker,
    /// Serves other makers' models, under ids that may hold a slash.
    Reseller,
    /// Software that users run themselves: no key and no price.
    Server,
    /// Serves Claude within a customer's own cloud account.
    Cloud,
    /// Known only from the user's settings.
    #[default]
    Defined,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cloud {
    Bedrock,
    Vertex,
    Foundry,
}

impl Cloud {
    /// The variable that sends all requests for Claude here.
    pub(crate) fn switch(self) -> String {
        format!("CLAUDE_CODE_USE_{self:?}").to_ascii_uppercase()
    }

    pub(crate) fn skip_switch(self) -> String {
        format!("CLAUDE_CODE_SKIP_{self:?}_AUTH").to_ascii_uppercase()
    }
}

/// How a server tells of its models and their windows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Dialect {
    Ollama,
    /// Ollama on another wire than its own, where a request cannot set the window.
    OllamaChat,
    LlamaCpp,
    Vllm,
    LmStudio,
}

impl Dialect {
    pub(crate) fn alone(self) -> &'static [Self] {
        match self {
            Self::Ollama => &[Self::Ollama],
            Self::OllamaChat => &[Self::OllamaChat],
            Self::LlamaCpp => &[Self::LlamaCpp],
            Self::Vllm => &[Self::Vllm],
            Self::LmStudio => &[Self::LmStudio],
        }
    }
}

/// Where a host departs from the least that its wire needs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Quirks {
    pub(crate) pdfs: bool,
    /// It runs web searches itself.
    pub(crate) search: bool,
    pub(crate) effort: EffortField,
    /// On Chat, `max_completion_tokens` and no reasoning with tools. On Responses, freeform tools and a cache key.
    pub(crate) gpt_options: bool,
    /// A ChatGPT plan takes no output limit, and its tools go in the input.
    pub(crate) chatgpt_plan: bool,
    /// Claude models are cached only where the request says so.
    pub(crate) cache_marks: bool,
    /// Every reply needs `reasoning_content`, even one that had none.
    pub(crate) always_reasoning: bool,
    /// The `thinking` option that switches reasoning on.
    pub(crate) thinking: Option<Value>,
    pub(crate) tool_stream: bool,
    /// Call ids are exactly nine letters or digits.
    pub(crate) short_ids: bool,
    /// A user message may not follow a tool's.
    pub(crate) reply_after_results: bool,
    pub(crate) no_stream_options: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EffortField {
    /// `reasoning_effort`
    #[default]
    Flat,
    /// `reasoning.effort`
    Nested,
    Omitted,
}

/// Every built-in provider, in the order in which the default is looked for.
pub fn hosts() -> &'static [Host] {
    static HOSTS: LazyLock<Vec<Host>> = LazyLock::new(|| {
        serde_json::from_str(include_str!("../data/hosts.json")).expect("the embedded presets are valid")
    });
    &HOSTS
}

/// The variables that can hold a model provider's secret, to be hidden from commands.
pub fn key_variables() -> impl Iterator<Item = &'static str> {
    let of = |host: &'static Host| {
        let others = [&host.token_variable, &host.shared_key_variable, &host.headers_variable];
        [&host.key_variable].into_iter().chain(others.into_iter().flatten())
    };
    // nibiru does not read this one, but it is as secret.
    let unused = ["CLAUDE_CODE_OAUTH_TOKEN"];
    hosts().iter().flat_map(of).map(String::as_str).chain(unused)
}

impl Host {
    /// False for a server that users run themselves, or that only their settings know.
    pub fn needs_key(&self) -> bool {
        !matches!(self.kind, Kind::Server | Kind::Defined)
    }

    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        hosts().iter().find(|host| host.name.eq_ignore_ascii_case(name))
    }

    /// Whether `ANTHROPIC_DEFAULT_SONNET_MODEL` and its like hold here.
    pub(crate) fn is_claudes_home(&self) -> bool {
        self.name == "anthropic" || self.cloud.is_some()
    }

    pub(crate) fn makes(&self, id: &str) -> bool {
        // Open weights, which others serve.
        !id.starts_with("gpt-oss") && self.families.iter().any(|family| id.starts_with(family))
    }
}
