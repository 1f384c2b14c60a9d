//! All that a session has read from the user's files. It is replaced as a whole when one of them changes.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use nibiru_config::{Agents, Config, Flags, HeldBack, OutputStyles, Problem, Skills};
use nibiru_host::lock;
use nibiru_model::{ModelInfo, Models, Provider};
use nibiru_secrets::Secrets;
use serde_json::Value;

use crate::api::Setup;
use crate::secrets::learn_from_config;
use crate::{BUILT_IN_AGENTS, BUILT_IN_SKILLS, Prompts, StartError, key_variables, models};

pub(crate) struct Loaded {
    pub config: Config,
    pub models: Models,
    pub prompts: Prompts,
    /// Touching a file can bring in more.
    pub skills: Mutex<Skills>,
    pub agents: Agents,
    pub styles: OutputStyles,
    /// Says what of the folder's set-up is held back, unless the user has just declined it.
    pub trust_notice: Option<String>,
    /// These alone carry over to the next `Loaded`.
    pub secrets: Arc<Secrets>,
    pub thinking_budget: Option<u32>,
}

impl Loaded {
    pub(crate) fn new(setup: &Setup, earlier: Option<&Self>) -> Self {
        match earlier {
            Some(old) => Self::with(setup, &old.config.flags, old.thinking_budget, earlier),
            None => Self::with(
                setup,
                &Flags { mode: setup.mode, ..setup.flags.clone() },
                setup.thinking_budget,
                None,
            ),
        }
    }

    /// `flags` and `thinking_budget` are the setup's until a command changes them.
    pub(crate) fn with(
        setup: &Setup,
        flags: &Flags,
        thinking_budget: Option<u32>,
        earlier: Option<&Self>,
    ) -> Self {
        let mut config = Config::load(&setup.places, flags);
        if let Some(tokens) = thinking_budget {
            config.env.set("MAX_THINKING_TOKENS", tokens.to_string());
        }
        if !setup.betas.is_empty() {
            let all = setup.betas.iter().map(String::as_str).chain(config.env.get("ANTHROPIC_BETAS"));
            config.env.set("ANTHROPIC_BETAS", all.collect::<Vec<_>>().join(","));
        }
        let mut models = models(&config);
        if let Some(earlier) = earlier {
            models = models.succeeding(&earlier.models);
        }
        if let Some(local) = setup.local.clone() {
            let open = move |id: Option<&str>| match id {
                Some(id) if id != local.info().id => Err(format!("the model {id} needs --local=FILE.gguf")),
                _ => Ok(local.clone()),
            };
            models.register(nibiru_model::EMBEDDED, Arc::new(open));
        }
        let skills = earlier.map_or_else(
            || Skills::load(&config, BUILT_IN_SKILLS),
            |earlier| lock(&earlier.skills).reload(&config),
        );
        let (agents, styles) = (Agents::load(&config, BUILT_IN_AGENTS), OutputStyles::load(&config));
        let secrets = earlier.map(|earlier| earlier.secrets.clone()).unwrap_or_default();
        learn_from_config(&secrets, &config);
        Self {
            secrets,
            prompts: Prompts::new(&config),
            trust_notice: trust_notice(&config, setup.options.asks_for_trust),
            skills: Mutex::new(skills),
            agents,
            styles,
            config,
            models,
            thinking_budget,
        }
    }

    pub(crate) fn warnings(&self) -> Vec<Problem> {
        let skills = lock(&self.skills);
        let problems =
            [&self.config.problems, &skills.problems, &self.agents.problems, &self.styles.problems];
        problems
            .into_iter()
            .flatten()
            .chain(&self.prompts.problems)
            .filter(|problem| problem.is_warning())
            .cloned()
            .collect()
    }

    pub(crate) fn is_stale(&self) -> bool {
        self.config.is_stale()
            || lock(&self.skills).is_stale()
            || self.agents.is_stale()
            || self.styles.is_stale()
    }

    /// The model named here, by the environment or by the settings. Else one is picked, and a notice says which.
    pub(crate) async fn first_model(
        &self,
        name: Option<&str>,
    ) -> Result<(Arc<dyn Provider>, Option<String>), StartError> {
        let (env, settings) = (&self.config.env, &self.config.settings);
        if let Some(name) = name.or(env.get("ANTHROPIC_MODEL")).or(settings.model.as_deref()) {
            return Ok((self.open_model(Some(name))?, None));
        }
        let picked = self.models.pick().await?;
        Ok((self.if_available(picked.model)?, picked.notice))
    }

    /// `None` is the default model of the first provider that is set up.
    pub(crate) fn open_model(&self, name: Option<&str>) -> Result<Arc<dyn Provider>, StartError> {
        self.if_available(self.models.open(name)?)
    }

    /// For a name in a skill, an agent or a call, where an alias means its like at the current provider.
    pub(crate) fn open_model_near(
        &self,
        name: &str,
        current: &ModelInfo,
    ) -> Result<Arc<dyn Provider>, StartError> {
        self.if_available(self.models.open_near(name, current)?)
    }

    /// For side jobs. `None` if the settings rule it out.
    pub(crate) fn small_model(&self, current: &ModelInfo) -> Option<Arc<dyn Provider>> {
        self.if_available(self.models.small(current).ok()?).ok()
    }

    fn if_available(&self, model: Arc<dyn Provider>) -> Result<Arc<dyn Provider>, StartError> {
        let is_it = |allowed: &String| {
            self.models.open(Some(allowed)).is_ok_and(|other| other.info().id == model.info().id)
        };
        let id = model.info().id.to_lowercase();
        let is_denied = |denied: &String| is_it(denied) || id.contains(&denied.to_lowercase());
        if self.config.settings.denied_models.iter().any(is_denied) {
            return Err(StartError::Other(format!(
                "your organisation's deniedModels setting does not allow {id}"
            )));
        }
        match &self.config.settings.available_models {
            Some(allowed) if !allowed.iter().any(is_it) => Err(StartError::Other(format!(
                "the availableModels setting does not allow {}; choose one of {}",
                model.info().id,
                allowed.join(", ")
            ))),
            _ => Ok(model),
        }
    }

    pub(crate) fn without_keys<'a>(&self, text: &'a str) -> Cow<'a, str> {
        // A credential command can print a new key at any time.
        self.secrets.add_keys(self.models.keys());
        self.secrets.mask(text)
    }

    pub(crate) fn hide_keys(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.without_keys(text) {
            *text = clean;
        }
    }

    pub(crate) fn hide_keys_in(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.hide_keys(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_keys_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.hide_keys_in(field)),
            _ => {}
        }
    }

    pub(crate) fn secret_variables(&self) -> impl Iterator<Item = String> {
        key_variables(&self.models).into_iter()
    }
}

fn trust_notice(config: &Config, was_asked: bool) -> Option<String> {
    if !was_asked {
        return config.held_back_notice();
    }
    let gained = Some(config.gained()).filter(|gained| !gained.is_empty())?;
    let summary = HeldBack::summary(&gained);
    Some(format!(
        "This folder has changed since you trusted it, so this is held back: {summary}. /trust reviews it."
    ))
}
