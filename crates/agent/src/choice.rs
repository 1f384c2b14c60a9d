//! Which model answers an agent, and what is known of it.

use std::sync::{Arc, Mutex};

use nibiru_host::lock;
use nibiru_model::{Effort, Error, Provider, Usage};
use nibiru_protocol::Mode;
use nibiru_tools::mcp::Shaper;

use crate::Profile;
use crate::events::Events;
use crate::session_config::SessionConfig;

/// In a smaller window the full prompt and tools would leave no room to work.
const COMPACT_BELOW: u64 = 16_000;
const COMPACT: &str = "compact";
const OPUS_PLAN: &str = "opusplan";
const MAX_OUTPUT_BYTES: u64 = 90_000;

pub(crate) fn plans_apart(name: &str) -> bool {
    name.get(..OPUS_PLAN.len()).is_some_and(|start| start.eq_ignore_ascii_case(OPUS_PLAN))
}

pub(crate) struct ModelChoice {
    config: Arc<SessionConfig>,
    events: Events,
    choice: Mutex<Choice>,
}

struct Choice {
    model: Arc<dyn Provider>,
    /// Under `opusplan`: the model for plan mode, and whether that is on.
    planner: Option<(Arc<dyn Provider>, bool)>,
    effort: Option<Effort>,
    /// Takes the model's place until the turn ends, with how many fallbacks have been tried.
    stand_in: Option<(Arc<dyn Provider>, usize)>,
    turn_effort: Option<Effort>,
    /// The window, where the provider has shown it to be smaller than the catalogue says.
    real_window: Option<u64>,
    last_usage: Option<Usage>,
}

impl Choice {
    fn new(model: Arc<dyn Provider>, effort: Option<Effort>) -> Self {
        Self {
            model,
            planner: None,
            effort,
            stand_in: None,
            turn_effort: None,
            real_window: None,
            last_usage: None,
        }
    }
}

impl ModelChoice {
    pub(crate) fn new(
        config: Arc<SessionConfig>,
        events: Events,
        model: Arc<dyn Provider>,
        effort: Option<Effort>,
    ) -> Self {
        Self { config, events, choice: Mutex::new(Choice::new(model, effort)) }
    }

    pub(crate) fn current(&self) -> Arc<dyn Provider> {
        let choice = lock(&self.choice);
        let planner = choice.planner.as_ref().filter(|(_, is_planning)| *is_planning).map(|(model, _)| model);
        choice.stand_in.as_ref().map(|(model, _)| model).or(planner).unwrap_or(&choice.model).clone()
    }

    /// Call it with the name that the model was chosen by.
    pub(crate) fn note_name(&self, name: &str) {
        let larger = plans_apart(name).then(|| format!("opus{}", &name[OPUS_PLAN.len()..]));
        let planner =
            larger.and_then(|name| self.config.loaded().open_model_near(&name, self.current().info()).ok());
        lock(&self.choice).planner = planner.map(|model| (model, false));
    }

    pub(crate) fn follow_mode(&self, mode: Mode) {
        if let Some((_, is_planning)) = &mut lock(&self.choice).planner {
            *is_planning = mode == Mode::Plan;
        }
    }

    pub(crate) fn alias(&self) -> Option<String> {
        lock(&self.choice).planner.as_ref().map(|_| OPUS_PLAN.into())
    }

    /// For side jobs.
    pub(crate) fn small(&self) -> Arc<dyn Provider> {
        let model = self.current();
        self.config.loaded().small_model(model.info()).unwrap_or(model)
    }

    pub(crate) fn effort(&self) -> Option<Effort> {
        let choice = lock(&self.choice);
        choice.turn_effort.or(choice.effort)
    }

    pub(crate) fn choose(&self, model: Arc<dyn Provider>) {
        let choice = &mut *lock(&self.choice);
        *choice = Choice::new(model, choice.effort);
    }

    pub(crate) fn set_effort(&self, effort: Option<Effort>) {
        lock(&self.choice).effort = effort;
    }

    /// The window that the conversation has to fit, in tokens.
    pub(crate) fn window(&self) -> u64 {
        let config = &self.config.loaded().config;
        let wanted =
            config.env.number("CLAUDE_CODE_AUTO_COMPACT_WINDOW").or(config.settings.auto_compact_window);
        let (stated, real) = (self.current().info().window, lock(&self.choice).real_window);
        [wanted, real].into_iter().flatten().fold(stated, u64::min).max(1000)
    }

    pub(crate) fn learn_window(&self, tokens: u64) {
        lock(&self.choice).real_window = Some(tokens);
    }

    pub(crate) fn note_usage(&self, usage: Usage) {
        // A request that was interrupted early has no count yet.
        if usage.prompt() > 0 {
            lock(&self.choice).last_usage = Some(usage);
        }
    }

    /// Switches to the next fallback model for the rest of the turn, if there is one.
    pub(crate) fn fall_back(&self, cause: &Error) -> bool {
        let loaded = self.config.loaded();
        let named = &self.config.setup.fallback_models;
        let names = if named.is_empty() { &loaded.config.settings.fallback_model } else { named };
        let tried = lock(&self.choice).stand_in.as_ref().map_or(0, |(_, tried)| *tried);
        for (index, name) in names.iter().enumerate().skip(tried) {
            match loaded.open_model(Some(name)) {
                Ok(model) => {
                    self.events.warn(format!("Using {} for this turn, because: {cause}", model.info().id));
                    lock(&self.choice).stand_in = Some((model, index + 1));
                    return true;
                }
                Err(error) => self.events.warn(format!("The fallback model cannot be used: {error}")),
            }
        }
        false
    }

    pub(crate) fn override_for_turn(&self, model: Option<Arc<dyn Provider>>, effort: Option<Effort>) {
        let choice = &mut *lock(&self.choice);
        choice.stand_in = model.map(|model| (model, 0)).or(choice.stand_in.take());
        choice.turn_effort = effort.or(choice.turn_effort);
    }

    /// Drops what lasts for one turn only. Returns whether there was any.
    pub(crate) fn leave_turn(&self) -> bool {
        let mut choice = lock(&self.choice);
        let was_overridden = choice.stand_in.take().is_some() | choice.turn_effort.take().is_some();
        choice.real_window.take_if(|_| was_overridden);
        was_overridden
    }

    pub(crate) fn last_usage(&self) -> Option<Usage> {
        lock(&self.choice).last_usage
    }

    pub(crate) fn profile(&self) -> Arc<Profile> {
        let (loaded, model) = (self.config.loaded(), self.current());
        let is_cramped = model.info().small || self.window() < COMPACT_BELOW;
        let name = self.config.setup.profile.as_deref().or(is_cramped.then_some(COMPACT));
        let named = name.and_then(|name| loaded.prompts.profile(name).ok());
        named.unwrap_or_else(|| loaded.prompts.profile_for(&model.info().id))
    }

    pub(crate) fn is_compact(&self) -> bool {
        self.profile().compact
    }

    /// About a seventh of the window, so that one result never forces a compaction.
    pub(crate) fn output_limit(&self) -> usize {
        (self.window() / 2).min(MAX_OUTPUT_BYTES) as usize
    }

    pub(crate) fn shaper(&self) -> Shaper {
        Shaper {
            folder: self.config.paths.outputs(),
            sees_images: self.current().info().sees_images,
            limit: self.output_limit(),
        }
    }
}
