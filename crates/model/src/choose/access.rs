//! One host as the user has set it up.

use std::borrow::Cow;
use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use super::alias::split_wide;
use crate::catalogue::Entry;
use crate::hosts::{Dialect, Kind, Quirks};
use crate::remote::Patience;
use crate::variables::Variables;
use crate::wire::Target;
use crate::{ChoiceError, Host, ModelInfo, Models, WireName, catalogue, lock};

const WIDE_WINDOW: u64 = 1_000_000;
const POSITIVE: &str = "a whole number above 0";
pub(super) const WHOLE: &str = "a whole number";

#[derive(Clone, Copy)]
pub(super) struct Access<'a> {
    pub(super) host: &'a Host,
    pub(super) variables: Variables<'a>,
    pub(super) models: &'a Models,
}

impl Access<'_> {
    pub(super) fn has_key(&self) -> bool {
        self.key_origin().is_some()
    }

    pub(super) fn is_usable(&self) -> bool {
        let needs_none = match self.host.kind {
            Kind::Server => true,
            Kind::Standard => self.is_elsewhere(),
            Kind::Defined => self.host.defined.as_ref().is_some_and(|defined| defined.api_key_env.is_none()),
            Kind::Cloud => self.can_sign() || self.skips_credential(),
            Kind::Maker | Kind::Reseller => false,
        };
        needs_none || self.has_key() || self.vendor_command().is_some()
    }

    pub(super) fn target(&self, name: &str) -> Result<Target, ChoiceError> {
        let Self { host, variables, .. } = *self;
        let ((id, wide), wire) = (split_wide(name), self.wire());
        let is_own_server = host.kind == Kind::Server || wire == WireName::Ollama;
        let own_id = self.own_id(id)?;
        let entry = if is_own_server { None } else { self.entry(&own_id) };
        // Anyone can serve a model with open weights, and under limits of their own.
        let is_closed = entry.as_ref().is_some_and(|entry| entry.is_closed());
        let is_stranger = self.is_elsewhere() && !is_closed && !host.makes(id);
        let look_alike = host.kind == Kind::Standard && is_stranger;
        let quirks = if look_alike { Quirks::default() } else { host.quirks.clone() };

        let known = entry.as_deref();
        let usual_window = known.map_or(host.window, Entry::usual_window);
        let costly_window = known.and_then(Entry::costly_window);
        let widened = wide && usual_window < WIDE_WINDOW && costly_window.is_none();
        let window = if wide { costly_window.unwrap_or(usual_window.max(WIDE_WINDOW)) } else { usual_window };
        let set_window = self.set_window()?;
        let wanted = variables.number("CLAUDE_CODE_MAX_OUTPUT_TOKENS", POSITIVE)?.map(NonZeroU32::get);
        let stated =
            known.filter(|entry| is_closed || entry.provider == host.name).and_then(|entry| entry.output);
        let output_limit = wanted.into_iter().chain(stated).min();
        let dialects: &[Dialect] = match (wire, host.dialect) {
            (WireName::Ollama, _) => &[Dialect::Ollama],
            (_, Some(Dialect::Ollama)) => Dialect::OllamaChat.alone(),
            (_, Some(dialect)) => dialect.alone(),
            _ if is_stranger && (look_alike || host.kind == Kind::Defined) => self.likely_dialects(),
            _ => &[],
        };

        let info = ModelInfo {
            provider: host.name.clone(),
            id: own_id,
            window: 0,
            max_output_tokens: 0,
            prices: known.and_then(Entry::prices),
            // A wrong yes costs one refused request, and a wrong no hides every image.
            sees_images: known.is_none_or(|entry| entry.images),
            reads_pdfs: quirks.pdfs && known.map_or(host.makes(id), |entry| entry.pdfs),
            small: false,
        };
        let mut target = Target {
            info,
            entry,
            wire,
            cloud: host.cloud,
            quirks,
            dialects,
            window_is_set: set_window.is_some(),
            output_limit,
            widened,
            direct: !self.is_elsewhere(),
            thinking_budget: variables.number("MAX_THINKING_TOKENS", WHOLE)?,
            caching: !variables.is_on("DISABLE_PROMPT_CACHING"),
            experiments: host.cloud.is_none() && !variables.is_on("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"),
            betas: variables.get("ANTHROPIC_BETAS").map(Into::into),
            adaptations: Vec::new(),
        };
        target.set_window(set_window.unwrap_or(window));
        Ok(target)
    }

    /// What the catalogue says of the model, with the provider's own figures in place where it has listed them.
    fn entry(&self, id: &str) -> Option<Cow<'static, Entry>> {
        let original = || catalogue::describe(self.models.overrides.original(&self.host.name, id)?);
        let mut entry =
            catalogue::find(id).map(Cow::Borrowed).or_else(original).or_else(|| catalogue::describe(id));
        if let Some(listed) = self.listed().iter().find(|listed| listed.id == id) {
            entry = listed.over(entry.as_deref()).map(Cow::Owned);
        }
        let factor = self.price_factor(id);
        if let Some(entry) = entry.as_mut().filter(|_| factor > 1.0) {
            entry.to_mut().scale_prices(factor);
        }
        entry
    }

    /// The target as its server last described it.
    pub(super) fn measured(&self, target: &Target) -> Target {
        let served = lock(&self.models.served).get(&target.info.qualified_id()).cloned();
        served.map_or_else(|| target.clone(), |served| target.as_served(&served))
    }

    fn set_window(&self) -> Result<Option<u64>, ChoiceError> {
        let for_all = self.variables.number("CLAUDE_CODE_MAX_CONTEXT_TOKENS", POSITIVE)?;
        let for_host = self.host.defined.as_ref().and_then(|defined| defined.context_window);
        let for_ollama = || self.variables.get("OLLAMA_CONTEXT_LENGTH")?.parse().ok();
        let for_ollama = for_ollama().filter(|_| self.wire() == WireName::Ollama);
        Ok(for_all.or(for_host).or(for_ollama).map(NonZeroU64::get))
    }

    /// A server that does not say what it is. One elsewhere is asked only for the standard list of models.
    fn likely_dialects(&self) -> &'static [Dialect] {
        match self.wire() {
            WireName::Gemini => &[],
            _ if self.is_on_loopback() => {
                &[Dialect::LlamaCpp, Dialect::Vllm, Dialect::LmStudio, Dialect::OllamaChat]
            }
            _ => Dialect::Vllm.alone(),
        }
    }

    pub(super) fn patience(&self) -> Result<Patience, ChoiceError> {
        let timeout = self.variables.number::<NonZeroU64>("API_TIMEOUT_MS", POSITIVE)?;
        let retries = self.variables.number("CLAUDE_CODE_MAX_RETRIES", WHOLE)?;
        Ok(Patience::new(retries, timeout.map(|millis| Duration::from_millis(millis.get()))))
    }
}
