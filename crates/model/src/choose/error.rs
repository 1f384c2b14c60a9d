//! Why no model could be opened. Each text says what to do next.

use crate::hosts;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ChoiceError {
    /// No key and no base URL is set: a first run.
    #[error(
        "No model is set up yet. Choose one of these:\n  \
         --local                  run a small open model inside nibiru, with no key or account\n  \
         nibiru login             sign in with a ChatGPT plan or with OpenRouter\n  \
         ANTHROPIC_API_KEY=...    use Claude\n  \
         OPENAI_API_KEY=...       use GPT\n  \
         --model ollama/MODEL     use a server of your own (also llamacpp, lmstudio, vllm)\n  \
         OPENAI_BASE_URL=...      use any other OpenAI-compatible server, with --model ID\n\
         These keys work too: {}.",
        other_keys()
    )]
    NothingConfigured,
    #[error("{title} needs an API key. Set {variable}, or choose another model with --model or --local.")]
    MissingKey { title: String, variable: String },
    #[error(
        "You are not signed in to {title}. Run `nibiru login {name}`, or choose another model with --model."
    )]
    SignedOut { title: String, name: String },
    #[error("There is no provider called `{0}`. Built in are {names}; the `providers` setting adds more.", names = provider_names())]
    UnknownProvider(String),
    #[error("{0} has no default model. Name one, as in --model {0}/MODEL.")]
    NoDefault(String),
    #[error("{name} {problem}.")]
    Variable { name: String, problem: String },
    #[error("Your organisation's allowedProviders setting does not allow {what}. It allows: {allowed}.")]
    NotAllowed { what: String, allowed: String },
    /// From a registered [`Source`](crate::Source).
    #[error("{0}")]
    Source(String),
}

impl ChoiceError {
    pub(crate) fn variable(name: &str, problem: impl Into<String>) -> Self {
        Self::Variable { name: name.into(), problem: problem.into() }
    }
}

fn other_keys() -> String {
    let others =
        hosts().iter().filter(|host| matches!(host.kind, hosts::Kind::Maker | hosts::Kind::Reseller));
    others
        .filter(|host| !host.alternative)
        .map(|host| host.key_variable.as_str())
        .collect::<Vec<_>>()
        .join(", ")
}

fn provider_names() -> String {
    hosts().iter().map(|host| host.name.as_str()).collect::<Vec<_>>().join(", ")
}
