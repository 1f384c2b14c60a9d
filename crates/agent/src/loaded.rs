//! All that a session has read from the user's files. It is replaced as a whole when one of them changes.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use nibiru_config::{Agents, Config, Flags, HeldBack, OutputStyles, Problem, Skills};
use nibiru_model::{ModelInfo, Models, Provider};
use nibiru_secrets::Secrets;

use crate::agent::Agent;
use crate::prompts::Prompts;
use crate::secrets::{key_variables, learn_from_config};
use crate::{BUILT_IN_AGENTS, BUILT_IN_SKILLS, Front, Setup, StartError, lock};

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
    thinking_budget: Option<u32>,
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
    fn with(setup: &Setup, flags: &Flags, thinking_budget: Option<u32>, earlier: Option<&Self>) -> Self {
        let mut config = Config::load(&setup.places, flags);
        if let Some(tokens) = thinking_budget {
            config.env.set("MAX_THINKING_TOKENS", tokens.to_string());
        }
        if !setup.betas.is_empty() {
            let all = setup.betas.iter().map(String::as_str).chain(config.env.get("ANTHROPIC_BETAS"));
            config.env.set("ANTHROPIC_BETAS", all.collect::<Vec<_>>().join(","));
        }
        let mut models = crate::models(&config);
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
            trust_notice: trust_notice(&config, setup.front),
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

    pub(crate) fn secret_variables(&self) -> impl Iterator<Item = String> {
        key_variables(&self.models).into_iter()
    }
}

fn trust_notice(config: &Config, front: Front) -> Option<String> {
    if front != Front::Terminal {
        return config.held_back_notice();
    }
    let gained = Some(config.gained()).filter(|gained| !gained.is_empty())?;
    let summary = HeldBack::summary(&gained);
    Some(format!(
        "This folder has changed since you trusted it, so this is held back: {summary}. /trust reviews it."
    ))
}

impl Agent {
    pub(crate) async fn set_settings(self: &Arc<Self>, json: String) -> Result<(), String> {
        self.refresh().await;
        let old = self.shared.loaded();
        let flags = Flags { settings: Some(json), ..old.config.flags.clone() };
        let new = Loaded::with(&self.shared.setup, &flags, old.thinking_budget, Some(&old));
        let is_fresh = |problem: &&Problem| problem.is_warning() && !old.config.problems.contains(problem);
        if let Some(problem) = new.config.problems.iter().find(is_fresh) {
            return Err(problem.to_string());
        }
        self.take_up(new);
        Ok(())
    }

    pub(crate) async fn set_thinking_budget(self: &Arc<Self>, tokens: Option<u32>) -> Result<(), String> {
        self.refresh().await;
        let old = self.shared.loaded();
        let new = Loaded::with(&self.shared.setup, &old.config.flags, tokens, Some(&old));
        let model = new.open_model(Some(&self.model().info().qualified_id()));
        self.choose(model.map_err(|error| error.to_string())?);
        self.take_up(new);
        Ok(())
    }

    pub(crate) fn take_up(self: &Arc<Self>, new: Loaded) {
        let known = self.shared.loaded().warnings();
        for problem in new.warnings().iter().filter(|problem| !known.contains(problem)) {
            self.warn(problem.to_string());
        }
        if let Some(notice) =
            new.trust_notice.clone().filter(|it| Some(it) != self.shared.loaded().trust_notice.as_ref())
        {
            self.warn(notice);
        }
        self.shared.replace_loaded(new);
        self.rewatch();
        self.update_shell();
        self.announce_session();
    }
}
